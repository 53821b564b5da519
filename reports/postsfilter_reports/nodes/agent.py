"""The AI Agent node."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import TypeAdapter

from postsfilter.content import site_root
from postsfilter_reports.llm import config, sanitizer, tokens
from postsfilter_reports.llm.caller import ModelCaller
from postsfilter_reports.nodes.base import (
    check_later_audiences,
    model_parameter,
    require_explicit_actor,
    sanitize_answer,
)
from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.runtime.items import read_items

_DATA = re.compile(r"<forum_data>\n(.*?)\n</forum_data>", re.DOTALL)


class Agent(Operation):
    """One item, `{"text": …}`, for each different prompt or, with `keep_items`, each item with that field added.
    A prompt that is too long is read in parts.
    """

    runs_for_each = "distinct"
    review_reads_forum = True

    instructions: str = parameter(
        ..., "What the model is to do. It takes no expressions.", widget="instructions", max_length=20_000
    )
    prompt: str = parameter(..., "What it is given. The values of expressions are marked as data.", widget="prompt")
    model: str = model_parameter()
    output_schema: dict[str, Any] | None = parameter(
        None, "A JSON Schema. The answer then is the field `output`.", widget="json"
    )
    keep_items: bool = parameter(
        False, "Add the answer to each input item. Otherwise equal prompts give one item.", widget="fixed"
    )

    new_node_parameters: ClassVar[Json] = {"keep_items": True}

    @classmethod
    def invocation_mode(cls, parameters: Json) -> str:
        return "all" if TypeAdapter(bool).validate_python(parameters.get("keep_items", False)) else "distinct"

    def review(self, review: Review) -> None:
        with review.catching("model"):
            config.load_model(self.model)
        with review.catching("output_schema"):
            self._build_validator()

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterator[Json]:
        first, prompts = operations[0], [operation.prompt for operation in operations]
        if not first.keep_items:
            yield from first._answer(prompts, context)
            return
        distinct = list(dict.fromkeys(prompts))
        answers = dict(zip(distinct, first._answer(distinct, context), strict=True))
        yield from (item["json"] | answers[prompt] for item, prompt in zip(context.items(), prompts, strict=True))

    def _answer(self, prompts: list[str], context: Context) -> Iterator[Json]:
        require_explicit_actor(context)
        check_later_audiences(context)
        if context.dry_run:
            estimate = sum(map(tokens.estimate, prompts))
            context.log(f"Dry run: no model is called. The prompts have about {estimate:,} tokens.")
            yield from ({"text": "(Dry run: no model was called.)", "prompt": prompt} for prompt in prompts)
            return
        caller = ModelCaller(context, self.model)
        instructions, validator = self.instructions, self._build_validator()
        if validator:
            instructions += f"\n\nAnswer with JSON alone, following this JSON Schema: {json.dumps(self.output_schema)}"
        max_tokens = caller.max_prompt_tokens(instructions)
        fitting = [prompt for prompt in prompts if tokens.estimate(prompt) <= max_tokens]
        answers = dict(zip(fitting, caller.ask_all(instructions, fitting), strict=True))
        for prompt in (prompt for prompt in prompts if prompt not in answers):
            context.log("A prompt is longer than the model's context, so it is read in parts.")
            answers[prompt] = _read_in_parts(caller, instructions, prompt)
        caller.log_usage()
        sanitize = partial(sanitize_answer, context, post_urls=set(_find_supplied_urls(context)))
        for prompt in prompts:
            if validator:
                yield {"output": sanitizer.sanitize_json(_parse_json_answer(answers[prompt], validator), sanitize)}
            else:
                yield {"text": sanitize(answers[prompt])}

    def _build_validator(self) -> Any:
        if not self.output_schema:
            return None
        from jsonschema import Draft202012Validator, SchemaError
        from referencing import Registry
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import DRAFT202012

        try:
            Draft202012Validator.check_schema(self.output_schema)
        except SchemaError as error:
            raise NodeError(f"This is not a JSON Schema: {error.message}") from None
        # An empty registry keeps jsonschema from fetching a $ref over the network.
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(self.output_schema))
        for reference in re.findall(r'"\$ref": "([^"]*)"', json.dumps(self.output_schema)):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise NodeError(f"The schema refers to {reference}, which is not in it.") from None
        return Draft202012Validator(self.output_schema, registry=Registry())


def _read_in_parts(caller: ModelCaller, instructions: str, prompt: str) -> str:
    """Split the forum data in a long prompt. The rest of the prompt, which the admin wrote, goes with every part."""
    prompt_without_data = _DATA.sub("(the data)", prompt)
    data = "\n\n".join(_DATA.findall(prompt))
    if not data:
        raise NodeError("The prompt's own text is longer than the model's context.")
    instructions = f"{instructions}\n\n{prompt_without_data}"
    return caller.map_reduce(instructions, tokens.pack(data.split("\n\n"), caller.max_prompt_tokens(instructions)))


def _parse_json_answer(answer: str, validator: Any) -> Any:
    try:
        output = json.loads(re.sub(r"\A```\w*|```\Z", "", answer))
    except ValueError:
        raise NodeError("The model's answer is not JSON.") from None
    for error in validator.iter_errors(output):
        raise NodeError(f"The model's answer does not follow the schema: {error.message[:300]}")
    return output


def _find_supplied_urls(context: Context) -> Iterator[str]:
    """Yield the URLs of the posts and topics in earlier nodes' items. The answer may link only to these."""
    # Every ancestor counts, even one that `include_outputs_from` leaves out.
    for item in (item for row in context.ancestors.values() for item in read_items(row)):
        fields = item["json"]
        url_keys = {"post": "post_url", "topic": "url"}
        urls = [fields[name].get(key) for name, key in url_keys.items() if isinstance(fields.get(name), dict)]
        urls += fields["post_urls"] if isinstance(fields.get("post_urls"), list) else []
        yield from (url for url in map(str, urls) if url.startswith(f"{site_root()}/t/"))


NODE_TYPE = NodeType("action:ai_agent", "AI Agent", "Asks a language model.", Agent)

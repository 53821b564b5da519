"""The AI Agent node."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

from postsfilter.content import site_root
from postsfilter_reports.llm import client, sanitizer, tokens
from postsfilter_reports.llm.caller import ModelCaller, predict_audience
from postsfilter_reports.nodes import model_parameter, trusted
from postsfilter_workflows.nodes import Context, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.base import Json
from postsfilter_workflows.nodes.reading import ReadOperation
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.services.validation import static_parameters

_DATA = re.compile(r"<forum_data>\n(.*?)\n</forum_data>", re.DOTALL)


class Agent(Operation):
    """One item, `{"text": …}`, for each different prompt. A prompt that is too long is read in parts."""

    runs_for_each: ClassVar[str] = "distinct"
    reviews_surroundings = True

    instructions: str = parameter(
        ..., "What the model is to do. It takes no expressions.", widget="instructions", max_length=20_000
    )
    prompt: str = parameter(..., "What it is given. The values of expressions are marked as data.", widget="prompt")
    model: str = model_parameter()
    output_schema: dict[str, Any] | None = parameter(
        None, "A JSON Schema. The answer then is the field `output`.", widget="json"
    )

    def review(self, review: Review) -> None:
        with review.of("model"):
            client.find_model(self.model)
        with review.of("output_schema"):
            self._validator()

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterator[Json]:
        first, prompts = operations[0], [operation.prompt for operation in operations]
        _refuse_unchosen_sources(context)
        predict_audience(context)
        if context.dry_run:
            context.log(
                f"Dry run: no model is called. The prompts have about {sum(map(tokens.estimate, prompts)):,} tokens."
            )
            yield from ({"text": "(Dry run: no model was called.)", "prompt": prompt} for prompt in prompts)
            return
        asker, instructions, validator = ModelCaller(context, first.model), first.instructions, first._validator()
        if validator:
            instructions += f"\n\nAnswer with JSON alone, following this JSON Schema: {json.dumps(first.output_schema)}"
        room = asker.room(instructions)
        fitting = [prompt for prompt in prompts if tokens.estimate(prompt) <= room]
        answers = dict(zip(fitting, asker.each(instructions, fitting), strict=True))
        for prompt in (prompt for prompt in prompts if prompt not in answers):
            context.log("A prompt is longer than the model's context, so it is read in parts.")
            answers[prompt] = _read_in_parts(asker, instructions, prompt)
        asker.log_usage()
        check = partial(trusted, context, post_urls=set(_supplied(context)))
        for answer in map(answers.__getitem__, prompts):
            yield (
                {"output": sanitizer.sanitize_json(_structured(answer, validator), check)}
                if validator
                else {"text": check(answer)}
            )

    def _validator(self) -> Any:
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
        # With a registry of its own, a $ref is never fetched.
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(self.output_schema))
        for reference in re.findall(r'"\$ref": "([^"]*)"', json.dumps(self.output_schema)):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise NodeError(f"The schema refers to {reference}, which is not in it.") from None
        return Draft202012Validator(self.output_schema, registry=Registry())


def _refuse_unchosen_sources(context: Context) -> None:
    """Nodes read as system unless told otherwise. For a model, that must be a choice."""
    for name, sources in context.sources_by_node().items():
        node = context.definition.by_name[name]
        if isinstance(static_parameters(node), ReadOperation) and not node.parameters.get("actor_username"):
            for restriction in audience.restrictions(sources - {audience.FORUM}):
                raise NodeError(
                    f"No model was called: {name} names no actor, and has read {restriction.what}. Set its"
                    " actor_username to anonymous or, to send restricted text to the model, to system."
                )


def _read_in_parts(asker: ModelCaller, instructions: str, prompt: str) -> str:
    """Only the data is split. The admin's own words go with every part."""
    own_words = _DATA.sub("(the data)", prompt)
    data = "\n\n".join(_DATA.findall(prompt))
    if not data:
        raise NodeError("The prompt's own text is longer than the model's context.")
    instructions = f"{instructions}\n\n{own_words}"
    return asker.in_rounds(instructions, tokens.pack(data.split("\n\n"), asker.room(instructions)))


def _structured(answer: str, validator: Any) -> Any:
    try:
        output = json.loads(re.sub(r"\A```\w*|```\Z", "", answer))
    except ValueError:
        raise NodeError("The model's answer is not JSON.") from None
    for error in validator.iter_errors(output):
        raise NodeError(f"The model's answer does not follow the schema: {error.message[:300]}")
    return output


def _supplied(context: Context) -> Iterator[str]:
    for item in context.all_earlier_items():
        fields = item["json"]
        urls = [
            fields[name].get(key)
            for name, key in (("post", "post_url"), ("topic", "url"))
            if isinstance(fields.get(name), dict)
        ]
        urls += fields["post_urls"] if isinstance(fields.get("post_urls"), list) else []
        yield from (url for url in map(str, urls) if url.startswith(f"{site_root()}/t/"))


NODE_TYPE = NodeType("action:ai_agent", "AI Agent", "Asks a language model.", Agent)

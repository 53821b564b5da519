"""The Classify node."""

import json
import re
from collections.abc import Iterator
from typing import Self

from postsfilter.language import fold, quote
from postsfilter_reports.llm import config, tokens
from postsfilter_reports.llm.caller import ModelCaller
from postsfilter_reports.nodes.base import check_later_audiences, model_parameter, require_explicit_actor
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, NodeType, Operation, Review, parameter
from postsfilter_workflows.scripting.interpolation import mark_as_data

MAX_LABELS = 100
_MAX_POST_TOKENS = 2_000
_NO_LABEL = "none of these"
_DECORATION = re.compile(r"""^[\s"'`*.]+|[\s"'`*.]+$""")


class Classify(Operation):
    """Each item, with the field `label` added. That is one of the labels as it was typed, or null if none fits. Nothing
    else that the model says is passed on.
    """

    runs_for_each = "all"
    review_reads_forum = True

    labels: Names = parameter(..., "What the model picks from.", widget="fixed", min_length=1, max_length=MAX_LABELS)
    instructions: str = parameter("", "What each label means.", widget="instructions", max_length=20_000)
    prompt: str = parameter(
        "", "What the model reads. Without it, the title and text of the item's post.", widget="prompt"
    )
    field: str = parameter("label", "The name of the field to add.", widget="fixed", min_length=1, max_length=100)
    model: str = model_parameter()

    def review(self, review: Review) -> None:
        with review.catching("model"):
            config.load_model(self.model)
        keys = [_NO_LABEL, "", *map(_normalize, self.labels)]
        for label in (label for label in self.labels if keys.count(_normalize(label)) > 1):
            review.error("labels", f"{quote(label)} cannot be told from another label, or from having none.")

    @classmethod
    def run_together(cls, operations: list[Self], context: Context) -> Iterator[Json]:
        first = operations[0]
        require_explicit_actor(context)
        check_later_audiences(context)
        items = zip(operations, context.items(), strict=True)
        prompts = [operation.prompt or _describe_post(item["json"]) for operation, item in items]
        labels = first._ask(list(dict.fromkeys(prompts)), context)
        for item, prompt in zip(context.items(), prompts, strict=True):
            yield item["json"] | {first.field: labels[prompt]}

    def _ask(self, prompts: list[str], context: Context) -> dict[str, str | None]:
        if context.dry_run:
            context.log(f"Dry run: no model is called, and every item gets the label {quote(self.labels[0])}.")
            return dict.fromkeys(prompts, self.labels[0])
        caller, choices = ModelCaller(context, self.model), json.dumps([*self.labels, _NO_LABEL], ensure_ascii=False)
        instructions = (
            f"{self.instructions}\n\nClassify the text. Answer with exactly one of these, and nothing else: {choices}"
        )
        if max(map(tokens.estimate, prompts)) > caller.max_prompt_tokens(instructions):
            raise NodeError("A prompt is longer than the model's context.")
        answers = list(map(_normalize, caller.ask_all(instructions.strip(), prompts)))
        caller.log_usage()
        by_key = {_normalize(label): label for label in self.labels}
        if strays := sum(answer not in by_key and answer != _NO_LABEL for answer in answers):
            context.warn(f"Of the model's answers, {strays:,} named none of the labels. Those items have no label.")
        return {prompt: by_key.get(answer) for prompt, answer in zip(prompts, answers, strict=True)}


def _normalize(answer: str) -> str:
    return fold(_DECORATION.sub("", answer[:1_000]))


def _describe_post(fields: Json) -> str:
    """A long post loses its middle."""
    subject = fields.get("post") or fields.get("topic")
    if not isinstance(subject, dict) or not (text := subject.get("raw") or subject.get("excerpt")):
        raise NodeError("An item has no post to classify. Give a prompt.")
    title = subject.get("topic_title") or subject.get("title") or ""
    return mark_as_data(f"{title}\n\n{tokens.truncate_middle(str(text), _MAX_POST_TOKENS)}")


NODE_TYPE = NodeType("action:classify", "Classify", "Has a language model pick a label for each post.", Classify)

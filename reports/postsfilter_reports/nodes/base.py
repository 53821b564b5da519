"""What the nodes that call a model share."""

from collections.abc import Iterable
from typing import Any

from postsfilter.models import Forum
from postsfilter_reports.llm import config, formatter, sanitizer
from postsfilter_reports.llm.caller import ModelCaller
from postsfilter_workflows.nodes import Context, NodeError, Review, parameter
from postsfilter_workflows.nodes.reading import ReadOperation, public_actor
from postsfilter_workflows.services.validation import static_parameters


def model_parameter() -> Any:
    return parameter("", "A name in POSTSFILTER_LLM_MODELS. Without one, the default model.", widget="fixed")


def sanitize_answer(context: Context, text: str, post_urls: Iterable[str]) -> str:
    def warn(link: str) -> None:
        context.warn(f"Removed a link to a post that was not supplied: {link}")

    return sanitizer.sanitize(text, post_urls, warn, source_url=Forum.load().url)


def check_later_audiences(context: Context) -> None:
    """Fail before a model is paid if a node that is sure to follow may not publish what the run has read."""
    definition, reached = context.definition, {context.node.name}
    for name, parents in definition.parents().items():
        if reached.intersection(parents) and definition.by_name[name].type != "action:if":
            reached.add(name)
            try:
                static_parameters(definition.by_name[name]).predict_audience(
                    context.earlier_sources | context.own_sources
                )
            except NodeError as error:
                raise NodeError(f"No model was called, because {name} would fail. {error}") from None


class ModelReadOperation(ReadOperation):
    """Reads posts and sends them to a model. Unless an actor is named, it reads only what everyone may see."""

    actor_username: str = parameter(
        "",
        "Whose permissions apply. Without one, anonymous, or logged_in where the forum requires a login.",
        widget="actor",
    )
    model: str = model_parameter()

    def actor_name(self) -> str:
        return self.actor_username or public_actor()

    def review(self, review: Review) -> None:
        super().review(review)
        with review.catching("model"):
            config.load_model(self.model)

    def ask_model(self, context: Context, instructions: str, threads: list[formatter.Thread], urls: list[str]) -> str:
        """Return the model's sanitized answer about the threads. It may link only to the posts at `urls`."""
        caller = ModelCaller(context, self.model)
        batches = formatter.build_batches(threads, caller.max_prompt_tokens(instructions))
        answer = sanitize_answer(context, caller.map_reduce(instructions, batches), urls)
        caller.log_usage()
        return answer

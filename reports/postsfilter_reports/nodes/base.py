"""What the nodes that call a model share."""

from collections.abc import Iterable
from typing import Any

from postsfilter.models import Forum
from postsfilter_reports.llm import config, formatter, sanitizer
from postsfilter_reports.llm.caller import ModelCaller
from postsfilter_workflows.nodes import Context, NodeError, Review, parameter
from postsfilter_workflows.nodes.reading import PublicReadOperation, ReadOperation
from postsfilter_workflows.runtime import audience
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


def require_explicit_actor(context: Context) -> None:
    """Restricted text reaches a model only from nodes that name their actor, since the default actor is system."""
    for name, sources in context.sources_by_node().items():
        node = context.definition.by_name[name]
        if isinstance(static_parameters(node), ReadOperation) and not node.parameters.get("actor_username"):
            for restriction in audience.get_restrictions(sources - {audience.FORUM}):
                raise NodeError(
                    f"No model was called: {name} names no actor, and has read {restriction.description}. Set its"
                    " actor_username to anonymous or, to send restricted text to the model, to system."
                )


class ModelReadOperation(PublicReadOperation):
    """Reads posts and sends them to a model. Unless an actor is named, it reads only what everyone may see."""

    model: str = model_parameter()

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

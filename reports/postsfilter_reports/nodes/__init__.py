"""The workflow nodes that call a model, and what they share."""

from collections.abc import Iterable
from typing import Any

from postsfilter.models import Forum
from postsfilter_reports.llm import client, sanitizer
from postsfilter_workflows.nodes import Review, parameter
from postsfilter_workflows.nodes.reading import ReadOperation, public_actor
from postsfilter_workflows.runtime.context import Context


def model_parameter() -> Any:
    return parameter("", "A name in POSTSFILTER_LLM_MODELS. Without one, the default model.", widget="fixed")


def trusted(context: Context, text: str, post_urls: Iterable[str]) -> str:
    return sanitizer.sanitize(
        text,
        post_urls,
        lambda link: context.warn(f"Removed a link to a post that was not supplied: {link}"),
        source_url=Forum.load().url,
    )


class ReadingForModel(ReadOperation):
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
        with review.of("model"):
            client.find_model(self.model)

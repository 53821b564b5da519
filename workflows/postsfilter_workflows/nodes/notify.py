"""The Notify node."""

from collections.abc import Iterator

from postsfilter.content import MAX_RAW_CHARACTERS, cook, replace_paths
from postsfilter_workflows.delivery import chat
from postsfilter_workflows.delivery.links import MailLinks
from postsfilter_workflows.delivery.pictures import find_pictures
from postsfilter_workflows.delivery.secrets import SECRET_NAME, Secrets, load_secret
from postsfilter_workflows.nodes import Context, Json, NodeError, NodeType, Review, parameter
from postsfilter_workflows.nodes.writing import SendOperation, wider_audience_parameter
from postsfilter_workflows.runtime.effects import send_once


class Notify(SendOperation):
    """One item for each message, `{"notification": {…}}`. No text in it can mention anyone."""

    secret: str = parameter(
        ...,
        "The name of the secret that holds the service's webhook address or its Apprise URL.",
        widget="secret",
        pattern=SECRET_NAME,
    )
    text: str = parameter(..., "Markdown.", widget="markdown", min_length=1, max_length=MAX_RAW_CHARACTERS)
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        with review.catching("secret"):
            review.note("secret", f"The message goes to {chat.open_service(load_secret(self.secret)).service_name}.")

    def run(self, context: Context) -> Iterator[Json]:
        self.predict_audience(context.earlier_sources)
        secrets, links = Secrets(context.secret_mark), MailLinks(context.warn)
        service = chat.open_service(secrets.reveal(f"{context.secret_mark}{self.secret}{context.secret_mark}"))
        text = links.in_markdown(self.text)
        cooked = chat.without_pings(replace_paths(cook(text), links.absolute))
        pictures = [bytes(picture.png) for picture in find_pictures(context, self.text)]
        if pictures and not service.attachment_support:
            context.warn(f"{service.service_name} takes no pictures, so the chart is left out.")
            pictures = []
        result = {"notification": {"service": str(service.service_name), "text": text}, "dry_run": context.dry_run}

        def send() -> Json:
            chat.send(service, cooked, pictures, context.seconds_left)
            return result

        if context.dry_run:
            context.log(f"Dry run: would send to {service.service_name}.")
            yield result
            return
        try:
            yield send_once(context, send)
        except NodeError as error:
            raise type(error)(secrets.conceal(str(error))) from None


NODE_TYPES = [
    NodeType(
        "action:notify",
        "Notify",
        "Sends a message to Slack, Discord, Teams, Matrix, Telegram or another service.",
        Notify,
    )
]

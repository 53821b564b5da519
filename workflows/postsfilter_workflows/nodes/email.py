"""The E-mail node."""

from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from postsfilter import markup
from postsfilter.inputs import MAX_RAW_CHARACTERS
from postsfilter.language.problems import quote
from postsfilter_workflows import audience, mailing
from postsfilter_workflows.context import Context
from postsfilter_workflows.effects import send_once
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.links import with_absolute_links
from postsfilter_workflows.nodes.base import Json, Names, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.publishing import wider_audience_parameter


class SendEmail(Operation):
    reviews_surroundings = True

    to: Names = parameter(..., "The recipients' addresses.", min_length=1)
    subject: str = parameter(..., "The subject.", min_length=1, max_length=500)
    body: str = parameter(
        ..., "Markdown. It is sent as both text and HTML.", widget="markdown", max_length=MAX_RAW_CHARACTERS
    )
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        with review.of("to"):
            self._check_addresses()
        with review.of(None):
            mailing.check_configured()

    def _check_addresses(self) -> None:
        for address in self.to or ():
            try:
                validate_email(address)
            except ValidationError:
                raise NodeError(f"{quote(address)} is not an e-mail address.") from None

    def foresee_audience(self, sources: set[audience.Source]) -> None:
        if not self.allow_wider_audience:
            audience.check_sending(sources)

    def run(self, context: Context) -> Iterator[Json]:
        self._check_addresses()
        self.foresee_audience(context.sources)
        body = with_absolute_links(self.body)
        message = {"email": {"to": self.to, "subject": self.subject, "body": body}, "dry_run": context.dry_run}

        def send() -> Json:
            mailing.send(self.to, self.subject, body, markup.cook(body), context.seconds_left)
            return message

        context.log(f"{'Dry run: would send' if context.dry_run else 'Sending'} to {', '.join(self.to)}.")
        yield message if context.dry_run else send_once(context, send)


NODE_TYPES = [NodeType("action:email", "E-mail", "Sends a message for each item, at least once.", SendEmail)]

"""The E-mail node."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from email.headerregistry import Address
from typing import Any

from postsfilter.content import MAX_RAW_CHARACTERS, cook, replace_paths
from postsfilter_workflows.delivery import mailing
from postsfilter_workflows.delivery.links import MailLinks, lacks_base_url, with_absolute_links
from postsfilter_workflows.delivery.recipients import mailbox_of, read_recipients, split_recipients
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import Effect
from postsfilter_workflows.nodes.base import Json, Names, NodeType, Operation, Review, parameter
from postsfilter_workflows.nodes.publishing import wider_audience_parameter
from postsfilter_workflows.runtime import audience
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.effects import send_once
from postsfilter_workflows.scripting.escaping import without_escapes
from postsfilter_workflows.scripting.expressions import Expression, split


class SendEmail(Operation):
    reviews_surroundings = True

    to: Names = parameter(
        ..., "The recipients, as a@example.org or Name <a@example.org>, in a list or with commas between.", min_length=1
    )
    subject: str = parameter(..., "The subject.", min_length=1, max_length=500)
    body: str = parameter(
        ..., "Markdown. It is sent as both text and HTML.", widget="markdown", max_length=MAX_RAW_CHARACTERS
    )
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        with review.of("to"):
            if self.to is not None:
                read_recipients(self.to)
        with review.of(None):
            mailing.check_configured()
        if self._may_need_base_url():
            review.warn(
                "body",
                "This site's address is not set, so an e-mail with a link to one of its posts will fail."
                " Set POSTSFILTER_BASE_URL.",
            )

    def _may_need_base_url(self) -> bool:
        if self.body is None:
            return lacks_base_url()
        try:
            with_absolute_links(self.body)
        except NodeError:
            return True
        return False

    def predict_audience(self, sources: set[audience.Source]) -> None:
        if not self.allow_wider_audience:
            audience.check_sending(sources)

    def run(self, context: Context) -> Iterator[Json]:
        _refuse_added_recipients(context.node.parameters["to"], self.to)
        recipients = read_recipients(self.to)
        self.predict_audience(context.sources)
        links = MailLinks(context.warn)
        body, to = links.in_markdown(self.body), list(map(str, recipients))
        message = {"email": {"to": to, "subject": self.subject, "body": body}, "dry_run": context.dry_run}

        def send() -> Json:
            html = replace_paths(cook(body), links.absolute)
            _send_to_the_rest(context, recipients, self.subject, without_escapes(body), html)
            return message

        if context.dry_run:
            context.log(f"Dry run: would send to {', '.join(to)}.")
            yield message
            return
        with suppress(_Refused):
            yield send_once(context, send)
        _fail_if_refused(context)


class _Refused(Exception):
    """Some recipients lack this item's message, so it is not noted as sent."""


def _refuse_added_recipients(written: Any, filled: list[str]) -> None:
    """An expression inside a text, such as a member's name before @example.org, must not add a recipient."""
    entries = [split(str(entry).strip()) for entry in (written if isinstance(written, list) else [written])]
    if any(len(pieces) == 1 and isinstance(pieces[0], Expression) for pieces in entries):
        return
    outlines = ["".join(piece if isinstance(piece, str) else "x" for piece in pieces) for pieces in entries]
    if len(split_recipients(filled)) > len(split_recipients(outlines)):
        raise NodeError("to: An expression inside a text gave several recipients. For that, write it on its own.")


def _send_to_the_rest(context: Context, recipients: list[Address], subject: str, text: str, html: str) -> None:
    """The item's effect notes who has the message already, for the next try."""
    reached = Effect.objects.filter(key=context.effect_key).values_list("note", flat=True).first() or []
    rest = {str(each): mailbox_of(each) for each in recipients if mailbox_of(each) not in reached}
    if not rest:
        return
    context.log(f"Sending to {', '.join(rest)}.")
    refusals = mailing.send(list(rest), subject, text, html, context.seconds_left)
    if refusals:
        reached += [mailbox for name, mailbox in rest.items() if name not in refusals]
        if reached:
            Effect.objects.update_or_create(key=context.effect_key, defaults={"run": context.run, "note": reached})
        context.summary.setdefault("refused", {}).update({name: asdict(each) for name, each in refusals.items()})
        raise _Refused


def _fail_if_refused(context: Context) -> None:
    """A node that stops at an error waits for its last item, so that a bad address costs nobody else their mail."""
    if "refused" not in context.summary:
        return
    if context.node.on_error == "stop":
        if "messages" not in context.summary:
            context.summary["messages"] = sum(1 for _ in context.items())
        if context.index + 1 < context.summary["messages"]:
            return
    refusals = {name: mailing.Refusal(**each) for name, each in context.summary.pop("refused").items()}
    kind = TemporaryError if any(each.is_temporary for each in refusals.values()) else NodeError
    raise kind(
        f"{mailing.describe_refusals(refusals)} Any other recipient has it, and a retry does not mail them again."
    )


NODE_TYPES = [NodeType("action:email", "E-mail", "Sends a message for each item, at least once.", SendEmail)]

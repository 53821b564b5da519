"""The E-mail node."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from email.headerregistry import Address
from typing import Any

from postsfilter.content import MAX_RAW_CHARACTERS, cook, replace_paths
from postsfilter_workflows.delivery import mailing
from postsfilter_workflows.delivery.links import MailLinks, lacks_base_url, with_absolute_links
from postsfilter_workflows.delivery.pictures import find_pictures, replace_pictures
from postsfilter_workflows.delivery.recipients import normalized_address, read_recipients, split_recipients
from postsfilter_workflows.models import Effect
from postsfilter_workflows.nodes import (
    Context,
    Json,
    Names,
    NodeError,
    NodeType,
    Review,
    TemporaryError,
    parameter,
)
from postsfilter_workflows.nodes.writing import SendOperation, wider_audience_parameter
from postsfilter_workflows.runtime.effects import send_once
from postsfilter_workflows.scripting.escaping import unescape_markdown
from postsfilter_workflows.scripting.expressions import Expression, split_expressions

_INLINE = "https://inline.invalid/"


class SendEmail(SendOperation):
    to: Names = parameter(
        ..., "The recipients, as a@example.org or Name <a@example.org>, in a list or with commas between.", min_length=1
    )
    subject: str = parameter(..., "The subject.", min_length=1, max_length=500)
    body: str = parameter(
        ..., "Markdown. It is sent as both text and HTML.", widget="markdown", max_length=MAX_RAW_CHARACTERS
    )
    allow_wider_audience: bool = wider_audience_parameter()

    def review(self, review: Review) -> None:
        with review.catching("to"):
            if self.to is not None:
                read_recipients(self.to)
        with review.catching(None):
            mailing.check_configured()
        if self._may_need_base_url():
            problem = "This site's address is not set, so an e-mail with a link to one of its posts will fail."
            review.warn("body", f"{problem} Set POSTSFILTER_BASE_URL.")

    def _may_need_base_url(self) -> bool:
        if self.body is None:
            return lacks_base_url()
        try:
            with_absolute_links(self.body)
        except NodeError:
            return True
        return False

    def run(self, context: Context) -> Iterator[Json]:
        _refuse_added_recipients(context.node.parameters["to"], self.to)
        recipients = read_recipients(self.to)
        self.predict_audience(context.earlier_sources)
        links = MailLinks(context.warn)
        # A stand-in that the sanitiser and the rewriting of links both leave alone.
        body = links.in_markdown(replace_pictures(context, self.body, lambda picture: _INLINE + picture.key))
        to = list(map(str, recipients))
        message = {"email": {"to": to, "subject": self.subject, "body": body}, "dry_run": context.dry_run}

        def send() -> Json:
            html = replace_paths(cook(body), links.absolute).replace(f'src="{_INLINE}', 'src="cid:')
            text = re.sub(rf"!(\[.*?\])\({re.escape(_INLINE)}\w+\)", r"\1", body)
            pictures = {picture.key: bytes(picture.png) for picture in find_pictures(context, self.body)}
            _send_to_remaining(
                context, recipients, mailing.Content(self.subject, unescape_markdown(text), html, pictures)
            )
            return message

        if context.dry_run:
            context.log(f"Dry run: would send to {', '.join(to)}.")
            yield message
            return
        with suppress(_RecipientsRefused):
            yield send_once(context, send)
        _fail_if_refused(context)


class _RecipientsRefused(Exception):
    """The server refused some recipients. Raising this keeps `send_once` from recording the message as sent."""


def _refuse_added_recipients(typed: Any, evaluated: list[str]) -> None:
    """An expression inside a text, such as a member's name before @example.org, must not add a recipient."""
    entries = [split_expressions(str(entry).strip()) for entry in (typed if isinstance(typed, list) else [typed])]
    if any(len(pieces) == 1 and isinstance(pieces[0], Expression) for pieces in entries):
        return
    with_placeholders = ["".join(piece if isinstance(piece, str) else "x" for piece in pieces) for pieces in entries]
    if len(split_recipients(evaluated)) > len(split_recipients(with_placeholders)):
        raise NodeError("to: An expression inside a text gave several recipients. For that, write it on its own.")


def _send_to_remaining(context: Context, recipients: list[Address], content: mailing.Content) -> None:
    """Mail those who lack the message. The item's `Effect` records who has it, so that a retry skips them."""
    reached = Effect.objects.filter(key=context.effect_key).values_list("note", flat=True).first() or []
    remaining = {str(to): normalized_address(to) for to in recipients if normalized_address(to) not in reached}
    if not remaining:
        return
    context.log(f"Sending to {', '.join(remaining)}.")
    refusals = mailing.send(list(remaining), *content, timeout=context.seconds_left)
    if refusals:
        reached += [address for name, address in remaining.items() if name not in refusals]
        if reached:
            Effect.objects.update_or_create(key=context.effect_key, defaults={"run": context.run, "note": reached})
        context.summary.setdefault("refused", {}).update({name: asdict(why) for name, why in refusals.items()})
        raise _RecipientsRefused


def _fail_if_refused(context: Context) -> None:
    """With on_error set to stop, fail only after the last item, so that one bad address blocks nobody else's mail."""
    if "refused" not in context.summary:
        return
    if context.node.on_error == "stop":
        if "messages" not in context.summary:
            context.summary["messages"] = sum(1 for _ in context.items())
        if context.index + 1 < context.summary["messages"]:
            return
    refusals = {name: mailing.Refusal(**fields) for name, fields in context.summary.pop("refused").items()}
    error_class = TemporaryError if any(refusal.is_temporary for refusal in refusals.values()) else NodeError
    problem = mailing.describe_refusals(refusals)
    raise error_class(f"{problem} Any other recipient has it, and a retry does not mail them again.")


NODE_TYPES = [NodeType("action:email", "E-mail", "Sends a message for each item, at least once.", SendEmail)]

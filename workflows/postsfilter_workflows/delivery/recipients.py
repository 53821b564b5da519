"""Parsing e-mail recipients, as people write them."""

import re
from collections.abc import Iterable
from email.headerregistry import Address

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from postsfilter.language import MAX_VALUES, quote
from postsfilter_workflows.errors import NodeError

_MAX_CHARACTERS = 500
_ENTRY = re.compile(r'(?>(?:"(?>(?:\\.|[^"\\])*)"?|[^,;"])+)')
_NAMED = re.compile(r'(?:"(?P<quoted>(?>(?:\\.|[^"\\])*))" *|(?P<name>[^"<>@]*+))<(?P<address>[^<>]++)>')


def split_recipients(texts: Iterable[str]) -> list[str]:
    """Split at commas and semicolons, except inside double quotes."""
    return [entry for text in texts for match in _ENTRY.findall(text) if (entry := match.strip())]


def read_recipients(texts: Iterable[str]) -> list[Address]:
    """Each text holds one or more of `a@example.org` and `Name <a@example.org>`. Repeats are dropped."""
    entries = split_recipients(texts)
    if not 0 < len(entries) <= MAX_VALUES:
        raise NodeError(f"Give from 1 to {MAX_VALUES:,} e-mail addresses.")
    recipients: dict[str, Address] = {}
    for recipient in map(_parse_recipient, entries):
        recipients.setdefault(normalized_address(recipient), recipient)
    return list(recipients.values())


def normalized_address(recipient: Address) -> str:
    """A key that is the same for every spelling of one recipient."""
    return recipient.addr_spec.lower()


def _parse_recipient(entry: str) -> Address:
    error = NodeError(f"{quote(entry)} is not an e-mail address. Write a@example.org or Name <a@example.org>.")
    if len(entry) > _MAX_CHARACTERS or entry.splitlines() != [entry]:
        raise error
    match = _NAMED.fullmatch(entry)
    name = re.sub(r"\\(.)", r"\1", match["quoted"] or match["name"] or "") if match else ""
    address = match["address"].strip() if match else entry
    try:
        validate_email(address)
        return Address(name.strip(), addr_spec=address)
    except (ValidationError, ValueError):
        raise error from None

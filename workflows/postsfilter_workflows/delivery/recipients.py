"""E-mail recipients, as people write them."""

import re
from collections.abc import Iterable
from email.headerregistry import Address

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from postsfilter.language import MAX_VALUES, quote
from postsfilter_workflows.errors import NodeError

_MAX_CHARACTERS = 500
_ENTRY = re.compile(r'(?:"(?:\\.|[^"\\])*+"?|[^,;"])++')
_NAMED = re.compile(r'(?:"(?P<quoted>(?:\\.|[^"\\])*+)" *|(?P<name>[^"<>@]*+))<(?P<address>[^<>]++)>')


def split_recipients(texts: Iterable[str]) -> list[str]:
    """At commas and semicolons, except inside double quotes."""
    return [entry for text in texts for found in _ENTRY.findall(text) if (entry := found.strip())]


def read_recipients(texts: Iterable[str]) -> list[Address]:
    """Each text holds one or more of `a@example.org` and `Name <a@example.org>`. An address is kept once."""
    entries = split_recipients(texts)
    if not 0 < len(entries) <= MAX_VALUES:
        raise NodeError(f"Give from 1 to {MAX_VALUES:,} e-mail addresses.")
    recipients: dict[str, Address] = {}
    for recipient in map(_read_one, entries):
        recipients.setdefault(mailbox_of(recipient), recipient)
    return list(recipients.values())


def mailbox_of(recipient: Address) -> str:
    """The same for every spelling of one recipient."""
    return recipient.addr_spec.lower()


def _read_one(entry: str) -> Address:
    refusal = NodeError(f"{quote(entry)} is not an e-mail address. Write a@example.org or Name <a@example.org>.")
    if len(entry) > _MAX_CHARACTERS or entry.splitlines() != [entry]:
        raise refusal
    named = _NAMED.fullmatch(entry)
    name = re.sub(r"\\(.)", r"\1", named["quoted"] or named["name"] or "") if named else ""
    address = named["address"].strip() if named else entry
    try:
        validate_email(address)
        return Address(name.strip(), addr_spec=address)
    except (ValidationError, ValueError):
        raise refusal from None

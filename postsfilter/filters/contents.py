"""The filters on what a post has besides words: `has:`, `links_to:` and `mentions:`."""

import re
from collections.abc import Iterable
from functools import partial

from postsfilter.content.features import FEATURE_KINDS, Address, parse_address
from postsfilter.db.expressions import in_ids, match_nothing
from postsfilter.extensions.conditions import Condition, HasText, OnPost
from postsfilter.extensions.filter import Context, ids_by_name, names_near, names_starting, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.filters.keywords import require_labels
from postsfilter.filters.people import describe_members, find_members
from postsfilter.language import BadValue, fold, quote
from postsfilter.models import Member
from postsfilter.permissions.guardian import Guardian
from postsfilter.text import labels
from postsfilter.text.analyser import Phrase

_KIND_PHRASES = {"link": "a link", "image": "an image", "code": "code", "quote": "a quote"}
_SCHEME = re.compile(r"^(?:[a-z]+:)?//", re.IGNORECASE)


def _has_any(phrases: Iterable[Phrase], context: Context) -> Condition:
    require_labels(context)
    distinct = tuple(dict.fromkeys(phrases))
    return HasText(distinct) if distinct else OnPost(match_nothing())


def _read_address(text: str) -> Address:
    bare = _SCHEME.sub("", text).removeprefix("*").removeprefix(".")
    address = None if re.search(r"\s", bare) else parse_address(f"//{bare}")
    if address is None:
        raise BadValue(f"{quote(text)} is not a site. Write it as github.com or github.com/django.")
    if (without_query := re.split("[?#]", bare)[0]) != bare:
        message = (
            "links_to: compares a link's site and path, and nothing from ? or # on. For that, use the filter exact."
        )
        raise BadValue(message, suggestion=without_query)
    if len(address.host) > labels.MAX_HOST_LABELS or len(address.path) > labels.MAX_PATH_SEGMENTS:
        raise BadValue(f"A site's name, and a path, may each have at most {labels.MAX_PATH_SEGMENTS} parts.")
    # People copy www. from the address bar, and mean the whole site.
    return address._replace(host=address.host[1:]) if address.host[0] == "www" and len(address.host) > 2 else address


def mentions(names: list[str], context: Context) -> Condition:
    guardian = context.guardian
    group_ids = ids_by_name(guardian.groups(), (name.removeprefix("@") for name in names))
    member_ids: set[int] = set()
    spellings = set()
    for name, ids in find_members(names, context).items():
        bare_name = name.removeprefix("@")
        if ids is not None:
            member_ids |= ids
        elif group_ids[bare_name]:
            context.depends_on("group", group_ids[bare_name])
            spellings.add(fold(bare_name))
        else:
            context.warn_unknown("member", bare_name, partial(names_near, guardian.members(), bare_name))
    spellings |= _spellings_of(member_ids)
    return _has_any(map(labels.mention_phrase, sorted(spellings)), context)


def _spellings_of(member_ids: set[int]) -> set[str]:
    """On Stack Exchange, Jo Doe has the username Jo_Doe and is mentioned as @JoDoe. That may be another's name."""
    members = list(Member.objects.filter(in_ids("id", member_ids)).values_list("key", "name"))
    joined = {fold("".join(name.split())) for key, name in members if fold("_".join(name.split())) == key}
    taken = Member.objects.filter(key__in=joined, deleted=False).values_list("key", flat=True)
    return {key for key, _ in members} | joined.difference(taken)


def _suggest_mentions(prefix: str, guardian: Guardian) -> list[str]:
    prefix = prefix.removeprefix("@")
    return names_starting(guardian.members(), prefix) + names_starting(guardian.groups(), prefix)


def register(registry: Registry) -> None:
    add = partial(registry.add_filter, yields_to_plugins=True)
    add(
        "has",
        lambda kinds, context: _has_any(map(labels.kind_phrase, kinds), context),
        choices=FEATURE_KINDS,
        description="Posts with a link, an image, code or a quote.",
        describe=lambda kinds, _: f"with {one_of(_KIND_PHRASES[kind] for kind in kinds)}",
        examples=["has:image", "has:link,code"],
    )
    add(
        "links_to",
        lambda sites, context: _has_any((labels.address_phrase(_read_address(site)) for site in sites), context),
        description="Posts that link to these sites or their subdomains. A path narrows it to the pages below.",
        describe=lambda sites, _: f"linking to {one_of(sites)}",
        examples=["links_to:github.com", "links_to:github.com/django"],
    )
    add(
        "mentions",
        mentions,
        value_type="member",
        description="Posts that @mention these members or groups. @me is whoever asks.",
        describe=lambda names, _: f"with an @mention of {describe_members(names)}",
        examples=["mentions:sam", "mentions:@me"],
        suggest=_suggest_mentions,
    )

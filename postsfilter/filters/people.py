"""The filters on who wrote a post: `username:`, `group:` and `automated:`."""

from functools import partial

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.expressions import in_ids, match_nothing
from postsfilter.extensions.conditions import ByOneAuthor, Condition, Indexed, OnColumn, OnPost
from postsfilter.extensions.filter import Context, ids_by_name, names_near, names_starting, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import fold
from postsfilter.models import AutomatedPost, Membership


def find_members(names: list[str], context: Context) -> dict[str, set[int] | None]:
    """Map each name to its member ids, or to None if it is unknown. A name may be written `@sam`, or be `@me`."""
    ids = ids_by_name(context.guardian.members(), [*names, *(name.removeprefix("@") for name in names)])
    actor = context.guardian.member
    own_ids = {actor.pk} if actor else set()
    return {
        name: own_ids if fold(name) == "@me" else ids[name.removeprefix("@")] or ids[name] or None for name in names
    }


def describe_members(names: list[str]) -> str:
    return one_of("you" if fold(name) == "@me" else name for name in names)


def username(names: list[str], context: Context) -> OnColumn:
    member_ids: set[int] = set()
    for name, ids in find_members(names, context).items():
        member_ids |= ids or set()
        if ids is None:
            bare_name = name.removeprefix("@")
            context.warn_unknown("member", bare_name, partial(names_near, context.guardian.members(), bare_name))
    return (ByOneAuthor if len(member_ids) == 1 else OnColumn)(in_ids("author_id", member_ids), "author_id")


def group(names: list[str], context: Context) -> Indexed:
    visible = context.guardian.groups()
    group_ids: set[int] = set()
    for name, ids in ids_by_name(visible, names).items():
        group_ids |= ids
        if not ids:
            context.warn_unknown("group", name, partial(names_near, visible, name))
    context.depends_on("group", group_ids)
    memberships = Membership.objects.filter(in_ids("group_id", group_ids))
    return Indexed(memberships, "member_id", "author_id", label="the group's members")


def automated(answers: list[str], _: Context) -> Condition:
    if "no" not in answers:
        return Indexed(AutomatedPost.objects.all(), label="the automated posts")
    is_automated = match_nothing() if "yes" in answers else Q(Exists(AutomatedPost.objects.filter(pk=OuterRef("pk"))))
    return OnPost(~is_automated)


def register(registry: Registry) -> None:
    registry.add_filter(
        "username",
        username,
        aliases=["usernames"],
        label="Author",
        value_type="member",
        description="Posts by these members. @me is whoever asks.",
        describe=lambda names, _: f"by {describe_members(names)}",
        examples=["username:sam", "username:@me"],
        suggest=lambda prefix, guardian: names_starting(guardian.members(), prefix.removeprefix("@")),
    )
    registry.add_filter(
        "group",
        group,
        aliases=["groups"],
        label="Author's group",
        value_type="group",
        description="Posts by members of these groups.",
        describe=lambda names, _: f"by a member of {one_of(names)}",
        examples=["group:moderators"],
        suggest=lambda prefix, guardian: names_starting(guardian.groups(), prefix),
    )
    registry.add_filter(
        "automated",
        automated,
        choices=["yes", "no"],
        description="Whether a workflow posted it.",
        describe=lambda answers, _: one_of(
            "made by a workflow" if each == "yes" else "made by hand" for each in answers
        ),
        examples=["automated:no"],
        yields_to_plugins=True,
    )

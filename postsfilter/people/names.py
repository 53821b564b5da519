"""Finding members by name, and keeping the names of locally made members and groups unique."""

from postsfilter.content.validation import clean_line
from postsfilter.errors import InvalidInput, UnknownActor
from postsfilter.extensions.filter import names_near
from postsfilter.language.names import closest_match, fold
from postsfilter.language.problems import quote
from postsfilter.models import Group, Member
from postsfilter.permissions.guardian import Guardian


def unused_name(row: Member | Group, name: str) -> str:
    """Returns the cleaned name, or raises if another row has it. Call it after `lock_names()`."""
    kind = row._meta.verbose_name
    name = clean_line(f"A {kind}'s name", name)
    if duplicate := type(row).objects.filter(key=fold(name), deleted=False).exclude(pk=row.pk).first():
        raise InvalidInput(f"A {kind} is already called {quote(str(duplicate))}. Choose another name.")
    return name


def create_member(name: str) -> Member:
    member = Member()
    member.username = unused_name(member, name.strip().removeprefix("@"))
    member.save()
    return member


def find_member(name: str) -> Member:
    name = clean_line("A member's name", name, 1_000)
    try:
        member = Guardian.for_username(f"@{name.removeprefix('@')}").member
    except UnknownActor:
        member = None
    if member is None:
        raise InvalidInput(_not_found_message(name.removeprefix("@")))
    return member


def _not_found_message(name: str) -> str:
    members = Member.objects.filter(deleted=False)
    if members.filter(key=fold(name)).exists():
        return (
            f"Several members are called {quote(name)}. Type the name with its exact capitals, or use Django's admin."
        )
    near = closest_match(name, names_near(members, name))
    return f"No member is called {quote(name)}." + (f" Did you mean {quote(near)}?" if near else "")

"""The `self_reply:` filter, which tells a topic starter's own replies from everyone else's."""

from django.db.models import Exists, OuterRef, Q

from postsfilter.db.counters import COUNTED_POSTS
from postsfilter.db.expressions import or_all
from postsfilter.extensions.conditions import OnPost
from postsfilter.extensions.filter import Context, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.models import Post

_PHRASES = {
    "yes": "written as a reply in the author's own topic",
    "no": "not written as a reply in the author's own topic",
}


def self_reply(answers: list[str], _: Context) -> OnPost:
    # Only a first post that all the topic's readers see counts, so the answer never names a hidden post's author.
    first = Post.objects.filter(COUNTED_POSTS, topic_id=OuterRef("topic_id"), number=1, author_id=OuterRef("author_id"))
    is_self_reply = Q(number__gt=1) & Q(Exists(first))
    return OnPost(or_all([is_self_reply if answer == "yes" else ~is_self_reply for answer in dict.fromkeys(answers)]))


def register(registry: Registry) -> None:
    registry.add_filter(
        "self_reply",
        self_reply,
        choices=list(_PHRASES),
        label="Reply in one's own topic",
        description="Whether it is a reply by the author of the topic's first post.",
        describe=lambda answers, _: one_of(_PHRASES[answer] for answer in answers),
        examples=["self_reply:no"],
        yields_to_plugins=True,
    )

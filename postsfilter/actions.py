"""The built-in actions. Each pairs a write in `posting` with the calls that make the same change on Discourse."""

from collections.abc import Callable
from functools import partial

from postsfilter import posting
from postsfilter.errors import InvalidInput
from postsfilter.extensions.actions import Action, ActionParameter, DiscourseCall, RemoteTarget
from postsfilter.extensions.registry import Registry
from postsfilter.models import FIRST_LOCAL_ID
from postsfilter.posting.posts import CLOSE_REASONS

_REASON = ActionParameter("reason", "choice", "Why. Discourse does not store this.", choices=CLOSE_REASONS)
_CATEGORY = ActionParameter("category", "category", "Where to: a slug, name, path or id.", required=True)
_RAW = ActionParameter("raw", "markdown", "The new text, as Markdown.")
_TITLE = ActionParameter("title", "text", "The topic's new title, if this is its first post.")


def _set_status(status: str, enabled: bool) -> Callable[..., list[DiscourseCall]]:
    def plan(remote: RemoteTarget, **_: str) -> list[DiscourseCall]:
        body = {"status": status, "enabled": str(enabled).lower()}
        call = DiscourseCall("PUT", f"/t/{remote.topic['id']}/status.json", body)
        return [] if remote.topic.get(status) is enabled else [call]

    return plan


def _move(remote: RemoteTarget, category: str) -> list[DiscourseCall]:
    category_id, topic = posting.find_category(remote.guardian, category), remote.topic
    if category_id is None or category_id >= FIRST_LOCAL_ID:
        raise InvalidInput("This category was made on this site, so Discourse does not have it.")
    # Moving a shared draft changes only where it will be published.
    if category_id == (topic.get("destination_category_id") or topic.get("category_id")):
        return []
    return [DiscourseCall("PUT", f"/t/-/{topic['id']}.json", {"category_id": category_id})]


def _edit(remote: RemoteTarget, raw: str | None = None, title: str | None = None) -> list[DiscourseCall]:
    calls = []
    # The title comes first, as it is the likelier to be refused.
    if title is not None and title.split() != str(remote.topic.get("title")).split():
        calls.append(DiscourseCall("PUT", f"/t/-/{remote.topic['id']}.json", {"title": title}))
    if raw is not None and raw.strip() != str(remote.post.get("raw")).strip():
        calls.append(DiscourseCall("PUT", f"/posts/{remote.post['id']}.json", {"post": {"raw": raw}}))
    return calls


def _delete(remote: RemoteTarget) -> list[DiscourseCall]:
    if remote.is_post_deleted:
        return []
    post = remote.post
    path = f"/t/{post['topic_id']}.json" if post["post_number"] == 1 else f"/posts/{post['id']}.json"
    return [DiscourseCall("DELETE", path)]


def register(registry: Registry) -> None:
    on_topic, on_post = partial(Action, "topic"), partial(Action, "post")
    for action in (
        on_topic("close", "Close a topic.", posting.close_topic, _set_status("closed", True), [_REASON]),
        on_topic("reopen", "Open a closed topic again.", posting.reopen_topic, _set_status("closed", False)),
        on_topic("archive", "Archive a topic.", posting.archive_topic, _set_status("archived", True)),
        on_topic(
            "unarchive", "Take a topic from the archive.", posting.unarchive_topic, _set_status("archived", False)
        ),
        on_topic("unlist", "Unlist a topic.", posting.unlist_topic, _set_status("visible", False)),
        on_topic("relist", "List an unlisted topic again.", posting.relist_topic, _set_status("visible", True)),
        on_topic("move", "Move a topic to another category.", posting.move_topic, _move, [_CATEGORY]),
        on_post(
            "edit", "Replace a post's text or title.", posting.edit_post, _edit, [_RAW, _TITLE], needs_argument=True
        ),
        # Discourse hides a post only through its flags and review queue.
        on_post("hide", "Hide a post from all but staff and its author.", partial(posting.set_hidden, hidden=True)),
        on_post("unhide", "Show a hidden post again.", partial(posting.set_hidden, hidden=False)),
        on_post("delete", "Delete a post. A first post takes its topic with it.", posting.delete_post, _delete),
    ):
        registry.add_action(action)

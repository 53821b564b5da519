"""Templates that watch the forum with a standing query, and the monthly health report."""

from collections.abc import Callable
from functools import partial

from postsfilter.extensions import Registry, registry
from postsfilter.language import Query, any_of, parse, term
from postsfilter_workflows.definitions.builder import Json, node, scheduled_start, workflow
from postsfilter_workflows.delivery.secrets import list_secret_names
from postsfilter_workflows.gallery.weekly import CLOSING_LINE
from postsfilter_workflows.nodes.reading import public_actor

_TOPIC_ID = "{{ json.post.topic_id }}"


def add_chain(target: Registry, key: str, name: str, description: str, build: Callable[[], list[Json]]) -> None:
    """Add a template whose nodes follow one another."""
    target.add_template(
        key,
        name,
        description,
        lambda: workflow(name, *build(), description=description).as_json(),
        yields_to_plugins=True,
    )


def standing_query(name: str, query: Query, **options: object) -> Json:
    return node(name, "trigger:starts_matching", {"query": str(query), "actor_username": public_actor(), **options})


def _built_in(key: str, value: str | Query) -> Query:
    return term(registry.built_in_key(key), value)


def new_topics() -> Query:
    """A date keeps an old topic from counting as new when it is restored, or moved into view."""
    return parse("post_type:first status:open after:7 days ago") & _built_in("automated", "no")


def _waiting_question() -> list[Json]:
    is_answer = parse("post_type:reply") & _built_in("self_reply", "no") & _built_in("automated", "no")
    query = new_topics() & term("before", "24 hours ago") & ~_built_in("topic_has", is_answer)
    text = "Nobody has answered [{{ json.post.topic_title }}]({{ json.post.post_url }}) in 24 hours."
    secret = next((name for name in list_secret_names() if "CHAT" in name or "SLACK" in name), "CHAT")
    return [standing_query("Waited a day", query), node("Alert", "action:notify", {"secret": secret, "text": text})]


def _welcome() -> list[Json]:
    is_newcomer = _built_in("author_has", Query()) & ~_built_in("author_has", term("before", "7 days ago"))
    earlier: Json = {"operation": "list", "actor_username": public_actor(), "usernames": "{{ json.post.username }}"}
    earlier |= {"post_type": "first", "order": "oldest", "include_raw": False}
    is_first = {"field": "post.id", "comparison": "equals", "value": '{{ nodes["New topic"].items[0].json.post.id }}'}
    text = "Welcome, {{ json.post.username }}! Thank you for your first topic. We are glad that you are here."
    # The nodes in between keep a newcomer's second topic from getting a welcome too.
    return [
        standing_query("New topic", new_topics() & is_newcomer),
        node("Their topics", "action:post", earlier),
        node("The oldest", "action:limit", {"count": 1}),
        node("Is it this one", "action:filter", is_first),
        node("Welcome", "action:post", {"operation": "create", "topic_id": _TOPIC_ID, "raw": text}),
    ]


def _duplicates() -> list[Json]:
    similar = {"operation": "similar", "actor_username": public_actor(), "topic_id": _TOPIC_ID, "max_results": 3}
    table = {"columns": ["topic.title", "topic.reply_count"], "headings": ["Topic", "Replies"]}
    reply = {
        "operation": "create",
        "topic_id": '{{ nodes["New topic"].items[0].json.post.topic_id }}',
        "raw": "These topics may be about the same thing.\n\n{{ json.text }}",
    }
    return [
        standing_query("New topic", new_topics()),
        node("Similar", "action:topic", similar),
        node("Table", "action:table", table),
        node("Found any", "action:if", {"condition": '{{ len(nodes["Similar"].items) > 0 }}'}),
        node("Suggest", "action:post", reply),
    ]


def _close_stale() -> list[Json]:
    # Without a plugin that knows of solutions, publishing says that this filter is missing.
    is_solved = any_of(map(parse, registry.solved_queries or ["solved:yes"]))
    query = parse("post_type:first status:open") & is_solved & ~_built_in("topic_has", term("after", "30 days ago"))
    return [
        standing_query("Quiet for 30 days", query),
        node("Close", "action:topic", {"operation": "close", "topic_id": _TOPIC_ID}),
    ]


_HEALTH = "Monthly health report", "On the first of each month, posts last month's figures, with a chart of its days."


def _health_report(category: str) -> Json:
    period = {"created_after": "last month", "created_before": "this month", "query": str(_built_in("automated", "no"))}
    chart = {"label_field": "name", "value_fields": ["posts", "topics"], "title": "Posts and new topics by day"}
    table = {"columns": ["figure", "value", "previous", "change"]}
    table["headings"] = ["Figure", "Last month", "The month before", "Change"]
    caveats = '{{ " ".join(nodes["Figures"].warnings) }}'
    raw = "\n\n".join(["{{ json.text }}", '{{ nodes["Chart"].items[0].json.text }}', f"{caveats} {CLOSING_LINE}"])
    topic = {"operation": "create", "title": "Forum health, {{ run.date }}", "raw": raw, "category": category}
    return workflow(
        _HEALTH[0],
        *scheduled_start("Every month", "0 9 1 * *"),
        node("Days", "action:summarize", period | {"group_by": "day"}),
        node("Chart", "action:chart", chart),
        node("Figures", "action:summarize", period | {"give": "figures", "compare": True}),
        node("Table", "action:table", table),
        node("Publish", "action:topic", topic),
        description=_HEALTH[1],
    ).as_json()


def register(target: Registry) -> None:
    add = partial(add_chain, target)
    add(
        "waiting_question",
        "Alert on a waiting question",
        "Tells your chat when a topic has had no answer for 24 hours.",
        _waiting_question,
    )
    add("welcome_newcomer", "Welcome a newcomer", "Replies to the first topic of a new member.", _welcome)
    add(
        "suggest_duplicates",
        "Suggest duplicates",
        "Replies to a new topic with links to those that are most like it.",
        _duplicates,
    )
    add(
        "close_stale_solved",
        "Close stale solved topics",
        "Closes a solved topic once it has been quiet for 30 days.",
        _close_stale,
    )
    target.add_template("monthly_health", *_HEALTH, _health_report, yields_to_plugins=True)

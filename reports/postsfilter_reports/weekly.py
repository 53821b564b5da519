"""The template "Weekly AI post report"."""

from typing import Any

from postsfilter import conf
from postsfilter_reports.nodes.report import SIGNATURE
from postsfilter_workflows.definition import Definition, read_definition
from postsfilter_workflows.gallery import NOT_OUR_REPORTS, Template
from postsfilter_workflows.nodes.reading import widest_actor

_CORPUS = """\
# One item for each chunk of about this many characters.
CHUNK = {chunk}

chunks = []
for item in items:
    post = item["json"]["post"]
    text = post["raw"]
    if len(text) > 6000:
        text = text[:3000] + "\\n[middle omitted]\\n" + text[-3000:]
    about = [post["topic_title"], post["username"] or "no author", post["created_at"][:10]]
    about += [str(post["like_count"]) + " likes", "post_url: " + post["post_url"]]
    entry = " | ".join(about) + "\\n> " + "\\n> ".join(text.splitlines()) + "\\n\\n"
    if chunks and len(chunks[-1]) + len(entry) <= CHUNK:
        chunks[-1] += entry
    else:
        chunks.append(entry)
return [{{"corpus": chunk}} for chunk in chunks]
"""

_ANALYSTS = {
    "Themes": "List the main themes of these forum posts. Link to posts that show each.",
    "Actions": "List what the forum's team should do about these posts, the most urgent first. Link to the posts.",
    "Validation": "List what these posts establish, and what is disputed or unsupported. Link to the posts.",
}
_SYNTHESIS = (
    "Write a weekly report in Markdown from these analyses of a forum's posts, with the sections Themes and Actions."
    " Leave out what the analyses do not support or mark as unsupported. Keep the links."
)
_RAW = (
    "{{ json.text }}\n\n---\n\n"
    "From {{ nodes.Posts.summary.returned }} of {{ nodes.Posts.summary.matched or 'more' }} posts. "
    "{{ 'The data ends on ' + nodes.Posts.summary.data_ends[:10] + '. ' if nodes.Posts.summary.data_ends else '' }}"
) + SIGNATURE


def _agent(name: str, instructions: str, prompt: str) -> dict[str, Any]:
    parameters = {"instructions": instructions, "prompt": prompt}
    return {"name": name, "type": "action:ai_agent", "parameters": parameters, "timeout_seconds": 1_800, "retries": 1}


class _Weekly(Template):
    def build(self, category: str = "") -> Definition:
        listing = {"operation": "list", "actor_username": widest_actor(), **self.listing}
        code = _CORPUS.format(chunk=int(conf.number("POSTSFILTER_LLM_CONTEXT_TOKENS") * 1.5))
        topic = {"operation": "create", "title": self.title, "raw": _RAW, "category": category}
        nodes = [
            {"name": "Every Monday", "type": "trigger:schedule", "parameters": {"cron": "0 9 * * mon"}},
            {"name": "Refresh", "type": "action:refresh_forum", "timeout_seconds": 3_600, "retries": 2},
            {"name": "Posts", "type": "action:post", "parameters": listing},
            {"name": "Corpus", "type": "action:code", "parameters": {"code": code}},
            *(_agent(name, instructions, "{{ json.corpus }}") for name, instructions in _ANALYSTS.items()),
            {"name": "Merge", "type": "action:merge"},
            _agent("Synthesize", _SYNTHESIS, "{{ '\\n\\n'.join([each.json.text for each in items]) }}"),
            {"name": "Publish", "type": "action:topic", "parameters": topic},
        ]
        links = [("Every Monday", "Refresh"), ("Refresh", "Posts"), ("Posts", "Corpus")]
        links += [link for name in _ANALYSTS for link in (("Corpus", name), (name, "Merge"))]
        links += [("Merge", "Synthesize"), ("Synthesize", "Publish")]
        about = {"name": self.name, "description": self.description, "timezone": str(conf.time_zone())}
        return read_definition(
            {"format": 1, **about, "nodes": nodes, "connections": [{"from": a, "to": b} for a, b in links]}
        )


WEEKLY = _Weekly(
    "weekly_ai_report",
    "Weekly AI post report",
    "Every Monday, a language model finds the week's themes and what to do about them, and posts a report.",
    "Weekly AI post report, {{ run.date }}",
    {
        "created_after": "7 days ago",
        "created_before": "@now",
        "order": "latest",
        "max_results": 200,
        "memory_cap_mb": 50,
        "query": NOT_OUR_REPORTS,
    },
)

"""The template "Weekly AI post report"."""

from postsfilter import conf
from postsfilter.extensions import Registry
from postsfilter_workflows.definitions.builder import Json, node
from postsfilter_workflows.gallery import CLOSING_LINE, add_weekly_report

# The source of a Code node, which admins can edit. It runs in the sandbox, so it cannot use `llm.formatter`.
_CORPUS_CODE = """\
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

_ANALYSIS_INSTRUCTIONS = {
    "Themes": "List the main themes of these forum posts. Link to posts that show each.",
    "Actions": "List what the forum's team should do about these posts, the most urgent first. Link to the posts.",
    "Validation": "List what these posts establish, and what is disputed or unsupported. Link to the posts.",
}
_SYNTHESIS = (
    "Write a weekly report in Markdown from these analyses of a forum's posts, with the sections Themes and Actions."
    " Leave out what the analyses do not support or mark as unsupported. Keep the links."
)
_POST_BODY = (
    "{{ json.text }}\n\n---\n\n"
    "From {{ nodes.Posts.summary.returned }} of {{ nodes.Posts.summary.matched or 'more' }} posts. "
    "{{ 'The data ends on ' + nodes.Posts.summary.data_ends[:10] + '. ' if nodes.Posts.summary.data_ends else '' }}"
) + CLOSING_LINE


def _agent(name: str, instructions: str, prompt: str) -> Json:
    parameters = {"instructions": instructions, "prompt": prompt}
    return node(name, "action:ai_agent", parameters, timeout_seconds=1_800, retries=1)


def _build_stages() -> list[Json | list[Json]]:
    code = _CORPUS_CODE.format(chunk=int(conf.get_number("POSTSFILTER_LLM_CONTEXT_TOKENS") * 1.5))
    return [
        node("Corpus", "action:code", {"code": code}),
        [_agent(name, instructions, "{{ json.corpus }}") for name, instructions in _ANALYSIS_INSTRUCTIONS.items()],
        node("Merge", "action:merge"),
        _agent("Synthesize", _SYNTHESIS, "{{ '\\n\\n'.join([each.json.text for each in items]) }}"),
    ]


def register(registry: Registry) -> None:
    limits = {"max_results": 200, "memory_cap_mb": 50}
    add_weekly_report(
        registry,
        "weekly_ai_report",
        "Weekly AI post report",
        "Every Monday, a language model finds the week's themes and what to do about them, and posts a report.",
        list_parameters={"created_after": "7 days ago", "order": "latest", **limits},
        build_stages=_build_stages,
        raw=_POST_BODY,
    )

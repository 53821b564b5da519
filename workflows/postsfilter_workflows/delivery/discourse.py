"""Posting to the Discourse site that the forum mirrors.

Discourse has no idempotency key. So each post carries a mark, and a later try looks for the mark first.
"""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from postsfilter import conf
from postsfilter_workflows.delivery import network
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.models import Effect
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.effects import Result, check_before_sending, send_once

MARK_START = "<!-- postsfilter:"

_DEFAULT_WAIT_SECONDS = 10


def address() -> str:
    url = str(conf.setting("POSTSFILTER_DISCOURSE_URL")).rstrip("/")
    if not (url and conf.setting("POSTSFILTER_DISCOURSE_API_KEY")):
        raise NodeError("To deliver to Discourse, set POSTSFILTER_DISCOURSE_URL and POSTSFILTER_DISCOURSE_API_KEY.")
    return url


def deliver(context: Context, username: str, fields: dict[str, Any]) -> Result:
    """`fields` are those of POST /posts.json: with a `topic_id` it is a reply, else a new topic."""
    return send_once(context, lambda: _Delivery(context, username).send(fields))


class _Delivery:
    def __init__(self, context: Context, username: str) -> None:
        self.context, self.username = context, username
        self.mark = f"{MARK_START}{context.effect_key} -->"

    def send(self, fields: dict[str, Any]) -> Result:
        key, topic_id = self.context.effect_key, fields.get("topic_id")
        begun = Effect.objects.filter(key=key).first()
        post_ids = self._call("GET", f"/t/{topic_id}.json")["post_stream"]["stream"] if topic_id else []
        if begun is None:
            Effect.objects.create(run=self.context.run, key=key, note=max(post_ids, default=0))
        elif (
            post := self._find_reply([each for each in post_ids if each > begun.note])
            if topic_id
            else self._find_topic()
        ):
            return self._described(post)
        marked = fields | {"raw": f"{fields['raw']}\n\n{self.mark}"} | ({} if topic_id else {"external_id": key})
        answer = self._call("POST", "/posts.json", marked)
        if "post_number" not in answer:
            self.context.warn("Discourse holds the post for a moderator's approval.")
            return {"id": None, "topic_id": topic_id, "post_number": None, "post_url": None, "url": None}
        return self._described(answer)

    def _find_reply(self, post_ids: list[int]) -> Any:
        posts = (self._call("GET", f"/posts/{post_id}.json", may_be_absent=True) for post_id in post_ids)
        return next((post for post in posts if post and self.mark in post.get("raw", "")), None)

    def _find_topic(self) -> Any:
        topic = self._call("GET", f"/t/external_id/{self.context.effect_key}.json", may_be_absent=True)
        return topic and topic["post_stream"]["posts"][0]

    def _described(self, post: dict[str, Any]) -> Result:
        url = f"{address()}/t/{post.get('topic_slug') or '-'}/{post['topic_id']}/{post['post_number']}"
        return {name: post[name] for name in ("id", "topic_id", "post_number")} | {"post_url": url, "url": url}

    def _call(self, method: str, path: str, fields: Any = None, may_be_absent: bool = False) -> Any:
        url, redirects = address() + path, 0
        while True:
            check_before_sending(self.context)
            response = self._request(method, url, fields)
            answer: Any = None
            with suppress(ValueError):
                answer = json.loads(response.body)
            if response.status == 429:
                self._wait(response, answer)
            elif response.status in (301, 302) and method == "GET" and redirects < 3:
                # Only the path is taken, so that the key goes to no other host.
                target = urlsplit(response.headers.get("Location", ""))
                url, redirects = urlsplit(url)._replace(path=target.path, query=target.query).geturl(), redirects + 1
            elif response.status == 404 and may_be_absent:
                return None
            elif response.status == 200 and isinstance(answer, dict):
                return answer
            else:
                reasons = " ".join(map(str, answer.get("errors", ()))) if isinstance(answer, dict) else ""
                error = TemporaryError if response.status >= 500 else NodeError
                raise error(f"Discourse answered {response.status} to {method} {path}. {reasons[:500]}".strip())

    def _request(self, method: str, url: str, fields: Any) -> network.Response:
        headers = {
            "Api-Key": conf.setting("POSTSFILTER_DISCOURSE_API_KEY"),
            # As UTF-8 bytes, where the library would write Latin-1.
            "Api-Username": self.username.encode().decode("latin-1"),
            "Accept": "application/json",
            "Content-Type": "application/json",
        }
        body = json.dumps(fields).encode() if fields else None
        return network.request(self.context, method, url, headers, body, may_be_private=True)

    def _wait(self, response: network.Response, answer: Any) -> None:
        stated = response.headers.get("Retry-After") or (
            isinstance(answer, dict) and answer.get("extras", {}).get("wait_seconds")
        )
        seconds = max(int(stated), 1) if str(stated).isdecimal() else _DEFAULT_WAIT_SECONDS
        if seconds >= self.context.seconds_left:
            raise TemporaryError(
                f"Discourse's rate limit asks for a wait of {seconds} seconds, past the node's time limit."
            )
        self.context.log(f"Waiting {seconds} seconds for Discourse's rate limit.")
        self.context.sleep(seconds)

"""Posting to the Discourse site that the forum mirrors.

Discourse has no idempotency key. So each post ends in a hidden marker, which a retry looks for before posting.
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
from postsfilter_workflows.runtime.effects import Result, check_before_sending

MARKER_PREFIX = "<!-- postsfilter:"

_DEFAULT_WAIT_SECONDS = 10


def address() -> str:
    url = str(conf.setting("POSTSFILTER_DISCOURSE_URL")).rstrip("/")
    if not (url and conf.setting("POSTSFILTER_DISCOURSE_API_KEY")):
        raise NodeError("To deliver to Discourse, set POSTSFILTER_DISCOURSE_URL and POSTSFILTER_DISCOURSE_API_KEY.")
    return url


class Delivery:
    def __init__(self, context: Context, username: str) -> None:
        self.context = context
        self.username = username
        self.marker = f"{MARKER_PREFIX}{context.effect_key} -->"

    def send(self, fields: dict[str, Any]) -> Result:
        """`fields` are those of POST /posts.json: a reply if they have a `topic_id`, and otherwise a new topic."""
        key, topic_id = self.context.effect_key, fields.get("topic_id")
        earlier_try = Effect.objects.filter(key=key).first()
        post_ids = self._call("GET", f"/t/{topic_id}.json")["post_stream"]["stream"] if topic_id else []
        if earlier_try is None:
            # A retry need look only at the posts after this one.
            Effect.objects.create(run=self.context.run, key=key, note=max(post_ids, default=0))
        elif post := self._find_reply(post_ids, after_id=earlier_try.note) if topic_id else self._find_topic():
            return self._to_result(post)
        payload = fields | {"raw": f"{fields['raw']}\n\n{self.marker}"} | ({} if topic_id else {"external_id": key})
        data = self._call("POST", "/posts.json", payload)
        if "post_number" not in data:
            self.context.warn("Discourse holds the post for a moderator's approval.")
            return {"id": None, "topic_id": topic_id, "post_number": None, "post_url": None, "url": None}
        return self._to_result(data)

    def _find_reply(self, post_ids: list[int], after_id: int) -> Any:
        posts = (self._call("GET", f"/posts/{pk}.json", may_be_absent=True) for pk in post_ids if pk > after_id)
        return next((post for post in posts if post and self.marker in post.get("raw", "")), None)

    def _find_topic(self) -> Any:
        topic = self._call("GET", f"/t/external_id/{self.context.effect_key}.json", may_be_absent=True)
        return topic and topic["post_stream"]["posts"][0]

    def _to_result(self, post: dict[str, Any]) -> Result:
        url = f"{address()}/t/{post.get('topic_slug') or '-'}/{post['topic_id']}/{post['post_number']}"
        return {name: post[name] for name in ("id", "topic_id", "post_number")} | {"post_url": url, "url": url}

    def _call(self, method: str, path: str, fields: Any = None, may_be_absent: bool = False) -> Any:
        url, redirects = address() + path, 0
        while True:
            check_before_sending(self.context)
            response = self._request(method, url, fields)
            data: Any = None
            with suppress(ValueError):
                data = json.loads(response.body)
            if response.status == 429:
                self._wait_for_rate_limit(response, data)
            elif response.status in (301, 302) and method == "GET" and redirects < 3:
                # Follow only the path and query, so that the API key is never sent to another host.
                target = urlsplit(response.headers.get("Location", ""))
                url = urlsplit(url)._replace(path=target.path, query=target.query).geturl()
                redirects += 1
            elif response.status == 404 and may_be_absent:
                return None
            elif response.status == 200 and isinstance(data, dict):
                return data
            else:
                reasons = " ".join(map(str, data.get("errors", ()))) if isinstance(data, dict) else ""
                error_class = TemporaryError if response.status >= 500 else NodeError
                raise error_class(f"Discourse answered {response.status} to {method} {path}. {reasons[:500]}".strip())

    def _request(self, method: str, url: str, fields: Any) -> network.Response:
        headers = {
            "Api-Key": conf.setting("POSTSFILTER_DISCOURSE_API_KEY"),
            # Send UTF-8 bytes, since the library encodes headers as Latin-1.
            "Api-Username": self.username.encode().decode("latin-1"),
            "Accept": "application/json",
            "Content-Type": "application/json",
        }
        body = json.dumps(fields).encode() if fields else None
        return network.request(self.context, method, url, headers, body, may_be_private=True)

    def _wait_for_rate_limit(self, response: network.Response, data: Any) -> None:
        extras = data.get("extras", {}) if isinstance(data, dict) else {}
        retry_after = str(response.headers.get("Retry-After") or extras.get("wait_seconds"))
        seconds = max(int(retry_after), 1) if retry_after.isdecimal() else _DEFAULT_WAIT_SECONDS
        if seconds >= self.context.seconds_left:
            message = f"Discourse's rate limit asks for a wait of {seconds} seconds, past the node's time limit."
            raise TemporaryError(message)
        self.context.log(f"Waiting {seconds} seconds for Discourse's rate limit.")
        self.context.sleep(seconds)

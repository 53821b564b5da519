"""A model's output, made safe to publish."""

import re
from collections.abc import Callable, Iterable
from typing import Any

_ADDRESS = r"(?:https?://[^\s/()<>\[\]]+(?:/[\w-]+)?)?/t/(?:[^\s/()<>\[\]]+/)??(?P<topic>[0-9]{1,20})(?:/(?P<number>[0-9]{1,20}))?/?(?![\w/-])"
_POST_LINK = re.compile(rf"(?:\[(?P<label>[^\[\]\n]{{0,500}})\]\(\s*)?{_ADDRESS}(?(label)[^)\n]{{0,500}}\))")


def checked(text: str, post_urls: Iterable[str], on_invented: Callable[[str], None]) -> str:
    """No HTML, image or mention, and no link to a post that was not supplied."""
    supplied = {(url.split("/")[-2], url.split("/")[-1]): url for url in post_urls}
    topics = {topic: url for (topic, _), url in supplied.items()}

    def link(found: re.Match[str]) -> str:
        # Always our own address for it, whatever host and slug the model wrote.
        url = supplied.get((found["topic"], found["number"] or "1")) or (
            None if found["number"] else topics.get(found["topic"])
        )
        if url is None:
            on_invented(found[0])
            return found["label"] or "(link removed)"
        return url if found["label"] is None else f"[{found['label']}]({url})"

    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", _POST_LINK.sub(link, text))
    text = re.sub(r"!+(?=\[)", "", text)
    # Discourse turns an address on a line of its own into a preview or an image.
    text = re.sub(r"(?m)^\s*(https?://[^\s<>]+)\s*$", r"<\1>", text)
    return re.sub(r"(?i)(?<![\w/])(?:@|&commat;|&#0*64;|&#x0*40;)(?=\w)", "@\u200b", text)


def checked_json(value: Any, check: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: checked_json(inner, check) for key, inner in value.items()}
    if isinstance(value, list):
        return [checked_json(inner, check) for inner in value]
    return check(value) if isinstance(value, str) else value

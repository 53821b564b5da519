"""For the query box: a run of plain words is one mistake to whoever typed it."""

from dataclasses import replace

from postsfilter.language import Problem
from postsfilter.language.problems import quote


def with_words_joined(errors: list[Problem], text: str) -> list[Problem]:
    joined: list[Problem] = []
    for error in errors:
        last = joined[-1] if joined else None
        if last and _is_plain(last) and _is_plain(error) and text[last.end : error.start].isspace():
            words = text[last.start : error.end]
            message = f"{quote(words)} are not filters. A term is written key:value."
            suggestion = f"{last.suggestion} {error.suggestion}"
            joined[-1] = replace(last, message=message, fragment=words, end=error.end, suggestion=suggestion)
        else:
            joined.append(error)
    return joined


def _is_plain(error: Problem) -> bool:
    return ":" not in error.fragment and (error.suggestion or "").lstrip("-").startswith("keywords:")

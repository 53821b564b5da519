"""Problems as the query box shows them: plain words side by side are one mistake, and a hint can be applied."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from postsfilter.language import Problem
from postsfilter.language.printer import split_term
from postsfilter.language.problems import quote
from postsfilter.language.tree import KEY_PATTERN


def with_fixes(problems: Iterable[Problem], text: str) -> list[dict[str, Any]]:
    """Each problem with `fixed_query`: the whole of `text` with that problem's hint applied, or None."""
    return [asdict(problem) | {"fixed_query": _fixed(problem, text)} for problem in problems]


def _fixed(problem: Problem, text: str) -> str | None:
    replacement = problem.suggestion
    if not replacement or problem.start is None or text[problem.start : problem.end] != problem.fragment:
        return None
    if replacement.endswith(":") and KEY_PATTERN.fullmatch(replacement[:-1]):
        prefix, _, values = split_term(problem.fragment)
        replacement = prefix + replacement + values
    return text[: problem.start] + replacement + text[problem.end :]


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

"""Preparing problems for the query box: merging errors about adjacent words, and applying suggestions."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from postsfilter.language import Problem
from postsfilter.language.printer import split_term
from postsfilter.language.problems import quote
from postsfilter.language.tree import KEY_PATTERN


def serialize_with_fixes(problems: Iterable[Problem], text: str) -> list[dict[str, Any]]:
    """Serialize each problem, with `fixed_query`: the whole of `text` with its suggestion applied, or None."""
    return [asdict(problem) | {"fixed_query": _apply_suggestion(problem, text)} for problem in problems]


def _apply_suggestion(problem: Problem, text: str) -> str | None:
    replacement = problem.suggestion
    if not replacement or problem.start is None or text[problem.start : problem.end] != problem.fragment:
        return None
    if replacement.endswith(":") and KEY_PATTERN.fullmatch(replacement[:-1]):
        prefix, _, values = split_term(problem.fragment)
        replacement = prefix + replacement + values
    return text[: problem.start] + replacement + text[problem.end :]


def merge_word_errors(errors: list[Problem], text: str) -> list[Problem]:
    """Merge the errors about adjacent plain words into one, because they are one mistake."""
    merged: list[Problem] = []
    for error in errors:
        last = merged[-1] if merged else None
        if last and _is_plain_word(last) and _is_plain_word(error) and text[last.end : error.start].isspace():
            words = text[last.start : error.end]
            message = f"{quote(words)} are not filters. A term is written key:value."
            suggestion = f"{last.suggestion} {error.suggestion}"
            merged[-1] = replace(last, message=message, fragment=words, end=error.end, suggestion=suggestion)
        else:
            merged.append(error)
    return merged


def _is_plain_word(error: Problem) -> bool:
    return ":" not in error.fragment and (error.suggestion or "").lstrip("-").startswith("keywords:")

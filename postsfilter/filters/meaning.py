"""The filters by meaning: `about:` and `similar_to:`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from postsfilter.db.expressions import in_ids
from postsfilter.extensions.conditions import CloseInMeaning
from postsfilter.extensions.filter import Context, one_of
from postsfilter.extensions.registry import Registry
from postsfilter.language import BadValue, quote
from postsfilter.language.numbers import parse_integer
from postsfilter.models import VectorIndex
from postsfilter.text.meaning import MeaningError, backlog, encoders, setup

if TYPE_CHECKING:
    from postsfilter.text.meaning.neighbours import Neighbours

MAX_SEARCHES = 5

_MISSING_POSTS = "Some posts are not in the index of meaning yet, so about: and similar_to: cannot find them."


def about(texts: list[str], context: Context) -> CloseInMeaning:
    if not all(texts) or max(map(len, texts)) > encoders.MAX_CHARACTERS:
        raise BadValue(f"{context.term.key}: takes a text of up to {encoders.MAX_CHARACTERS:,} characters.")
    return _find_close_posts(texts, setup.min_closeness("POSTSFILTER_ABOUT_CLOSENESS"), context)


def similar_to(values: list[str], context: Context) -> CloseInMeaning:
    post_ids = [parse_integer(value, minimum=1) for value in values]
    return _find_close_posts(post_ids, setup.min_closeness("POSTSFILTER_SIMILAR_CLOSENESS"), context)


def _find_close_posts(subjects: Sequence[str | int], minimum: float, context: Context) -> CloseInMeaning:
    """A subject is a text, or the id of a post, which is not among its own neighbours."""
    searches: dict[str | int, Neighbours | None] = context.memo.setdefault("neighbours", {})
    if len(searches.keys() | subjects) > MAX_SEARCHES:
        raise BadValue(f"A query may search by the meaning of at most {MAX_SEARCHES} texts and posts.")
    with _as_bad_value():
        index = setup.require_index()
        for subject in subjects:
            if subject not in searches:
                searches[subject] = _search(subject, index, context)
    if "has_missing_vectors" not in context.memo:
        context.memo["has_missing_vectors"] = backlog.has_missing(context.posts, index)
    caveats = [_MISSING_POSTS] if context.memo["has_missing_vectors"] else []
    closeness: dict[int, float] = {}
    found = {}
    for subject in subjects:
        if (neighbours := searches[subject]) is None:
            context.warn_unknown("post", str(subject))
            continue
        found[subject] = neighbours
        for post_id, value in neighbours.closeness.items():
            if value >= closeness.get(post_id, minimum) and post_id != subject:
                closeness[post_id] = value
        if neighbours.closeness_at_limit >= minimum:
            caveats.append(
                f"{context.term.key}: compared only the {len(neighbours.closeness):,} likeliest posts,"
                " and others may be close enough too."
            )
    source_ids = tuple(subject for subject in found if isinstance(subject, int))
    measure = partial(_measure, list(found.values()))
    return CloseInMeaning(in_ids("id", closeness), "id", closeness, measure, source_ids, tuple(caveats))


def _search(subject: str | int, index: VectorIndex, context: Context) -> "Neighbours | None":
    from postsfilter.text.meaning.neighbours import Visibility, find_neighbours, vector_of_post, vector_of_text

    is_text = isinstance(subject, str)
    target = vector_of_text(str(subject), index) if is_text else vector_of_post(int(subject), context.posts, index)
    access = context.guardian.access
    return find_neighbours(target, Visibility(access.post_rule(), access.topic_rule()), index) if target else None


def _measure(searches: "list[Neighbours]", post_ids: list[int]) -> dict[int, float]:
    best: dict[int, float] = {}
    for neighbours in searches:
        for post_id, value in neighbours.measure(post_ids).items():
            best[post_id] = max(value, best.get(post_id, value))
    return best


@contextmanager
def _as_bad_value() -> Iterator[None]:
    try:
        yield
    except MeaningError as error:
        raise BadValue(str(error)) from error


def register(registry: Registry) -> None:
    add = partial(registry.add_filter, yields_to_plugins=True)
    add(
        "about",
        about,
        description="Posts that are close in meaning to a text, in any words. Only where search by meaning is set up.",
        describe=lambda texts, _: f"about {one_of(map(quote, texts))}",
        examples=['about:"my phone build will not start"'],
    )
    add(
        "similar_to",
        similar_to,
        value_type="integer",
        description="Other posts that are close in meaning to the post with this id. Only where that is set up.",
        describe=lambda post_ids, _: f"similar to post {one_of(post_ids)}",
        examples=["similar_to:120"],
    )

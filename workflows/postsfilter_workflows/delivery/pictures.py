"""A run's pictures. Markdown names one by its path on this site, and each destination takes it in its own way."""

import re
from collections.abc import Callable, Sequence

from postsfilter.content import site_root
from postsfilter_workflows.delivery.drawing import Series, draw_chart
from postsfilter_workflows.models import Picture
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.scripting.escaping import escape_markdown

_PATH = re.compile(r"(?<=\]\()[^\s()]*/workflows/pictures/([0-9a-f]{32})\.png(?=\))")


def add_chart(context: Context, kind: str, title: str, labels: Sequence[str], series: Sequence[Series]) -> str:
    """Draw and store a chart, and return its Markdown."""
    png, lacks_characters = draw_chart(kind, title, labels, series)
    if lacks_characters:
        context.warn("The chart's font lacks some of the characters in its labels.")
    picture = Picture.objects.create(run=context.run, png=png)
    description = escape_markdown(title or f"A chart of {', '.join(name for name, _ in series)}")
    return f"![{description}]({site_root()}/workflows/pictures/{picture.key}.png)"


def find_pictures(context: Context, markdown: str) -> list[Picture]:
    """Only the run's own count, so a post that it quotes cannot make it send another run's."""
    keys = _PATH.findall(markdown)
    return list(Picture.objects.filter(run=context.run, key__in=keys[:100]).order_by("id")) if keys else []


def replace_pictures(context: Context, markdown: str, address: Callable[[Picture], str]) -> str:
    addresses = {picture.key: address(picture) for picture in find_pictures(context, markdown)}
    return _PATH.sub(lambda path: addresses.get(path[1], path[0]), markdown)


def keep_pictures(context: Context, markdown: str, post_id: int) -> None:
    """Show the pictures to whoever sees this post, for as long as it exists."""
    for picture in find_pictures(context, markdown):
        picture.posts.add(post_id)

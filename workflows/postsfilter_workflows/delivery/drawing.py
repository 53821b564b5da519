"""Drawing a chart as a PNG."""

import io
import threading
import warnings
from collections.abc import Sequence
from typing import Any

MAX_SERIES, MAX_POINTS = 6, 400
_MAX_LABELS, _LABEL_CHARACTERS = 16, 24
# Okabe and Ito's palette, whose colours people with colour blindness can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
# Matplotlib's fonts are shared, and not safe to use from two threads.
_lock = threading.Lock()

Series = tuple[str, Sequence[float | None]]


def draw_chart(kind: str, title: str, labels: Sequence[str], series: Sequence[Series]) -> tuple[bytes, bool]:
    """Return the picture, and whether its font lacked some character."""
    # It takes half a second to import.
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, StrMethodFormatter

    with _lock, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure(figsize=(8, 4), layout="constrained")
        axes = figure.subplots()
        places, width = range(len(labels)), 0.8 / len(series)
        for number, (name, values) in enumerate(series):
            heights = [float("nan") if value is None else value for value in values]
            style: dict[str, Any] = {"label": f" {_plain(name)}", "color": _COLOURS[number]}
            if kind == "line":
                axes.plot(places, heights, marker="o" if len(labels) <= 40 else None, **style)
            else:
                axes.bar([place - 0.4 + width * (number + 0.5) for place in places], heights, width, **style)
        step = -(-len(labels) // _MAX_LABELS) or 1
        axes.set_xticks(
            places[::step], [_plain(label, _LABEL_CHARACTERS) for label in labels[::step]], rotation=30, ha="right"
        )
        numbers = [value for _, values in series for value in values if value is not None]
        axes.yaxis.set_major_locator(MaxNLocator(integer=all(value == int(value) for value in numbers)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.set_ylim(bottom=min([0, *numbers]))
        axes.set_title(_plain(title), loc="left", fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.set_axisbelow(True)
        figure.legend(loc="outside upper right", ncols=3, frameon=False)
        figure.savefig(png := io.BytesIO(), format="png", dpi=120, metadata={"Software": None})
    return png.getvalue(), any("missing from" in str(warning.message) for warning in caught)


def _plain(text: str, most: int = 80) -> str:
    """One short line, in which $ does not begin a formula."""
    line = " ".join(text.split())
    return (line if len(line) <= most else f"{line[: most - 1]}…").replace("$", r"\$")

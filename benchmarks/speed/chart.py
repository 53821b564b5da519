"""Each named query's time on each side, as dots on a logarithmic scale."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

_SIDES = {
    "baseline": ("Baseline (Discourse's SQL shape)", "#d9730d", "s"),
    "djangoql": ("DjangoQL", "#8a8f98", "^"),
    "ours": ("PostsFilter", "#1f5fbf", "o"),
}


def draw(cases_by_database: dict[str, list[dict[str, Any]]], path: Path) -> None:
    figure = Figure(figsize=(4 + 4 * len(cases_by_database), 7.5), layout="constrained")
    panels = figure.subplots(1, len(cases_by_database), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (database, cases) in zip(panels, cases_by_database.items(), strict=True):
        for side, (label, colour, marker) in _SIDES.items():
            rows = [row for row, case in enumerate(cases) if side in case["ms"]]
            panel.scatter(
                [cases[row]["ms"][side] for row in rows], rows, c=colour, marker=marker, label=label, zorder=2
            )
        panel.set(title=database, xscale="log", xlabel="ms, from query string to loaded posts")
        panel.set_yticks(range(len(cases)), [case["name"] for case in cases])
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        panel.grid(color="#e6e6e6")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)

"""Figures as people read them."""

FIGURE_LABELS = {
    "posts": "Posts",
    "topics": "Topics started",
    "authors": "Authors",
    "new_authors": "New authors",
    "likes": "Likes",
    "answered_share": "Answered",
    "solved_share": "Solved",
    "first_reply_median_seconds": "First reply, median",
    "first_reply_p90_seconds": "First reply, 90th percentile",
}


def format_figure(name: str, value: float | None) -> str:
    if value is None:
        return "–"
    if name.endswith("_share"):
        # Rounding must not turn "almost all" into "all".
        return f"{min(max(value, 0.001), 0.999):.1%}" if 0 < value < 1 else f"{value:.0%}"
    return _format_duration(value) if name.endswith("_seconds") else f"{value:,}"


def _format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    if seconds < 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:,.1f} days"


def format_change(name: str, value: float | None, previous: float | None) -> str:
    """Such as "+12%". A share changes by points, and there is no percentage of nothing."""
    if value is None or previous is None:
        return ""
    if value == previous:
        return "no change"
    if name.endswith("_share"):
        return f"{100 * (value - previous):+.1f} points"
    if not previous:
        return "up"
    change = value / previous - 1
    return f"{change:+,.1%}" if abs(change) < 0.01 else f"{change:+,.0%}"

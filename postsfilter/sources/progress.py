from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int | None, unit: str) -> "tqdm[Any]":
    """A bar on standard error, shown only where that is a terminal."""
    return tqdm(desc=description, total=total, unit=unit, unit_scale=True, leave=False, disable=None)

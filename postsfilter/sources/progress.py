from typing import Any


def progress_bar(description: str, total: int | None, unit: str) -> Any:
    """Return a tqdm bar on standard error, which is shown only if that is a terminal."""
    from tqdm import tqdm  # Slow to import, and every command imports this module.

    return tqdm(desc=description, total=total, unit=unit, unit_scale=True, leave=False, disable=None)

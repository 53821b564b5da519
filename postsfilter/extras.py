"""Which of the package's optional extras are installed. Settings modules use this, so it does not import Django."""

import re
from importlib import metadata


def has_extra(extra: str) -> bool:
    """Whether every library that pyproject.toml lists for the extra is installed. None of them is imported."""
    # A copy of the source that pip did not install has no metadata, so nothing is known to be missing.
    package = next(iter(metadata.distributions(name="django-postsfilter")), None)
    requirements = "\n".join(package.requires or []) if package else ""
    names = re.findall(rf"""^([\w.-]+).*\bextra == ['"]{extra}['"]""", requirements, re.MULTILINE)
    return all(any(metadata.distributions(name=name)) for name in names)

from postsfilter.errors import PostsFilterError


class SourceError(PostsFilterError):
    """An import cannot go on. The database is left unchanged."""

    @classmethod
    def at(cls, file: str, line: int | None, cause: str) -> "SourceError":
        return cls(f"{file}, line {line}: {cause}" if line else f"{file}: {cause}")

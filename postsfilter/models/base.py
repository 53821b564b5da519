from typing import Any, ClassVar

from django.db import models
from django.db.models.signals import class_prepared

from postsfilter.language.names import fold
from postsfilter.models.lookups import register_bare_exact

# This must be connected before any of our models is defined.
class_prepared.connect(register_bare_exact)

# Imported rows keep their source's ids as primary keys, so rows created here get ids far above those.
FIRST_LOCAL_ID = 2**40


class Mirrored(models.Model):
    """A row that may come from an import. Imports never change rows that were created here."""

    imported = models.BooleanField(default=False, editable=False)
    deleted = models.BooleanField(default=False)

    class Meta:
        abstract = True


class Named(models.Model):
    """A row that queries find by name. `key` is the name folded in Python, since databases fold case differently."""

    NAME_FIELD: ClassVar[str] = "name"

    key = models.TextField(db_index=True, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(getattr(self, self.NAME_FIELD))

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.key = fold(str(self))
        if self.NAME_FIELD in (kwargs.get("update_fields") or ()):
            kwargs["update_fields"] = [*kwargs["update_fields"], "key"]
        super().save(*args, **kwargs)

from contextlib import ExitStack
from typing import Any, ClassVar

from django.db import models
from django.db.models.signals import class_prepared

from postsfilter.language.names import fold
from postsfilter.models.lookups import register_bare_exact
from postsfilter.signals import row_saving

# This must be connected before any of our models is defined.
class_prepared.connect(register_bare_exact)

# Imported rows keep their source's ids as primary keys, so rows created here get ids far above those.
FIRST_LOCAL_ID = 2**40
# The id that, in a list of groups, stands for everyone who is not logged in. It needs no group row.
ANONYMOUS_GROUP = -(2**40)


class Mirrored(models.Model):
    """A row that may come from an import. Imports never change rows that were created here."""

    imported = models.BooleanField(default=False, editable=False)
    deleted = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save the row. A change to an existing one goes into the change log, in the same transaction."""
        with ExitStack() as stack:
            if self.pk is not None and not kwargs.get("force_insert"):
                answers: Any = row_saving.send(type(self), row=self, update_fields=kwargs.get("update_fields"))
                for _, context in answers:
                    stack.enter_context(context)
            super().save(*args, **kwargs)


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

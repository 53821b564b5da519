from django.db import models


class TextIndex(models.Model):
    """The state of the keyword index, whose own table has no model. There is one row, or none after a flush."""

    # The version of the analyser that wrote the oldest rows.
    version = models.PositiveSmallIntegerField()
    # During an upgrade, the id of the last post that has been indexed again.
    upgraded_through = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"the keyword index, version {self.version}"

from django.db import models

from postsfilter.models import Group, Member, Topic


class Assignment(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="assignments")
    member = models.ForeignKey(Member, models.CASCADE, null=True, blank=True, related_name="assignments")
    group = models.ForeignKey(Group, models.CASCADE, null=True, blank=True, related_name="assignments")
    # An import changes only the rows that an import made.
    imported = models.BooleanField(default=False, editable=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(member__isnull=True) ^ models.Q(group__isnull=True),
                name="pf_assign_one_assignee",
            )
        ]

    def __str__(self) -> str:
        return f"{self.topic} for {self.member or self.group}"


class WithdrawnAssignment(models.Model):
    """An imported assignment that was withdrawn here. Imports leave it out for as long as the source has it."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.CASCADE, null=True, blank=True, related_name="+")
    group = models.ForeignKey(Group, models.CASCADE, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.topic} no longer for {self.member or self.group}"

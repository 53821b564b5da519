"""Deletes a forum to make room for another. Members that a login or a local row refers to stay, as local members."""

from django.db import models

from postsfilter.db.batches import batched, iterate_rows
from postsfilter.models import Category, Group, Member, Tag, Topic
from postsfilter.sources.loader.rows import foreign_keys_to, merge_row
from postsfilter.text import index


def delete_forum() -> None:
    index.remove(None)
    for batch in batched(iterate_rows(Topic.objects.all())):
        Topic.objects.filter(pk__in=[row["id"] for row in batch]).delete()
    # A local category would become public by losing a private parent.
    Category.objects.filter(imported=False, parent__imported=True).update(parent=None, readers=[])
    Category.objects.filter(imported=True).update(parent=None)
    for model in (Category, Tag, Group):
        model.objects.filter(imported=True).delete()
    for member in Member.objects.filter(pk__in=_needed_member_ids(), imported=True):
        Member.objects.filter(pk=member.pk).update(user=None)
        # The old forum's rights and id mean nothing in the new one.
        local = Member.objects.create(username=member.username, name=member.name, user_id=member.user_id)
        merge_row(Member, member.pk, local.pk)
    for batch in batched(iterate_rows(Member.objects.filter(imported=True))):
        Member.objects.filter(pk__in=[row["id"] for row in batch]).delete()


def _needed_member_ids() -> set[int]:
    needed = set(Member.objects.filter(user__isnull=False).values_list("id", flat=True))
    for field in foreign_keys_to(Member):
        if field.remote_field.on_delete is not models.CASCADE:
            needed.update(field.model._base_manager.values_list(field.attname, flat=True).distinct())
    return needed

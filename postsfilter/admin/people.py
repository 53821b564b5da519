"""Members and groups in Django's admin, for the forum's admins only."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db import models
from django.db.models import QuerySet
from django.http import HttpRequest

from postsfilter.admin.guards import GuardedAdmin, GuardedForm
from postsfilter.changes import recording
from postsfilter.confirmation import Consequence
from postsfilter.errors import InvalidInput
from postsfilter.models import Group, Member, Membership
from postsfilter.people.linking import link
from postsfilter.people.names import unused_name
from postsfilter.permissions.guardian import Guardian


class _ForForumAdmins(admin.options.BaseModelAdmin):  # type: ignore[type-arg]
    """Ignores Django's model permissions, because whoever may change a member can make themselves an admin."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return Guardian(request.user).is_admin

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission


class _MirroredAdmin(_ForForumAdmins, GuardedAdmin):
    # These are read-only on an imported row, because the next import would undo a change.
    source_fields: tuple[str, ...]

    formfield_overrides = {models.TextField: {"widget": forms.TextInput}}

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("imported", *(self.source_fields if obj and obj.imported else ()))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Posts and permissions refer to these rows. They are marked deleted instead."""
        return False


class _NamedForm(GuardedForm):
    def clean(self) -> dict[str, Any] | None:
        super().clean()
        field = self.instance.NAME_FIELD
        # Checked only when a name is newly taken, so that two rows that already share one stay editable.
        takes_name = {field, "deleted"} & set(self.changed_data) and not self.cleaned_data.get("deleted")
        if takes_name and field in self.cleaned_data:
            try:
                self.cleaned_data[field] = unused_name(self.instance, self.cleaned_data[field])
            except InvalidInput as error:
                self.add_error(field, str(error))
        return self.cleaned_data


class MemberForm(_NamedForm):
    """Accepts a login that already has another member: saving moves it to this one."""

    def validate_unique(self) -> None:
        pass


class GroupForm(_NamedForm):
    def stored_values(self) -> list[object]:
        memberships = _local_memberships(self.instance.membership_set.all()).order_by("id")
        return [*super().stored_values(), *memberships.values_list("id", "member_id")]


def _local_memberships(memberships: QuerySet[Membership]) -> QuerySet[Membership]:
    return memberships.exclude(group__imported=True, member__imported=True)


@admin.register(Member)
class MemberAdmin(_MirroredAdmin):
    form = MemberForm
    source_fields = ("username", "name", "admin", "moderator", "deleted")
    fields = ("username", "user", *source_fields[1:], "imported")
    list_display = ("username", "name", "user", "admin", "moderator", "imported")
    list_filter = ("admin", "moderator", "imported", "deleted", ("user", admin.EmptyFieldListFilter))
    list_select_related = ("user",)
    search_fields = ("key", "username", "name")
    ordering = ("key",)
    raw_id_fields = ("user",)

    def store(self, guardian: Guardian, row: Member) -> list[Consequence]:
        # Only `link` changes the login, so the row is saved with its old one.
        new_login = row.user
        row.user = None if row._state.adding else Member.objects.get(pk=row.pk).user
        with recording(actor=guardian.member):
            row.save()
        if new_login:
            return link(guardian, new_login, row)
        return link(guardian, row.user, None) if row.user else []

    def get_autocomplete_fields(self, request: HttpRequest) -> tuple[str, ...]:
        logins = get_user_model()
        is_searchable = self.admin_site.is_registered(logins) and self.admin_site.get_model_admin(logins).search_fields
        return ("user",) if is_searchable else ()


class MembershipInline(_ForForumAdmins, admin.TabularInline):  # type: ignore[type-arg]
    """Lists only the memberships made here. The imported ones, which may be thousands, belong to the source."""

    model = Membership
    autocomplete_fields = ("member",)
    extra = 1
    verbose_name_plural = "memberships made here"

    def get_queryset(self, request: HttpRequest) -> Any:
        return _local_memberships(super().get_queryset(request))


@admin.register(Group)
class GroupAdmin(_MirroredAdmin):
    form = GroupForm
    source_fields = ("name", "visibility", "whispers", "deleted")
    fields = (*source_fields, "imported")
    list_display = ("name", "visibility", "whispers", "imported")
    search_fields = ("key", "name")
    ordering = ("key",)
    inlines = (MembershipInline,)

"""Members and groups in Django's admin, for the forum's admins only."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db import models
from django.http import HttpRequest

from postsfilter.guardian import Guardian
from postsfilter.models import Group, Member, Membership


class _ForForumAdmins(admin.options.BaseModelAdmin):  # type: ignore[type-arg]
    """Django's model permissions do not count: whoever may change a member can make themselves an admin."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return Guardian(request.user).is_admin

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission


class _MirroredAdmin(_ForForumAdmins, admin.ModelAdmin):  # type: ignore[type-arg]
    # What an import would undo, and is therefore read-only on an imported row.
    source_fields: tuple[str, ...]

    formfield_overrides = {models.TextField: {"widget": forms.TextInput}}

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("imported", *(self.source_fields if obj and obj.imported else ()))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Posts and permissions refer to these rows. They are marked deleted instead."""
        return False


class MemberForm(forms.ModelForm):  # type: ignore[type-arg]
    """A login that has written has a member of its own already. Linking it elsewhere takes it off that one."""

    def validate_unique(self) -> None:
        pass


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

    def save_model(self, request: HttpRequest, obj: Member, form: Any, change: bool) -> None:
        earlier = Member.objects.filter(user=obj.user).exclude(pk=obj.pk).first() if obj.user else None
        if earlier:
            Member.objects.filter(pk=earlier.pk).update(user=None)
        super().save_model(request, obj, form, change)
        if earlier:
            earlier.saved_filters.exclude(key__in=obj.saved_filters.values("key")).update(owner=obj)
            self.message_user(
                request, f"The login was @{earlier}. Its saved filters have moved here; its posts stay there."
            )

    def get_autocomplete_fields(self, request: HttpRequest) -> tuple[str, ...]:
        logins = get_user_model()
        is_searchable = self.admin_site.is_registered(logins) and self.admin_site.get_model_admin(logins).search_fields
        return ("user",) if is_searchable else ()


class MembershipInline(_ForForumAdmins, admin.TabularInline):  # type: ignore[type-arg]
    """The source decides for its own members, who may be thousands. Only the others are listed."""

    model = Membership
    autocomplete_fields = ("member",)
    extra = 1
    verbose_name_plural = "memberships made here"

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).exclude(group__imported=True, member__imported=True)


@admin.register(Group)
class GroupAdmin(_MirroredAdmin):
    source_fields = ("name", "visibility", "whispers", "deleted")
    fields = (*source_fields, "imported")
    list_display = ("name", "visibility", "whispers", "imported")
    search_fields = ("key", "name")
    ordering = ("key",)
    inlines = (MembershipInline,)

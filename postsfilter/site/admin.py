"""Django's admin for logins. It offers what the People page does not: renaming and deleting."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import AdminUserCreationForm, UserChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest

from postsfilter.admin.guards import GuardedAdmin, GuardedForm
from postsfilter.people.administering import is_superuser


class LoginForm(GuardedForm, UserChangeForm):  # type: ignore[type-arg]
    pass


class NewLoginForm(GuardedForm, AdminUserCreationForm):  # type: ignore[type-arg]
    pass


class LoginAdmin(GuardedAdmin, UserAdmin):  # type: ignore[type-arg]
    """Only superusers may use it. They cannot delete or demote themselves, so one superuser always remains."""

    form = LoginForm
    add_form = NewLoginForm

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request.user)

    has_add_permission = has_change_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request.user) and obj != request.user

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        dates = ("last_login", "date_joined")
        return (*dates, "is_active", "is_staff", "is_superuser") if obj == request.user else dates


admin.site.unregister(User)
admin.site.register(User, LoginAdmin)

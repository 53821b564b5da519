from typing import Any

from django.db.models import QuerySet
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from postsfilter.api import ApiView, parse_path_id
from postsfilter.permissions import ModelT, permission_denied

ADMINS_ONLY = "Workflows are for admins only."


class IsAdmin(BasePermission):
    """Only admins may use workflows, because a workflow can read and write as any actor."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not view.guardian.is_admin:
            raise permission_denied(view.guardian, ADMINS_ONLY)
        return True


class AdminView(ApiView):
    permission_classes = (*ApiView.permission_classes, IsAdmin)
    token_scope = "workflows"

    def get_object(self, queryset: QuerySet[ModelT], id: str) -> ModelT:
        return self.guardian.get(queryset, parse_path_id(id))

    @property
    def user(self) -> Any:
        return self.request.user if self.request.user.is_authenticated else None

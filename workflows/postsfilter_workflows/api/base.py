from typing import Any

from django.db.models import QuerySet

from postsfilter.api import ApiView, path_id
from postsfilter.permissions import Row, permission_denied

ADMINS_ONLY = "Workflows are for admins only."


class AdminView(ApiView):
    def check_caller(self) -> None:
        if not self.guardian.is_admin:
            raise permission_denied(self.guardian, ADMINS_ONLY)

    def row(self, rows: QuerySet[Row], row_id: str) -> Row:
        return self.guardian.get(rows, path_id(row_id))

    @property
    def login(self) -> Any:
        return self.request.user if self.request.user.is_authenticated else None

"""Groups, their members, and the admin's lists of users."""

from tests.discourse.server import web
from tests.discourse.server.schema import EVERYONE, MODERATORS, PSEUDO_GROUPS
from tests.discourse.server.serializers import people
from tests.discourse.server.web import route

_MEMBERS_PER_PAGE, _MAX_MEMBERS_PER_PAGE = 50, 1000
# Any other list, such as `new` or `active`, holds every user.
_USER_LISTS = {
    "staff": "admin OR moderator",
    "admins": "admin",
    "moderators": "moderator",
    "staged": "staged",
    "suspended": "suspended_till > ?1",
    "silenced": "false",
    "pending": "false",
    "suspect": "false",
}
_USER_ORDERS = {"created": "created_at", "username": "username", "trust_level": "trust_level"}


def _is_listed(guardian, group):
    if group["automatic"] and group["id"] in (EVERYONE, *PSEUDO_GROUPS):
        return group["id"] != EVERYONE and guardian.is_staff and guardian.dialect.lists_pseudo_groups
    return guardian.can_see_group(group) and (guardian.is_staff or not group["automatic"] or group["id"] == MODERATORS)


@route("GET /(?:groups|g)", "groups#index")
def groups(request):
    guardian, page, size = request.guardian, request.integer("page"), request.guardian.dialect.groups_per_page
    if not (guardian.is_staff or guardian.settings["enable_group_directory"]):
        raise web.forbidden()
    rows = [row for row in request.forum.rows("SELECT * FROM groups ORDER BY name") if _is_listed(guardian, row)]
    return {
        "groups": [people.group(guardian, row) for row in rows[page * size : (page + 1) * size]],
        "extras": {"type_filters": ["public", "close"]},
        "total_rows_groups": len(rows),
        "load_more_groups": f"{guardian.prefix}/groups?page={page + 1}",
    }


@route("GET /(?:groups|g)/([^/]+)/members", "groups#members")
def members(request, name):
    guardian, forum = request.guardian, request.forum
    if (group := forum.find_by_name("groups", name)) is None:
        raise web.not_found()
    if not (guardian.can_see_group(group) and guardian.can_see_group(group, "members_visibility_level")):
        raise web.forbidden()
    limit = request.bounded("limit", _MEMBERS_PER_PAGE, 0, _MAX_MEMBERS_PER_PAGE)
    offset, direction = request.bounded("offset", 0, 0, 2**31), "ASC" if request.is_true("asc") else "DESC"
    order = f"added_at {direction}" if request.params.get("order") == "added_at" else "NOT owner"
    source = f"FROM group_users JOIN users ON users.id = user_id WHERE group_id = {group['id']} AND user_id > 0"

    def select(condition, limit=-1, offset=0):
        statement = f"""
            SELECT users.*, group_users.created_at AS added_at {source} AND {condition}
            ORDER BY {order}, username_lower {direction} LIMIT ? OFFSET ?
        """
        return [people.member(guardian, row) for row in forum.rows(statement, limit, offset)]

    meta = {"total": forum.value(f"SELECT count(*) {source}"), "limit": limit, "offset": offset}
    return {"members": select("true", limit, offset), "owners": select("owner"), "meta": meta}


@route("GET /admin/users(?:/list(?:/([a-z_]+))?)?", "admin/users#index", "staff")
def users(request, name):
    guardian, dialect = request.guardian, request.guardian.dialect
    # Any value of `asc` ascends, even "false".
    direction = "ASC" if request.params.get("asc") else "DESC"
    # Nobody's last visit is modelled, so `active` has an order that is arbitrary but steady.
    order = "id * 7919 % 101, username" if name == "active" else "created_at DESC, username"
    if column := _USER_ORDERS.get(request.params.get("order")):
        order = f"{column} {direction}, id {direction}"
    statement = f"SELECT * FROM users WHERE {_USER_LISTS.get(name, 'true')} ORDER BY {order} LIMIT ?2 OFFSET ?3"
    offset = max(request.integer("page") - 1, 0) * dialect.users_per_page
    rows = request.forum.rows(statement, request.forum.now(), dialect.users_per_page, offset)
    show_suspension = name == "suspended" or dialect.suspension_in_every_user_list
    return [people.listed_user(guardian, row, request.is_true("show_emails"), show_suspension) for row in rows]


@route("GET /admin/users/(-?[0-9]+)", "admin/users#show", "staff")
def user(request, user_id):
    if (row := request.forum.find("users", id=user_id)) is None:
        raise web.not_found()
    return people.detailed_user(request.guardian, row)

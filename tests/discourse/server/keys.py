"""API keys and their scopes."""

# Every new forum has this key, which is for all users and has no scopes.
API_KEY = "5eed" * 16

# The controller actions that each scope covers. `global:read` covers every GET.
SCOPES = {
    "global:read": (),
    "topics:write": ("posts#create",),
    "topics:update": ("topics#update", "topics#status"),
    "topics:delete": ("topics#destroy",),
    "topics:read": ("topics#show", "topics#posts", "topics#show_by_external_id"),
    "topics:read_lists": ("list#latest", "list#category_latest"),
    "posts:edit": ("posts#update",),
    "posts:delete": ("posts#destroy",),
    "posts:list": ("posts#latest",),
    "categories:list": ("categories#index",),
    "categories:show": ("categories#show",),
    "tags:list": ("tags#index",),
    "tag_groups:list": ("tag_groups#index",),
    "uploads:create": ("uploads#create",),
    "users:list": ("admin/users#index",),
    "solved:answer": ("answer#accept", "answer#unaccept"),
    "data_explorer:run_queries": ("query#run", "query#public_run"),
}


def authenticate(forum, headers, method, action):
    """Return the user that the request's key acts as, or None if the key is refused."""
    key = forum.find("_keys", key=headers["Api-Key"])
    if key is None or not _is_in_scope(key["scopes"].split(), method, action):
        return None
    # The header is UTF-8, which the HTTP parser has read as Latin-1.
    name = headers.get("Api-Username", "").encode("latin-1").decode(errors="replace").lower()
    if key["user_id"] is not None:
        user = forum.find("users", id=key["user_id"])
    elif name:
        user = forum.find("users", username_lower=name)
    else:
        user = forum.find("users", id=headers.get("Api-User-Id"))
    return user if can_log_in(forum, user) and name in ("", user["username_lower"]) else None


def can_log_in(forum, user):
    return user is not None and user["active"] and (user["suspended_till"] or "") <= forum.now()


def _is_in_scope(scopes, method, action):
    reads_anything = method == "GET" and "global:read" in scopes
    return not scopes or reads_anything or any(action in SCOPES[scope] for scope in scopes)

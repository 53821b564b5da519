from django.apps import apps


def post(post_id, topic, number, day, raw, **fields):
    created_at = f"2026-01-{day:02}T10:00:00Z"
    return {
        "type": "post",
        "id": post_id,
        "topic": topic,
        "number": number,
        "created_at": created_at,
        "raw": raw,
        **fields,
    }


def deletion(kind, record_id):
    return {"type": kind, "id": record_id, "deleted": True}


def small_forum():
    """Records by a name of their own, so that a test can change or drop one."""
    started = "2026-01-01T10:00:00Z"
    return {
        "forum": {"type": "forum", "format": 1, "name": "Small"},
        "sam": {"type": "member", "id": 1, "username": "sam"},
        "mod": {"type": "member", "id": 2, "username": "mod", "moderator": True},
        "vips": {"type": "group", "id": 1, "name": "vips", "members": [1]},
        "open": {"type": "category", "id": 1, "name": "Open"},
        "vip": {"type": "category", "id": 2, "name": "VIP", "readers": [1]},
        "bug": {"type": "tag", "id": 1, "name": "bug"},
        "idea": {"type": "tag", "id": 2, "name": "idea"},
        "topic1": {
            "type": "topic",
            "id": 1,
            "title": "Café",
            "created_at": started,
            "category": 1,
            "tags": [1],
            "author": 1,
        },
        "topic2": {"type": "topic", "id": 2, "title": "Secret", "created_at": started, "category": 2},
        "post10": post(10, 1, 1, 1, "apple", author=1),
        "post11": post(11, 1, 2, 2, "banana", author=2),
        "post20": post(20, 2, 1, 3, "cherry", author=1),
        "solution": {"type": "solution", "post": 11},
        "assignment": {"type": "assignment", "topic": 1, "member": 2},
    }


def database_contents():
    """Every row of ours, but for the time of the import."""
    contents = {
        model.__name__: list(model.objects.order_by("pk").values())
        for model in apps.get_models()
        if model._meta.app_label.startswith("postsfilter")
    }
    for forum in contents["Forum"]:
        del forum["imported_at"]
    return contents

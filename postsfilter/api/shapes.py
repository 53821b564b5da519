"""The shapes of answers, for the OpenAPI schema. Posts themselves are made by `serialize_posts` alone."""

from typing import Any

from postsfilter.extensions.fields import CORE_FIELDS
from postsfilter.language.tokens import KINDS

Shape = dict[str, Any]

TEXT: Shape = {"type": "string"}
INTEGER: Shape = {"type": "integer"}
BOOLEAN: Shape = {"type": "boolean"}
TIME: Shape = {"type": "string", "format": "date-time"}


def record(optional: tuple[str, ...] = (), **fields: Shape) -> Shape:
    return {"type": "object", "properties": fields, "required": [name for name in fields if name not in optional]}


def many(item: Shape) -> Shape:
    return {"type": "array", "items": item}


def or_null(shape: Shape) -> Shape:
    return {**shape, "nullable": True}


def named(name: str) -> Shape:
    return {"$ref": f"#/components/schemas/{name}"}


_POST_FIELDS = dict.fromkeys(CORE_FIELDS, TEXT) | {
    **dict.fromkeys(("id", "topic_id", "post_number", "like_count", "reply_count"), INTEGER),
    **dict.fromkeys(("user_id", "category_id"), or_null(INTEGER)),
    **dict.fromkeys(("username", "category_name", "close_reason"), or_null(TEXT)),
    **dict.fromkeys(("created_at", "updated_at"), TIME),
    "score": {"type": "number"},
    "tags": many(TEXT),
    "url": or_null(TEXT),
}

COMPONENTS = {
    "Post": {**record(("raw", "cooked"), **_POST_FIELDS), "description": "Plugins may add fields."},
    "Problem": record(
        message=TEXT, fragment=TEXT, start=or_null(INTEGER), end=or_null(INTEGER), suggestion=or_null(TEXT)
    ),
    "Refusal": record(errors=many(named("Problem"))),
    "Facet": record(id=INTEGER, name=TEXT, count=INTEGER, query=TEXT),
    "SavedFilter": record(
        id=INTEGER, name=TEXT, query=TEXT, shared=BOOLEAN, owner=TEXT, updated_at=TIME, revision=INTEGER
    ),
    "TagResult": record(topic_id=INTEGER, ok=BOOLEAN, tags=or_null(many(TEXT)), error=or_null(TEXT)),
}

POST, REFUSAL, SAVED_FILTER, TAG_RESULT = map(named, ("Post", "Refusal", "SavedFilter", "TagResult"))
PROBLEMS = many(named("Problem"))
PAGE = record(results=many(POST), next=or_null(TEXT), warnings=PROBLEMS)
COUNT = record(("warnings",), count=INTEGER, warnings=PROBLEMS)
STATS = record(
    count=INTEGER,
    interval=TEXT,
    over_time=many(record(start={"type": "string", "format": "date"}, count=INTEGER, query=TEXT)),
    categories=many(named("Facet")),
    tags=many(named("Facet")),
    authors=many(named("Facet")),
    warnings=PROBLEMS,
)
OPTIONS = many(
    record(
        key=TEXT,
        label=TEXT,
        value_type=TEXT,
        description=TEXT,
        directive=BOOLEAN,
        plugin=BOOLEAN,
        **dict.fromkeys(("aliases", "prefixes", "choices", "examples"), many(TEXT)),  # type: ignore[arg-type]
    )
)
FIXABLE_PROBLEMS = many(record(**COMPONENTS["Problem"]["properties"], fixed_query=or_null(TEXT)))
VALIDATION = record(
    valid=BOOLEAN,
    errors=FIXABLE_PROBLEMS,
    warnings=FIXABLE_PROBLEMS,
    canonical=or_null(TEXT),
    description=or_null(TEXT),
    tokens=many(record(kind={**TEXT, "enum": list(KINDS)}, start=INTEGER, end=INTEGER)),
)
COMPLETIONS = record(start=INTEGER, end=INTEGER, options=many(record(kind=TEXT, label=TEXT, text=TEXT, detail=TEXT)))

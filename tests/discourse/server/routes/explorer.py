"""The Data Explorer plugin's stored queries."""

import json
from urllib.parse import urlencode

from tests.discourse.server import stored_sql, web
from tests.discourse.server.text import iso
from tests.discourse.server.web import Response, route

_NEW_PREFIX = "discourse-data-explorer"
_QUERIES = f"/admin/plugins/(explorer|{_NEW_PREFIX})/queries"
_PER_PAGE = 50
_BUILT_IN = {"id": -1, "name": "Most Common Likers", "description": "", "sql": "SELECT 1", "user_id": -1}


def _check_access(request, prefix):
    if prefix == _NEW_PREFIX and not request.guardian.dialect.bundled_explorer:
        raise web.not_found()
    if not request.guardian.is_admin:
        raise web.forbidden()
    if prefix != _NEW_PREFIX and request.guardian.dialect.bundled_explorer and request.method == "GET":
        path = request.path.replace("/explorer/", f"/{_NEW_PREFIX}/").removesuffix(".json")
        raise web.Refusal(Response.redirect(request.base_url + path))


def _find(request, query_id):
    if (query := request.forum.find("data_explorer_queries", id=query_id)) is None:
        raise web.not_found()
    return query


def _serialize(query, with_sql=True):
    data = {name: query[name] for name in ("id", "name", "description", "user_id")}
    data |= {"group_ids": [], "last_run_at": iso(dict(query).get("last_run_at"))}
    return data | ({"sql": query["sql"], "param_info": list(stored_sql.declarations(query["sql"]))} if with_sql else {})


@route(f"GET {_QUERIES}", "query#index", "user", "data_explorer")
def index(request, prefix):
    _check_access(request, prefix)
    queries = [*request.forum.where("data_explorer_queries", hidden=False), _BUILT_IN]
    if not request.guardian.dialect.bundled_explorer:
        return {"queries": [_serialize(query) for query in queries]}
    words, offset = request.params.get("filter", ""), request.integer("offset")
    queries = [query for query in queries if words.lower() in f"{query['name']}\n{query['description']}".lower()]
    page = [_serialize(query, with_sql=False) for query in queries[offset : offset + _PER_PAGE]]
    data = {"queries": page, "total_rows_queries": len(queries)}
    if offset + _PER_PAGE < len(queries):
        query = urlencode({"offset": offset + _PER_PAGE} | ({"filter": words} if words else {}))
        data["load_more_queries"] = f"{request.guardian.prefix}{request.path.removesuffix('.json')}.json?{query}"
    return data


@route(f"GET {_QUERIES}/([0-9]+)", "query#show", "user", "data_explorer")
def show(request, prefix, query_id):
    _check_access(request, prefix)
    if (query := _find(request, query_id))["hidden"]:
        raise web.not_found()
    return {"query": _serialize(query)}


def _given_fields(request):
    return {name: value for name, value in request.require("query").items() if name in ("name", "description", "sql")}


@route(f"POST {_QUERIES}", "query#create", "user", "data_explorer")
def create(request, prefix):
    _check_access(request, prefix)
    fields = {"description": "", "sql": "SELECT 1"} | _given_fields(request)
    if not fields.get("name"):
        raise web.error(422, "Name can't be blank")
    if not request.guardian.dialect.bundled_explorer:
        fields["sql"] = "SELECT 1"
    query_id = request.forum.insert("data_explorer_queries", user_id=request.guardian.user_id, **fields)
    return {"query": _serialize(_find(request, query_id))}


@route(f"PUT {_QUERIES}/([0-9]+)", "query#update", "user", "data_explorer")
def update(request, prefix, query_id):
    _check_access(request, prefix)
    request.forum.update(
        "data_explorer_queries", _find(request, query_id)["id"], hidden=False, **_given_fields(request)
    )
    return {"query": _serialize(_find(request, query_id))}


@route(f"DELETE {_QUERIES}/([0-9]+)", "query#destroy", "user", "data_explorer")
def hide(request, prefix, query_id):
    _check_access(request, prefix)
    request.forum.update("data_explorer_queries", _find(request, query_id)["id"], hidden=True)
    return {"success": True, "errors": []}


def _row_limit(request):
    dialect, default = request.guardian.dialect, request.guardian.settings["data_explorer_query_result_limit"]
    most = dialect.explorer_max_rows
    if dialect.bundled_explorer:
        # A lowered `explorer_max_rows` cuts the rows without a word, so that a test needs few of them.
        return min(request.bounded("limit", default, 0, max(most, type(dialect).explorer_max_rows)), most)
    return most if request.params.get("limit") == "ALL" else min(request.integer("limit", default), most)


@route(f"POST {_QUERIES}/([0-9]+)/run", "query#run", "user", "data_explorer")
def run(request, prefix, query_id):
    _check_access(request, prefix)
    query, given = _find(request, query_id), request.params.get("params") or "{}"
    try:
        given = json.loads(given) if isinstance(given, str) else given
        columns, rows = stored_sql.run(request.forum, query["sql"], given, _row_limit(request))
    except (stored_sql.QueryError, json.JSONDecodeError) as error:
        raise web.error(422, str(error), success=False) from None
    request.forum.update("data_explorer_queries", query["id"], touch=False, last_run_at=request.forum.now())
    data = {"success": True, "errors": [], "duration": 1.0, "result_count": len(rows), "params": given}
    data |= {"default_limit": request.guardian.settings["data_explorer_query_result_limit"]}
    return data | {"relations": {}, "colrender": {}, "columns": columns, "rows": rows}


@route("GET /data-explorer/queries/([0-9]+)/run", "query#public_run", "user", "data_explorer")
def public_run(request, query_id):
    if not (request.guardian.dialect.bundled_explorer and request.guardian.is_admin):
        raise web.not_found()
    return run(request, _NEW_PREFIX, query_id)

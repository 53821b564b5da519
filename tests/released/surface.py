"""The public surface, one fact a line, read from the running code."""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import msgspec
from django.core.management import get_commands, load_command_class
from django.core.management.base import BaseCommand
from django.db.models import Model
from django.urls import URLResolver, get_resolver

from postsfilter import conf
from postsfilter.extensions.orders import ORDERS
from postsfilter.extensions.registry import registry
from postsfilter.results.serializer import field_names
from postsfilter.site import health
from postsfilter.sources.records import CORE_TYPES
from postsfilter_reports.mcp import tools
from postsfilter_workflows.definitions.definition import Connection, Definition, Node
from postsfilter_workflows.nodes.registry import node_types
from tests.helpers import ROOT, api_client

PINNED = Path(__file__).with_name("surface.txt")

_MODULES = [
    "postsfilter",
    "postsfilter.mirror",
    "postsfilter.models",
    "postsfilter.plugins",
    "postsfilter.posting",
    "postsfilter.saved_filters",
    "postsfilter.testing",
    "postsfilter.testing.factories",
    "postsfilter_workflows.nodes",
]
_OTHER_NAMES = [
    ("postsfilter.api.filtersets", "PostFilterSet"),
    ("postsfilter.api.filtersets", "PostsFilterBackend"),
    ("postsfilter.site.asgi", "application"),
    ("postsfilter_reports.mcp.http", "application"),
]
# Named as a whole, as in DJANGO_SETTINGS_MODULE.
_OTHER_MODULES = ["postsfilter.site.settings"]


def surface():
    parts = (_python, _commands, _settings, _language, _routes, _api, _mcp, _nodes, _formats)
    return {line for part in parts for line in part()}


def _call(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "by keyword" if each.kind is each.KEYWORD_ONLY else f"at {position}"
        default = "" if each.default is each.empty else f" = {getattr(each.default, '__name__', each.default)!r}"
        if each.name not in ("self", "cls"):
            yield f"{name} takes {each.name}{default} {place}"


def _python():
    """Of a class, what the docs name."""
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("python.md", "plugins.md", "changes.md"))
    documented = set(re.findall(r"(?:`|[\w)]\.)(?=([a-z]\w*))", pages))
    names = [(module, name) for module in _MODULES for name in import_module(module).__all__]
    yield from (f"python {import_module(module).__name__}" for module in _OTHER_MODULES)
    for module, name in names + _OTHER_NAMES:
        found, path = getattr(import_module(module), name), f"python {module}.{name}"
        yield path
        if inspect.isfunction(found):
            yield from _call(path, found)
        elif inspect.isclass(found) and issubclass(found, Model):
            yield from (f"{path}.{field.name}" for field in found._meta.get_fields() if field.editable)
        elif inspect.isclass(found) and found.__module__.startswith("postsfilter"):
            members = {*vars(found), *inspect.get_annotations(found)}
            if "__init__" in members:
                members |= set(re.findall(r"self\.(\w+)", _source(found.__init__)))
                if name in ("PostsFilter", "Guardian", "BadValue", "OnTopic", "NodeType"):
                    yield from _call(path, found.__init__)
            is_all_public = name in ("Page", "Problem", "Row")
            for member in (each for each in members if each in documented or (is_all_public and each[0] != "_")):
                yield f"{path}.{member}"
                if inspect.isroutine(method := getattr(found, member, None)):
                    yield from _call(f"{path}.{member}", method)


def _source(function):
    try:
        return inspect.getsource(function)
    except OSError:
        return ""


def _commands():
    djangos = BaseCommand().create_parser("", "")._option_string_actions
    for name, app in get_commands().items():
        if app.startswith("postsfilter"):
            yield f"command {name}"
            for action in load_command_class(app, name).create_parser("", name)._actions:
                for flag in set(action.option_strings or [action.dest.upper()]) - set(djangos):
                    yield f"command {name} {flag}"
                    yield from (f"command {name} {flag} {choice}" for choice in action.choices or ())


def _settings():
    yield from (f"setting {name} = {default!r}" for name, default in conf.DEFAULTS.items())
    site = (ROOT / "postsfilter" / "site" / "environment.py").read_text()
    yield from (f"environment {name}" for name in re.findall(r'environ\.get\("(\w+)"', site))


def _language():
    for option in api_client("system").get("/api/filters/").json():
        yield from (f"filter {key}:" for key in (option["key"], *option["aliases"]))
        yield from (f"filter {option['key']}:{choice}" for choice in option["choices"])
    yield from (f"filter order:{name}" for name in ORDERS)
    yield from (f"post field {name}" for name in field_names())


def _routes(patterns=None, prefix="/", namespace=""):
    if patterns is None:
        yield from (f"route {path}" for path in (*health.PATHS, "/mcp"))
    for each in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + str(each.pattern).lstrip("^")
        if path.startswith(("/admin/", "/api/")):
            continue
        if isinstance(each, URLResolver):
            yield from _routes(each.url_patterns, path, f"{each.namespace}:" if each.namespace else namespace)
        else:
            yield f"route {path}" + (f" named {namespace}{each.name}" if each.name else "")


def _api():
    schema = api_client("system").get("/api/schema/").json()
    filter_keys = {line.split()[1].rstrip(":") for line in _language() if line.endswith(":")}

    def fields(shape, prefix=""):
        if "$ref" in shape:
            name = shape["$ref"].rpartition("/")[2]
            # The fields of a post stand once, above.
            shape = {} if name == "Post" else schema["components"]["schemas"][name]
        for inner in (*shape.get("allOf", ()), *filter(None, [shape.get("items")])):
            yield from fields(inner, prefix)
        for name, inner in shape.get("properties", {}).items():
            yield prefix + name
            yield from fields(inner, f"{prefix}{name}.")

    def bodies(holder):
        return {name for each in holder.get("content", {}).values() for name in fields(each.get("schema", {}))}

    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            route = f"api {method.upper()} {path}"
            yield route
            names = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            are_filters = [name for name in names if name.removeprefix("exclude_") in filter_keys and "q" in names]
            yield from (f"{route} ?{'every filter' if name in are_filters else name}" for name in names)
            yield from (f"{route} takes {name}" for name in bodies(operation.get("requestBody", {})))
            for status, answer in operation["responses"].items():
                yield from (f"{route} gives {name}" for name in bodies(answer) if status.startswith("2"))


def _mcp():
    for group in (tools.Reading, tools.Researching, tools.Writing):
        for name, tool in vars(group).items():
            if not name.startswith("_"):
                yield f"mcp {name}"
                yield from (line.rpartition(" at ")[0] for line in _call(f"mcp {name}", tool))


def _nodes():
    for node_type in node_types().values():
        yield from (f"node {node_type.name} gives {output}" for output in node_type.outputs)
        for operation in node_type.describe()["operations"]:
            schema, name = operation["schema"], f"node {node_type.name} {operation['name'] or ''}".strip()
            for parameter, each in schema["properties"].items():
                yield f"{name} takes {parameter}" + (f" = {each['default']!r}" if "default" in each else "")
                yield from (f"{name} takes {parameter}: {choice}" for choice in each.get("enum", ()))


def _formats():
    for part in (Definition, Node, Connection):
        yield from (
            f"workflow {part.__name__.lower()}.{each.alias or name}" for name, each in part.model_fields.items()
        )
    for kind, shape in (CORE_TYPES | {name: each.shape for name, each in registry.record_types.items()}).items():
        yield f"archive {kind}"
        fields = dataclasses.fields(shape) if dataclasses.is_dataclass(shape) else msgspec.structs.fields(shape)
        yield from (f"archive {kind}.{field.name}" for field in fields)

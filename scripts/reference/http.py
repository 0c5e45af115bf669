"""The routes, their models and their errors from the OpenAPI file, and the tools from their definitions."""

import inspect
import json
from collections import defaultdict
from collections.abc import Iterator
from pkgutil import resolve_name

from pydantic.alias_generators import to_pascal

from memsteward.agentcore.routes import AGENTCORE_ROUTES
from memsteward.models.tool_specs import TOOLS
from scripts.reference.markdown import ROOT, code, sentences, table
from scripts.reference.schemas import Json, fields, type_of

# AWS's names, where they are not those of the functions.
_AWS_NAMES = {
    "create_memory_resource": "CreateMemory",
    "get_memory_resource": "GetMemory",
    "update_memory_resource": "UpdateMemory",
    "delete_memory_resource": "DeleteMemory",
    "list_actor_sessions": "ListSessions",
    "list_extraction_jobs": "ListMemoryExtractionJobs",
}


def api() -> Json:
    return dict(json.loads((ROOT / "layers/memsteward/openapi.json").read_bytes()))


def _route(method: str, path: str, operation: Json) -> Iterator[str]:
    yield f"### {operation['operationId']}"
    yield code(f"{method.upper()} {path}")
    yield operation["summary"]
    yield operation["description"]
    query = [parameter for parameter in operation["parameters"] if parameter.get("in") == "query"]
    properties = {f"?{each['name']}": each["schema"] | {"description": each.get("description")} for each in query}
    yield fields({"properties": properties, "required": [f"?{each['name']}" for each in query if each["required"]]})
    body = operation.get("requestBody", {}).get("content", {}).get("application/json")
    status, answer = next(iter(operation["responses"].items()))
    forms = [
        type_of(form["schema"]) if form["schema"] else code(kind) for kind, form in answer.get("content", {}).items()
    ]
    yield sentences(body and f"Takes {type_of(body['schema'])}.", " with ".join([f"Answers {status}", *forms]) + ".")


def _agentcore_notes() -> Iterator[tuple[str, str]]:
    for name, route in AGENTCORE_ROUTES.items():
        if note := inspect.getdoc(resolve_name(f"memsteward.{route.package}.{route.module}:{name}")):
            yield code(_AWS_NAMES.get(name, to_pascal(name))), note


def routes() -> Iterator[str]:
    whole, groups = api(), defaultdict(list)
    for path, methods in whole["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append((method, path, operation))
    yield "# Routes"
    yield "[The HTTP API](../api.md) has the conventions that all routes share. A server has this at `/openapi.json`."
    links = [f"[{group}](#{group}-routes)" for group in groups]
    yield " · ".join([*links, "[AgentCore](#agentcore-operations)", "[headers](#headers)", "[errors](#errors)"])
    for group, members in groups.items():
        yield f"## {group.capitalize()} routes"
        for member in members:
            yield from _route(*member)
    yield "## AgentCore operations"
    yield "[The AgentCore endpoint](../agentcore.md) takes AWS's requests, and is not in the OpenAPI file."
    yield table(("Operation", "Here"), _agentcore_notes())
    yield "## Headers"
    headers = whole["components"]["parameters"].values()
    yield table(("Header", "Meaning"), ((code(header["name"]), header["description"]) for header in headers))
    yield "## Errors"
    yield (
        "Any route can answer with a [Problem](models.md#problem) that has one of these codes. In Python each is a "
        "class of `memsteward.errors`, such as `NotFoundError` for `not_found`."
    )
    yield whole["components"]["schemas"]["Problem"]["properties"]["code"]["description"]


def models() -> Iterator[str]:
    yield "# Models"
    yield "The bodies that [routes](routes.md) take and give. The Python client returns classes of the same names."
    schemas = api()["components"]["schemas"]
    schemas["Problem"]["properties"]["code"]["description"] = "One of the [error codes](routes.md#errors)."
    for name, schema in schemas.items():
        yield from (f"## {name}", schema.get("description", ""), fields(schema))


def tools() -> Iterator[str]:
    yield "# Tools for a model"
    yield (
        "[MCP](../mcp.md) and [the Python client](../clients.md#let-the-model-use-tools) offer these, in the words "
        "below. An optional argument that is null takes its default. A result is JSON text, and a refusal is a tool "
        'error of the form `{"error": code, "detail": text}`, with the [codes of the API](routes.md#errors).'
    )
    for tool in TOOLS.values():
        yield from (f"## {tool.name}", tool.description, fields(tool.input_schema))

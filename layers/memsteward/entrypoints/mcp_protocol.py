"""The stateless part of the Model Context Protocol, which is all that these tools need.

One message in, at most one out. The official SDK would bring an async web stack into the Lambda layer.
"""

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from memsteward import jsontext
from memsteward.errors import MemstewardError
from memsteward.models.tool import ToolSpec
from memsteward.models.tool_specs import FORGET, TOOLS, told
from memsteward.version import __version__

Json = dict[str, Any]
# Takes a tool's name and arguments, and gives what `tool_result` made.
CallTool = Callable[[str, Json], Json]

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# This revision has no handshake: every request names its version in `_meta`.
STATELESS_VERSION = "2026-07-28"

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
HEADER_MISMATCH, UNSUPPORTED_VERSION = -32020, -32022

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_SERVER = {"name": "memsteward", "version": __version__}
_CAPABILITIES: Json = {"capabilities": {"tools": {}}}
# The same for every caller until the next release.
_CACHEABLE = {"cacheScope": "public", "ttlMs": 3_600_000}
# The instructions hold one user's memories.
_PERSONAL = {"cacheScope": "private", "ttlMs": 0}


class Service(NamedTuple):
    call_tool: CallTool
    # What the model is told when a client connects.
    instructions: Callable[[], str]
    tools: Mapping[str, ToolSpec] = TOOLS


class Reply(NamedTuple):
    # For HTTP.
    status: int
    # None for a notification.
    message: Json | None


class _RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        self.code = code
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


def tool_result(outcome: Json, *, failed: bool = False) -> Json:
    return {"content": [{"type": "text", "text": jsontext.dumps(outcome).decode()}], "isError": failed}


def _described(tool: ToolSpec) -> Json:
    hints = {"readOnlyHint": tool.read_only, "destructiveHint": tool is FORGET, "openWorldHint": False}
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema, "annotations": hints}


def _call(params: Json, service: Service) -> Json:
    name, arguments = params.get("name"), params.get("arguments")
    if not isinstance(name, str) or name not in service.tools:
        raise _RpcError(INVALID_PARAMS, f"There is no such tool. The tools are {', '.join(service.tools)}.")
    if not isinstance(arguments, dict | None):
        raise _RpcError(INVALID_PARAMS, "`arguments` must be an object.")
    try:
        return service.call_tool(name, arguments or {})
    except MemstewardError as error:
        # A result and not a protocol error, so that the model reads it and can put things right.
        return tool_result(told(error), failed=True)


def _offer(service: Service) -> Json:
    try:
        instructions = service.instructions()
    except MemstewardError as error:
        # The tools may work later, so the handshake does not fail.
        instructions = f"The user's rules and notebook could not be read. Tell the user. {told(error)['detail']}"
    return {**_CAPABILITIES, "instructions": instructions}


def _no_such_method() -> _RpcError:
    return _RpcError(METHOD_NOT_FOUND, "This server offers tools only: use tools/list and tools/call.")


def _with_handshake(method: str, params: Json, service: Service) -> Json:
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
            return {"protocolVersion": agreed, "serverInfo": _SERVER, **_offer(service)}
        case "ping":
            return {}
        case "tools/list":
            return {"tools": [_described(tool) for tool in service.tools.values()]}
        case "tools/call":
            return _call(params, service)
    raise _no_such_method()


def _without_handshake(method: str, params: Json, service: Service) -> Json:
    match method:
        case "server/discover":
            result = {"supportedVersions": [STATELESS_VERSION], **_offer(service), **_PERSONAL}
        case "tools/list":
            result = _with_handshake(method, params, service) | _CACHEABLE
        case "tools/call":
            result = _call(params, service)
        case _:
            raise _no_such_method()
    return result | {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER}}


def _unwrapped(header: str | None) -> str | None:
    if header and header.startswith("=?base64?") and header.endswith("?="):
        with suppress(ValueError):
            return base64.b64decode(header.removeprefix("=?base64?").removesuffix("?="), validate=True).decode()
    return header


def _check_envelope(method: str, params: Json, meta: Json, headers: Mapping[str, str] | None) -> None:
    version = meta.get(_VERSION_KEY)
    if not (isinstance(version, str) and isinstance(meta.get(_CAPABILITIES_KEY), dict)):
        raise _RpcError(INVALID_PARAMS, f"params._meta needs {_VERSION_KEY} and {_CAPABILITIES_KEY}.")
    if headers is not None:
        # A proxy may have decided by these headers, so the body must not say something else.
        mirrored = {"mcp-protocol-version": version, "mcp-method": method}
        if method == "tools/call" and "name" in params:
            mirrored["mcp-name"] = params["name"]
        for name, value in mirrored.items():
            if _unwrapped(headers.get(name)) != value:
                raise _RpcError(HEADER_MISMATCH, f"The header {name} is missing or differs from the body.")
    if version != STATELESS_VERSION:
        versions = {"supported": [STATELESS_VERSION, *reversed(HANDSHAKE_VERSIONS)], "requested": version}
        raise _RpcError(UNSUPPORTED_VERSION, "This protocol version is not supported.", versions)


def _reply(message: Json, headers: Mapping[str, str] | None, service: Service) -> Reply:
    method, params = message["method"], message.get("params") or {}
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    in_header = (headers or {}).get("mcp-protocol-version")
    stateless = _VERSION_KEY in meta or (method != "initialize" and in_header not in (None, *HANDSHAKE_VERSIONS))
    try:
        if stateless:
            _check_envelope(method, params, meta, headers)
        result = (_without_handshake if stateless else _with_handshake)(method, params, service)
    except _RpcError as error:
        status = 404 if error.code == METHOD_NOT_FOUND else 400
        # To a client with a handshake, 404 would mean that its session has ended.
        return Reply(status if stateless else 200, {"jsonrpc": "2.0", "id": message["id"], "error": error.error})
    return Reply(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})


def _is_id(value: object) -> bool:
    return type(value) in (str, int)


def _refusal(code: int, text: str, message_id: object = None) -> Reply:
    error = {"code": code, "message": text}
    return Reply(400, {"jsonrpc": "2.0", "id": message_id if _is_id(message_id) else None, "error": error})


def answer(text: bytes, headers: Mapping[str, str] | None, service: Service) -> Reply:
    """`headers` have lower-case names, and are None on a transport that has none."""
    try:
        message = jsontext.parse_request(text.decode())
    except UnicodeDecodeError:
        return _refusal(PARSE_ERROR, "A message must be JSON in UTF-8.")
    except MemstewardError as error:
        return _refusal(PARSE_ERROR, error.detail)
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        return _refusal(INVALID_REQUEST, "Send one JSON-RPC 2.0 message; batches are not supported.")
    if "method" not in message and ("result" in message or "error" in message):
        return Reply(202, None)
    if not (isinstance(message.get("method"), str) and isinstance(message.get("params"), dict | None)):
        return _refusal(INVALID_REQUEST, "`method` must be text and `params` an object.", message.get("id"))
    if "id" not in message:
        return Reply(202, None)
    if not _is_id(message["id"]):
        return _refusal(INVALID_REQUEST, "`id` must be text or an integer.")
    return _reply(message, headers, service)

"""The Model Context Protocol endpoint."""

from urllib.parse import parse_qsl

from memsteward.application import Application
from memsteward.entrypoints import mcp_protocol, oauth
from memsteward.entrypoints.mcp_protocol import Json
from memsteward.entrypoints.messages import NO_STORE, Endpoint, Request, Response, body_text, joined, json_response
from memsteward.models.tool_specs import Setting


def mcp(application: Application, request: Request) -> Response:
    """Answer one Model Context Protocol message, with tools for memories and notebooks.

    The body is JSON-RPC 2.0, and so is the answer, also with status 400 or 404. A notification gets 202.
    The query may fix `session_id`, `project` and `notebook_scope` for the tools.

    It speaks the revisions 2024-11-05, 2025-03-26, 2025-06-18 and 2025-11-25 with `initialize`, and 2026-07-28 with
    `server/discover`. In the last, the headers `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name` must match the
    body. The methods are `tools/list`, `tools/call` and, where a revision has it, `ping`.

    It keeps no state, so there is no session id and no stream to GET. Batches and the old HTTP+SSE transport are not
    offered. `Origin` is not checked, because every request needs a bearer credential, which a foreign page does not
    have. The instructions of the handshake hold the caller's rules and, with `project`, its notebooks and memories.

    `list_memories` cuts each memory to 1,000 characters, and shows only the key of a disputed one. `read_notebook`
    gives up to 50,000 characters. `forget` answers with counts of what it withheld, never the words. `recall` leaves
    out a project for which the key has no grant, and says so.
    """
    # The protocol has its own answers to a malformed message, so the body is not parsed here.
    text = body_text(request.body)
    # Gateways and clients add parameters of their own to an MCP address.
    setting = {name: value for name, value in joined(parse_qsl(request.query)).items() if name in Setting._fields}
    tools = application.invoke("mcp", request.caller(application), setting, request.conditions())

    def call_tool(name: str, arguments: Json) -> Json:
        return mcp_protocol.tool_result(tools.run(name, arguments))

    service = mcp_protocol.Service(call_tool, tools.instructions)
    status, message = mcp_protocol.answer((text if text.strip() else "{}").encode(), request.headers, service)
    return Response(status, NO_STORE) if message is None else json_response(status, message)


ENDPOINTS = {
    respond.__name__: Endpoint(respond, "application/json")
    for respond in (mcp, oauth.mcp_resource_metadata, oauth.resource_metadata)
}

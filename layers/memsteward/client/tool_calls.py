"""Running one of a model's tools on the server."""

from typing import Any

from memsteward import mcp_protocol, tool_specs
from memsteward.client.notebooks import Notebooks
from memsteward.client.plans import Plan
from memsteward.errors import MemstewardError
from memsteward.models.common import validated
from memsteward.tool_specs import NotebookStatusInput, Setting, WriteNotebookInput

Json = dict[str, Any]


def _write_notebook(client: Notebooks, setting: Setting, asked: WriteNotebookInput | NotebookStatusInput) -> Plan[Json]:
    project, scope = setting.require_project(asked), setting.notebook_scope
    fields = asked.model_dump(exclude={"project"})
    if isinstance(asked, WriteNotebookInput):
        yield from Notebooks.put_notebook_entry.plan(client, project, scope=scope, **fields)
    else:
        run = yield from Notebooks.open_run.plan(client, project, scope=scope)
        yield from Notebooks.close_run.plan(client, project, run.id, scope=scope, **fields)
    return mcp_protocol.tool_result(tool_specs.written(project))


def call_tool(client: Notebooks, setting: Setting, name: str, arguments: Json) -> Plan[Json]:
    """The result in MCP's form. The tools run at `/mcp`, so that every way in gives the same answer."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    reply = yield from client._send("mcp", query=setting._asdict(), body=message)
    if not (isinstance(reply, dict) and isinstance(result := reply.get("result"), dict)):
        raise MemstewardError(f"{client.url} did not run the tool. Check the URL and the versions.")
    if result.get("isError") and tool_specs.NEW_USER in result["content"][0]["text"]:
        # `/mcp` cannot make a user's first write, but the notebook's own routes can.
        asked = validated(tool_specs.TOOLS[name].input, arguments)
        if isinstance(asked, WriteNotebookInput | NotebookStatusInput):
            return (yield from _write_notebook(client, setting, asked))
    return result

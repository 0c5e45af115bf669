"""Memories and notebooks as tools for Bedrock Converse, Anthropic and OpenAI."""

import json
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from memsteward import jsontext
from memsteward.client.base import Base
from memsteward.client.plans import OnClient, Plan, operation
from memsteward.errors import InvalidRequestError, MemstewardError
from memsteward.models import tool_specs
from memsteward.models.notebooks import NotebookScope
from memsteward.models.tool import ToolSpec
from memsteward.models.tool_specs import TOOLS, Setting
from memsteward.providers import anthropic, converse, openai_chat, openai_responses
from memsteward.providers.chat import read_call
from memsteward.providers.form import Call, Json

if TYPE_CHECKING:
    from memsteward.client.clients import AsyncMemsteward, Memsteward  # noqa: F401 - the base classes name them

# A provider's own object, or the same as a dictionary.
ToolCall = Mapping[str, Any] | BaseModel
Client = TypeVar("Client", bound=Base)


def _chosen(names: Collection[str] | None) -> list[ToolSpec]:
    if unknown := set(names or ()) - TOOLS.keys():
        raise InvalidRequestError(f"There is no tool {min(unknown)}. The tools are {', '.join(TOOLS)}.")
    return [tool for tool in TOOLS.values() if names is None or tool.name in names]


def bedrock_tools(names: Collection[str] | None = None) -> list[Json]:
    """For `toolConfig={"tools": ...}` of Converse. Like the others, it gives every tool unless some are named."""
    return [converse.tool(spec) for spec in _chosen(names)]


def anthropic_tools(names: Collection[str] | None = None) -> list[Json]:
    """For `tools` of the Messages API. `dispatch` takes a `tool_use` block and returns a `tool_result` block."""
    return [anthropic.tool(spec) for spec in _chosen(names)]


def openai_tools(names: Collection[str] | None = None) -> list[Json]:
    """For Chat Completions. `dispatch` takes one of `tool_calls` and returns a `tool` message."""
    return [openai_chat.tool(spec) for spec in _chosen(names)]


def openai_responses_tools(names: Collection[str] | None = None) -> list[Json]:
    """For the Responses API. `dispatch` takes a `function_call` item and returns a `function_call_output` item."""
    return [openai_responses.tool(spec) for spec in _chosen(names)]


def call_tool(client: Base, setting: Setting, name: str, arguments: Json) -> Plan[Json]:
    """The result in MCP's form. The tools run at `/mcp`, so that every way in gives the same answer."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    reply = yield from client._send("mcp", query=setting._asdict(), body=message)
    if not (isinstance(reply, dict) and isinstance(result := reply.get("result"), dict)):
        raise MemstewardError(f"{client.url} did not run the tool. Check the URL and the versions.")
    return result


def _read(call: ToolCall) -> Call | None:
    return read_call(call.model_dump() if isinstance(call, BaseModel) else call)


class _Tools(OnClient[Client]):
    def __init__(
        self,
        client: Client,
        *,
        session_id: str | None = None,
        project: str | None = None,
        notebook_scope: NotebookScope = "user",
        names: Collection[str] | None = None,
    ) -> None:
        self._client = client
        self._setting = Setting(session_id, project, notebook_scope)
        self._names = [tool.name for tool in _chosen(names)]

    def handles(self, call: ToolCall) -> bool:
        """Whether a content block or tool call is a call of one of these tools."""
        found = _read(call)
        return found is not None and found.name in self._names

    @operation
    def dispatch(self, call: ToolCall) -> Plan[Json]:
        """The result, in the form of the provider that the call came from. A refusal is a tool error in it."""
        found = _read(call)
        if found is None:
            raise InvalidRequestError("This is not a tool call. Pass one block or call of the model's answer.")
        try:
            if found.name not in self._names:
                raise InvalidRequestError(f"There is no such tool. The memory tools are {', '.join(self._names)}.")
            result = yield from call_tool(self._client, self._setting, found.name, _parsed(found.arguments))
        except MemstewardError as error:
            return found.answer(jsontext.readable(tool_specs.told(error)), True)
        return found.answer(result["content"][0]["text"], result["isError"])


def _parsed(arguments: object) -> Json:
    try:
        # For a tool without required inputs, some models send nothing at all.
        parsed = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        raise InvalidRequestError("The arguments are not valid JSON. Call the tool again.") from None
    if not isinstance(parsed, Mapping | None):
        raise InvalidRequestError("The arguments must be a JSON object. Call the tool again.")
    return dict(parsed or {})


class MemoryTools(_Tools["Memsteward"]):
    """Runs a model's calls for the client's user, of every tool or of those in `names`.

    Memories cite `session_id`, which must exist by then, as their source. With `project`, the model can name no other.
    """


class AsyncMemoryTools(_Tools["AsyncMemsteward"]):
    """`MemoryTools` for the async client."""

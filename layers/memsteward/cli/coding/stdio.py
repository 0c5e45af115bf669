"""What `memsteward mcp` offers. Most tools run at the server, and those that need the working tree run here."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path

from memsteward.cli import connection
from memsteward.cli.coding import recall, scratch
from memsteward.cli.coding.conversation import calling_session
from memsteward.cli.coding.repository import repository_of
from memsteward.cli.coding.workplace import Choices, Workplace
from memsteward.client import Memsteward
from memsteward.client.tools import call_tool
from memsteward.domain import briefing
from memsteward.entrypoints.mcp_protocol import Json, Service, tool_result
from memsteward.environment.extras import needing
from memsteward.errors import MemstewardError
from memsteward.models import tool_specs
from memsteward.models.common import validated
from memsteward.models.notebooks import StatusInput
from memsteward.models.tool_specs import TOOLS, InProject, NotebookStatusInput, Setting

_IN_SESSION = (tool_specs.REMEMBER.name, tool_specs.FORGET.name, tool_specs.RECALL.name, tool_specs.LIST_MEMORIES.name)


class Forwarder:
    def __init__(self, folder: Path, choices: Choices, session: str | None = None) -> None:
        self._folder, self._binding = folder, choices.completed(folder)
        self._setting = Setting(session, self._binding.project, self._binding.scope)
        self._in_repository = repository_of(folder) is not None
        self._has_project = self._in_repository or bool(self._binding.project)
        self._client: Memsteward | None = None
        self._server: connection.Server | None = None
        self._hosting = ExitStack()

    def host(self) -> None:
        """Keep the data folder open, unless a server is named. A failure shows again in each tool call."""
        with suppress(MemstewardError, OSError):
            if connection.named_server(self._binding) is None:
                connection.prepare_backend(connection.data_dir(self._binding))
                with needing("server"):
                    from memsteward.local.hosting import Host
                self._hosting.enter_context(closing(Host(connection.data_dir(self._binding))))

    def service(self) -> Service:
        own = {scratch.TOOL.name: scratch.TOOL} if self._in_repository else {}
        return Service(self.call, self.instructions, TOOLS | own)

    def _connected(self) -> Memsteward:
        # Looked up for each call, because this process outlives servers and other hosts.
        current = connection.find_server(self._binding)
        if self._client is None or current != self._server:
            self._disconnect()
            self._client = connection.open_client(self._binding, create=True)
            self._server = current
        return self._client

    def _disconnect(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def close(self) -> None:
        self._disconnect()
        self._hosting.close()

    def _place(self) -> Workplace:
        return Workplace.of(self._connected(), self._folder, self._binding)

    def instructions(self) -> str:
        """A client waits only so long for its handshake, so this is as impatient as a hook."""
        with connection.open_client(self._binding, create=True, for_hook=True) as client:
            if self._has_project:
                pieces = recall.standing(Workplace.of(client, self._folder, self._binding))
            else:
                pieces = briefing.standing(client.context(briefing.BUDGET_TOKENS, types=["memory"]))
        return briefing.instructions(pieces)

    def call(self, name: str, arguments: Json) -> Json:
        try:
            return self._call(name, arguments)
        finally:
            # A folder that was opened for one call, between two hosts, is let go so that it blocks no server.
            if self._server is None:
                self._disconnect()

    def _call(self, name: str, arguments: Json) -> Json:
        if name == scratch.TOOL.name:
            asked = validated(scratch.ScratchInput, arguments)
            return tool_result(scratch.use(self._place(), asked.key, asked.text))
        client = self._connected()
        if issubclass(TOOLS[name].input, InProject) and self._has_project:
            target = self._place().target
            arguments = arguments | {"project": arguments.get("project") or target.project}
            if name == tool_specs.SET_NOTEBOOK_STATUS.name and arguments["project"] == target.project:
                # It closes the run that the start hook opened.
                status = validated(NotebookStatusInput, arguments).model_dump(exclude={"project"})
                target.write_back(client, StatusInput(**status))
                return tool_result(tool_specs.written(target.project))
        return client._run(call_tool(client, self._setting_for(name, arguments), name, arguments))

    def _setting_for(self, name: str, arguments: Json) -> Setting:
        """As in a chat, a new memory cites the session, and the session notes what was recalled into it."""
        if self._setting.session_id or not self._binding.agents or name not in _IN_SESSION:
            return self._setting
        words = " ".join(map(str, arguments.values()))
        return self._setting._replace(session_id=calling_session(self._place(), words))

"""Long-term memory for LangChain's `create_agent`."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired, cast

from memsteward.client import Memsteward
from memsteward.environment.extras import needing

with needing("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, PIIDetectionError
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain_core.messages import BaseMessage, SystemMessage
    from langchain_core.runnables import ensure_config
    from langchain_core.utils.function_calling import convert_to_openai_tool

    from memsteward.integrations.langgraph.caching import setting_breakpoints
    from memsteward.integrations.langgraph.history import replacements
    from memsteward.integrations.langgraph.memory import MemstewardMemory
    from memsteward.integrations.langgraph.recording import Recording
    from memsteward.integrations.langgraph.runs import graph_run


class _State(AgentState[Any]):
    memsteward_losses: NotRequired[Annotated[list[str], PrivateStateAttr]]


def _messages_of(request: ModelRequest[Any]) -> list[BaseMessage]:
    return [request.system_message, *request.messages] if request.system_message else [*request.messages]


def _with_messages(request: ModelRequest[Any], messages: list[Any]) -> ModelRequest[Any]:
    request = request.override(model=setting_breakpoints(request.model))
    if messages and isinstance(messages[0], SystemMessage):
        return request.override(system_message=messages[0], messages=messages[1:])
    return request.override(messages=messages)


class MemstewardMiddleware(AgentMiddleware[Any, Any]):
    """Puts the user's context into each call of the model, and records each run. See `MemstewardMemory`.

    Wherever it stands in the list, it stores the user's message as other middleware has redacted it, even if the run
    fails, and the reply as it is in the run's result. A message that `PIIMiddleware` blocks is not stored.
    List it after any middleware that edits the prompt, so that it can tell when Claude's thinking may be sent back.

    When a run begins, it takes forgotten sentences and deleted turns out of the thread's state, so that no summariser
    reads them. Restoring a sentence does not put it back there.
    """

    state_schema = _State

    def __init__(
        self,
        client: Memsteward,
        *,
        user_key: str | None = None,
        budget_tokens: int = 2000,
        project: str | None = None,
        archive: bool = True,
        record: bool = True,
    ) -> None:
        self._memory = MemstewardMemory(
            client, user_key=user_key, budget_tokens=budget_tokens, project=project, archive=archive, record=record
        )

    def _follow_run(self) -> Recording | None:
        """Every hook calls it, since a resumed run begins at any of them."""
        config = ensure_config()
        run = graph_run(config)
        recording = self._memory._recording(config, run, needs_thread=True)
        if run is None or recording is None:
            return None

        def end(outcome: Any) -> None:
            if not isinstance(outcome, PIIDetectionError):
                recording.end(outcome)

        run.at_end[self] = end
        return recording

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        recording = self._follow_run()
        if recording is None:
            return None
        recording.is_input_complete, recording.losses = True, state.get("memsteward_losses", ())
        messages, losses = replacements(recording, state["messages"])
        if not messages and losses == list(recording.losses):
            return None
        return {"messages": messages, "memsteward_losses": losses}

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await to_thread(self.before_agent, state, runtime)

    def _prompt(self, request: ModelRequest[Any]) -> list[BaseMessage]:
        if recording := self._follow_run():
            recording.losses = cast(_State, request.state).get("memsteward_losses", ())
        # Thinking is bound to the tools too, and other middleware may choose them anew for each step.
        tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
        return self._memory._prompt(_messages_of(request), None, tools)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_with_messages(request, self._prompt(request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(_with_messages(request, await to_thread(self._prompt, request)))

    def after_agent(self, state: Any, runtime: Any) -> None:
        self._follow_run()

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        self._follow_run()

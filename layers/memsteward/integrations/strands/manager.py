"""Strands' session manager. It follows each invocation, which a repository cannot, and so knows who is speaking."""

from asyncio import to_thread
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from strands.hooks import (
    AfterInvocationEvent,
    AgentInitializedEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolCallEvent,
    HookOrder,
    HookRegistry,
    MultiAgentInitializedEvent,
)
from strands.middleware import InvokeModelContext, InvokeModelStage
from strands.session import RepositorySessionManager
from strands.types.content import Message

from memsteward.client import Memsteward
from memsteward.client.chat import archive_if_allowed
from memsteward.integrations._screening import screened
from memsteward.integrations.strands.messages import edited, is_question
from memsteward.integrations.strands.repository import MemstewardSessionRepository


@dataclass
class _Invocation:
    # The one whose tool has made this one.
    caller: "_Invocation | None"
    has_called_model: bool = False
    is_running_tools: bool = False
    has_ended: bool = False
    # Its `invocation_state`, if a hook has asked to go on with a prompt of the hook's own.
    resumed_state: object = None
    # The content of the latest reply, as it was stored.
    reply: object = None


# A tool's task or thread inherits it.
_latest: ContextVar[_Invocation | None] = ContextVar("memsteward_invocation", default=None)


class _Repository(MemstewardSessionRepository):
    def __init__(self, client: Memsteward) -> None:
        super().__init__(client)
        self.invocations: dict[str, _Invocation] = {}

    def _is_spoken(self, agent_id: str, message: Message) -> bool:
        """Strands writes as the user to steer the model, to ask for structured output and to log a direct call."""
        invocation = self.invocations.get(agent_id)
        if invocation is None:
            return True
        if invocation.caller or invocation.has_ended:
            return False
        invocation.reply = deepcopy(message["content"]) if message["role"] == "assistant" else None
        return not (is_question(message) and invocation.has_called_model)


class _LastHooks(HookRegistry):
    """What is added to it runs after all other hooks, and so sees a message as they have left it."""

    def __init__(self, registry: HookRegistry) -> None:
        self._registry = registry

    def add_callback(self, event_type: Any, callback: Any, *, order: float = HookOrder.DEFAULT) -> None:
        # The agent is still restored before other hooks look at it.
        is_restoring = event_type in (AgentInitializedEvent, MultiAgentInitializedEvent)
        self._registry.add_callback(event_type, callback, order=order if is_restoring else HookOrder.SDK_LAST + 1)


class MemstewardSessionManager(RepositorySessionManager):
    """Pass it to `Agent(session_manager=...)`. It keeps messages as `MemstewardSessionRepository` does.

    After each invocation it archives the session, if the user has consented to episodes and `archive` is true. What
    Strands itself writes in the user's role becomes a `tool` turn, which is not learnt from. So does every message of
    an agent that runs inside the tool of another that has such a manager.

    Forgotten sentences and deleted turns are taken out of what the model is shown of `agent.messages`.
    """

    def __init__(self, client: Memsteward, session_id: str, *, archive: bool = True) -> None:
        self._client, self._archive = client, archive
        self._repository = _Repository(client)
        super().__init__(session_id, self._repository)

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        last = _LastHooks(registry)
        super().register_hooks(last, **kwargs)
        registry.add_callback(BeforeInvocationEvent, self._begin)
        registry.add_callback(BeforeModelCallEvent, self._call_model)
        registry.add_callback(BeforeToolCallEvent, self._call_tool)
        last.add_callback(AfterInvocationEvent, self._end)

    def initialize(self, agent: Any, **kwargs: Any) -> None:
        super().initialize(agent, **kwargs)
        self._repository.invocations[agent.agent_id] = _Invocation(None, has_ended=True)
        agent.add_middleware(InvokeModelStage.Input, self._screen)

    async def _screen(self, context: InvokeModelContext) -> InvokeModelContext:
        """An agent keeps its messages between invocations, whatever is forgotten or deleted meanwhile."""
        messages = context.messages
        asked = max((place for place, message in enumerate(messages) if is_question(message)), default=0)
        if asked == 0:
            return context
        shown = await to_thread(screened, self._client, self.session_id, messages[: asked + 1], edited)
        return context.replace(messages=[*shown[:asked], *messages[asked:]])

    def _begin(self, event: BeforeInvocationEvent) -> None:
        previous = self._repository.invocations[event.agent.agent_id]
        previous.has_ended = True
        caller = _latest.get()
        while caller and (caller.has_ended or not caller.is_running_tools):
            caller = caller.caller
        invocation = _Invocation(caller, has_called_model=previous.resumed_state is event.invocation_state)
        self._repository.invocations[event.agent.agent_id] = invocation
        _latest.set(invocation)

    def _call_model(self, event: BeforeModelCallEvent) -> None:
        invocation = self._repository.invocations[event.agent.agent_id]
        invocation.has_called_model, invocation.is_running_tools = True, False

    def _call_tool(self, event: BeforeToolCallEvent[Any]) -> None:
        self._repository.invocations[event.agent.agent_id].is_running_tools = True

    async def _end(self, event: AfterInvocationEvent) -> None:
        invocation = self._repository.invocations[event.agent.agent_id]
        invocation.has_ended = True
        if event.resume is not None:
            invocation.resumed_state = event.invocation_state
        shown = event.result.message if event.result else None
        if shown and invocation.reply and invocation.reply != shown["content"]:
            await to_thread(self.redact_latest_message, shown, event.agent)
        if self._archive and not invocation.caller:
            await to_thread(self._client._run, archive_if_allowed(self._client, self.session_id))

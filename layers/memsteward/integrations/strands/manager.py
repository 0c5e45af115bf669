"""Strands' session manager. It follows each invocation, which a repository cannot, and so knows who is speaking."""

import sys
from asyncio import CancelledError, to_thread
from collections.abc import AsyncIterator
from contextlib import suppress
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
from memsteward.errors import ConflictError
from memsteward.integrations._screening import screened
from memsteward.integrations._support import after_last, archive_if_allowed
from memsteward.integrations.strands.messages import edited, without_reasoning
from memsteward.integrations.strands.repository import MemstewardSessionRepository
from memsteward.providers.messages import calls, is_real_user_turn

# In the agent's state, the losses that its messages have been screened for.
_LOSSES = "memsteward_losses"
# Strands puts this in the place of a reply that was cancelled.
_CANCELLED = [{"text": "Cancelled by user"}]


@dataclass
class _Invocation:
    # The invocation in whose tool this one runs.
    caller: "_Invocation | None"
    has_called_model: bool = False
    is_running_tools: bool = False
    has_ended: bool = False
    # Its `invocation_state`, if a hook has asked to go on with a prompt of the hook's own.
    resumed_state: object = None
    # The content of the latest reply, as it was stored.
    reply: object = None
    # What the model has streamed of a message that is not stored yet.
    streamed: str = ""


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
        if message["role"] == "assistant" and message["content"] == _CANCELLED:
            return False
        invocation.streamed = ""
        invocation.reply = deepcopy(message["content"]) if message["role"] == "assistant" else None
        return not (is_real_user_turn(message) and invocation.has_called_model)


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

    When an invocation begins, forgotten sentences and deleted turns are taken out of `agent.messages`, so that no
    summariser reads them. A reply that is cancelled or aborted is stored as far as it was streamed.
    """

    def __init__(self, client: Memsteward, session_id: str, *, archive: bool = True) -> None:
        self._client, self._archive = client, archive
        self._repository = _Repository(client)
        super().__init__(session_id, self._repository)

    def register_hooks(self, registry: HookRegistry, **kwargs: Any) -> None:
        last = _LastHooks(registry)
        super().register_hooks(last, **kwargs)
        registry.add_callback(BeforeInvocationEvent, self._begin)
        registry.add_callback(BeforeInvocationEvent, self._replace_lost)
        registry.add_callback(BeforeModelCallEvent, self._call_model)
        registry.add_callback(BeforeToolCallEvent, self._call_tool)
        last.add_callback(AfterInvocationEvent, self._end)

    def initialize(self, agent: Any, **kwargs: Any) -> None:
        super().initialize(agent, **kwargs)
        self._repository.invocations[agent.agent_id] = _Invocation(None, has_ended=True)
        agent.add_middleware(InvokeModelStage.Input, self._screen)
        agent.add_middleware(InvokeModelStage, self._follow_stream)

    async def _screened(self, agent: Any, messages: list[Message]) -> tuple[list[Message], list[str]]:
        """Strands writes a summary in the user's role."""
        known = agent.state.get(_LOSSES) or []
        return await to_thread(screened, self._client, self.session_id, messages, edited, is_real_user_turn, known)

    async def _replace_lost(self, event: BeforeInvocationEvent) -> None:
        agent = event.agent
        # An interrupted loop goes on, and needs its signed reasoning.
        if agent.messages and calls(agent.messages[-1]):
            return
        shown, losses = await self._screened(agent, agent.messages)
        for message, left in zip(agent.messages, shown, strict=True):
            if left["content"] != without_reasoning(message):
                # In place, since the conversation manager holds and stores its summary as the same object.
                message["content"] = left["content"]
        if losses != (agent.state.get(_LOSSES) or []):
            agent.state.set(_LOSSES, losses)

    async def _follow_stream(self, context: InvokeModelContext, next_fn: Any) -> AsyncIterator[Any]:
        invocation = self._repository.invocations[context.agent.agent_id]
        invocation.streamed = ""
        async for event in next_fn(context):
            if isinstance(event, dict) and isinstance(event.get("data"), str):
                invocation.streamed += event["data"]
            yield event

    async def _screen(self, context: InvokeModelContext) -> InvokeModelContext:
        """A tool may forget or delete something while the invocation runs."""
        messages = context.messages
        asked = after_last(messages, is_real_user_turn) - 1
        if asked <= 0:
            return context
        shown, _ = await self._screened(context.agent, messages[: asked + 1])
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
        # The event does not name the error that ends an invocation, but it is sent while that is being raised.
        is_aborted = isinstance(sys.exception(), GeneratorExit | CancelledError)
        is_cancelled = event.result is not None and event.result.stop_reason == "cancelled"
        if (is_aborted or is_cancelled) and invocation.streamed.strip() and not invocation.caller:
            reply = {"role": "assistant", "content": invocation.streamed}
            with suppress(ConflictError):
                await to_thread(self._client.record_reply, self.session_id, [reply], archive=False)
        if self._archive and not invocation.caller:
            await to_thread(archive_if_allowed, self._client, self.session_id)

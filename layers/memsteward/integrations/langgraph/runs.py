"""Following a graph's run from outside.

A middleware's hook sees the state only at its own place in the order, and no hook runs after a failure. LangChain's
callbacks see every node's input, the run's end and the tool that it runs in, so one handler follows all runs.
"""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook
from langgraph.constants import START
from langgraph.errors import GraphInterrupt

_PLACE = "langgraph_checkpoint_ns"


def messages_in(state: Any) -> list[BaseMessage] | None:
    """None unless it is a state whose messages have passed through `add_messages`."""
    messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    if isinstance(messages, list) and all(isinstance(each, BaseMessage) and each.id for each in messages):
        return messages
    return None


def _count_in(inputs: Any) -> int | None:
    if not isinstance(inputs, Mapping) or "messages" not in inputs:
        return None
    return len(inputs["messages"]) if isinstance(inputs["messages"], list) else 1


@dataclass(eq=False)
class Run:
    """Of a graph, or of anything else that LangChain runs. Only a graph's has messages."""

    parent: "Run | None"
    # The node that it runs in.
    place: str | None
    is_in_tool: bool
    # How many messages its input had. The others come from a checkpoint.
    passed_in: int | None = None
    # The latest version of each message that a node was given, by its id.
    seen: dict[str, BaseMessage] = field(default_factory=dict)
    # Those that the first node was given, and those that were there before any model was called.
    first: list[str] = field(default_factory=list)
    before_model: list[str] = field(default_factory=list)
    has_called_model: bool = False
    # Whether a node has asked for a decision, perhaps about the latest reply.
    is_interrupted: bool = False
    # The node that last asked for a prompt, and what its model has streamed since.
    prompted_in: str | None = None
    streamed: list[str] = field(default_factory=list)
    streamed_id: str | None = None
    # What each adapter keeps for the length of the run.
    notes: dict[object, object] = field(default_factory=dict)
    # Each gets the final state, or the error that ended the run.
    at_end: dict[object, Callable[[Any], None]] = field(default_factory=dict)

    def see(self, messages: list[BaseMessage]) -> None:
        if not self.seen:
            self.first = [str(message.id) for message in messages]
        self.seen |= {str(message.id): message for message in messages}
        if not self.has_called_model:
            self.before_model = list(self.seen)

    def and_outer(self) -> Iterator["Run"]:
        run: Run | None = self
        while run:
            yield run
            run = run.parent


class _Watcher(BaseCallbackHandler):
    raise_error = True
    ignore_llm = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self) -> None:
        self.runs: dict[UUID | None, Run] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **more: Any) -> None:
        parent = self.runs.get(more.get("parent_run_id"))
        place = (more.get("metadata") or {}).get(_PLACE)
        self.runs[run_id] = Run(
            parent, place, is_in_tool=bool(parent and parent.is_in_tool), passed_in=_count_in(inputs)
        )
        if parent and place != parent.place and more.get("name") != START and (messages := messages_in(inputs)):
            parent.see(messages)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **more: Any) -> None:
        parent = self.runs.get(more.get("parent_run_id"))
        self.runs[run_id] = Run(parent, parent.place if parent else None, is_in_tool=True)

    def on_chat_model_start(self, serialized: Any, messages: Any, **more: Any) -> None:
        if parent := self.runs.get(more.get("parent_run_id")):
            for run in parent.and_outer():
                run.has_called_model = True

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **more: Any) -> None:
        if run := self.runs.pop(run_id, None):
            for callback in run.at_end.values():
                callback(outputs)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **more: Any) -> None:
        run = self.runs.get(run_id)
        if run and run.parent and isinstance(error, GraphInterrupt):
            run.parent.is_interrupted = True
        self.on_chain_end(error, run_id=run_id)

    def on_tool_end(self, output: Any, *, run_id: UUID, **more: Any) -> None:
        self.runs.pop(run_id, None)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **more: Any) -> None:
        self.runs.pop(run_id, None)


class _TokenWatcher(BaseCallbackHandler):
    """It never blocks, so unlike `_Watcher` it runs inline, without a thread for each token."""

    run_inline = ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True
    ignore_chat_model = True

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **more: Any) -> None:
        node, message = watcher().runs.get(more.get("parent_run_id")), getattr(chunk, "message", None)
        if node is None or message is None:
            return
        for run in node.and_outer():
            if run.prompted_in and run.prompted_in == node.place:
                if run.streamed_id != message.id:
                    run.streamed, run.streamed_id = [], message.id
                run.streamed.append(str(message.text))


@cache
def watcher() -> _Watcher:
    """From the first call on, LangChain adds it to every run in the process."""
    handler, tokens = _Watcher(), _TokenWatcher()
    register_configure_hook(ContextVar("memsteward_runs", default=handler), inheritable=True)
    register_configure_hook(ContextVar("memsteward_tokens", default=tokens), inheritable=True)
    return handler


def follow_stream(run: Run, config: RunnableConfig) -> None:
    run.prompted_in, run.streamed = config["metadata"].get(_PLACE), []


def graph_run(config: RunnableConfig) -> Run | None:
    """The run of the graph whose node has this config."""
    callbacks = config.get("callbacks")
    node = watcher().runs.get(callbacks.parent_run_id) if isinstance(callbacks, BaseCallbackManager) else None
    if node is None:
        return None
    return next((run for run in node.and_outer() if run.place != node.place), None)

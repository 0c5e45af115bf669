"""Long-term memory for a graph: its messages become turns, and the user's context enters the prompt."""

from asyncio import to_thread
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, cast

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import RunnableConfig, ensure_config

from memsteward.client import Memsteward
from memsteward.errors import InvalidRequestError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._exchange import (
    Exchange,
    Exchanges,
    ExchangesInProcess,
    Step,
    digest,
    exchange_for,
    not_among,
)
from memsteward.integrations._support import blocking
from memsteward.integrations.langgraph.caching import with_breakpoints
from memsteward.integrations.langgraph.history import for_model
from memsteward.integrations.langgraph.owner import Owner
from memsteward.integrations.langgraph.recording import FRAMEWORK, ID, Recording, end_of_question, is_spoken
from memsteward.integrations.langgraph.runs import Run, follow_stream, graph_run, messages_in, watcher
from memsteward.integrations.langgraph.thinking import has_thinking, without_thinking
from memsteward.providers.form import text_block

_PROMPT_FIELDS = ("type", "content", "name", "tool_calls", "tool_call_id")


def _as_sent(message: BaseMessage) -> list[object]:
    return [getattr(message, name, None) for name in _PROMPT_FIELDS]


def _step(messages: Sequence[BaseMessage], tools: object) -> Step:
    opening = messages[: end_of_question(messages)]
    return Step(
        query=str(opening[-1].text) if opening else None,
        question=digest([_as_sent(message) for message in opening if not isinstance(message, SystemMessage)]),
        is_in_loop=len(messages) > len(opening),
        filter=not_among(ID, [message.id for message in opening if message.id and is_spoken(message)]),
        setup=tools,
        messages=[_as_sent(message) for message in messages],
        has_thinking=[has_thinking(message) for message in messages],
    )


def _with_text(message: BaseMessage, before: str = "", after: str = "") -> BaseMessage:
    content: Any = message.content
    if isinstance(content, str):
        content = "\n\n".join(filter(None, (before, content, after)))
    else:
        first, last = ([text_block(text)] if text else [] for text in (before, after))
        content = [*first, *content, *last]
    return message.model_copy(update={"content": content})


class MemstewardMemory:
    """Call `prompt` in the node that calls the model, and add `record` as the graph's last node.

    The thread is the session of the same id. The user is the client's or, with `user_key`, the one under that key in
    each run's `configurable`.

    - `prompt` adds policy and preferences to the system message, and what it retrieved to the latest human message.
      None of that enters the graph's state, and `budget_tokens` does not count the history.
    - While the model calls tools, that context stays the same, unless a part of it is deleted. It is kept in the
      session until a run ends. Claude's thinking is left out once anything before it has changed.
    - `prompt` also stores the user's message, and `record` the replies. It then archives them if the user has
      consented to episodes. Tool calls, tool output and media stay out.
    - A human message that appears after a model has been called in the same run is not taken for the user's. A graph
      that runs inside a tool stores nothing, and neither does one with `record=False`.
    - A run needs a `thread_id`, and any checkpointer works. Without one, send only the new messages or keep their
      ids, since a message is recognised by its id.
    - `prompt` takes forgotten sentences and deleted turns out of the earlier messages, and withholds a summary that
      covers one. The graph's state keeps them.
    - If a thread outlives its session in another checkpointer, its messages are not stored again, and the model is
      shown only those that the archive still has.
    - A streamed reply that is aborted is stored as far as the model had written it.
    - After a fork, both branches are on record.
    - To follow runs, it adds two callback handlers to all of LangChain's runs in the process.
    """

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
        self._owner = Owner(blocking(client), user_key)
        self._budget, self._project, self._archive, self._records = budget_tokens, project, archive, record
        self._held: OrderedDict[object, Exchange] = OrderedDict()
        watcher()

    def _recording(self, config: RunnableConfig, run: Run | None, *, needs_thread: bool) -> Recording | None:
        """The same one throughout a run. None if the run is not to be recorded."""
        if run is None or run.is_in_tool or not self._records:
            return None
        thread_id = config["configurable"].get("thread_id")
        if thread_id is None and needs_thread:
            raise InvalidRequestError("Name the conversation in config['configurable']['thread_id'].")
        if thread_id is None:
            return None
        recording = Recording(self._owner.client_for(config), str(thread_id), run, archive=self._archive)
        return cast(Recording, run.notes.setdefault(self, recording))

    def prompt(
        self, messages: Sequence[BaseMessage], config: RunnableConfig | None = None, *, model: Any = None
    ) -> list[BaseMessage]:
        """The messages with the user's context in them. They are for the model, and not for the graph's state.

        Pass the `model` that will be called, with its tools bound. The prompt then gets cache breakpoints if that
        model takes them, and a change of tools is noticed.
        """
        options = getattr(model, "kwargs", {})
        prompt = self._prompt(messages, config, options.get("tools"))
        return with_breakpoints(prompt, getattr(model, "bound", model), options)

    def _prompt(
        self, messages: Sequence[BaseMessage], config: RunnableConfig | None, tools: object
    ) -> list[BaseMessage]:
        config = ensure_config(config)
        client = self._owner.client_for(config)
        store: Exchanges | ExchangesInProcess = ExchangesInProcess(self._held, client.user)
        run, thread_id = graph_run(config), config["configurable"].get("thread_id")
        if recording := self._recording(config, run, needs_thread=False):
            recording.store_question()
            store = Exchanges(Checkpoints(client, str(thread_id), FRAMEWORK))
        if recording and run:
            follow_stream(run, config)
            run.at_end[recording] = recording.store_aborted
        if thread_id is not None and not (run and run.is_in_tool):
            messages = for_model(client, str(thread_id), messages, recording)
        context = exchange_for(_step(messages, tools), client, store, self._budget, self._project)
        prompt = [*map(without_thinking, messages[: context.thinking_from]), *messages[context.thinking_from :]]
        asked = end_of_question(prompt) - 1
        if context.retrieved and asked >= 0:
            prompt[asked] = _with_text(prompt[asked], before=context.retrieved)
        if context.system and prompt and isinstance(prompt[0], SystemMessage):
            prompt[0] = _with_text(prompt[0], after=context.system)
        elif context.system:
            prompt.insert(0, SystemMessage(context.system))
        return prompt

    def record(self, state: Any, config: RunnableConfig | None = None) -> None:
        """Store what the user and the model have newly said in `messages`, and archive it if the user allows."""
        config = ensure_config(config)
        messages = messages_in(state)
        if messages is None:
            raise InvalidRequestError("Each message needs an id. Declare `messages` with the reducer `add_messages`.")
        run = graph_run(config) or Run(None, None, is_in_tool=False, passed_in=len(messages))
        run.see(messages)
        if recording := self._recording(config, run, needs_thread=True):
            recording.finish(messages)

    async def aprompt(
        self, messages: Sequence[BaseMessage], config: RunnableConfig | None = None, *, model: Any = None
    ) -> list[BaseMessage]:
        return await to_thread(self.prompt, messages, config, model=model)

    async def arecord(self, state: Any, config: RunnableConfig | None = None) -> None:
        await to_thread(self.record, state, config)

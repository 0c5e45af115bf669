"""The Agents SDK's session protocol."""

import inspect
from asyncio import to_thread
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from agents import RunConfig, TResponseInputItem
from agents.memory.session_settings import SessionSettings, coerce_session_settings, resolve_session_limit
from agents.run import CallModelData, ModelInputData

from memsteward import jsontext, limits
from memsteward.client import Memsteward
from memsteward.client.batches import append_all
from memsteward.errors import NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._exchange import Exchanges, ExchangesInProcess, exchange_for
from memsteward.integrations._support import archive_if_allowed, blocking
from memsteward.integrations.openai_agents import prompt
from memsteward.integrations.openai_agents.history import FRAMEWORK, History
from memsteward.integrations.openai_agents.items import delegated_turn, is_users, turn_from
from memsteward.integrations.openai_agents.nesting import is_in_run, is_inside_tool, watch_spans

_Items = Sequence[Mapping[str, Any]]


class MemstewardSession:
    """Pass it to `Runner.run(..., session=session, run_config=session.run_config())`, for the client's user.

    - Each item becomes one turn, and `get_items` returns it exactly, less any sentence that has been forgotten. A
      message keeps its role and content, a `function_call` becomes an assistant turn with one entry in `tool_calls`,
      its output a `tool` turn, and any other item an assistant turn whose only block is the item.
    - `add_items` is atomic up to 50 items and 4 MB. After a reply it archives the session, if the user has consented
      to episodes and `archive` is true.
    - The items of an agent that runs inside a tool are `tool` turns, and are neither recalled nor learnt from. To
      tell, the session wraps `create_span` of the SDK's trace provider.
    - `clear_session` empties what `get_items` returns. It is also how a compaction begins, so the turns and the
      archive stay. `pop_item` and the client's `delete_session` remove every copy of the words.
    - Items that are added again after a clear are not said anew, and a summary among them is only history. It goes
      once a turn that it covers is deleted or partly forgotten. Until the next turn, a message that you add by hand in
      the user's role counts as theirs once it gets a new reply, or if it is new and follows an old reply.
    """

    def __init__(
        self,
        client: Memsteward,
        session_id: str,
        *,
        session_settings: SessionSettings | dict[str, Any] | None = None,
        budget_tokens: int = 2000,
        project: str | None = None,
        archive: bool = True,
    ) -> None:
        self._client, self.session_id = blocking(client), session_id
        self.session_settings: SessionSettings | None = coerce_session_settings(session_settings or {})
        self._budget, self._project, self._archive = budget_tokens, project, archive
        self._history = History(client, session_id)
        self._exchanges = Exchanges(Checkpoints(client, session_id, FRAMEWORK))
        # The turn of the question that a reply is under way for.
        self._question: int | None = None
        # What the app's `session_input_callback` has written in the user's role, such as a summary.
        self._posing: list[Any] = []
        watch_spans()

    def run_config(self, config: RunConfig | None = None) -> RunConfig:
        """Your own config or the default, with the user's context put into each call of the model.

        Policy and preferences follow the instructions, and what was retrieved precedes the user's latest message. None
        of it is stored in the history, and it stays the same while the model calls tools, unless a part is deleted.
        """
        config = config or RunConfig()
        own_filter, own_callback = config.call_model_input_filter, config.session_input_callback
        in_process = ExchangesInProcess(OrderedDict(), None)

        async def add_context(data: CallModelData[Any]) -> ModelInputData:
            given = own_filter(data) if own_filter else data.model_data
            if inspect.isawaitable(given):
                given = await given
            store = in_process if is_inside_tool() else self._exchanges
            step = prompt.step_of(replace(data, model_data=given))
            if isinstance(store, Exchanges) and self._question is None and not step.is_in_loop:
                # A streamed run stores its question after this, and sources are noted only in a session that exists.
                await to_thread(store.open)
            exchange = await to_thread(exchange_for, step, self._client, store, self._budget, self._project)
            return prompt.with_context(given, exchange)

        async def combine(history: list[Any], new: list[Any]) -> list[Any]:
            given, asked = [*history, *new], [item for item in new if is_users(item)]
            items = own_callback(history, new) if own_callback else given
            if inspect.isawaitable(items):
                items = await items
            written = [item for item in items if is_users(item) and item not in given]
            # For each of the user's messages that is missing, one of the last is its edited form.
            edited = sum(item not in items for item in asked)
            self._posing = written[: max(len(written) - edited, 0)]
            return items

        callback = combine if own_callback else None
        return replace(config, call_model_input_filter=add_context, session_input_callback=callback)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        most = resolve_session_limit(limit, self.session_settings)
        if most is not None and most <= 0:
            return []
        return cast(list[TResponseInputItem], await to_thread(self._history.items, most))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        # Before the first request, so that one oversized item does not leave half of the list behind.
        for item in items:
            jsontext.bounded(turn_from(item), limits.TURN_BYTES, "An item")
        given = [item for item in items if not prompt.is_recalled(item)]
        if not given:
            return
        new = await to_thread(self._history.take_rewritten, given, is_in_run=is_in_run())
        if is_inside_tool():
            await to_thread(append_all, self._client, self.session_id, [delegated_turn(item) for item in new])
        elif new:
            await to_thread(self._add, new)

    def _add(self, items: _Items) -> None:
        if not any(map(is_users, items)) and self._is_question_gone():
            return
        seqs = append_all(self._client, self.session_id, [self._turn(item) for item in items])
        if is_users(items[-1]):
            self._question = seqs[-1]
        elif items[-1].get("role") == "assistant":
            self._question = None
            self._exchanges.close()
            if self._archive:
                archive_if_allowed(self._client, self.session_id)

    def _turn(self, item: Mapping[str, Any]) -> dict[str, Any]:
        return delegated_turn(item) if item in self._posing else turn_from(item)

    def _is_question_gone(self) -> bool:
        """A reply that was under way must not bring back a user who has been erased meanwhile."""
        if self._question is None:
            return False
        with suppress(NotFoundError):
            found = self._client.list_turns(self.session_id, after=self._question - 1, limit=1).items
            return not found or found[0].seq != self._question
        return True

    async def pop_item(self) -> TResponseInputItem | None:
        self._question = None
        return cast(TResponseInputItem | None, await to_thread(self._history.pop))

    async def clear_session(self) -> None:
        """Empty the history. The turns and the archive stay, until the client's `delete_session` removes them."""
        await to_thread(self._history.clear)

"""Storing what the user and the model say in a thread, each message once."""

import json
from asyncio import CancelledError
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from memsteward.client import Memsteward
from memsteward.client.batches import append_all
from memsteward.errors import ConflictError, NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._exchange import Exchanges
from memsteward.integrations._support import after_last, archive_if_allowed, archived_texts
from memsteward.integrations.langgraph.runs import Run, messages_in

# The ids of the latest messages that were dealt with are kept in a checkpoint, apart from the graph's own.
FRAMEWORK, _MARK = "langgraph-memory", "recorded"
_MARKED_IDS = 200
# Another checkpointer's thread outlives its session. The next session of that id lists what it inherits here.
_OUTLIVED = "outlived"
# A stored question names its session under this key, which tells such a thread from one that was never recorded.
_STORED_IN = "memsteward_session"
ID = "langgraph_id"


def is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def is_spoken(message: BaseMessage) -> bool:
    """LangChain's summaries pose as the user's messages, and must not be learnt from as such."""
    return isinstance(message, HumanMessage | AIMessage) and bool(message.text.strip()) and not is_summary(message)


def end_of_question(messages: Sequence[BaseMessage]) -> int:
    return after_last(messages, lambda message: isinstance(message, HumanMessage))


def _turn(message: BaseMessage) -> dict[str, Any]:
    role = "user" if isinstance(message, HumanMessage) else "assistant"
    named = {"name": message.name} if message.name else {}
    return {"role": role, "content": str(message.text), **named, "metadata": {ID: message.id}}


class Recording:
    """Of one run. The user's messages are those that the run began with, as middleware has since redacted them."""

    def __init__(self, client: Memsteward, session_id: str, run: Run, *, archive: bool) -> None:
        self.client, self.session_id, self._run, self._archive = client, session_id, run, archive
        self._marks = Checkpoints(client, session_id, FRAMEWORK, creates_session=False)
        # Whether the first node was given all of the user's messages, as it is in `create_agent`. In another graph, a
        # node may still turn the input, or the answer to an interrupt, into a message.
        self.is_input_complete = False
        self.has_asked = False
        # The session's losses that the thread's state has been screened for already.
        self.losses: Sequence[str] = ()
        self._outlived: list[str] = []

    @property
    def question(self) -> BaseMessage | None:
        return next(filter(is_spoken, self._given()[-1:]), None)

    @property
    def outlived(self) -> set[str]:
        """The ids of the messages that were said in an earlier session of this id."""
        return set(self._outlived or json.loads(self._marks.read("", _OUTLIVED) or b"[]"))

    def _given(self) -> list[BaseMessage]:
        ids = self._run.first if self.is_input_complete else self._run.before_model
        messages = [self._run.seen[name] for name in ids]
        return messages[: end_of_question(messages)]

    @cached_property
    def _known(self) -> list[str]:
        """It is read once, so that a run does not store its question again after an erasure."""
        known: list[str] = json.loads(self._marks.read("", _MARK) or b"[]")
        # A run that died before it left its mark has left its turns.
        with suppress(NotFoundError):
            stored = ((turn.metadata or {}).get(ID) for turn in self.client.list_turns(self.session_id, last=1).items)
            known += [name for name in stored if name and name not in known]
        if known:
            return known
        # What was erased or forgotten must not be said again.
        counts = [run.passed_in for run in self._run.and_outer() if run.passed_in is not None]
        restored = self._run.first[: max(len(self._run.first) - min(counts, default=0), 0)]
        if any(self._run.seen[name].response_metadata.get(_STORED_IN) == self.session_id for name in restored):
            self._outlived = restored
            return list(restored)
        earlier, restored_ids = self._given()[:-1], set(restored)
        texts = archived_texts(self.client, self.session_id) if earlier else {}
        return [str(message.id) for message in earlier if message.id in restored_ids or str(message.text) in texts]

    def _after_known(self, messages: Sequence[BaseMessage]) -> int:
        known = set(self._known)
        return after_last(messages, lambda message: message.id in known)

    def end_of_recorded(self, messages: Sequence[BaseMessage]) -> int:
        """The place after the last stored message and the tool calls that follow it."""
        start = self._after_known(messages)
        if start == 0:
            return 0
        return next((place for place in range(start, len(messages)) if is_spoken(messages[place])), len(messages))

    def _new_among(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        return [message for message in messages[self._after_known(messages) :] if is_spoken(message)]

    def _mark(self, messages: Sequence[BaseMessage]) -> None:
        known = set(self._known)
        new = [str(each.id) for each in messages if each.id not in known and is_spoken(each)]
        self._known.extend(new)
        if new:
            self._marks.put("", _MARK, [json.dumps(self._known[-_MARKED_IDS:]).encode()])

    def store_question(self) -> None:
        given = self._given()
        new = self._new_among(given)
        append_all(self.client, self.session_id, [_turn(message) for message in new])
        for question in [message for message in new if isinstance(message, HumanMessage)]:
            question.response_metadata = {**question.response_metadata, _STORED_IN: self.session_id}
            self.has_asked = True
        if self._outlived and new:
            self._marks.put("", _OUTLIVED, [json.dumps(self._outlived).encode()])
        # A message that a middleware or a model wrote as the user's must not pass for theirs when the run is resumed.
        given_ids = {message.id for message in given}
        posing = [
            each for each in self._run.seen.values() if isinstance(each, HumanMessage) and each.id not in given_ids
        ]
        self._mark([*new, *posing])

    def finish(self, messages: Sequence[BaseMessage]) -> None:
        """The replies are those in the final state. One before a message that poses as the user's was a draft."""
        self._run.see(list(messages))
        self.store_question()
        replies = self._new_among(messages[end_of_question(messages) :])
        Exchanges(self._marks).close()
        if self._outlived and not self.has_asked:
            # The run was resumed after its question had gone.
            return
        try:
            self._store_replies([_turn(message) for message in replies])
        except ConflictError:
            # The question has been erased or deleted while the model worked.
            return
        self._mark(replies)
        if self._known and self._archive:
            archive_if_allowed(self.client, self.session_id)

    def _store_replies(self, turns: list[dict[str, Any]]) -> None:
        if self.has_asked and turns:
            self.client.record_reply(self.session_id, turns[:1], archive=False)
            turns = turns[1:]
        append_all(self.client, self.session_id, turns)

    def store_aborted(self, outcome: Any) -> None:
        """The user has seen a streamed reply as far as it came."""
        reply = AIMessage("".join(self._run.streamed), id=self._run.streamed_id)
        if not (isinstance(outcome, GeneratorExit | CancelledError) and self.has_asked and self._new_among([reply])):
            return
        with suppress(ConflictError):
            self.client.record_reply(self.session_id, [_turn(reply)], archive=self._archive)
            self._mark([reply])

    def end(self, outcome: Any) -> None:
        """With the run's final state or its error. A run that can be resumed has no final reply yet."""
        messages = messages_in(outcome)
        if not messages or self._run.is_interrupted or getattr(messages[-1], "tool_calls", None):
            self.store_question()
        else:
            self.finish(messages)

"""The open exchange of a history that a framework holds. While the model calls tools, its prompt only grows."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from pydantic import BaseModel, Field

from memsteward import limits
from memsteward.client import Memsteward
from memsteward.errors import NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.models.retrieval import LONGEST_QUERY

_NAMESPACE = "exchanges"
_MOST_IN_PROCESS = 200
_FILTER_BYTES = limits.METADATA_BYTES - 100


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def not_among(field: str, values: Sequence[str]) -> dict[str, Any] | None:
    """Leaves out the archived copies of what the model is shown anyway. What has been trimmed can be recalled."""
    newest_first = values[::-1]
    sizes = accumulate(len(json.dumps(value)) + 2 for value in newest_first)
    fitting = [value for value, size in zip(newest_first, sizes, strict=True) if size <= _FILTER_BYTES]
    # A conversation's first message is not archived yet.
    return {field: {"$nin": fitting}} if len(values) > 1 else None


@dataclass(frozen=True)
class Step:
    """One call of the model, in no framework's form."""

    query: str | None
    # The digest of the messages up to the question. A sub-agent's task has another.
    question: str
    is_in_loop: bool
    filter: Mapping[str, Any] | None
    # All that Claude's thinking is bound to, as JSON, and whether each of the messages has any.
    setup: object
    messages: Sequence[object]
    has_thinking: Sequence[bool]


class Exchange(BaseModel):
    # The digest of the messages up to the question.
    question: str
    # The context as the server sealed it. Its words are never stored, so none outlasts what it was quoted from.
    sealed: str = ""
    system: str = Field("", exclude=True)
    retrieved: str = Field("", exclude=True)
    # How many messages the latest prompt had, and their digest.
    length: int = 0
    prompt: str = ""
    # The thinking of the messages before this place followed another prompt.
    thinking_from: int = 0

    def advance(self, step: Step) -> None:
        """A framework may trim or edit its history. Only the message right after a prompt can be the reply to it."""
        setup = [step.setup, self.system, self.retrieved]
        is_same_start = digest([setup, step.messages[: self.length]]) == self.prompt
        if not is_same_start or any(step.has_thinking[self.length + 1 :]):
            self.thinking_from = len(step.messages)
        self.length, self.prompt = len(step.messages), digest([setup, step.messages])


class Exchanges:
    """Where one session's open exchanges are kept. A checkpoint lets another process go on with the loop."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = replace(checkpoints, creates_session=False)
        self.session_id = checkpoints.session_id

    def open(self) -> None:
        """Makes the session exist, and changes nothing else of it."""
        replace(self._checkpoints, creates_session=True).put(_NAMESPACE, "opened", [b""])

    def read(self, question: str) -> Exchange | None:
        stored = self._checkpoints.read(_NAMESPACE, question)
        return Exchange.model_validate_json(stored) if stored else None

    def keep(self, exchange: Exchange) -> None:
        self._checkpoints.put(_NAMESPACE, exchange.question, [exchange.model_dump_json().encode()])

    def close(self) -> None:
        """Deletes the exchanges, when a run ends."""
        names = [(_NAMESPACE, kept.id) for kept in self._checkpoints.search(namespace=_NAMESPACE)]
        with suppress(NotFoundError):
            self._checkpoints.delete(names)


class ExchangesInProcess:
    """For a run that has no session. `held` has the latest exchanges of all users."""

    session_id = None

    def __init__(self, held: OrderedDict[object, Exchange], user: str | None) -> None:
        self._held, self._user = held, user

    def read(self, question: str) -> Exchange | None:
        return self._held.pop((self._user, question), None)

    def keep(self, exchange: Exchange) -> None:
        self._held[self._user, exchange.question] = exchange.model_copy(update={"system": "", "retrieved": ""})
        if len(self._held) > _MOST_IN_PROCESS:
            self._held.popitem(last=False)


def exchange_for(
    step: Step, client: Memsteward, store: Exchanges | ExchangesInProcess, budget: int, project: str | None
) -> Exchange:
    kept = store.read(step.question) if step.is_in_loop else None
    exchange = kept or Exchange(question=step.question)
    # No session is read, since the framework holds the history and the budget is all for what is remembered.
    context = client.context(
        budget,
        query=step.query[:LONGEST_QUERY] if step.query else None,
        project=project,
        filter=step.filter,
        reply_in=store.session_id,
        sealed=exchange.sealed,
    )
    exchange.sealed, exchange.system, exchange.retrieved = context.sealed or "", context.system, context.retrieved
    exchange.advance(step)
    store.keep(exchange)
    return exchange

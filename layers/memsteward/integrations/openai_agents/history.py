"""The history that the SDK sees. A compaction rewrites its start, and the session's turns stay as they were said."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from memsteward.client import Memsteward
from memsteward.errors import NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._exchange import digest
from memsteward.integrations._support import append_all, turns_of
from memsteward.integrations.openai_agents.items import items_from, said_hash, said_in, turn_from
from memsteward.models.sessions import Turn

FRAMEWORK = "openai-agents"
_START = "start"
Item = dict[str, Any]


def words_of(turn: Turn) -> str:
    return said_in({"role": turn.role, "content": turn.content})


def _name_of(item: Mapping[str, Any]) -> str:
    """A compaction hands a message back in another form, so only its role and words count."""
    return said_hash(item) if said_in(item) else digest(item)


class Entry(BaseModel):
    """An item of a rewritten start. If it repeats a turn, it lacks that turn's words, so that a delete reaches it."""

    # The item's JSON, split at the words.
    around: list[str]
    seq: int | None = None

    @classmethod
    def of(cls, item: Mapping[str, Any], seq: int | None = None) -> "Entry":
        if seq is None:
            return cls(around=[json.dumps(item)])
        words = json.dumps(said_in(item))
        # With the colon, no field's name is taken for the words.
        around = json.dumps(item).split(f": {words}")
        return cls(around=around if said_in(item) and len(around) == 2 else [], seq=seq)

    def items(self, turns: Mapping[int, Turn]) -> list[Item]:
        if self.seq is None:
            return [json.loads(self.around[0])]
        if self.seq not in turns:
            return []
        if not self.around:
            return items_from(turns[self.seq])
        return [json.loads(f": {json.dumps(words_of(turns[self.seq]))}".join(self.around))]


class Start(BaseModel):
    # The entries stand in for the turns up to this one.
    up_to: int = 0
    entries: list[Entry] = []
    # The digest of those turns as the model was shown them. A summary among the entries may repeat any of their words.
    shown: str = ""


def _digest_up_to(seq: int, turns: Sequence[Turn]) -> str:
    return digest([items_from(turn) for turn in turns if turn.seq <= seq])


class History:
    def __init__(self, client: Memsteward, session_id: str) -> None:
        self._client, self._session_id = client, session_id
        self._checkpoints = Checkpoints(client, session_id, FRAMEWORK)

    def _start(self) -> Start:
        """It loses its summaries once a turn that it stands for has been deleted or partly forgotten."""
        start = Start.model_validate_json(self._checkpoints.read("", _START) or "{}")
        has_summary = any(entry.seq is None for entry in start.entries)
        if has_summary and start.shown != _digest_up_to(start.up_to, self._turns()):
            start.entries = [entry for entry in start.entries if entry.seq is not None]
            self._keep(start)
        return start

    def _keep(self, start: Start) -> None:
        self._checkpoints.put("", _START, [start.model_dump_json().encode()])

    def _turns(self, last: int | None = None) -> list[Turn]:
        return turns_of(self._client, self._session_id, last)

    def items(self, limit: int | None) -> list[Item]:
        start = self._start()
        turns = self._turns(None if start.entries else limit)
        by_seq = {turn.seq: turn for turn in turns}
        items = [item for entry in start.entries for item in entry.items(by_seq)]
        items += [item for turn in turns if turn.seq > start.up_to for item in items_from(turn)]
        return items[-limit:] if limit else items

    def _both_wordings(self) -> list[tuple[Turn, Turn | None]]:
        """Each turn as it was said, and as the model is shown it, without what has been forgotten."""
        shown = {turn.seq: turn for turn in self._turns()}
        with suppress(NotFoundError):
            return [
                (turn, shown.get(turn.seq)) for turn in self._client.paginate(self._client.list_turns, self._session_id)
            ]
        return []

    def replace(self, items: Sequence[Mapping[str, Any]]) -> None:
        turns = self._both_wordings()
        seqs: dict[str, list[int]] = {}
        for said, shown in turns:
            for name in {_name_of(item) for turn in (said, shown or said) for item in items_from(turn)[:1]}:
                seqs.setdefault(name, []).append(said.seq)
        entries = []
        # A compaction keeps the latest messages, so of equal ones the last is matched first.
        for item in reversed(items):
            equal = seqs.get(_name_of(item))
            entries.append(Entry.of(item, equal.pop() if equal else None))
        up_to = turns[-1][0].seq if turns else 0
        shown_turns = [shown for _, shown in turns if shown]
        self._keep(Start(up_to=up_to, entries=entries[::-1], shown=_digest_up_to(up_to, shown_turns)))

    def shortened_messages(self) -> dict[str, str]:
        """From the words of each message that has lost some to those that are left."""
        pairs = [(words_of(said), words_of(shown)) for said, shown in self._both_wordings() if shown]
        return {said: shown for said, shown in pairs if said != shown}

    def pop(self) -> Item | None:
        start = self._start()
        while (turns := self._turns(1)) and turns[-1].seq > start.up_to:
            # If another caller took this turn first, the one before it is next.
            with suppress(NotFoundError):
                self._client.delete_turn(self._session_id, turns[-1].seq)
                *earlier, last = items_from(turns[-1])
                append_all(self._client, self._session_id, [turn_from(item) for item in earlier])
                return last
        by_seq = {turn.seq: turn for turn in self._turns()} if start.entries else {}
        while start.entries:
            entry = start.entries.pop()
            if entry.seq in by_seq:
                self._client.delete_turn(self._session_id, entry.seq)
            self._keep(start)
            if items := entry.items(by_seq):
                return items[-1]
        return None

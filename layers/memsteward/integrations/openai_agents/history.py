"""The history that the SDK sees. After a clear its start is rewritten, and the turns stay as they were said."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from memsteward.client import Memsteward
from memsteward.client.batches import append_all
from memsteward.errors import NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._exchange import digest
from memsteward.integrations._screening import WITHHELD
from memsteward.integrations._support import turns_of
from memsteward.integrations.openai_agents.items import items_from, said_in, turn_from
from memsteward.integrations.openai_agents.rewrite import repeated_turns, start_of_new
from memsteward.models.sessions import Turn

FRAMEWORK = "openai-agents"
_START = "start"
Item = dict[str, Any]


def words_of(turn: Turn) -> str:
    return said_in({"role": turn.role, "content": turn.content})


class KeptItem(BaseModel):
    """An item of a rewritten start. If it repeats a turn, it lacks that turn's words, so that a delete reaches it."""

    # The item's JSON, split at the words.
    around: list[str]
    seq: int | None = None

    @classmethod
    def of(cls, item: Mapping[str, Any], seq: int | None = None) -> "KeptItem":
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
    entries: list[KeptItem] = []
    # The digest of those turns as the model was shown them. A summary among the entries may repeat any of their words.
    shown: str = ""


def _digest_up_to(seq: int, turns: Sequence[Turn]) -> str:
    return digest([items_from(turn) for turn in turns if turn.seq <= seq])


class History:
    def __init__(self, client: Memsteward, session_id: str) -> None:
        self._client, self._session_id = client, session_id
        self._checkpoints = Checkpoints(client, session_id, FRAMEWORK, creates_session=False)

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
        items = self._screened(start, by_seq)
        items += [item for turn in turns if turn.seq > start.up_to for item in items_from(turn)]
        return items[-limit:] if limit else items

    def _screened(self, start: Start, turns: Mapping[int, Turn]) -> list[Item]:
        """A summary or a message may have been read before a forget or a delete, and added after it."""
        held = [(entry.seq, item) for entry in start.entries for item in entry.items(turns)]
        if not any(seq is None and said_in(item) for seq, item in held):
            return [item for _, item in held]
        # With the turns that were left out before it, a summary is judged by its words.
        first = min((seq for seq, _ in held if seq), default=start.up_to + 1)
        before = [words_of(turn) for seq, turn in turns.items() if seq < first]
        after = [words_of(turn) for seq, turn in turns.items() if seq > start.up_to]
        texts = [*before, *(said_in(item) for _, item in held), *after]
        shown = self._client.screen_history(self._session_id, texts).texts[len(before) :]
        items = []
        for (seq, item), text in zip(held, shown, strict=False):
            if seq or not said_in(item) or text == said_in(item):
                items.append(item)
            elif text != WITHHELD:
                items.append({"role": item["role"], "content": text})
        return items

    def clear(self) -> None:
        self._keep(Start(up_to=max((turn.seq for turn in self._turns(1)), default=0)))

    def take_rewritten(self, items: Sequence[Mapping[str, Any]], *, is_in_run: bool) -> list[Mapping[str, Any]]:
        """Between a clear and the next turn, what is not newly said joins the start. It gives the rest."""
        start = self._start()
        if not start.up_to or any(turn.seq > start.up_to for turn in self._turns(1)):
            return list(items)
        shown = {turn.seq: turn for turn in self._turns()}
        held = [(entry, item) for entry in start.entries for item in entry.items(shown)[-1:]]
        said = self._client.paginate(self._client.list_turns, self._session_id)
        wordings = [(turn, shown.get(turn.seq, turn)) for turn in said]
        whole = [*(item for _, item in held), *items]
        seqs = [*(entry.seq for entry, _ in held), *repeated_turns(items, wordings)]
        end = start_of_new(whole, seqs, len(held), is_in_run=is_in_run)
        if end < len(held) and seqs[end] == start.up_to:
            # The question was waiting for its reply when the history was cleared.
            end += 1
        entries = [*(entry for entry, _ in held), *map(KeptItem.of, items, seqs[len(held) :])]
        self._keep(Start(up_to=start.up_to, entries=entries[:end], shown=_digest_up_to(start.up_to, [*shown.values()])))
        return whole[end:]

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

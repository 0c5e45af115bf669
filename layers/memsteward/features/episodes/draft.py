"""Adding turns to an episode, and to the index in the same transaction."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from memsteward.domain.credentials import REDACTED
from memsteward.features.episodes.catalog import IndexEdit
from memsteward.features.episodes.jobs import ask_for_vectors, compact_later
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn, head_key, index_name, turn_key, turns_of
from memsteward.features.episodes.search import label_for
from memsteward.features.episodes.turn_text import sendable
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, encode, json_field, load, parts_of, random_id
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction
from memsteward.limits import KB
from memsteward.retrieval.episodes.entries import TurnEntry, entry_for

# At worst each turn needs a segment of its own, and the two must fit one transaction.
BATCH_TURNS = 40
_BATCH_BYTES = 512 * KB


class NewTurn(NamedTuple):
    record: EpisodeTurn
    text: str


def new_turn(call: Call, record: EpisodeTurn, text: str, metadata: dict[str, Any]) -> NewTurn:
    """A turn as an episode may keep it: without credentials, and short enough to be sent back."""
    name = record.name and guards.redacted(call, record.name)
    record = changed(record, name=name, metadata=json_field(_redacted_values(call, metadata)))
    return NewTurn(record, sendable(guards.redacted(call, text)))


def _redacted_values(call: Call, value: Any, field: str = "") -> Any:
    if isinstance(value, dict):
        return {guards.redacted(call, name): _redacted_values(call, child, name) for name, child in value.items()}
    if isinstance(value, list):
        return [_redacted_values(call, child, field) for child in value]
    if not isinstance(value, str):
        return value
    # A field's name can be what gives its value away.
    text = guards.redacted(call, value)
    named = f"{guards.redacted(call, field[-40:])}={text}"
    return text if guards.redacted(call, named) == named else REDACTED


def one_batch(turns: Iterable[NewTurn]) -> list[NewTurn]:
    """As many of the first turns as one transaction is sure to hold."""
    batch: list[NewTurn] = []
    size = 0
    for turn in turns:
        batch.append(turn)
        size += len(turn.text.encode()) + len(turn.record.metadata.encode())
        if len(batch) == BATCH_TURNS or size >= _BATCH_BYTES:
            break
    return batch


class Draft:
    """The episode of an id within one transaction: the living one, or else a new one."""

    def __init__(self, transaction: Transaction, area: Area, episode_id: str) -> None:
        call = transaction.call
        self._transaction, self._area = transaction, area
        self._key = head_key(call, area, episode_id)
        self._stored = load(call.table, EpisodeHead, self._key)
        self._unindexed: list[TurnEntry] = []
        self.existing = alive(call, self._stored)
        life = call.life(EpisodeHead.LIFETIME)
        self.head = (
            changed(self.existing.record, life=life, version=self.existing.record.version + 1)
            if self.existing
            else EpisodeHead(
                id=episode_id,
                agent=call.caller.agent,
                incarnation=random_id(),
                life=life,
                created_at=call.now,
                said_from=call.now,
            )
        )

    def take_from(self, session: str, first_seq: int) -> None:
        """The turns added from here on, starting with `first_seq`, come from this incarnation of the session."""
        if (head := self.head).session != session:
            afresh = {"watermark": 0, "skipped": (), "repeated": 0, "earlier_turns": head.turn_count}
            self.head = changed(head, session=session, first_seq=first_seq, **afresh)

    def add(self, turns: Sequence[NewTurn]) -> None:
        """The turns' numbers must rise from above the head's last, or be ones that were kept free."""
        name, home = index_name(self._key, self.head.incarnation), turns_of(self._key, self.head.incarnation)
        entries = self._unindexed
        for turn, text in turns:
            self._transaction.put(turn_key(home, turn.seq), turn, text.encode())
            counts = {"last_seq": max(turn.seq, self.head.last_seq), "turn_count": self.head.turn_count + 1}
            watermark = turn.source_seq if turn.session == self.head.session else self.head.watermark
            self.head = changed(self.head, watermark=max(watermark, self.head.watermark), **counts)
            self.head = changed(self.head, said_from=min(turn.occurred_at, self.head.said_from))
            if turn.documents:
                self.head = changed(self.head, drew_on_documents=True)
            if text.strip():
                label = label_for(turn.metadata)
                entries.append(
                    entry_for(name, turn.seq, text, time=turn.occurred_at, role=turn.role, name=turn.name, label=label)
                )

    def unsaved(self) -> Stored[EpisodeHead]:
        return Stored(encode(self._key, self.head), self.head)

    def save(self) -> Stored[EpisodeHead]:
        if self._unindexed:
            IndexEdit(self._transaction, self._area).append(self._unindexed)
            ask_for_vectors(self._transaction)
        if self._stored and not self.existing:
            # The expired episode that the sweep has not reached yet.
            self._transaction.purge(parts_of(self._key, self._stored.record.incarnation))
            compact_later(self._transaction)
        due = self.head.expires_at(self._transaction.call.tenant)
        return self._transaction.put(self._key, self.head, replaces=self._stored, due=due)

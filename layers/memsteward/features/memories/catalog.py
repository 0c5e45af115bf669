"""A scope's catalog: the item that every write to its memories passes through.

Its token tells a warm process whether its copy is current, and its log which memories to read again.
It also holds the tombstones of deleted turns until a job has applied them.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.errors import ThrottledError
from memsteward.features.memories.records import Evidence, MemoryContent, MemoryHead, memory_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, changed, decode_optional, load, random_id
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Job, Transaction
from memsteward.kernel.witness import Witness

_LOGGED_REFS = 40
_MOST_WITHDRAWALS = 2000
C = TypeVar("C", bound=MemoryContent)


class Withdrawal(NamedTuple):
    session: str
    # None for the whole session.
    seq: int | None
    cascade: bool
    earlier_deletions: int

    def covers(self, source: Evidence) -> bool:
        # What cites a whole session may come from any turn that it had at the time.
        had_turn = source.seq is None and source.after_deletions <= self.earlier_deletions
        return source.session == self.session and (self.seq in (None, source.seq) or had_turn)


class CatalogRecord(Witness):
    KIND = "memory_catalog"

    token: str
    # Oldest first: a token that was replaced, and the memories that changed when it was.
    log: list[tuple[str, list[str]]] = Field(default_factory=list)
    withdrawals: list[Withdrawal] = Field(default_factory=list)


class ApplyWithdrawals(Job):
    KIND = "apply_withdrawals"


class Catalog:
    def __init__(self, area: Area, stored: Stored[CatalogRecord] | None) -> None:
        self.area, self.stored = area, stored
        self.record = stored.record if stored else CatalogRecord(token="")
        self._written: list[str] = []

    @classmethod
    def read(cls, call: Call, area: Area) -> "Catalog":
        return cls(area, load(call.table, CatalogRecord, catalog_key(area)))

    def changed_since(self, token: str) -> set[str] | None:
        """The memories written since a token, or None if the log does not reach back that far."""
        tokens = [*(replaced for replaced, _ in self.record.log), self.record.token]
        if token not in tokens:
            return None
        return {ref for _, refs in self.record.log[tokens.index(token) :] for ref in refs}

    def save(
        self, transaction: Transaction, refs: Sequence[str] = (), withdrawals: list[Withdrawal] | None = None
    ) -> None:
        """Several writes of one transaction must share one `Catalog`, so that its log names them all."""
        self._written += refs
        log = [*self.record.log, (self.record.token, list(dict.fromkeys(self._written)))]
        while log and sum(len(logged) or 1 for _, logged in log) > _LOGGED_REFS:
            del log[0]
        kept = self.record.withdrawals if withdrawals is None else withdrawals
        record = CatalogRecord(token=random_id(), log=log, withdrawals=kept)
        transaction.put(catalog_key(self.area), record, replaces=self.stored)

    def withdrawn(self, sources: Sequence[Evidence]) -> list[Withdrawal]:
        return [w for w in self.record.withdrawals if any(w.covers(source) for source in sources)]

    def honour(self, content: C) -> C | None:
        """A version as the tombstones leave it: gone if derived from a deleted turn, else without its excerpt."""
        if not (withdrawn := self.withdrawn(content.sources)):
            return content
        if any(withdrawal.cascade for withdrawal in withdrawn):
            return None
        sources = [s._replace(excerpt=None) if any(w.covers(s) for w in withdrawn) else s for s in content.sources]
        return changed(content, sources=sources)

    def visible(self, call: Call, head: Stored[MemoryHead] | None) -> Stored[MemoryHead] | None:
        if head is None or not alive(call, head) or (record := self.honour(head.record)) is None:
            return None
        return head if record is head.record else Stored(head.item, record)


def catalog_key(area: Area) -> Key:
    return area.key("catalog")


def read_memory(call: Call, area: Area, key: str) -> tuple[Catalog, Stored[MemoryHead] | None]:
    """A scope's catalog, then whatever is stored under a key, visible or not."""
    # The catalog is read first, because a tombstone is dropped only after the memory it covers has been rewritten.
    catalog = Catalog.read(call, area)
    return catalog, decode_optional(MemoryHead, call.table.get(memory_key(call, area, key)))


def add_withdrawal(transaction: Transaction, withdrawal: Withdrawal) -> None:
    """Also conflicts with any write that is citing the turn at this moment, which then finds it gone."""
    if (area := transaction.call.areas.consented("memories")) is None:
        return
    catalog = Catalog.read(transaction.call, area)
    if len(catalog.record.withdrawals) >= _MOST_WITHDRAWALS:
        raise ThrottledError("Earlier deletions are still being applied. Retry in a moment.")
    catalog.save(transaction, withdrawals=[*catalog.record.withdrawals, withdrawal])
    transaction.enqueue(ApplyWithdrawals(), "all")

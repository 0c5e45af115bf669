"""The memories offered to a context, sorted into policy, standing and matching."""

from collections.abc import Iterable, Sequence

from memsteward.domain.packing import affordable
from memsteward.domain.pieces import Piece, day
from memsteward.features.memories.cache import Entry, whole_texts
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.search import InForce, rank
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.kernel.records import Stored
from memsteward.models.retrieval import Dropped

# Packed whatever the query; a correction outranks a preference.
STANDING_KINDS = ("correction", "preference")
MOST_MATCHING = 30


class MemoryOffer:
    def __init__(self, call: Call, memories: InForce, embedded: EmbeddedQuery, budget: int, *, optional: bool) -> None:
        self._call = call
        self._heads = {(e.head.record.scope, e.head.record.key): e.head for e in memories.entries}
        self._budget = budget
        self.withheld = [
            Dropped(type="memory", id=entry.head.record.key, reason=reason)
            for reason, entries in (("overridden", memories.overridden), ("disputed", memories.disputed))
            for entry in (entries if optional else ())
        ]
        policy = [entry for entry in memories.entries if entry.head.record.mandatory]
        policy.sort(key=lambda entry: (entry.head.record.scope, entry.head.record.key))
        self.policy = self._pieces(policy, "mandatory")

        rest = [entry for entry in memories.entries if optional and not entry.head.record.mandatory]
        rest.sort(key=lambda entry: (-entry.head.record.life.renewed_at, entry.head.record.key))
        standing = [entry for kind in STANDING_KINDS for entry in rest if entry.head.record.kind == kind]
        self.standing = self._pieces(self._affordable(standing), "standing")

        others = [entry for entry in rest if entry.head.record.kind not in STANDING_KINDS]
        matching = [entry for _, entry in rank(call, others, embedded)] if embedded.text else others
        self.matching = self._pieces(
            self._affordable(matching[:MOST_MATCHING]), "matched" if embedded.text else "recent"
        )

    def _affordable(self, entries: Sequence[Entry]) -> list[Entry]:
        kept, left = affordable(entries, lambda e: e.head.payload_size if e.head.record.spill else 0, self._budget)
        self.withheld += [Dropped(type="memory", id=entry.head.record.key, reason="budget") for entry in left]
        return kept

    def _pieces(self, entries: Sequence[Entry], reason: str) -> list[Piece]:
        call, pieces = self._call, []
        for entry, text in zip(entries, whole_texts(call, entries), strict=True):
            record = entry.head.record
            shown = {
                "kind": "" if record.mandatory else record.kind,
                "source": record.source if record.scope == "user" else record.scope,
                "date": day(record.updated_at),
                "status": "needs_confirmation" if record.needs_confirmation(call.tenant, call.now) else "",
            }
            pieces.append(Piece("memory", record.key, text, reason, shown, record.scope, record.version))
        return pieces

    def heads_of(self, pieces: Iterable[Piece]) -> list[Stored[MemoryHead]]:
        return [self._heads[str(piece.scope), piece.id] for piece in pieces if piece.type == "memory"]

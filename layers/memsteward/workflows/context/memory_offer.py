"""The memories offered to a context, sorted into policy, standing and matching."""

from collections.abc import Iterable, Sequence

from memsteward.domain.packing import affordable
from memsteward.domain.pieces import Piece, day
from memsteward.features.memories.cache import Entry, whole_texts
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.search import InForce, admitted, rank
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.models.retrieval import Dropped
from memsteward.workflows.context.request import Request
from memsteward.workflows.search.truth import Truth

# Packed whatever the query; a correction outranks a preference.
STANDING_KINDS = ("correction", "preference")
# No memory costs less, with its tags and its key.
_LEAST_TOKENS = 30
# The relevance of what the filter excludes, which is below any floor.
FILTERED = -1


class MemoryOffer:
    def __init__(self, call: Call, memories: InForce, request: Request, truth: Truth, *, optional: bool) -> None:
        self._call, self._budget = call, request.budget
        self._timezone = request.embedded.timezone
        self._heads = {(e.head.record.scope, e.head.record.key): e.head for e in memories.entries}
        self.withheld = [
            Dropped(type="memory", id=entry.head.record.key, reason=reason)
            for reason, entries in (("overridden", memories.overridden), ("disputed", memories.disputed))
            for entry in (entries if optional else ())
        ]

        rest = [entry for entry in memories.entries if optional and not entry.head.record.mandatory]
        rest.sort(key=lambda entry: (-entry.head.record.life.renewed_at, entry.head.record.key))
        wanted = [entry for entry in rest if admitted(entry, request.conditions)]
        # Best first; empty if nothing is searched for.
        ranked = rank(call, wanted, request.embedded, least_cosine=0) if request.searches else []
        ranked = truth.with_successors(ranked, wanted)
        self._relevance: dict[int, float | None] = {id(entry): relevance for relevance, entry in ranked}
        if not request.embedded.text:
            self._relevance = dict.fromkeys(map(id, wanted))
        self.filtered = {entry.head.record.key for entry in rest} - {entry.head.record.key for entry in wanted}

        policy = [entry for entry in memories.entries if entry.head.record.mandatory]
        policy.sort(key=lambda entry: (entry.head.record.scope, entry.head.record.key))
        self.policy = self._pieces(policy, "mandatory")

        standing = [entry for kind in STANDING_KINDS for entry in rest if entry.head.record.kind == kind]
        self.standing = self._pieces(self._affordable(standing), "standing")

        if request.embedded.text:
            wanted = [entry for relevance, entry in ranked if relevance >= request.floor]
        matching = [entry for entry in wanted if entry.head.record.kind not in STANDING_KINDS]
        room = request.budget // _LEAST_TOKENS + 1
        self.matching = self._pieces(
            self._affordable(matching[:room]), "matched" if request.embedded.text else "recent"
        )
        self.withheld += [
            Dropped(type="memory", id=entry.head.record.key, reason="budget") for entry in matching[room:]
        ]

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
                "date": day(record.holds_from, self._timezone),
                "status": "needs_confirmation" if record.needs_confirmation(call.tenant, call.now) else "",
            }
            unmatched = FILTERED if record.key in self.filtered else 0
            relevance = None if record.mandatory else self._relevance.get(id(entry), unmatched)
            pieces.append(
                Piece("memory", record.key, text, reason, shown, record.scope, record.version, None, relevance)
            )
        return pieces

    def heads_of(self, pieces: Iterable[Piece]) -> list[Stored[MemoryHead]]:
        return [self._heads[str(piece.scope), piece.id] for piece in pieces if piece.type == "memory"]

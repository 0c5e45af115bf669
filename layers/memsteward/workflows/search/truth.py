"""What is true now, or was at `as_of`: which version of a memory holds, and how each archived turn stands."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from memsteward.domain.filters import Filter
from memsteward.domain.relevance import Depth
from memsteward.features.episodes.search import search_episodes
from memsteward.features.memories import heads, history
from memsteward.features.memories.cache import Entry
from memsteward.features.memories.catalog import Catalog
from memsteward.features.memories.records import MemoryHead, claim_of
from memsteward.features.memories.search import Ranking
from memsteward.features.memories.unmarked import missing_marks
from memsteward.features.sessions.marks import Marks, Spoken, lineage_of, read_marks
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.kernel.records import Area, Stored, changed, value_of
from memsteward.models.retrieval import Hit

# What is left of a superseded turn's relevance, so that it falls behind whatever answers about as well.
_SUPERSEDED_SHARE = 0.8
_LOOK_FURTHER = 10


def _lineage(record: MemoryHead) -> str:
    return lineage_of(claim_of(record, record))


class Truth:
    def __init__(self, call: Call, as_of: datetime | None, own: Callable[[], list[Entry]], *, turns: bool) -> None:
        """`own` waits for the user's memories. `turns` says whether archived turns will be searched."""
        self._call, self._own = call, own
        self._as_of = as_of.timestamp() if as_of else None
        self._stored_marks = read_ahead(call.backend.table, read_marks, call) if turns else None
        # For the turns that were found: where each was said, and the lineage of the memory that supersedes it.
        self._places: dict[tuple[str, int | None], tuple[str, int]] = {}
        self._superseded_by: dict[tuple[str, int | None], str] = {}
        self._inherited: dict[str, float] = {}

    def holding(self, area: Area, entries: Iterable[Entry]) -> list[Entry]:
        """A scope's memories, each in the version that holds. Mandatory policy is always today's."""
        if (time := self._as_of) is None:
            return [entry for entry in entries if entry.head.record.valid_until is None]
        catalog = Catalog.read(self._call, area)
        reads = [read_ahead(self._call.backend.table, self._version_at, catalog, entry, time) for entry in entries]
        found = (read.result() for read in reads)
        return [entry for entry in found if entry and self._call.caller.in_groups(entry.head.record.groups)]

    def has_ended(self, entry: Entry) -> bool:
        """Whether a memory is retracted, and already was at `as_of`."""
        until = entry.head.record.valid_until
        return until is not None and (self._as_of is None or until <= self._as_of)

    def _version_at(self, catalog: Catalog, entry: Entry, time: float) -> Entry | None:
        call, head = self._call, entry.head
        version = head if head.record.mandatory else history.version_at(call, catalog, head, time)
        if version is None or version is head:
            return entry if version else None
        # The subject is the same, so today's vector stands in for the one that was not kept.
        vector = head.record.model_dump(include={"vector", "vector_model"})
        record = changed(history.as_head(head.record, version.record), mandatory=False, **vector)
        if record.spill:
            record = heads.with_stand_ins(record, value_of(call.table, version))
        return Entry(Stored(replace(version.item, key=head.key), record))

    def find_turns(self, embedded: EmbeddedQuery, depth: Depth, conditions: Filter) -> list[Hit]:
        """The best turns first, without those that are withheld or were said after `as_of`."""
        if self._as_of is not None and (conditions.until is None or self._as_of < conditions.until):
            conditions = replace(conditions, until=self._as_of)
        hits = search_episodes(self._call, embedded, depth, conditions, self._may_serve)
        if len(hits) == depth.limit and any(map(self._is_superseded, hits)):
            # What replaced them may lie just past the limit.
            deeper = depth._replace(limit=2 * depth.limit + _LOOK_FURTHER)
            hits = search_episodes(self._call, embedded, deeper, conditions, self._may_serve)
        return self._marked(hits)[: depth.limit]

    @cached_property
    def _marks(self) -> Marks:
        marks = self._stored_marks.result() if self._stored_marks else Marks()
        missing = missing_marks(self._call, (entry.head for entry in self._own()), marks)
        return Marks([*marks.all, *missing]) if missing else marks

    def _may_serve(self, hit: Hit, turn: Spoken) -> bool:
        """What is disputed or forgotten today is withheld at any `as_of`."""
        self._places[hit.id, hit.seq] = (turn.session, turn.seq)
        if (verdict := self._marks.verdict(self._call, turn)) is None:
            return True
        if verdict.standing == "superseded" and (self._as_of is None or (verdict.until or 0) <= self._as_of):
            self._superseded_by[hit.id, hit.seq] = lineage_of(verdict.claim)
        return not verdict.withheld

    def _marked(self, hits: Sequence[Hit]) -> list[Hit]:
        """The turns that were found, best first, with those that are superseded marked and put behind."""
        if not self._superseded_by:
            return list(hits)
        relevance = {self._places[hit.id, hit.seq]: hit.relevance for hit in hits if not self._is_superseded(hit)}
        # By lineage, the relevance of the turn that says the current value.
        current = {
            _lineage(entry.head.record): relevance[source.session, source.seq]
            for entry in self._own()
            for source in entry.head.record.sources
            if source.seq and (source.session, source.seq) in relevance
        }
        for hit in filter(self._is_superseded, hits):
            lineage = self._superseded_by[hit.id, hit.seq]
            self._inherited[lineage] = max(hit.relevance, self._inherited.get(lineage, 0))
            hit.superseded = True
            hit.score = hit.relevance = _SUPERSEDED_SHARE * min(hit.relevance, current.get(lineage, 1))
        return sorted(hits, key=lambda hit: -hit.relevance)

    def _is_superseded(self, hit: Hit) -> bool:
        return (hit.id, hit.seq) in self._superseded_by

    def with_successors(self, ranked: Ranking, entries: Iterable[Entry]) -> Ranking:
        """A memory is at least as relevant as a turn that it supersedes, so the old value never comes alone."""
        if not self._inherited:
            return ranked
        best = {id(entry): (relevance, entry) for relevance, entry in ranked}
        for entry in entries:
            if (inherited := self._inherited.get(_lineage(entry.head.record), 0)) > best.get(id(entry), (0,))[0]:
                best[id(entry)] = (inherited, entry)
        return sorted(best.values(), key=lambda pair: -pair[0])

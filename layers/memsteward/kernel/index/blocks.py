"""The two sources of an area's rows: the segments of its index, and heads that were read themselves."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Generic

from memsteward.domain.items import Item
from memsteward.kernel.call import Call
from memsteward.kernel.index.entry import E, revision_number
from memsteward.kernel.records import Area, items_in, ref_of
from memsteward.kernel.witness import OvertakenError
from memsteward.retrieval.index.postings import Postings
from memsteward.retrieval.index.rows import Rows
from memsteward.retrieval.index.segments import Segment

# Finding the terms of a full area would outlast a request, so one request takes on only this much text.
_ANALYSED_CHARACTERS = 3_000_000
# A query reads small heads for less than a batch does, which pays a whole unit for each.
_MANY_HEADS, _WORTH_A_QUERY = 200, 0.3
_UNANALYSED = Postings.of({})


class Heads(Generic[E]):
    """Rows made from entries at hand. Their terms are found when a query first needs them."""

    def __init__(self, kind: type[E], entries: Sequence[E]) -> None:
        self._entries = entries
        self.rows = Rows.of(kind.columns(), [entry.row for entry in entries], [entry.signs for entry in entries])
        self.is_analysed = False
        # Empty until `analyse` has been called.
        self.postings = _UNANALYSED
        self._last_request: object = None

    def analyse(self, call: Call) -> None:
        """The latest written come first, and the rest are left for the next request."""
        if self.is_analysed or self._last_request is call.fence:
            return
        waiting = [entry for entry in self._entries if entry.postings is None]
        room = _ANALYSED_CHARACTERS
        for entry in sorted(waiting, key=lambda entry: -entry.row.get("updated_at", 0)):
            room -= entry.characters
            if room < 0:
                break
            entry.analysed(call)
        self.postings = Postings.joined([entry.postings or _UNANALYSED for entry in self._entries])
        self.is_analysed = room >= 0
        self._last_request = None if self.is_analysed else call.fence

    def entries(self, _: Call, places: Sequence[int]) -> list[E]:
        return [self._entries[place] for place in places]


class Segments(Generic[E]):
    """The segments of one manifest, joined."""

    is_analysed = True

    def __init__(self, kind: type[E], area: Area, segments: Mapping[str, Segment]) -> None:
        self._kind, self._area = kind, area
        empty = Segment(Rows.of(kind.columns(), [], []), Postings.joined([]))
        self.rows, self.postings = self.whole = Segment.joined([empty, *segments.values()])
        ends = accumulate((len(segment.rows) for segment in segments.values()), initial=0)
        self.spans = {name: slice(*span) for name, span in zip(segments, pairwise(ends), strict=True)}
        # The heads that turned out to differ from their rows. The next load reads them.
        self.overtaken: set[str] = set()

    @cached_property
    def places(self) -> dict[str, int]:
        return {ref: place for place, ref in enumerate(self.rows.columns["ref"].tolist())}

    def has(self, ref: str, revision: str) -> bool:
        return ref in self.places and self.rows.columns["revision"][self.places[ref]] == revision_number(revision)

    def analyse(self, call: Call) -> None:
        pass

    def _read(self, call: Call, refs: Sequence[str]) -> list[Item]:
        if len(refs) < max(_MANY_HEADS, _WORTH_A_QUERY * len(self.rows)):
            return list(call.table.get_many([self._area.head(ref) for ref in refs]).values()) if refs else []
        wanted = set(refs)
        return [item for item in items_in(call.table, self._area.heads) if ref_of(item.key) in wanted]

    def entries(self, call: Call, places: Sequence[int]) -> list[E]:
        """A cached head is named by its revision, so it serves for as long as its row does."""
        cache, columns = call.backend.cache, self.rows.columns
        revisions = dict(zip(columns["ref"][places].tolist(), columns["revision"][places].tolist(), strict=True))
        found: dict[str, E | None] = {ref: cache.get((self._area, ref, number)) for ref, number in revisions.items()}
        for item in self._read(call, [ref for ref, entry in found.items() if entry is None]):
            ref = ref_of(item.key)
            if revision_number(item.revision) == revisions[ref]:
                found[ref] = entry = self._kind.of(item)
                cache.put((self._area, ref, revisions[ref]), entry, entry.nbytes)
        if overtaken := {ref for ref, entry in found.items() if entry is None}:
            self.overtaken = self.overtaken | overtaken
            raise OvertakenError("What was being read is changing too fast. Try again.")
        return list(filter(None, map(found.get, columns["ref"][places].tolist())))

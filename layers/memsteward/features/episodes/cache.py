"""What a warm process keeps of a user's episodes, until the catalog says that they have changed."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from memsteward.domain.items import Range
from memsteward.features.episodes.catalog import Catalog, read_segments, unpacked
from memsteward.features.episodes.records import EpisodeHead, locate
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.background import in_background
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, decode, ref_of
from memsteward.kernel.witness import until_consistent
from memsteward.limits import MB
from memsteward.models.retrieval import Hit
from memsteward.retrieval.episodes.entries import TurnPlace
from memsteward.retrieval.episodes.index import EpisodeIndex
from memsteward.retrieval.episodes.segments import TurnSegment

# Arrays in memory, for each stored byte.
_EXPANSION = 10
_HITS_BYTES = 2 * MB
_HIT_OVERHEAD_BYTES = 1_500
# Cached for a user without an index, so that the next search does not go looking for segments.
_EMPTY = "empty"


class FoundTurn(NamedTuple):
    hit: Hit
    spoken: Spoken


@dataclass
class Snapshot:
    token: str
    catalog: Catalog
    segments: dict[str, TurnSegment]
    index: EpisodeIndex
    # The bytes left for `turns`.
    room: int
    # What earlier searches read, by index name and seq. Hiding any of it writes its head and changes the token,
    # except by expiry, which each search works out from the head.
    heads: dict[str, EpisodeHead] = field(default_factory=dict)
    turns: dict[TurnPlace, tuple[FoundTurn, int]] = field(default_factory=dict)

    def keep(self, place: TurnPlace, turn: FoundTurn, size: int) -> None:
        if size + _HIT_OVERHEAD_BYTES <= self.room:
            self.room -= size + _HIT_OVERHEAD_BYTES
            self.turns[place] = turn, size

    def take_over(self, earlier: "Snapshot", area: Area) -> None:
        """Every exchange changes the catalog, but only one episode. What was read of the others still holds."""
        written = self.catalog.refs_since(earlier.token)
        if written is None:
            return
        heads = earlier.heads.copy()
        self.heads = {name: head for name, head in heads.items() if ref_of(locate(area, name)[0]) not in written}
        # The oldest give way, so that there is room for what is read next.
        spare = self.room // 4
        kept = []
        room = self.room
        for place, (turn, size) in reversed(earlier.turns.copy().items()):
            if place[0] in self.heads and room > spare:
                kept.append((place, turn, size))
                room -= size + _HIT_OVERHEAD_BYTES
        for each in reversed(kept):
            self.keep(*each)


def current_snapshot(call: Call, area: Area) -> Snapshot | None:
    """One read if nothing changed; otherwise only the new segments are fetched."""
    return until_consistent(lambda: _refreshed(call, area))


def _refreshed(call: Call, area: Area) -> Snapshot | None:
    key, cache = area.key("catalog"), call.backend.cache
    cached = cache.get(key)
    early = [] if cached else [in_background(call.table.query, span) for span in _quarters(area)]
    item = call.table.get(key)
    if isinstance(cached, Snapshot) and item and cached.token == item.revision:
        return cached
    known = dict(cached.segments) if isinstance(cached, Snapshot) else {}
    known |= {ref_of(found.key): unpacked(found) for page in early for found in page.result().items}
    if item is None:
        cache.put(key, _EMPTY, 500)
        return None
    catalog = decode(Catalog, item).record
    listing = catalog.segments
    new = [listed for listed in listing if listed.id not in known]
    known.update(zip((listed.id for listed in new), read_segments(call, area, new), strict=True))
    segments = {listed.id: known[listed.id] for listed in listing}
    index = EpisodeIndex(list(segments.values()))
    room = min(_HITS_BYTES, 4 * _HIT_OVERHEAD_BYTES * index.size)
    snapshot = Snapshot(item.revision, catalog, segments, index, room)
    if isinstance(cached, Snapshot):
        snapshot.take_over(cached, area)
    cache.put(key, snapshot, _EXPANSION * sum(listed.size for listed in listing) + room)
    return snapshot


def _quarters(area: Area) -> list[Range]:
    """With nothing cached, a page of each is read beside the catalog, which saves a round trip up to 4 MB."""
    span = area.within("segment").everything
    return [replace(span, after=span.prefix + low, before=span.prefix + high) for low, high in pairwise("048cg")]

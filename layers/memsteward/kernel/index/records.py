"""An index in the table: immutable segments, and one manifest that lists them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsteward.domain.items import Key
from memsteward.domain.sequences import batched
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, decode
from memsteward.kernel.witness import OvertakenError
from memsteward.retrieval.index.segments import Segment, unpack

# Bounds the stored bytes that are in memory at once.
_SEGMENTS_PER_READ = 100


class Listed(NamedTuple):
    id: str
    size: int


class Manifest(Record):
    KIND = "index_manifest"

    # It counts only while the catalog names this id, and this release makes rows of this form.
    id: str
    form: str
    segments: tuple[Listed, ...] = ()
    # While the index is being built, the sort key up to which it has the heads. None once it is whole.
    built_to: str | None = None


class StoredSegment(Record):
    KIND = "index_segment"


def manifest_key(area: Area) -> Key:
    return area.key("index")


def segments_area(area: Area, manifest: Manifest) -> Area:
    return area.within("index", manifest.id)


def read_segments(call: Call, area: Area, manifest: Manifest, ids: Sequence[str]) -> Iterator[tuple[str, Segment]]:
    """Raises `OvertakenError` at the end if some have been replaced since the manifest was read."""
    missing = 0
    for batch in batched(ids, _SEGMENTS_PER_READ):
        names = {segments_area(area, manifest).key(name): name for name in batch}
        found = call.table.get_many(list(names))
        missing += len(names) - len(found)
        yield from ((names[key], unpack(decode(StoredSegment, item).item.payload)) for key, item in found.items())
    if missing:
        raise OvertakenError("The index is changing too fast to be read. Try again.")

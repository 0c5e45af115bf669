"""The summaries of a long session's stretches, from which its summary is put together again after a correction."""

from collections.abc import Iterable

from memsteward.domain.summaries import Stretch
from memsteward.features.claims.documents import Documents
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SummaryPart
from memsteward.features.summaries.folding import chain_hash
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, load, load_many

Parts = dict[Stretch, Stored[SummaryPart]]


def read_parts(call: Call, head: Head, stretches: Iterable[Stretch], documents: Documents) -> Parts:
    """Those that exist, and that no document has outdated."""
    keys = {records.summary_part_key(head, stretch): stretch for stretch in stretches}
    parts = {keys[key]: part for key, part in load_many(call.table, SummaryPart, keys).items()}
    documents.read(ref for part in parts.values() for ref in part.record.documents)
    return {stretch: part for stretch, part in parts.items() if documents.still_hold(part.record.documents)}


def first_to_make(call: Call, head: Head, wanted: list[Stretch], documents: Documents) -> Stretch | None:
    """A part that is missing, and whose own parts all exist."""
    parts = read_parts(call, head, wanted, documents)
    for stretch in wanted:
        if stretch not in parts:
            return first_to_make(call, head, stretch.divided(), documents) or stretch
    return None


def hash_up_to(call: Call, head: Head, seq: int) -> str:
    """The `source_hash` of the turns from the first to this one. A part saves reading those that lie before it."""
    source_hash, after = "", 0
    before = Stretch.shortest_before(seq)
    part = load(call.table, SummaryPart, records.summary_part_key(head, before)) if before else None
    if part and part.record.deleted_turns == head.record.deleted_turns:
        source_hash, after = part.record.source_hash, part.record.to_seq
    return chain_hash(source_hash, records.read_turns(call, head, after, seq))

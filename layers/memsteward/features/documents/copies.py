"""Where the index sleeps, the table keeps a searchable copy of each part of each serving version.

A copy is made of immutable items of its document, so it goes when that is deleted, expires or is erased. The head
names it only once it is whole.
"""

import math
from collections.abc import Iterator, Sequence

from memsteward.domain.items import Key
from memsteward.domain.sequences import batched
from memsteward.features.documents import records, texts, vectors
from memsteward.features.documents.records import Head, TableCopy, Version
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import index_state
from memsteward.kernel.jobs import Run, Walk
from memsteward.kernel.purge import areas_within
from memsteward.kernel.records import Area, Record, Stored, changed, compressed, encode, pages, random_id, ref_of
from memsteward.kernel.resources import parts
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.retrieval.index.segments import pack
from memsteward.retrieval.library import segment_of
from memsteward.retrieval.passages import IndexedDocument, Passage
from memsteward.version import ANALYSIS_VERSION

# Changing what a copy holds needs a new first number, which has every copy made again.
FORM = f"1.{ANALYSIS_VERSION}"
# Compressed, this many usually cost one read unit.
PASSAGES_PER_TEXT = 8
_READ_UNIT_BYTES = 4096
_PARTS_PER_WRITE = 20
_DOCUMENTS_PER_RUN = 50


class CopyPart(Record):
    """Its payload is a segment, or the sections and texts of some passages."""

    KIND = "passage_copy"


class CopyLibrary(Walk):
    """Copies what has no current copy, as after an upgrade or a change of embedder."""

    KIND = "copy_library"


class CopyPassages(Job):
    KIND = "copy_passages"
    MAY_STOP = True

    ref: str


def area_of(document_parts: Area, copy: TableCopy) -> Area:
    return document_parts.within("copy", copy.revision, copy.id)


def segment_key(area: Area, number: int) -> Key:
    return area.key(f"segment#{number}")


def text_key(area: Area, position: int) -> Key:
    return area.key(f"text#{position // PASSAGES_PER_TEXT}")


def _is_as_good(copy: TableCopy | None, embedder: str, has_vectors: bool) -> bool:
    if copy is None or (copy.form, copy.embedder) != (FORM, embedder):
        return False
    return copy.has_vectors or not has_vectors


def _embedder(call: Call) -> str:
    return index_state(call.backend).active.embedder


def _store(call: Call, head: Head, version: Version, document: IndexedDocument, embedder: str) -> TableCopy | None:
    """None if the version has been dropped meanwhile."""
    passages, segments = document.passages, pack(segment_of(document))
    units = sum(math.ceil(len(segment) / _READ_UNIT_BYTES) for segment in segments)
    has_vectors = document.vectors is not None
    copy = TableCopy(random_id(), document.revision, FORM, embedder, has_vectors, len(passages), len(segments), units)
    area = area_of(parts(head), copy)
    payloads = {segment_key(area, number): segment for number, segment in enumerate(segments)}
    for start in range(0, len(passages), PASSAGES_PER_TEXT):
        rows = [(passage.section, passage.text) for passage in passages[start : start + PASSAGES_PER_TEXT]]
        payloads[text_key(area, start)] = compressed(rows)
    items = [encode(key, CopyPart(), payload) for key, payload in payloads.items()]
    for batch in batched(items, _PARTS_PER_WRITE):
        if not records.put_parts(call, head, version, batch):
            return None
    return copy


def _name_in_head(call: Call, ref: str, copy: TableCopy) -> None:
    def plan(transaction: Transaction) -> None:
        head = records.load_head(call, ref)
        if head is None or copy.revision not in records.wanted_revisions(head):
            return
        old = head.record.copy_of(copy.revision)
        # Another run may have been quicker, and have had the vectors that this one lacked.
        if _is_as_good(old, copy.embedder, copy.has_vectors):
            transaction.purge(area_of(parts(head), copy))
            return
        if old:
            transaction.purge(area_of(parts(head), old))
        others = (each for each in head.record.table_copies if each != old)
        records.save(transaction, head, head.key, changed(head.record, table_copies=(*others, copy)))

    transact(call, "shared", plan)


def _write(call: Call, head: Head, version: Version, part: int, passages: Sequence[Passage], run: Run) -> None:
    """Copy one part with the vectors that are ready, unless its copy is already as good."""
    ref, revision, embedder = ref_of(head.key), version.revisions[part], _embedder(call)
    held = vectors.finished_vectors(call, embedder, head, version, passages)
    if _is_as_good(head.record.copy_of(revision), embedder, held is not None):
        return
    with run.step():
        document = IndexedDocument(call.tenant.id, ref, revision, (), version.title, passages, held)
        if copy := _store(call, head, version, document, embedder):
            _name_in_head(call, ref, copy)


def _lacking(call: Call, head: Head, version: Version, *, with_vectors: bool) -> Iterator[tuple[int, list[Passage]]]:
    """The parts that need a copy or a better one, with their passages."""
    if not call.backend.index_sleeps:
        return
    embedder = _embedder(call)
    with_vectors = with_vectors and call.backend.open_embedder(embedder) is not None
    for part, revision in enumerate(version.revisions):
        if not _is_as_good(head.record.copy_of(revision), embedder, with_vectors):
            if (passages := texts.passages_of(call, head, version, part)) is None:
                return
            yield part, passages


def write_lacking(call: Call, head: Head, version: Version, run: Run, *, with_vectors: bool = False) -> None:
    for part, passages in _lacking(call, head, version, with_vectors=with_vectors):
        _write(call, head, version, part, passages, run)


def refresh(call: Call, ref: str, run: Run) -> None:
    """Make the serving version's copies again, where they are outdated or can now have their vectors."""
    head = records.find_head(call, ref) if call.backend.index_sleeps else None
    if head and head.record.serving:
        write_lacking(call, head, head.record.serving, run, with_vectors=True)


def drop_unwanted(call: Call, head: Head) -> None:
    """The copies are listed first, because a revision that a later head does not want is never wanted again."""
    area = parts(head).within("copy")
    if not (copies := set(areas_within(call.table, area))):
        return
    wanted = records.wanted_revisions(records.load_head(call, ref_of(head.key)))
    for unwanted in copies - {area.within(revision) for revision in wanted}:
        for page in pages(call.table, unwanted.everything):
            call.table.delete_many([item.key for item in page])


def copy_library(call: Call, job: Stored[CopyLibrary]) -> None:
    heads, rest = job.record.next_page(call.table, records.documents_area(call).heads, _DOCUMENTS_PER_RUN)

    def plan(transaction: Transaction) -> None:
        for ref in (ref_of(head.key) for head in heads):
            transaction.enqueue(CopyPassages(ref=ref), ref)
        if rest:
            # It gets a name of its own, or each search that asks for copies would send the walk back to its start.
            transaction.enqueue(changed(rest, failures=0), str(rest.after).rpartition("#")[2])

    transact(call, "shared", plan)


def copy_passages(call: Call, job: Stored[CopyPassages]) -> None:
    """Keywords come first, since a version that an early release indexed has no stored vectors."""
    ref, run = job.record.ref, Run()
    refresh(call, ref, run)
    head = records.find_head(call, ref)
    if head is None or (version := head.record.serving) is None:
        return
    for part, passages in _lacking(call, head, version, with_vectors=True):
        vectors.vectors_for(call, _embedder(call), head, version, passages)
        _write(call, head, version, part, passages, run)

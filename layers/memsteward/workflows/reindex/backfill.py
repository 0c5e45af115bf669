"""Filling the new index from the table. What is approved meanwhile reaches it as it reaches the old one."""

from typing import NamedTuple

from memsteward.features.documents import records
from memsteward.features.documents.jobs import ask_to_embed, write_lacking
from memsteward.features.documents.ledgers import Ledger, by_part, ledger_key
from memsteward.features.documents.records import DocumentHead, Head, Version
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import IndexSpace, index_state
from memsteward.kernel.jobs import Run, Walk
from memsteward.kernel.records import Stored, decode, load_many, pages, ref_of
from memsteward.kernel.transaction import Job, transact
from memsteward.workflows.reindex.coordination import enqueue_by_ref, every_tenant, next_documents


class Build(Walk):
    KIND = "reindex_build"


class CopyDocument(Job):
    KIND = "reindex_document"
    MAY_STOP = True

    ref: str


class Progress(NamedTuple):
    documents: int = 0
    written: int = 0
    searchable: int = 0

    @property
    def complete(self) -> bool:
        return self.searchable == self.documents


def _searched(head: Head) -> list[Version]:
    """The version that search returns, and the one that it is about to."""
    return list({v.revision: v for v in (head.record.serving, head.record.approved) if v}.values())


def _written_at(call: Call, space: IndexSpace, heads: list[Head]) -> dict[str, float | None]:
    """For each approved document, when the index got the last of it; None while something is lacking."""
    keys = {
        ref_of(head.key): [
            ledger_key(call, ref_of(head.key), space.name, revision)
            for version in _searched(head)
            for revision in version.revisions
        ]
        for head in records.visible(call, heads)
        if head.record.approved
    }
    found = load_many(call.table, Ledger, [key for each in keys.values() for key in each])
    times: dict[str, float | None] = {}
    for ref, each in keys.items():
        ledgers = [found[key].record for key in each if key in found]
        complete = [ledger.written_at or 0 for ledger in ledgers if ledger.complete]
        times[ref] = max(complete) if len(complete) == len(each) else None
    return times


def progress(backend: Backend, space: IndexSpace) -> Progress:
    if backend.open_index is None:
        return Progress()
    times: list[float | None] = []
    for call in every_tenant(backend):
        for page in pages(call.table, records.documents_area(call).heads):
            times += _written_at(call, space, [decode(DocumentHead, item) for item in page]).values()
    settled = backend.now() - backend.open_index(space.name).settle_seconds
    written = [time for time in times if time is not None]
    return Progress(len(times), len(written), sum(time <= settled for time in written))


def _space_to_fill(backend: Backend) -> IndexSpace | None:
    state = index_state(backend)
    return state.standby if backend.open_index and state.phase != "promoted" else None


def build(call: Call, job: Stored[Build]) -> Walk | None:
    if (space := _space_to_fill(call.backend)) is None:
        return None
    heads, rest = next_documents(call, job.record)
    times = _written_at(call, space, heads)
    enqueue_by_ref(call, CopyDocument, [ref for ref, time in times.items() if time is None])
    return rest


def copy_document(call: Call, job: Stored[CopyDocument]) -> None:
    """It leaves the old index alone, since that being broken is one reason for a migration."""
    space, run = _space_to_fill(call.backend), Run()
    head = records.find_head(call, job.record.ref)
    if head is None or space is None:
        return
    for version in _searched(head):
        # A job that was to bring its vectors may have been failing, and now starts afresh.
        if any(ledger and ledger.awaits_vectors for ledger in by_part(call, job.record.ref, space.name, version)):
            transact(call, "shared", lambda transaction: ask_to_embed(transaction, job.record.ref, space.name))
        write_lacking(call, space, head, version, run)

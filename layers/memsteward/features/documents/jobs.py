"""Writing a document's passages to the indexes, and serving a version once it can be found.

An index cannot take part in a transaction. So before anything is written to one, a ledger item records which passages
may be there, and takes a lease: the time until which the write may land. `removal` goes by these items.
"""

from typing import NamedTuple

from memsteward.errors import UnavailableError
from memsteward.features.documents import copies, records, removal, texts, vectors
from memsteward.features.documents.ledgers import Ledger, by_part, ledger_key
from memsteward.features.documents.records import Head, Reconcile, Version, wanted_revisions
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import INDEX_STATE_KEY, IndexSpace, index_state, load_index_state
from memsteward.kernel.jobs import PostponedError, Run
from memsteward.kernel.records import Stored, changed, load, ref_of
from memsteward.kernel.transaction import Job, Transaction, revisit, transact
from memsteward.retrieval.passages import IndexedDocument

# Time to begin a write after its lease was taken; a job that finds itself later than this starts over.
_START_SECONDS = 5


class EmbedDocument(Job):
    """Apart from `Reconcile`, which also deletes and so must never stop."""

    KIND = "embed_document"
    MAY_STOP = True

    ref: str
    index: str


def ask_to_embed(transaction: Transaction, ref: str, index: str) -> None:
    transaction.enqueue(EmbedDocument(ref=ref, index=index), f"{ref}-{index}")


class _Lease(NamedTuple):
    ledger: Stored[Ledger]
    # Until when an earlier attempt's write may still land.
    earlier_until: float


def _take_lease(call: Call, ref: str, lease: Ledger) -> _Lease | None:
    def plan(transaction: Transaction) -> _Lease | None:
        head = records.find_head(call, ref)
        if head is None or lease.revision not in wanted_revisions(head):
            return None
        transaction.check(head.key, head)
        state, stored_state = load_index_state(call.backend)
        if lease.index not in (space.name for space in state.live):
            return None
        if stored_state is None:
            transaction.put(INDEX_STATE_KEY, state)
        # This keeps a lease from beginning on an index that has been retired meanwhile.
        transaction.check(INDEX_STATE_KEY, stored_state)
        key = ledger_key(call, ref, lease.index, lease.revision)
        old = load(call.table, Ledger, key)
        # Another release may have cut the same text into another number of passages, and removal must reach them all.
        passages = max(lease.passages, old.record.passages if old else 0)
        record = changed(old.record, lease_until=lease.lease_until, passages=passages) if old else lease
        taken = transaction.put(key, record, replaces=old)
        return _Lease(taken, old.record.lease_until if old else 0)

    return transact(call, "shared", plan)


def _note_written(call: Call, ref: str, lease: _Lease, *, complete: bool) -> None:
    """The write has landed, so its lease ends early, unless another has been taken since."""

    def plan(transaction: Transaction, ledger: Stored[Ledger]) -> None:
        now, is_ours = call.backend.now(), ledger.item.revision == lease.ledger.item.revision
        until = max(now, lease.earlier_until) if is_ours else ledger.record.lease_until
        written = changed(ledger.record, written_at=now, lease_until=until)
        transaction.update(ledger, changed(written, complete=complete, awaits_vectors=not complete))
        if not complete:
            ask_to_embed(transaction, ref, written.index)

    revisit(call, lease.ledger, plan)


def _write(call: Call, space: IndexSpace, document: IndexedDocument, *, complete: bool) -> bool:
    ref, revision, count = document.document, document.revision, len(document.passages)
    index = call.backend.require_index(space.name)
    start_by = call.backend.now() + (_START_SECONDS if index.write_seconds else 0)
    lease = Ledger(index=space.name, revision=revision, passages=count, lease_until=start_by + index.write_seconds)
    if (taken := _take_lease(call, ref, lease)) is None:
        return False
    if taken.ledger.record.passages > count:
        index.delete(revision, taken.ledger.record.passages)
    if index.write_seconds and call.backend.now() > start_by:
        raise UnavailableError("The index lease was taken too slowly.")
    index.put(document)
    if revision not in wanted_revisions(records.load_head(call, ref)):
        index.delete(revision, count)
    _note_written(call, ref, taken, complete=complete)
    return True


def write_part(
    call: Call, space: IndexSpace, head: Head, version: Version, part: int, *, needs_vectors: bool = False
) -> bool:
    """Index one part of an approval, unless that is no longer wanted.

    While vectors are lacking it is indexed by keywords, or with `needs_vectors` not at all.
    """
    if (passages := texts.passages_of(call, head, version, part)) is None:
        return False
    try:
        made, complete = vectors.vectors_for(call, space.embedder, head, version, passages), True
    except (PostponedError, UnavailableError):
        if needs_vectors:
            raise
        made, complete = None, False
    ref, groups = ref_of(head.key), records.group_refs(call, version.groups)
    document = IndexedDocument(call.tenant.id, ref, version.revisions[part], groups, version.title, passages, made)
    return _write(call, space, document, complete=complete)


def write_lacking(call: Call, space: IndexSpace, head: Head, version: Version, run: Run) -> None:
    """The ledger says which parts are written, so each run goes on where the last one stopped."""
    for part, ledger in enumerate(by_part(call, ref_of(head.key), space.name, version)):
        if ledger is None or not (ledger.complete or ledger.awaits_vectors):
            with run.step():
                if not write_part(call, space, head, version, part):
                    return


def embed_document(call: Call, job: Stored[EmbedDocument]) -> None:
    ref, run = job.record.ref, Run()
    if (head := records.find_head(call, ref)) is None or call.backend.open_index is None:
        return
    for space in (each for each in index_state(call.backend).live if each.name == job.record.index):
        for version in head.record.indexed_versions:
            for part, ledger in enumerate(by_part(call, ref, space.name, version)):
                if ledger and not ledger.complete:
                    with run.step():
                        write_part(call, space, head, version, part, needs_vectors=True)
    copies.refresh(call, ref, run)


def _start_serving(call: Call, ref: str, version: Version) -> None:
    def plan(transaction: Transaction) -> None:
        head = records.load_head(call, ref)
        if head and (approved := head.record.approved) and approved.revision == version.revision:
            records.save(transaction, head, head.key, changed(head.record, serving=approved))

    transact(call, "shared", plan)


def _written_at(call: Call, ref: str, space: IndexSpace, version: Version) -> list[float | None]:
    return [ledger.written_at if ledger else None for ledger in by_part(call, ref, space.name, version)]


def _add_approved(call: Call, ref: str) -> float | None:
    head, open_index = records.find_head(call, ref), call.backend.open_index
    if head is None or open_index is None or (version := head.record.approved) is None:
        return None
    searchable_at, run = 0.0, Run()
    for space in index_state(call.backend).live:
        before = _written_at(call, ref, space, version)
        write_lacking(call, space, head, version, run)
        for earlier, written_at in zip(before, _written_at(call, ref, space, version), strict=True):
            if written_at is None:
                return 1
            searchable_at = max(searchable_at, (earlier or written_at) + open_index(space.name).settle_seconds)
    if (wait := searchable_at - call.backend.now()) > 0:
        return wait
    if head.record.serving != version:
        copies.write_lacking(call, head, version, run)
        _start_serving(call, ref, version)
    # The last vector may have come while the copies were being written.
    copies.refresh(call, ref, run)
    return None


def reconcile(call: Call, job: Stored[Reconcile]) -> float | None:
    # Removal comes first, so that a failing embedder cannot keep withdrawn passages in the index.
    waits = [removal.remove_unwanted(call, job.record.ref), _add_approved(call, job.record.ref)]
    return min((wait for wait in waits if wait is not None), default=None)

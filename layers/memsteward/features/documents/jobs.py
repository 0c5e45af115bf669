"""Keeping the indexes in line with the table.

An index cannot take part in a transaction. So before anything is written to one, a ledger item records
which passages may be there and until when the write may land. Removal waits that out, deletes, waits
for the index to show it, and reads the index again before the ledger item goes.
"""

from typing import NamedTuple

from memsteward.domain.chunking import embedding_text, split_passages
from memsteward.domain.items import Key
from memsteward.domain.passages import IndexedDocument
from memsteward.errors import UnavailableError
from memsteward.features.documents import records
from memsteward.features.documents.records import DocumentText, Head, Reconcile, Version
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import INDEX_STATE_KEY, IndexSpace, load_index_state
from memsteward.kernel.records import Record, Stored, changed, load, ref_of, scan, value_of
from memsteward.kernel.transaction import Transaction, transact
from memsteward.ports import DocumentIndex

# Time to begin a write after its lease was taken; a job that finds itself later than this starts over.
_START_SECONDS = 5


class Ledger(Record):
    KIND = "index_ledger"

    index: str
    revision: str
    passages: int
    lease_until: float
    written_at: float | None = None
    # False while it is searchable by keywords only, because the embedder failed.
    complete: bool = False
    deleted_at: float | None = None


def ledger_key(call: Call, ref: str, index: str, revision: str) -> Key:
    return call.areas.shared.within("ledger", ref, index).key(revision)


def ledgers(call: Call, ref: str) -> list[Stored[Ledger]]:
    return list(scan(call.table, Ledger, call.areas.shared.within("ledger", ref).everything))


def wanted_revisions(head: Head | None) -> set[str]:
    return {version.revision for version in head.record.versions if version.revision} if head else set()


def _note_deleted(call: Call, key: Key) -> None:
    def plan(transaction: Transaction) -> None:
        if ledger := load(call.table, Ledger, key):
            transaction.update(ledger, changed(ledger.record, deleted_at=call.backend.now()))

    transact(call, "shared", plan)


def _remove(call: Call, ref: str, ledger: Stored[Ledger]) -> float | None:
    record = ledger.record
    index, now = call.backend.require_index(record.index), call.backend.now()
    if now < record.lease_until:
        return record.lease_until - now
    if record.deleted_at is not None and now < record.deleted_at + index.settle_seconds:
        return record.deleted_at + index.settle_seconds - now
    if record.deleted_at is None or record.revision in index.revisions(call.tenant.id, ref):
        index.delete(record.revision, record.passages)
        _note_deleted(call, ledger.key)
        # An index that still shows them after a second deletion is not asked again at once.
        return index.settle_seconds if record.deleted_at is None else max(index.settle_seconds, 1)

    def plan(transaction: Transaction) -> None:
        if current := load(call.table, Ledger, ledger.key):
            transaction.delete(current)

    transact(call, "shared", plan)
    return None


def _longest(waits: list[float | None]) -> float | None:
    return max((wait for wait in waits if wait is not None), default=None)


def remove_unwanted(call: Call, ref: str) -> float | None:
    """Returns the seconds to wait before going on, or None once all that is unwanted is seen to be gone."""
    # The ledgers are read first, because a revision that a later head does not want is never wanted again.
    stored = ledgers(call, ref)
    wanted = wanted_revisions(records.load_head(call, ref))
    unwanted = [ledger for ledger in stored if ledger.record.revision not in wanted]
    return _longest([_remove(call, ref, ledger) for ledger in unwanted])


def remove_strays(call: Call, ref: str) -> float | None:
    """Like `remove_unwanted`, for passages that no ledger knows, as after a restore from backup."""
    if (open_index := call.backend.open_index) is None:
        return None
    waits: list[float | None] = []
    for space in load_index_state(call.backend)[0].spaces:
        index = open_index(space.name)
        found = index.revisions(call.tenant.id, ref)
        for revision in found.keys() - wanted_revisions(records.load_head(call, ref)):
            index.delete(revision, found[revision])
            waits.append(max(index.settle_seconds, 1))
    return _longest(waits)


class _Lease(NamedTuple):
    ledger: Stored[Ledger]
    # Until when an earlier attempt's write may still land.
    earlier_until: float


def _take_lease(call: Call, ref: str, key: Key, lease: Ledger) -> _Lease | None:
    def plan(transaction: Transaction) -> _Lease | None:
        head = records.visible_head(call, records.load_head(call, ref))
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
        old = load(call.table, Ledger, key)
        # Another release may have cut the same text into another number of passages, and removal must reach them all.
        passages = max(lease.passages, old.record.passages if old else 0)
        record = changed(old.record, lease_until=lease.lease_until, passages=passages) if old else lease
        taken = transaction.put(key, record, replaces=old)
        return _Lease(taken, old.record.lease_until if old else 0)

    return transact(call, "shared", plan)


def _note_written(call: Call, lease: _Lease, *, complete: bool) -> None:
    """The write has landed, so its lease ends early, unless another has been taken since."""

    def plan(transaction: Transaction) -> None:
        if ledger := load(call.table, Ledger, lease.ledger.key):
            now, is_ours = call.backend.now(), ledger.item.revision == lease.ledger.item.revision
            until = max(now, lease.earlier_until) if is_ours else ledger.record.lease_until
            transaction.update(ledger, changed(ledger.record, written_at=now, complete=complete, lease_until=until))

    transact(call, "shared", plan)


def write_version(
    call: Call, index: DocumentIndex, space: IndexSpace, head: Head, version: Version
) -> UnavailableError | None:
    """Index one approval. If the embedder fails it is indexed by keywords, and the failure is returned."""
    ref, revision, backend = ref_of(head.key), str(version.revision), call.backend
    if (text := load(call.table, DocumentText, records.text_key(head, version))) is None:
        return None
    passages = split_passages(value_of(call.table, text))
    vectors, failure = None, None
    if embedder := backend.open_embedder(space.embedder):
        try:
            vectors = embedder.embed([embedding_text(version.title, passage) for passage in passages], "passage")
        except UnavailableError as error:
            failure = error

    key = ledger_key(call, ref, space.name, revision)
    start_by = backend.now() + (_START_SECONDS if index.write_seconds else 0)
    lease = Ledger(
        index=space.name,
        revision=revision,
        passages=len(passages),
        lease_until=start_by + index.write_seconds,
    )
    if (taken := _take_lease(call, ref, key, lease)) is None:
        return None
    if index.write_seconds and backend.now() > start_by:
        raise UnavailableError("The index lease was taken too slowly.")
    groups = records.group_refs(call, version.groups)
    index.put(IndexedDocument(call.tenant.id, ref, revision, groups, version.title, passages, vectors))
    if revision not in wanted_revisions(records.load_head(call, ref)):
        index.delete(revision, len(passages))
    _note_written(call, taken, complete=failure is None)
    return failure


def _start_serving(call: Call, ref: str, revision: str) -> None:
    def plan(transaction: Transaction) -> None:
        head = records.load_head(call, ref)
        if head and (approved := head.record.approved) and approved.revision == revision:
            records.save(transaction, head, head.key, changed(head.record, serving=approved))

    transact(call, "shared", plan)


def _add_approved(call: Call, ref: str) -> float | None:
    head, open_index = records.visible_head(call, records.load_head(call, ref)), call.backend.open_index
    if head is None or open_index is None or (version := head.record.approved) is None:
        return None
    revision, failure, searchable_at = str(version.revision), None, 0.0
    for space in load_index_state(call.backend)[0].live:
        index, key = open_index(space.name), ledger_key(call, ref, space.name, revision)
        before = ledger = load(call.table, Ledger, key)
        if ledger is None or not ledger.record.complete:
            failure = write_version(call, index, space, head, version) or failure
            ledger = load(call.table, Ledger, key)
        if ledger is None or ledger.record.written_at is None:
            return 1
        first_written = (before and before.record.written_at) or ledger.record.written_at
        searchable_at = max(searchable_at, first_written + index.settle_seconds)
    if (wait := searchable_at - call.backend.now()) > 0:
        return wait
    if head.record.serving != version:
        _start_serving(call, ref, revision)
    if failure:
        raise failure
    return None


def reconcile(call: Call, job: Stored[Reconcile]) -> float | None:
    # Removal comes first, so that a failing embedder cannot keep withdrawn passages in the index.
    waits = [remove_unwanted(call, job.record.ref), _add_approved(call, job.record.ref)]
    return min((wait for wait in waits if wait is not None), default=None)

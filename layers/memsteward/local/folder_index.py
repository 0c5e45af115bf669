"""A data folder's document index, kept in line with the table beside it.

The table's ledgers say which revisions the index was given. Comparing the two finds what a deleted, damaged or
outdated file lacks, and needs no state of its own that a crash could lose.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsteward.adapters.sqlite_index import SqliteIndex
from memsteward.domain.items import Key
from memsteward.errors import UnavailableError
from memsteward.features.documents import records
from memsteward.features.documents.ledgers import Ledger, ledgers_area
from memsteward.features.documents.records import wanted_revisions
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.faults import logger
from memsteward.kernel.indexes import load_index_state
from memsteward.kernel.records import Stored, changed, scan
from memsteward.kernel.transaction import Transaction, revisit
from memsteward.retrieval.passages import DocumentQuery, IndexedDocument, PassageHit
from memsteward.workflows.reindex.coordination import every_tenant

# A file that was overwritten in place looks the same from outside, so it is also compared from time to time.
_COMPARE_SECONDS = 600


def ledgers_of(call: Call, index: str) -> Iterator[Stored[Ledger]]:
    every = scan(call.table, Ledger, ledgers_area(call).everything)
    return (ledger for ledger in every if ledger.record.index == index)


def _document_of(ledger: Key) -> str:
    return ledger.sort.split("#")[1]


def _index_again(transaction: Transaction, ledger: Stored[Ledger]) -> None:
    transaction.update(ledger, changed(ledger.record, complete=False, awaits_vectors=False))
    records.ask_to_reconcile(transaction, _document_of(ledger.key))


class FolderIndex(SqliteIndex):
    def __init__(self, backend: Backend, data_dir: Path, name: str) -> None:
        super().__init__(data_dir / f"{name}.db")
        self._backend, self._name = backend, name
        # For each tenant, the file that was seen to hold all of its documents.
        self._whole: dict[str, object] = {}
        self._compared: object = None
        self._compared_at: float | None = None

    def put(self, document: IndexedDocument) -> None:
        """This index has no leases. Instead a write asks, under the lock that deletions take, if it is still wanted.

        An erasure removes a document from the table before it deletes from the index. So a write either ends before
        that deletion or does not happen, and none can land after the erasure has verified.
        """
        with self._file.write_lock:
            call = Call.internal(self._backend, document.tenant)
            if (
                call
                and not call.tenant.closed
                and document.revision in wanted_revisions(records.load_head(call, document.document))
                and any(space.name == self._name for space in load_index_state(self._backend)[0].live)
            ):
                super().put(document)

    def search(self, query: DocumentQuery) -> list[PassageHit]:
        """An index that lacks documents is unavailable, so that its answer is not taken for a complete one."""
        while True:
            file = self._file.identity()
            if (query.tenant, file) not in self._whole.items():
                call = Call.internal(self._backend, query.tenant)
                if call and any(self._lost(call)):
                    raise UnavailableError("The document index is being rebuilt.")
                self._whole[query.tenant] = file
            hits = super().search(query)
            if self._file.identity() == file:
                return hits

    def _lost(self, call: Call) -> Iterator[Stored[Ledger]]:
        """The ledgers of the revisions that were written, are still wanted, and are not there."""
        held = self.revisions(call.tenant.id)
        for ledger in ledgers_of(call, self._name):
            ref, revision = _document_of(ledger.key), ledger.record.revision
            if revision in held or ledger.record.written_at is None:
                continue
            # Both are read again after the ledger, because jobs add and remove revisions meanwhile.
            if revision not in self.revisions(call.tenant.id, ref):
                head = records.visible_head(call, records.load_head(call, ref))
                if revision in wanted_revisions(head):
                    yield ledger

    def repair(self) -> None:
        """Queue the lost documents for indexing. While the file stays the same, it mostly returns at once."""
        if self._compared_at is None:
            # A damaged file is removed by the check, and so is found to lack everything.
            with suppress(UnavailableError):
                self._file.check()
        elif self._file.identity() == self._compared and time.monotonic() < self._compared_at + _COMPARE_SECONDS:
            return
        file, lost = self._file.identity(), 0
        for call in every_tenant(self._backend):
            for ledger in self._lost(call):
                self._whole.pop(call.tenant.id, None)
                revisit(call, ledger, _index_again)
                lost += 1
        self._compared, self._compared_at = file, time.monotonic()
        if lost:
            logger.warning("The index %s lacks %d documents, which are being indexed again.", self._name, lost)

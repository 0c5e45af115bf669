"""The ledger of what an index may hold: an item for each part of each approval."""

from memsteward.domain.items import Key
from memsteward.features.documents.records import Version
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import index_state
from memsteward.kernel.records import Area, Record, Stored, changed, load_many, scan
from memsteward.kernel.transaction import revisit


class Ledger(Record):
    KIND = "index_ledger"

    index: str
    revision: str
    passages: int
    lease_until: float
    written_at: float | None = None
    # False while it is searchable by keywords only, because some vectors are lacking.
    complete: bool = False
    # Its keywords are written, and an `EmbedDocument` job will write it again once it has every vector.
    awaits_vectors: bool = False
    deleted_at: float | None = None


def ledgers_area(call: Call) -> Area:
    return call.areas.shared.within("ledger")


def ledger_key(call: Call, ref: str, index: str, revision: str) -> Key:
    return ledgers_area(call).within(ref, index).key(revision)


def ledgers(call: Call, ref: str) -> list[Stored[Ledger]]:
    return list(scan(call.table, Ledger, ledgers_area(call).within(ref).everything))


def by_part(call: Call, ref: str, index: str, version: Version) -> list[Ledger | None]:
    keys = [ledger_key(call, ref, index, revision) for revision in version.revisions]
    found = load_many(call.table, Ledger, keys)
    return [found[key].record if key in found else None for key in keys]


def progress(call: Call, ref: str, approved: Version | None) -> float | None:
    if approved is None:
        return None
    each = by_part(call, ref, index_state(call.backend).active.name, approved)
    return sum(ledger is not None and ledger.written_at is not None for ledger in each) / len(each)


def amend(call: Call, ledger: Stored[Ledger], **fields: object) -> None:
    revisit(call, ledger, lambda transaction, now: transaction.update(now, changed(now.record, **fields)))

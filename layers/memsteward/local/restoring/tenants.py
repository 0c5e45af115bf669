"""Taking a tenant's deletion, deletes, holds and revocations from a newer ledger.

Taking them twice changes nothing, and leaves alone what was made in this folder after the restore.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from memsteward.domain.items import MAX_TRANSACTION_ITEMS, Delete, Put
from memsteward.domain.sequences import batched
from memsteward.features.access.operations import remove_key
from memsteward.features.access.records import KeyRecord, RevokedToken
from memsteward.features.documents import records as documents
from memsteward.features.documents.operations import catch_up_with_revocations
from memsteward.features.documents.records import DocumentHead
from memsteward.kernel import deletions, owners
from memsteward.kernel.audit import AuditRecord
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import Deletion
from memsteward.kernel.owners import Root, Tenant
from memsteward.kernel.records import Stored, changed, load, put_over, scan
from memsteward.kernel.transaction import transact
from memsteward.kernel.vault import Vault
from memsteward.local.restoring import users
from memsteward.local.restoring.users import Change
from memsteward.ports import Table
from memsteward.workflows.erasure import ledger
from memsteward.workflows.erasure.backups import read_lineage, update_lineage
from memsteward.workflows.erasure.repeating import repeat
from memsteward.workflows.erasure.tenants import DELETED, DeletedTenant
from memsteward.workflows.holds.records import HoldRecord
from memsteward.workflows.reindex.coordination import every_tenant
from memsteward.workflows.reindex.handover import hand_over


def _audit(table: Table, tenant_id: str) -> list[Stored[AuditRecord]]:
    return list(scan(table, AuditRecord, owners.tenant_control(tenant_id, "audit").everything))


@dataclass
class _Comparison:
    backend: Backend
    newer: Table
    tenant_id: str
    # When the backup was made. Both folders hold all that is older.
    parted_at: float

    @property
    def own(self) -> Table:
        return self.backend.table

    def tenant(self, table: Table) -> Stored[Tenant]:
        stored = load(table, Tenant, owners.tenant_key(self.tenant_id))
        assert stored is not None
        return stored

    def put_tenant(self, **fields: object) -> Put:
        stored = self.tenant(self.own)
        return put_over(stored, stored.key, changed(stored.record, **fields))

    def call(self) -> Call:
        call = Call.internal(self.backend, self.tenant_id)
        assert call is not None
        return call

    @cached_property
    def their_audit(self) -> list[Stored[AuditRecord]]:
        return _audit(self.newer, self.tenant_id)

    @cached_property
    def _ended_there(self) -> set[str]:
        endings = ("key.revoked", "key.rotated", "hold.released")
        return {entry.record.target for entry in self.their_audit if entry.record.action in endings}

    def has_ended(self, name: str, made_at: float) -> bool:
        """Whether a key or a hold that the newer ledger lacks was ended there, and is not just unknown to it."""
        return made_at < self.parted_at or name in self._ended_there

    def revoke_keys(self) -> None:
        for token in scan(self.newer, RevokedToken, owners.tenant_control(self.tenant_id, "keys").everything):
            until = max(self.tenant(table).record.tokens_revoked_until for table in (self.own, self.newer))
            self.own.write([Put(token.item), self.put_tenant(tokens_revoked_until=until)])
        for stored in scan(self.own, KeyRecord, owners.tenant_control(self.tenant_id, "keys").everything):
            key, theirs = stored.record, load(self.newer, KeyRecord, stored.key)
            if theirs is None and self.has_ended(key.id, key.created_at):
                transact(self.call(), "shared", partial(remove_key, stored=stored))
            elif theirs and (theirs.record.expires_at or math.inf) < (key.expires_at or math.inf):
                self.own.write([Put(theirs.item, stored.item.revision)])

    def _counted(self, hold: HoldRecord, change: int) -> Change:
        root_key = owners.root_key(self.tenant_id, hold.user_ref)
        stored, theirs = load(self.own, Root, root_key), load(self.newer, Root, root_key)
        assert theirs is not None
        root = stored.record if stored else Root(generation=theirs.record.generation)
        return [
            put_over(stored, root_key, changed(root, holds=root.holds + change)),
            self.put_tenant(holds=self.tenant(self.own).record.holds + change),
        ]

    def holds(self) -> Iterator[Change]:
        area = owners.tenant_control(self.tenant_id, "holds").everything
        trail = _audit(self.own, self.tenant_id)
        released_here = {entry.record.target for entry in trail if entry.record.action == "hold.released"}
        for stored in scan(self.newer, HoldRecord, area):
            if self.own.get(stored.key) is None and stored.record.id not in released_here:
                name = self.newer.get(Vault(self.backend, self.tenant_id, stored.record.user_ref).name_key)
                yield [Put(stored.item), *self._counted(stored.record, 1), *([Put(name)] if name else [])]
        for stored in scan(self.own, HoldRecord, area):
            if self.newer.get(stored.key) is None and self.has_ended(stored.record.id, stored.record.placed_at):
                yield [Delete(stored.key, stored.item.revision), *self._counted(stored.record, -1)]

    def default_consent(self) -> Iterator[Change]:
        tenant, theirs = self.tenant(self.own).record, self.tenant(self.newer).record
        ends = [entry.record for entry in self.their_audit if entry.record.action == "consent_by_default.off"]
        kept = {}
        for kind, grant in tenant.default_grants.items():
            since = grant.since or 0
            ended = since < self.parted_at or any(end.target == kind and end.at >= since for end in ends)
            if grant == theirs.default_grants.get(kind) or not ended:
                kept[kind] = grant
        if switched_off := tenant.default_grants.keys() - kept.keys():
            defaults = tenant.settings.consent_by_default.model_copy(update=dict.fromkeys(switched_off, False))
            settings = tenant.settings.model_copy(update={"consent_by_default": defaults})
            yield [self.put_tenant(default_grants=kept, settings=settings)]

    def revoke_documents(self) -> None:
        call = self.call()
        for head in scan(self.own, DocumentHead, documents.documents_area(call).heads):
            theirs = load(self.newer, DocumentHead, head.key)
            if theirs and theirs.record.incarnation == head.record.incarnation:
                catch_up_with_revocations(call, head, theirs.record.revocations)

    def repeat_deletions(self) -> None:
        """A deletion's note is copied only after the deletion has been repeated, so a crash loses none."""
        for noted in scan(self.newer, Deletion, deletions.of_tenant(self.tenant_id).everything):
            known = load(self.own, Deletion, noted.key)
            if known and (known.item.revision == noted.item.revision or known.record.at > noted.record.at):
                continue
            if repeat(self.backend, noted.record):
                self.own.write([Put(noted.item)])

    def deletion(self) -> Iterator[Change]:
        entry = load(self.newer, DeletedTenant, DELETED.key(self.tenant_id))
        if entry is None:
            return
        erasure = self.newer.get(ledger.erasure_key(self.tenant_id, entry.record.erasure_id))
        assert erasure is not None
        # A hold that only this folder knows of still forbids it.
        if not self.tenant(self.own).record.holds:
            transact(self.call(), "shared", hand_over)
            name = owners.tenant_name_key(entry.record.name)
            yield [Put(self.tenant(self.newer).item), Delete(name), Put(entry.item), Put(erasure)]

    def changes(self) -> Iterator[Change]:
        """Each is planned once the one before it is written."""
        yield from users.erasures(self.own, self.newer, self.tenant_id)
        yield from users.withdrawals(self.own, self.newer, self.tenant_id)
        yield from self.holds()
        self.revoke_keys()
        yield from self.default_consent()
        self.repeat_deletions()
        # Release 0.2 left no notes of these.
        self.revoke_documents()
        yield from self.deletion()

    def copy_audit(self) -> None:
        known = {entry.key for entry in _audit(self.own, self.tenant_id)}
        news = [Put(entry.item) for entry in self.their_audit if entry.key not in known]
        for batch in batched(news, MAX_TRANSACTION_ITEMS):
            self.own.write(batch)


def take_from(backend: Backend, newer: Table) -> None:
    """The changes only hide data, so the lineage notes that a purge is still owed."""
    times = [read_lineage(table).copied_at for table in (backend.table, newer)]
    parted_at = min((at for at in times if at is not None), default=0)
    for tenant_id in [call.tenant.id for call in every_tenant(backend)]:
        if newer.get(owners.tenant_key(tenant_id)) is None:
            continue
        comparison = _Comparison(backend, newer, tenant_id, parted_at)
        for change in comparison.changes():
            update_lineage(backend.table, owes_purge=True)
            backend.table.write(change)
        comparison.copy_audit()

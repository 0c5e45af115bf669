"""Making and deleting tenants. These are the operator's acts, done with access to the tables, and have no route."""

import secrets
from contextlib import suppress
from functools import partial
from typing import Any

from memsteward.domain.items import ABSENT, ConditionFailedError, Delete, Put
from memsteward.errors import ConflictError, NotFoundError
from memsteward.features.access.authentication import find_tenant
from memsteward.features.access.operations import issue_key
from memsteward.features.memories.contributions import erase_contribution
from memsteward.features.memories.gifts import Contribution
from memsteward.kernel import audit, deletions, owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.caller import ALL_ROLES
from memsteward.kernel.owners import Tenant, TenantName
from memsteward.kernel.projects import contributions_in
from memsteward.kernel.records import Area, Record, Stored, changed, encode, load, random_id, scan
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import KeyInput, TenantSettings
from memsteward.models.common import as_time
from memsteward.models.ids import check_id
from memsteward.models.privacy import TenantStatus
from memsteward.workflows.erasure import tenant_wide
from memsteward.workflows.erasure.ledger import ErasureRecord, Scope, erasures_area, retired_area, show_erasure
from memsteward.workflows.erasure.repeating import repeat
from memsteward.workflows.erasure.tenant_wide import Operation
from memsteward.workflows.reindex.handover import hand_over
from memsteward.workflows.reindex.terms_version import note_new_deployment

DELETED = Area("deleted_tenants", table="control")


class DeletedTenant(Record):
    """Leads to the receipt, and lets a replay find the tenant."""

    KIND = "deleted_tenant"

    id: str
    name: str
    erasure_id: str
    deleted_at: float


def operator_call(backend: Backend, name: str) -> Call:
    tenant = find_tenant(backend, name)
    if tenant and (call := Call.internal(backend, tenant.id)):
        return call
    raise NotFoundError("There is no tenant of that name.")


def create_owner_key(backend: Backend, name: str) -> str:
    """A key with every role but `user`."""
    body = KeyInput.model_validate({"roles": ALL_ROLES})
    return str(transact(operator_call(backend, name), "shared", lambda transaction: issue_key(transaction, body)).key)


def create_tenant(backend: Backend, name: str) -> str:
    """Returns the tenant's first key."""
    tenant = Tenant(
        id=random_id(),
        name=check_id(name),
        salt=secrets.token_hex(32),
        created_at=backend.now(),
        settings=TenantSettings(),
    )
    note_new_deployment(backend)
    with suppress(ConditionFailedError):
        entry = encode(owners.tenant_name_key(name), TenantName(name=name, id=tenant.id))
        backend.table.write([Put(entry, ABSENT), Put(encode(owners.tenant_key(tenant.id), tenant), ABSENT)])
        return create_owner_key(backend, name)
    raise ConflictError("A tenant of that name exists. Choose another, or make a key with `memsteward tenants key`.")


def limit_tenant(backend: Backend, name: str, requests_per_minute: int | None) -> None:
    call = operator_call(backend, name)

    def plan(transaction: Transaction) -> None:
        transaction.update(call.fence.stored_tenant, changed(call.tenant, requests_per_minute=requests_per_minute))
        audit.note(transaction, "limit.changed", call.tenant.id)

    transact(call, "shared", plan)


def _directory(backend: Backend) -> list[Stored[TenantName]]:
    return list(scan(backend.table, TenantName, owners.TENANT_DIRECTORY.everything))


def _deletions(backend: Backend) -> list[Stored[DeletedTenant]]:
    found = scan(backend.table, DeletedTenant, DELETED.everything)
    return sorted(found, key=lambda stored: stored.record.deleted_at)


def _listed(backend: Backend, tenant_id: str, erasure_id: str | None) -> TenantStatus:
    tenant = load(backend.table, Tenant, owners.tenant_key(tenant_id))
    assert tenant is not None
    erasure = show_erasure(tenant_wide.read(backend, Operation(tenant_id, erasure_id))) if erasure_id else None
    status: Any = "active"
    if erasure:
        status = "deleted" if erasure.receipt else "deleting"
    created_at = as_time(tenant.record.created_at)
    return TenantStatus(id=tenant_id, name=tenant.record.name, status=status, created_at=created_at, erasure=erasure)


def list_tenants(backend: Backend) -> list[TenantStatus]:
    """The living tenants by name, then the deleted ones, oldest deletion first."""
    living = sorted(_directory(backend), key=lambda entry: entry.record.name)
    return [
        *(_listed(backend, entry.record.id, None) for entry in living),
        *(_listed(backend, entry.record.id, entry.record.erasure_id) for entry in _deletions(backend)),
    ]


def last_deletion(backend: Backend, name: str) -> Operation | None:
    named = [entry.record for entry in _deletions(backend) if entry.record.name == name]
    return Operation(named[-1].id, named[-1].erasure_id) if named else None


def deletion_to_resume(backend: Backend, name: str) -> Operation | None:
    """An unfinished one comes before a new tenant that has taken the name, which a rerun must not hit."""
    earlier = last_deletion(backend, name)
    return earlier if earlier and (tenant_wide.resume(backend, earlier) or not find_tenant(backend, name)) else None


def delete_tenant(backend: Backend, name: str) -> Operation:
    """Close the tenant, free its name and start its erasure, in one transaction."""
    call = operator_call(backend, name)

    def plan(transaction: Transaction) -> ErasureRecord:
        if call.tenant.holds:
            raise ConflictError("Users of this tenant are under legal holds. Release them with `memsteward holds`.")
        erasure, tenant = tenant_wide.record(transaction, "tenant"), call.tenant
        transaction.update(call.fence.stored_tenant, changed(tenant, closed=True))
        transaction.add(Delete(owners.tenant_name_key(name)))
        entry = DeletedTenant(id=tenant.id, name=name, erasure_id=erasure.id, deleted_at=call.now)
        transaction.put(DELETED.key(tenant.id), entry)
        hand_over(transaction)
        return erasure

    return tenant_wide.start(call, transact(call, "shared", plan))


def replay_erasures(backend: Backend) -> list[tuple[str, Operation]]:
    """After a restore of the data table, start purging again all that was erased. Returns each tenant's name too."""
    started = []
    for tenant in list_tenants(backend):
        call = Call.internal(backend, tenant.id, erasing=True)
        assert call is not None
        scope: Scope = "replay" if tenant.status == "active" else "tenant_replay"
        erasure = transact(call, "shared", partial(tenant_wide.record, scope=scope))
        started.append((tenant.name, tenant_wide.start(call, erasure)))
    return started


def take_back_erased_gifts(backend: Backend) -> None:
    """The rest of an erased user's restored data is unreadable until the replay, but these lie among a project's."""
    for entry in _directory(backend):
        call = Call.internal(backend, entry.record.id, erasing=True)
        assert call is not None
        for stored in scan(call.table, ErasureRecord, erasures_area(call.tenant.id).everything):
            if user := retired_area(call, stored.record):
                for pointer in scan(call.table, Contribution, contributions_in(user).everything):
                    erase_contribution(call, pointer)


def repeat_deletions(backend: Backend) -> int:
    """In this process, for a data table that no worker knows yet. Its jobs wait there for the sweep."""
    take_back_erased_gifts(backend)
    areas = [deletions.of_tenant(entry.record.id) for entry in _directory(backend)]
    notes = (noted for area in areas for noted in scan(backend.table, deletions.Deletion, area.everything))
    return sum(repeat(backend, noted.record) for noted in notes)

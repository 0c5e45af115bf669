"""Consent and keys in an export, and back from one."""

from collections.abc import Iterator
from typing import Any, get_args

from memsteward.features.access import operations
from memsteward.features.access.consent import get_consent
from memsteward.features.access.records import KeyPointer, KeyRecord, key_key
from memsteward.kernel.call import Call
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.portability import DIFFERS, EXISTS, as_input
from memsteward.kernel.records import Stored, changed, load, random_id
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.memories import ConsentInput
from memsteward.models.privacy import ExportRecord


def exported_consent(call: Call) -> list[ExportRecord]:
    """It lies in the user's root, so no walk of their partition meets it."""
    consent = get_consent(call)
    return [ExportRecord(type="consent", data=consent.model_dump())] if consent.memories or consent.episodes else []


def import_consent(call: Call, data: dict[str, Any]) -> str | None:
    """A file withdraws nothing, and does not give back what the user has withdrawn here."""
    exported = as_input(ConsentInput, data)

    def plan(transaction: Transaction) -> str | None:
        root = call.root
        missing = [kind for kind in get_args(ConsentKind) if getattr(exported, kind) and not getattr(root, kind)]
        if not missing:
            return EXISTS
        if root.has_withdrawn:
            return DIFFERS
        transaction.put(
            call.areas.root_key,
            changed(root, **{kind: random_id() for kind in missing}),
            replaces=call.fence.stored_root,
        )
        return None

    reason = transact(call, "user", plan)
    call.fence.reload()
    return reason


def export_key(call: Call, pointer: Stored[KeyPointer]) -> Iterator[ExportRecord]:
    key = load(call.table, KeyRecord, key_key(call.tenant.id, pointer.record.key_id))
    if key and operations.is_live(call, key.record):
        yield ExportRecord(
            type="key", data=operations.show_key(key.record, pointer.record.user).model_dump(exclude={"key"})
        )


def import_key(_call: Call, _data: dict[str, Any]) -> str:
    """An export holds no secret, and a key is of no use without one."""
    return "not_portable"

"""Consent and keys in an export, and back from one."""

from collections.abc import Iterator, Sequence
from typing import Any

from memsteward.features.access import consent, operations
from memsteward.features.access.records import ConsentChangeRecord, KeyPointer, KeyRecord, key_key
from memsteward.kernel.call import Call
from memsteward.kernel.portability import DIFFERS, EXISTS, as_input
from memsteward.kernel.records import Stored, load, ref_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import Output, validated
from memsteward.models.memories import ConsentChange, ConsentInput
from memsteward.models.privacy import ExportRecord


class _ExportedConsent(Output):
    by_default: Sequence[str] = ()
    history: Sequence[ConsentChange] = ()


def exported_consent(call: Call) -> list[ExportRecord]:
    """It lies in the user's root, so no walk of their partition meets it. A default alone says nothing of a user."""
    shown = consent.current_consent(call)
    has_any = call.fence.stored_root and (shown.memories or shown.episodes or shown.history)
    return [ExportRecord(type="consent", data=shown.model_dump())] if has_any else []


def export_earlier_change(call: Call, stored: Stored[ConsentChangeRecord]) -> Iterator[ExportRecord]:
    """The changes that are too old for the `history` of the consent itself."""
    if int(ref_of(stored.key)) <= call.root.consent_changes - consent.SHOWN_CHANGES:
        yield ExportRecord(type="earlier_consent", data=consent.show_change(stored.record).model_dump())


def import_consent(transaction: Transaction, data: dict[str, Any]) -> str | None:
    """A file withdraws nothing, and does not give back what the user has withdrawn here.

    Nor does it write history: this tenant can vouch only for the import, under the notice that the file names.
    """
    call = transaction.call
    wanted, exported = as_input(ConsentInput, data), validated(_ExportedConsent, data)
    granted = [kind for kind in consent.KINDS if getattr(wanted, kind) and kind not in exported.by_default]
    notices = {consent.last_notice(exported.history, kind) for kind in granted}
    notice = notices.pop() if len(notices) == 1 else None
    missing = [kind for kind in granted if not getattr(call.root, kind)]
    if not missing:
        return EXISTS
    if call.root.has_withdrawn:
        return DIFFERS
    body = validated(ConsentInput, {"notice": notice, **{str(kind): True for kind in missing}})
    consent.change_consent(transaction, body, "import")
    # The records that follow need the consent.
    transaction.afterwards.append(call.fence.reload)
    return None


def export_key(call: Call, pointer: Stored[KeyPointer]) -> Iterator[ExportRecord]:
    key = load(call.table, KeyRecord, key_key(call.tenant.id, pointer.record.key_id))
    if key and operations.is_live(call, key.record):
        yield ExportRecord(
            type="key", data=operations.show_key(key.record, pointer.record.user).model_dump(exclude={"key"})
        )

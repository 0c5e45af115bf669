"""The import. It adds what is missing, replaces nothing, and says why it left each record out."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from memsteward.errors import (
    ConsentRequiredError,
    ForbiddenError,
    InvalidRequestError,
    LimitExceededError,
    SecretDetectedError,
    TooLargeError,
)
from memsteward.features.claims.survey import drop_survey
from memsteward.features.memories.export import upgrade_imported
from memsteward.kernel import audit, registry
from memsteward.kernel.call import Call
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.common import Id, Output, validated
from memsteward.models.privacy import ExportRecord, Imported, ImportInput
from memsteward.workflows.export.deleted import reason_to_skip


class _Whose(Output):
    agent: Id | None = None


def _load_some(call: Call, records: Sequence[ExportRecord], body: ImportInput) -> list[str | None]:
    """Load the first records. A bad one is reported and not raised, because those before it have been written."""
    first = records[0]
    if (importer := registry.importers(call.backend).get(first.type)) is None:
        return ["unknown_type"]
    kind = first.type, first.data.get("agent")
    alike = [first, *takewhile(lambda record: (record.type, record.data.get("agent")) == kind, records[1:])]
    try:
        owner = call.as_agent(validated(_Whose, first.data).agent)
        skipped = reason_to_skip(owner, first) if body.skip_deleted else None
        if skipped:
            return [skipped]
        if body.dry_run:
            return ["dry_run"]
        return importer(owner, [record.data for record in alike])
    except (ConsentRequiredError, ForbiddenError) as error:
        reason = error.code
    except (InvalidRequestError, LimitExceededError, SecretDetectedError, TooLargeError) as error:
        reason = f"{error.code}: {first.type}: {error.detail}"
    # The fault may lie in any of them.
    return [reason] if len(alike) == 1 else _load_some(call, alike[: len(alike) // 2], body)


def import_records(call: Call, body: ImportInput) -> Imported:
    """Load records of an export, in their order, for the user in Memory-User. Sending them again changes nothing.

    It needs the role `agent` to write memories and consent. It adds what is missing and replaces nothing. So it
    restores a user who was erased without `block` and, unless `skip_deleted` is set, what was deleted after the export.

    - Turns keep their `seq`, memories their versions and sources, and an episode's turns their source. So a cascade
      still reaches what was derived from an imported turn, and archiving again adds only new turns.
    - Nothing outlives its original expiry.
    - Consent is carried over, unless the user has withdrawn or refused one in this tenant since their last erasure.
      The import is recorded as one grant, under the notice that the file names.
    - A document arrives as a draft, and only if a maintainer both exported and imported it.
    - Keys, the history of consent, a session's `memories_used`, its replies' sources, and the suppression of rejected
      proposals are not carried over.
    """
    # An import writes memories and consent, which `privacy` alone must not.
    call.caller.require_role("agent")
    user_ref = call.caller.require_user()
    if (earlier := earlier_result(call, "user")) is not None:
        return Imported.model_validate(earlier)
    reasons: list[str | None] = []
    while rest := body.records[len(reasons) :]:
        reasons += _load_some(call, rest, body)
    if body.dry_run:
        return Imported(imported=0, skipped=Counter(filter(None, reasons)))
    upgrade_imported(call, body.records)
    outcome = Imported(imported=reasons.count(None), skipped=Counter(reason for reason in reasons if reason))

    def plan(transaction: Transaction) -> Imported:
        if outcome.imported:
            audit.note(transaction, "import", user_ref)
            drop_survey(transaction)
        # Without the details, which can quote the names of a record's fields.
        codes = Counter(reason.partition(":")[0] for reason in reasons if reason)
        transaction.result = {"imported": outcome.imported, "skipped": codes}
        return outcome

    return transact(call, "user", plan, Imported.model_validate)

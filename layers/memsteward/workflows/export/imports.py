"""The import. It adds what is missing, replaces nothing, and says why it left each record out."""

from collections import Counter

from memsteward.errors import (
    ConsentRequiredError,
    ForbiddenError,
    InvalidRequestError,
    LimitExceededError,
    SecretDetectedError,
    TooLargeError,
)
from memsteward.kernel import audit, registry
from memsteward.kernel.call import Call
from memsteward.kernel.transaction import Transaction, earlier_result, transact
from memsteward.models.common import Id, Output, validated
from memsteward.models.privacy import ExportRecord, Imported, ImportInput


class _Whose(Output):
    agent: Id | None = None


def _load(call: Call, record: ExportRecord) -> str | None:
    """A bad record is reported and not raised, because those before it have been written."""
    if (importer := registry.importers(call.backend).get(record.type)) is None:
        return "unknown_type"
    try:
        return importer(call.as_agent(validated(_Whose, record.data).agent), record.data)
    except (ConsentRequiredError, ForbiddenError) as error:
        return error.code
    except (InvalidRequestError, LimitExceededError, SecretDetectedError, TooLargeError) as error:
        return f"{error.code}: {record.type}: {error.detail}"


def import_records(call: Call, body: ImportInput) -> Imported:
    """Load records of an export, in their order, for the user in Memory-User. Sending them again changes nothing."""
    # An import writes memories and consent, which `privacy` alone must not.
    call.caller.require_role("agent")
    user_ref = call.caller.require_user()
    if (earlier := earlier_result(call, "user")) is not None:
        return Imported.model_validate(earlier)
    reasons = [_load(call, record) for record in body.records]
    outcome = Imported(imported=reasons.count(None), skipped=Counter(reason for reason in reasons if reason))

    def plan(transaction: Transaction) -> Imported:
        if outcome.imported:
            audit.note(transaction, "import", user_ref)
        # Without the details, which can quote the names of a record's fields.
        codes = Counter(reason.partition(":")[0] for reason in reasons if reason)
        transaction.result = {"imported": outcome.imported, "skipped": codes}
        return outcome

    return transact(call, "user", plan, Imported.model_validate)

"""Asking for an erasure, and asking after one."""

from memsteward.environment import tracing
from memsteward.errors import ForbiddenError, InvalidRequestError, LimitExceededError
from memsteward.features.access import authentication
from memsteward.kernel import audit, paging, projects
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.caller import Caller
from memsteward.kernel.owners import USER_FORMAT, Root
from memsteward.kernel.records import Area, Stored, changed, is_random_id, load, random_id
from memsteward.kernel.transaction import Transaction, no_answer, transact
from memsteward.models.common import DEFAULT_LIMIT, Id, Limit, Listing
from memsteward.models.privacy import DeletionRequest, Erasure, ErasureInput
from memsteward.routes import RECEIPT
from memsteward.workflows.erasure import ledger, parking
from memsteward.workflows.erasure.ledger import ErasureRecord, ErasureReference, show_erasure

_MOST_REQUEST_IDS = 200
# The sweep starts a request whose workflow never began after this long.
_START_SECONDS = 120


def _by_request(call: Call, request_id: str) -> Area:
    return ledger.ledger_area(call.tenant.id).within("request", call.tenant.ref("request_id", request_id))


def _by_user(call: Call) -> Area:
    return ledger.ledger_area(call.tenant.id).within("user", call.caller.require_user())


def _retire_generation(transaction: Transaction, body: ErasureInput) -> ErasureRecord:
    """The fence: with the root's generation replaced, nothing reads or writes the old partition."""
    call, root = transaction.call, transaction.call.root
    erasure = ErasureRecord(
        id=ledger.own_erasure_id(call) or random_id(),
        user_ref=call.caller.require_user(),
        generation=root.generation,
        request_ids=[body.request_id] if body.request_id else [],
        block=body.block,
        had_consent=bool(root.memories or root.episodes),
        requested_at=call.now,
        traceparent=tracing.traceparent(),
    )
    blocked_by = erasure.id if body.block else root.blocked_by
    fenced = Root(
        format=USER_FORMAT,
        generation=random_id(),
        erasures=root.erasures + 1,
        erasing=erasure.id,
        blocked_by=blocked_by,
        holds=root.holds,
    )
    transaction.put(call.areas.root_key, fenced, replaces=call.fence.stored_root)
    transaction.put(ledger.erasure_key(call.tenant.id, erasure.id), erasure, due=call.now + _START_SECONDS)
    transaction.put(_by_user(call).key(erasure.id), ErasureReference(id=erasure.id))
    projects.hide_gifts(transaction, root.generation)
    audit.note(transaction, "erasure.requested", erasure.id)
    return erasure


def _join(transaction: Transaction, running: Stored[ErasureRecord], body: ErasureInput) -> ErasureRecord:
    call, erasure = transaction.call, running.record
    if body.request_id and len(erasure.request_ids) >= _MOST_REQUEST_IDS:
        raise LimitExceededError(f"The erasure under way has {_MOST_REQUEST_IDS} request ids. Ask when it is done.")
    request_ids = [*erasure.request_ids, body.request_id] if body.request_id else erasure.request_ids
    joined = changed(erasure, request_ids=request_ids, block=erasure.block or body.block)
    if joined != erasure:
        transaction.update(running, joined)
        root = changed(call.root, blocked_by=erasure.id) if joined.block else call.root
        transaction.put(call.areas.root_key, root, replaces=call.fence.stored_root)
    return joined


def _show(call: Call, stored: Stored[ErasureRecord]) -> Erasure:
    erasure = show_erasure(stored.record)
    if call.caller.knows_of_holds:
        erasure.held = call.tenant.holds > 0 and parking.is_delayed(call, stored)
    return erasure


def _accept(call: Call, body: ErasureInput) -> ErasureRecord:
    # Kept apart by user: a request id that is reused for someone else must not spare them.
    by_request = _by_request(call, body.request_id).key(call.caller.require_user()) if body.request_id else None

    def known(erasure_id: str) -> Stored[ErasureRecord]:
        return ledger.require_erasure(call.table, call.tenant.id, erasure_id)

    def plan(transaction: Transaction) -> ErasureRecord:
        if by_request and (earlier := load(call.table, ErasureReference, by_request)):
            erasure = known(earlier.record.id).record
        else:
            running = call.root.erasing
            erasure = _join(transaction, known(running), body) if running else _retire_generation(transaction, body)
            if by_request:
                transaction.put(by_request, ErasureReference(id=erasure.id))
        transaction.result = {"id": erasure.id}
        return erasure

    erasure = transact(call, "shared", plan, lambda result: known(result["id"]).record)
    if erasure.status == "pending":
        ledger.start(call.backend, call.tenant.id, erasure)
    return erasure


def request_erasure(call: Call, body: ErasureInput) -> Erasure:
    """Erase the user. From this answer on their data is unreadable; the receipt follows.

    Their keys stop working, and no write can land, not even one already under way. Asking again while an erasure
    runs joins it. The roles `agent` and `privacy` may erase anyone in their tenant, and a `user` only themselves.

    Afterwards these remain, none of them with the user's id in clear:

    - The ledger and the receipt keep your request ids, counts and a keyed hash of the id for good, so that a restored
      backup stays unreadable.
    - An erased document leaves keyed hashes of its id and texts, and a 256-byte sketch for likeness, until the tenant
      is deleted. The notes of the user's own deletes and forgets, which are keyed hashes too, go with the erasure.
    - The audit trail keeps key ids and the user's hash for 400 days, and job queues keep the hash for 14.
    - Idempotency records keep keyed hashes of requests for shared things for a day. DynamoDB can take a few more days
      to drop these and expired audit entries.
    - Step Functions keeps random ids for 90 days, and logs keep route templates and random ids for `log_days`.
    """
    call.caller.require_user()
    erasure = show_erasure(_accept(call, body))
    if call.caller.knows_of_holds:
        erasure.held = call.tenant.holds > 0 and parking.is_delayed(call, _require(call, erasure.id))
    erasure.receipt_token = authentication.receipt_token(call.tenant, erasure.id)
    return erasure


def on_deletion_requested(backend: Backend, request: DeletionRequest, event_id: str) -> str:
    """Returns the erasure's id. A redelivered event never erases what the user has stored since."""
    tenant = authentication.find_tenant(backend, request.tenant)
    call = Call.internal(backend, tenant.id, tenant.ref("user", request.user)) if tenant else None
    if call is None:
        raise InvalidRequestError("tenant: there is no tenant of that name.")
    request_id = request.request_id or event_id
    erasure = _accept(call, ErasureInput(request_id=request_id, block=request.block))
    if erasure.status == "completed":
        ledger.announce(call, "ErasureCompleted", erasure, [request_id])
    return erasure.id


def _may_see(caller: Caller, erasure: ErasureRecord) -> bool:
    if caller.has_role(RECEIPT):
        return caller.principal.actor == erasure.id
    if caller.user_ref is None:
        return caller.has_role("privacy", "agent")
    return caller.user_ref == erasure.user_ref


def _require(call: Call, erasure_id: str) -> Stored[ErasureRecord]:
    stored = ledger.load_erasure(call, erasure_id) if is_random_id(erasure_id) else None
    if stored is None or stored.record.scope != "user" or not _may_see(call.caller, stored.record):
        raise ledger.no_such_erasure()
    return stored


def get_erasure(call: Call, erasure_id: str) -> Erasure:
    """Read an erasure's status, and its receipt once it is completed."""
    return _show(call, _require(call, erasure_id))


def list_erasures(
    call: Call, request_id: Id | None = None, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[Erasure]:
    """List erasures: those of a `request_id`, of the user in Memory-User, or all of the tenant's."""

    def of_a_user(stored: Stored[ErasureRecord]) -> Erasure | None:
        return _show(call, stored) if stored.record.scope == "user" else None

    if request_id is None and call.caller.user_ref is None and call.caller.has_role("privacy"):
        every = ledger.erasures_area(call.tenant.id).everything
        return paging.listing(call.table, ErasureRecord, every, of_a_user, limit, cursor)

    def show(reference: Stored[ErasureReference]) -> Erasure | None:
        stored = ledger.load_erasure(call, reference.record.id)
        return _show(call, stored) if stored and call.caller.user_ref in (None, stored.record.user_ref) else None

    area = _by_request(call, request_id) if request_id else _by_user(call)
    return paging.listing(call.table, ErasureReference, area.everything, show, limit, cursor)


def lift_block(call: Call, erasure_id: str) -> None:
    """Let an erased and blocked user be written for again."""
    if call.caller.principal.user_ref is not None:
        raise ForbiddenError("A credential for one user cannot lift a block.")

    def plan(transaction: Transaction) -> None:
        stored = _require(call, erasure_id)
        root = call.root_of(stored.record.user_ref)
        if root and stored.record.block:
            transaction.update(stored, changed(stored.record, block=False))
            # A later erasure's block is not this one's to lift.
            if root.record.blocked_by == erasure_id:
                transaction.update(root, changed(root.record, blocked_by=None))
            audit.note(transaction, "erasure.unblocked", erasure_id)

    transact(call, "shared", plan, no_answer)

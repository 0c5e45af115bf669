"""A user's consent to long-term memories and to episodes, and its history."""

from collections.abc import Sequence
from itertools import islice
from typing import get_args

from memsteward.errors import ForbiddenError
from memsteward.features.access.records import ConsentChangeRecord
from memsteward.kernel import audit
from memsteward.kernel.announcements import announce
from memsteward.kernel.call import Call
from memsteward.kernel.owners import ConsentKind, Grant, Root
from memsteward.kernel.projects import after_consent_ended, giver, hide_gifts
from memsteward.kernel.records import Area, changed, random_id, scan
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import as_time
from memsteward.models.memories import Consent, ConsentChange, ConsentInput

KINDS: tuple[ConsentKind, ...] = get_args(ConsentKind)
SHOWN_CHANGES = 100


def _history_area(call: Call) -> Area:
    return call.areas.user_partition.within("consent")


def show_change(change: ConsentChangeRecord) -> ConsentChange:
    return ConsentChange.model_validate(change.model_dump() | {"at": as_time(change.at)})


def _history(call: Call) -> list[ConsentChange]:
    if not call.root.consent_changes:
        return []
    newest = scan(call.table, ConsentChangeRecord, _history_area(call).everything, size=SHOWN_CHANGES, descending=True)
    return [show_change(stored.record) for stored in islice(newest, SHOWN_CHANGES)][::-1]


def _shown(call: Call, root: Root, history: list[ConsentChange]) -> Consent:
    given = [kind for kind in KINDS if root.grant(kind, call.tenant)]
    return Consent(
        memories="memories" in given,
        episodes="episodes" in given,
        by_default=[kind for kind in given if not getattr(root, kind)],
        history=history[-SHOWN_CHANGES:],
    )


def current_consent(call: Call) -> Consent:
    return _shown(call, call.root, _history(call))


def get_consent(call: Call) -> Consent:
    """Read the user's consent and its history."""
    user_ref = call.caller.require_user()
    if audit.is_officer(call):
        audit.note_read(call, "consent.read", user_ref)
    return current_consent(call)


def last_notice(history: Sequence[ConsentChange], kind: str) -> str | None:
    return next((change.notice for change in reversed(history) if getattr(change, kind)), None)


def _grant(transaction: Transaction, root: Root, kind: ConsentKind) -> Root:
    """A user who confirms the tenant's default keeps what was stored under it."""
    call = transaction.call
    if (grant := root.grant(kind, call.tenant)) is None:
        grant = Grant(random_id(), call.now)
    if not getattr(root, kind):
        transaction.check(call.fence.stored_tenant.key, call.fence.stored_tenant)
    began = {} if grant.since is None else {grant.id: grant.since}
    return changed(root, granted_at=root.granted_at | began, **{kind: grant.id})


def _withdraw(transaction: Transaction, root: Root, kind: ConsentKind) -> Root:
    call = transaction.call
    if area := call.areas.consented(kind):
        transaction.purge(area)
        if kind == "memories":
            hide_gifts(transaction, giver(call))
        after_consent_ended(transaction)
        announce(transaction, "ConsentWithdrawn", subject=call.caller.require_user(), consent=kind)
    return changed(
        root,
        has_withdrawn=True,
        never_withdrawn=[other for other in KINDS if other != kind and not root.has_refused(other)],
        granted_at={grant: at for grant, at in root.granted_at.items() if grant != getattr(root, kind)},
        **{kind: None},
    )


def change_consent(transaction: Transaction, body: ConsentInput, by: str) -> Consent:
    """Saying again what already holds adds nothing to the history, unless the notice is a new one."""
    call = transaction.call
    root, history, changes = call.root, _history(call), {}
    for kind in KINDS:
        wanted, has_granted = getattr(body, kind), getattr(root, kind) is not None
        if wanted and not (has_granted and body.notice in (None, last_notice(history, kind))):
            root, changes[kind] = _grant(transaction, root, kind), True
        elif wanted is False and (has_granted or not root.has_refused(kind)):
            root, changes[kind] = _withdraw(transaction, root, kind), False
    if not changes:
        return _shown(call, root, history)
    root = changed(root, consent_changes=root.consent_changes + 1)
    change = ConsentChangeRecord.model_validate(
        {"at": call.now, "notice": body.notice, "by": by, "actor": call.caller.principal.actor, **changes}
    )
    transaction.put(_history_area(call).key(f"{root.consent_changes:09d}"), change)
    transaction.put(call.areas.root_key, root, replaces=call.fence.stored_root)
    return _shown(call, root, [*history, show_change(change)])


def put_consent(call: Call, body: ConsentInput) -> Consent:
    """Grant or withdraw consent. Withdrawing hides the data at once and purges it.

    On AWS a withdrawal puts `ConsentWithdrawn` on the stack's bus, from the source `memsteward`, at least once and in
    no fixed order. Its detail has `tenant`, `subject` (a keyed hash of the user's id), `consent`, `at` and an
    `event_id` that a repeat shares. Switching off a default consent sends no event.
    """
    by = "user" if call.caller.has_role("user") else "agent"
    if audit.is_officer(call):
        by = "privacy"
    if by == "privacy" and (body.memories or body.episodes):
        raise ForbiddenError("The role privacy can withdraw consent, but not grant it.")

    def plan(transaction: Transaction) -> Consent:
        if by == "privacy" and False in (body.memories, body.episodes):
            audit.note(transaction, "consent.withdrawn", call.caller.require_user())
        return change_consent(transaction, body, by)

    return transact(call, "user", plan, lambda _: current_consent(call))

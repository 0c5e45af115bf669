"""Reading the audit trail."""

import time
from collections.abc import Iterator
from dataclasses import replace

from memsteward.kernel import paging
from memsteward.kernel.audit import AUDIT_SECONDS, AuditRecord
from memsteward.kernel.call import Call
from memsteward.kernel.records import pages, ref_of, scan
from memsteward.models.admin import AuditEvent
from memsteward.models.common import DEFAULT_LIMIT, Id, Limit, Listing, Time, as_time

# A long stretch without a match ends the page early, so that the request does not time out.
PAGE_SECONDS = 15


def _targets_of_user(call: Call) -> set[str]:
    """The user's ref, and the ids of their erasures."""
    user_ref = call.caller.require_user()
    erasures = call.tenant.control("erasures").within("user", user_ref).everything
    return {user_ref, *(ref_of(item.key) for page in pages(call.table, erasures) for item in page)}


def list_audit(
    call: Call,
    since: Time | None = None,
    until: Time | None = None,
    action: Id | None = None,
    about_user: bool = False,
    limit: Limit = DEFAULT_LIMIT,
    cursor: str | None = None,
) -> Listing[AuditEvent]:
    """List the audit trail, newest first, from `since` up to but not including `until`.

    The `action` `key` also matches `key.created`. With `about_user`, only what concerned the user in Memory-User.
    Follow `next` until it is null; a page before that can be empty.
    """
    targets, deadline = _targets_of_user(call) if about_user else None, time.monotonic() + PAGE_SECONDS
    after, before = (at and f"{max(round(at.timestamp() * 1000), 0):015d}" for at in (since, until))
    trail = replace(call.tenant.control("audit").everything, after=after or None, before=before or None)
    span, stopped_at = paging.resume(trail, cursor, descending=True), None

    def is_wanted(event: AuditRecord) -> bool:
        return (
            event.at + AUDIT_SECONDS > call.now
            and (call.caller.knows_of_holds or not event.action.startswith("hold."))
            and (action is None or f"{event.action}.".startswith(f"{action}."))
            and (targets is None or not targets.isdisjoint((event.target, event.subject)))
        )

    def entries() -> Iterator[tuple[str, AuditEvent]]:
        nonlocal stopped_at
        size = 1000 if action or targets else max(limit + 1, 50)
        for stored in scan(call.table, AuditRecord, span, size=size, descending=True):
            position, event = paging.cursor_at(trail, stored.key.sort), stored.record
            if is_wanted(event):
                yield position, AuditEvent.model_validate(event.model_dump() | {"at": as_time(event.at)})
            if time.monotonic() > deadline:
                stopped_at = position
                return

    if span.bounds[0] > span.bounds[1]:
        return Listing(items=[])
    page = paging.fill(entries(), limit)
    return Listing(items=page.items, next=page.next or stopped_at)

"""Reviewing across users. Each proposal is read from its user's partition when it is shown."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from memsteward.errors import NotFoundError
from memsteward.features.memories import decisions, proposals, review_queue
from memsteward.features.memories.review_queue import ReviewEntry
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import audit, owners, paging
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.owners import UserName
from memsteward.kernel.records import Stored, load, ref_of, value_of
from memsteward.models.common import DEFAULT_LIMIT, Id, Limit, Listing
from memsteward.models.memories import Proposal
from memsteward.models.review import ReviewItem

_ID = re.compile(r"([0-9a-f]{32})-([0-9a-f]{28})")
# A long stretch with nothing to show ends the page early, so that the request does not time out.
PAGE_SECONDS = 10


def _sees_users(call: Call) -> bool:
    """A key with the roles `privacy` and `agent`, such as a tenant's first, can list and read every user anyway."""
    caller = call.caller
    return caller.supports or (caller.knows_of_holds and caller.has_role("agent"))


def _open(call: Call, user_ref: str) -> ScopeView:
    return ScopeView.of_user(audit.with_users_rights(review_queue.for_user(call, user_ref), SUPPORTING))


def _name(user: Call) -> str | None:
    stored = load(user.table, UserName, owners.name_key(user.areas.user_partition))
    return stored.record.user if stored else None


def _item(user: Call, proposal: Proposal) -> ReviewItem:
    review_id = f"{user.caller.require_user()}-{proposal.id}"
    if _sees_users(user):
        return ReviewItem(id=review_id, user=_name(user), proposal=proposal)
    return ReviewItem(id=review_id, proposal=proposal.model_copy(update={"sources": [], "reason": None, "agent": None}))


def list_review(
    call: Call, project: Id | None = None, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[ReviewItem]:
    """List the proposals that wait: those for projects, then users' own, each user's together and oldest first.

    Sensitive ones are left out, as are those that rest on a withheld sentence. A maintainer gets only those for
    projects, and not who made them. Follow `next` until it is null; a page before that can be empty.

    For the role `support`, the audit trail has `user.opened` for each user on the page, as it has for each other
    request that opens a user. That role never sees withheld sentences or a session's `state`.
    """
    queue, opened = review_queue.queue_area(call), cache(partial(_open, call))
    span = (queue if _sees_users(call) and project is None else queue.within("projects")).everything
    project_ref = project and call.tenant.ref("project", project)

    def show(entry: Stored[ReviewEntry]) -> ReviewItem | None:
        if project_ref not in (None, entry.record.project_ref):
            return None
        view = opened(review_queue.user_of(entry.key))
        stored = review_queue.waiting(view, ref_of(entry.key))
        if stored is None:
            review_queue.drop(call, entry)
        if stored is None or proposals.is_only_for_its_user(view, stored):
            return None
        return _item(view.call, proposals.show_proposal(view.call, stored, value_of(call.table, stored)))

    page = paging.listing(call.table, ReviewEntry, span, show, limit, cursor, seconds=PAGE_SECONDS)
    if _sees_users(call):
        audit.note_opened(call, {item.id.partition("-")[0] for item in page.items})
    return page


def _decide(call: Call, review_id: str, decide: Callable[[Call, str], Proposal]) -> ReviewItem:
    if parts := _ID.fullmatch(review_id):
        user_ref, proposal_id = parts.groups()
        user = _open(replace(call, conditions=replace(call.conditions, idempotency=None)), user_ref).call
        if _sees_users(call) or proposals.get_proposal(user, proposal_id).scope != "user":
            return _item(user, decide(user, proposal_id))
    raise NotFoundError("There is no such proposal. Pass an `id` from GET /v1/review.")


def approve_review(call: Call, review_id: str) -> ReviewItem:
    """Approve a proposal from the review. Approving it again changes nothing.

    If-Match and If-None-Match are held against the memory that it would replace.
    """
    return _decide(call, review_id, decisions.approve_proposal)


def reject_review(call: Call, review_id: str) -> ReviewItem:
    """Reject a proposal from the review. Rejecting it again changes nothing."""
    return _decide(call, review_id, decisions.reject_proposal)

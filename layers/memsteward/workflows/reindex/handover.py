"""A migration's own jobs lie in one tenant, and must outlive it."""

from memsteward.kernel.indexes import INDEX_STATE_KEY, load_index_state
from memsteward.kernel.records import changed
from memsteward.kernel.transaction import Transaction
from memsteward.workflows.reindex.coordination import EveryTenant, queued_in, tenants_after
from memsteward.workflows.reindex.retirement import DropIndex


def hand_over(transaction: Transaction) -> None:
    """Give them to another tenant, in the transaction that closes this one."""
    call = transaction.call
    # They are enqueued with a change of the state, so none can slip in before the commit.
    transaction.check(INDEX_STATE_KEY, load_index_state(call.backend)[1])
    rounds, drops = queued_in(call, EveryTenant), queued_in(call, DropIndex)
    others = (other for _, other in tenants_after(call.backend) if other.tenant.id != call.tenant.id)
    if not (rounds or drops) or (heir := next(others, None)) is None:
        return
    transaction.check(heir.fence.stored_tenant.key, heir.fence.stored_tenant)
    for job in rounds:
        # From the start, since it may take the place of one that has not got as far.
        transaction.enqueue(changed(job, after=None), job.job_kind, area=heir.areas.shared)
    for drop in drops:
        transaction.enqueue(drop, drop.index, area=heir.areas.shared)

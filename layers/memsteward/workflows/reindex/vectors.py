"""Giving memories and episodes vectors of the model that now serves. Until then they rank by keywords."""

from memsteward.features.episodes.jobs import ask_for_vectors as ask_for_episode_vectors
from memsteward.features.memories.vectors import ask_for_vectors
from memsteward.kernel.call import Call
from memsteward.kernel.fan_out import for_every_user
from memsteward.kernel.indexes import active_embedder
from memsteward.kernel.purge import areas_within
from memsteward.kernel.records import Stored, changed
from memsteward.kernel.transaction import Job, Transaction, transact


class ReembedTenant(Job):
    """Does the users, and then one shared scope each time it runs."""

    KIND = "reembed_tenant"

    after: str | None = None


class ReembedUser(Job):
    KIND = "reembed_user"


def reembed_tenant(call: Call, job: Stored[ReembedTenant]) -> ReembedTenant | None:
    if active_embedder(call.backend) is None:
        return None
    if job.record.after is None:
        transact(call, "shared", lambda transaction: for_every_user(transaction, ReembedUser))
    scope = next(areas_within(call.table, call.areas.shared.within("memories"), job.record.after), None)
    if scope is None:
        return None
    transact(call, "shared", lambda transaction: ask_for_vectors(transaction, scope))
    return changed(job.record, after=scope.prefix + "~")


def reembed_user(call: Call, _: Stored[ReembedUser]) -> None:
    def plan(transaction: Transaction) -> None:
        if area := call.areas.consented("memories"):
            ask_for_vectors(transaction, area)
        if call.areas.consented("episodes"):
            ask_for_episode_vectors(transaction)

    transact(call, "user", plan)

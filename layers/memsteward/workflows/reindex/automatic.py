"""Following a local server's flags: another embedder or another place for the index starts a migration."""

from collections.abc import Collection

from memsteward.kernel.backend import Backend
from memsteward.kernel.indexes import IndexSpace, IndexState, index_state, load_index_state
from memsteward.kernel.records import changed
from memsteward.kernel.transaction import Transaction
from memsteward.workflows.reindex import migration
from memsteward.workflows.reindex.coordination import Pause, change_state, in_every_tenant
from memsteward.workflows.reindex.retirement import retire
from memsteward.workflows.reindex.vectors import ReembedTenant


def follow_configuration(backend: Backend, misplaced: Collection[str] = ()) -> IndexState:
    """Begin, keep or give up a migration, so that it leads to the configured embedder.

    `misplaced` names the indexes that lie elsewhere than is now configured.
    """
    wanted = backend.default_embedder

    def fits(space: IndexSpace) -> bool:
        return space.embedder == wanted and space.name not in misplaced

    def decide(transaction: Transaction, state: IndexState) -> IndexState:
        standby = state.standby
        if not was_stored:
            # Memories may have been written under any embedder before one was recorded.
            in_every_tenant(transaction, ReembedTenant)
        if standby and fits(standby) and state.phase != "promoted" and (state.automatic or not fits(state.active)):
            return changed(state, automatic=True)
        # A server that runs without an embedder leaves gaps in the vectors of every index that it writes to.
        has_gaps = state.automatic and standby is not None and standby.embedder == "none"
        if not fits(state.active) or has_gaps:
            return changed(
                migration.begin(transaction, retire(transaction, state, active=state.active), wanted), automatic=True
            )
        if standby and (state.automatic or (wanted == "none" and standby.embedder != wanted)):
            return retire(transaction, state, active=state.active)
        return state

    was_stored = load_index_state(backend)[1] is not None
    return change_state(backend, decide)


def finish(backend: Backend, pause: Pause) -> None:
    """Promote as soon as the new index is complete. The server's options chose it, so it is not compared first."""
    if index_state(backend).automatic:
        migration.start(backend)
        migration.wait_until_built(backend, pause)
        migration.promote(backend, force=True, keep_old=False)

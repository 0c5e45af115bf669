"""The steps of a migration. Each can be repeated, and picks up where it was stopped."""

from collections.abc import Callable, Sequence

from memsteward.errors import ConflictError, InvalidRequestError, UnavailableError
from memsteward.features.documents.jobs import EmbedDocument
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import CanaryScore, IndexSpace, IndexState, embeds, index_state
from memsteward.kernel.records import changed, random_id
from memsteward.kernel.transaction import Transaction
from memsteward.workflows.reindex import canaries
from memsteward.workflows.reindex.backfill import Build, CopyDocument, Progress, progress
from memsteward.workflows.reindex.canaries import Canary, CompareIndexes, Outcome
from memsteward.workflows.reindex.coordination import (
    EveryTenant,
    Pause,
    all_failing,
    candidate,
    change_state,
    enqueue,
    every_tenant,
    in_every_tenant,
    queued,
    wait_for,
)
from memsteward.workflows.reindex.retirement import DropIndex, retire
from memsteward.workflows.reindex.vectors import ReembedTenant

_SEE_LOG = "The worker's log has the cause, and it keeps trying."


def begin(transaction: Transaction, state: IndexState, embedder: str) -> IndexState:
    """A name is never used twice, so nothing meant for an earlier index can reach this one."""
    in_every_tenant(transaction, Build)
    standby = IndexSpace(f"passages-{random_id()}", embedder)
    return IndexState(active=state.active, standby=standby, retired=state.retired)


def start(backend: Backend, embedder: str | None = None) -> IndexState:
    """Begin a new index, by default with the serving embedder, or take up the one that was begun."""
    if embedder not in (None, "none") and not embeds(backend):
        raise InvalidRequestError(
            "The deployment runs with the embedder `none`, so it can make no vectors. Locally, restart "
            "`memsteward serve` with the new --embedder, which migrates by itself. On AWS, deploy with it first."
        )
    if embedder is not None:
        backend.open_embedder(embedder)

    def decide(transaction: Transaction, state: IndexState) -> IndexState:
        if state.standby is None:
            return begin(transaction, state, embedder or (state.active.embedder if embeds(backend) else "none"))
        if state.phase == "promoted":
            raise ConflictError("The previous index is still kept. Run `memsteward reindex drop` first.")
        if embedder not in (None, state.standby.embedder):
            raise ConflictError(
                f"An index for {state.standby.embedder} is being built. Finish it with `memsteward reindex`, "
                "or run `memsteward reindex rollback` first."
            )
        in_every_tenant(transaction, Build)
        return state

    return change_state(backend, decide)


def _note(backend: Backend, space: IndexSpace, **fields: object) -> None:
    change_state(backend, lambda _, state: changed(state, standby=candidate(state, space), **fields))


def wait_until_built(backend: Backend, pause: Pause, report: Callable[[Progress], None] = lambda _: None) -> None:
    space = candidate(index_state(backend))

    def look() -> Progress | None:
        candidate(index_state(backend), space)
        jobs, made = queued(backend, EveryTenant, Build, CopyDocument, EmbedDocument), progress(backend, space)
        jobs = [job for job in jobs if not isinstance(job, EmbedDocument) or job.index == space.name]
        report(made)
        if made.complete:
            return made
        if all_failing(jobs):
            raise UnavailableError(
                f"{made.documents - made.written} documents cannot be indexed; the old index still serves. {_SEE_LOG} "
                "Run `memsteward reindex` to go on, or `memsteward reindex rollback`."
            )
        if not jobs and made.written < made.documents:
            # Such as documents approved meanwhile, whose own jobs are held up by a broken old index.
            start(backend)
        return None

    wait_for(look, pause)
    # From here on, no version starts to serve before both indexes have it.
    _note(backend, space, phase="built")


def _built(backend: Backend) -> tuple[IndexState, IndexSpace]:
    state = index_state(backend)
    space = candidate(state)
    if state.phase != "built" and not (made := progress(backend, space)).complete:
        raise ConflictError(
            f"The new index has {made.searchable} of {made.documents} documents. Wait, or run `memsteward reindex`."
        )
    return state, space


def compare(backend: Backend, pause: Pause) -> CanaryScore:
    """Have the worker compare both indexes on queries that it derives from each tenant's documents."""
    (_, space), this_round = _built(backend), random_id()
    asked = every_tenant(backend)
    for call in asked:
        enqueue(call, CompareIndexes(round=this_round))

    def look() -> CanaryScore | None:
        jobs, ids = queued(backend, CompareIndexes), {call.tenant.id for call in asked}
        stored = [canaries.stored_comparison(call) for call in every_tenant(backend) if call.tenant.id in ids]
        verdicts = [each.record.verdict for each in stored if each and each.record.round == this_round]
        if len(verdicts) == len(stored):
            return CanaryScore(*map(sum, zip(*verdicts, strict=True)))
        if not jobs:
            raise ConflictError("Someone else compared these indexes meanwhile. See `memsteward reindex status`.")
        if all_failing(jobs):
            raise UnavailableError(f"The new index cannot be searched; the old one still serves. {_SEE_LOG}")
        return None

    verdict = wait_for(look, pause)
    _note(backend, space, verdict=verdict)
    return verdict


def compare_on(call: Call, given: Sequence[Canary]) -> list[Outcome]:
    """Compare on the operator's queries, in this process, since handing them to a job would store them."""
    state, space = _built(call.backend)
    outcomes = canaries.ask_both(call, state.active, space, given)
    if not outcomes:
        raise InvalidRequestError("The serving index finds nothing for these queries. Name the expected documents.")
    _note(call.backend, space, verdict=canaries.verdict_of(outcomes))
    return outcomes


def promote(backend: Backend, *, force: bool = False, keep_old: bool = True) -> IndexState:
    """Let the new index serve. `force` overrides the canaries, but nothing promotes an incomplete index."""
    _, space = _built(backend)

    def decide(transaction: Transaction, state: IndexState) -> IndexState:
        candidate(state, space)
        if not (force or (state.verdict and state.verdict.passed)):
            why = "did worse on the canary queries" if state.verdict else "has not been compared with the old one"
            raise ConflictError(
                f"The new index {why}, so the old one still serves. "
                "Go on with `memsteward reindex compare`, `promote --force` or `rollback`."
            )
        in_every_tenant(transaction, ReembedTenant)
        if keep_old:
            return IndexState(active=space, standby=state.active, phase="promoted", retired=state.retired)
        return retire(transaction, state, active=space)

    return change_state(backend, decide)


def roll_back(backend: Backend) -> IndexState:
    """Return to the old index, which got every write meanwhile, and drop the new one."""

    def decide(transaction: Transaction, state: IndexState) -> IndexState:
        if state.standby is None:
            raise ConflictError("There is no migration to roll back. To return to an embedder, reindex with it.")
        if state.phase != "promoted":
            return retire(transaction, state, active=state.active)
        in_every_tenant(transaction, ReembedTenant)
        return retire(transaction, state, active=state.standby)

    return change_state(backend, decide)


def drop(backend: Backend, *, abandon: bool = False) -> IndexState:
    """Give up the index that served before a promotion, and take up any drop that was held up."""

    def decide(transaction: Transaction, state: IndexState) -> IndexState:
        if state.standby and state.phase == "promoted":
            state = retire(transaction, state, active=state.active)
        elif state.standby and not state.retired:
            raise ConflictError(
                "The new index has not been promoted. To give it up, run `memsteward reindex rollback`."
            )
        return _ask_to_drop(transaction, state, abandon)

    return change_state(backend, decide)


def wait_until_dropped(backend: Backend, pause: Pause) -> None:
    def look() -> bool | None:
        jobs = queued(backend, DropIndex)
        if not index_state(backend).retired:
            return True
        if all_failing(jobs):
            raise UnavailableError(
                f"The retired index cannot be dropped, and erasures of documents wait for it. {_SEE_LOG} "
                "If it no longer exists, run `memsteward reindex drop --abandon`."
            )
        if not jobs:
            # The job was lost with the only tenant.
            change_state(backend, _ask_to_drop)
        return None

    wait_for(look, pause)


def _ask_to_drop(transaction: Transaction, state: IndexState, abandon: bool = False) -> IndexState:
    for space in state.retired:
        transaction.enqueue(DropIndex(index=space.name, abandon=abandon), space.name)
    return state

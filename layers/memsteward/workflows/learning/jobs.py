"""Learning from a session and archiving it in the background."""

from dataclasses import replace

from memsteward.errors import ConflictError, ConsentRequiredError, NotFoundError
from memsteward.features.episodes.archive import archive_batch
from memsteward.features.sessions.learning import Archive, Learn, progress_of, session_of_job
from memsteward.kernel.call import Call
from memsteward.kernel.daily_calls import take_call
from memsteward.kernel.jobs import PostponedError
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import Transaction, transact
from memsteward.workflows.learning import batches
from memsteward.workflows.learning.reading import next_batch

# How often work that is past the day's calls looks again, since the limit may also be raised.
_WAIT_SECONDS = 1800


def learn(call: Call, job: Stored[Learn]) -> float | None:
    head, model = session_of_job(call, job.record), call.backend.language_model
    asked = job.record.up_to is not None
    if head is None or model is None or not (asked or call.tenant.settings.learning.idle_seconds):
        return None
    call = call.as_agent(head.record.agent)
    # A request lapses with the consent under which it was made.
    if asked and progress_of(call, head.record, "memories") != head.record.progress.get("memories"):
        return None
    # Turns that came after the hand-over wait until the session is quiet again.
    up_to = job.record.up_to or head.record.handed_over_to
    if (batch := next_batch(call, head, asked=asked, up_to=up_to)) is None:
        return None
    call.backend.meter.record("LearningBacklogAge", max(0, call.now - job.record.queued_at), "Seconds")
    if not (asked or any(turn.role == "user" for turn in batch.turns)):
        batch = replace(batch, turns=[])
    most_calls = call.tenant.settings.learning.daily_calls
    if batch.turns and not (asked or take_call(call, "learning", most_calls)):
        return _WAIT_SECONDS

    def count_verifying() -> None:
        if not (asked or take_call(call, "learning", most_calls, finishing=True)):
            raise PostponedError(_WAIT_SECONDS)

    try:
        learnt = batches.learn_batch(call, model, batch, count_verifying)
    except (ConflictError, ConsentRequiredError, NotFoundError):
        # Something was deleted or withdrawn meanwhile. The next run sees what is left.
        return 0
    if learnt.stalled:
        raise batches.stalled()
    return 0


def archive(call: Call, job: Stored[Archive]) -> float | None:
    def plan(transaction: Transaction) -> bool:
        head = session_of_job(call, job.record)
        progress = progress_of(call, head.record, "episodes") if head else None
        if not (head and progress and call.tenant.settings.learning.idle_seconds):
            return True
        return archive_batch(transaction, head.record.id, after=progress.unasked_after).is_complete

    if (session := session_of_job(call, job.record)) is None:
        return None
    return None if transact(call.as_agent(session.record.agent), "user", plan) else 0

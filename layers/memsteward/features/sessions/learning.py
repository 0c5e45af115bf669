"""When a session is handed over to be learnt from and archived. The jobs themselves are in `workflows/learning`.

An append stores no job. It only brings the head's due time forward, and the sweep does the rest.
"""

from typing import get_args

from memsteward.features.sessions.records import Head, Progress, SessionHead
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.records import changed, load
from memsteward.kernel.resources import alive, living
from memsteward.kernel.transaction import Job, Transaction, transact


class SessionJob(Job):
    session: str
    incarnation: str


class Learn(SessionJob):
    KIND = "learn"
    MAY_STOP = True

    queued_at: float
    # Set if it finishes a request that reached this turn. The tenant's settings and daily calls then do not apply.
    up_to: int | None = None


class Archive(SessionJob):
    KIND = "archive"
    MAY_STOP = True


def session_of_job(call: Call, job: SessionJob) -> Head | None:
    return living(call, SessionHead, call.areas.personal.key(job.session), job.incarnation)


def progress_of(call: Call, record: SessionHead, kind: ConsentKind) -> Progress | None:
    """How far a session has been read under the present consent. None without that consent."""
    if (area := call.areas.consented(kind)) is None:
        return None
    noted = record.progress.get(kind)
    if noted and noted.grant == area.prefix:
        return noted
    since = call.areas.consented_since(kind)
    older = 0 if since is not None and since < record.cap.renewed_at else record.last_seq
    return Progress(grant=area.prefix, unasked_after=older, read_to=older)


def before_append(call: Call, record: SessionHead) -> SessionHead:
    """Note where each consent began, since the turns before that are read only on request."""
    if call.tenant.settings.learning.idle_seconds is None:
        return record
    progress = {kind: found for kind in get_args(ConsentKind) if (found := progress_of(call, record, kind))}
    start = min((each.unasked_after for each in progress.values()), default=0)
    return changed(record, progress=progress, handed_over_to=max(record.handed_over_to, start))


def _hand_over(transaction: Transaction, head: Head) -> SessionHead:
    call, record = transaction.call, head.record
    session, name = head.key.sort, record.incarnation
    if call.backend.language_model and progress_of(call, record, "memories"):
        transaction.enqueue(Learn(session=session, incarnation=name, queued_at=call.now), name)
    if progress_of(call, record, "episodes"):
        transaction.enqueue(Archive(session=session, incarnation=name), name)
    return changed(record, handed_over_to=record.last_seq)


def _is_unlearnt(call: Call, record: SessionHead) -> bool:
    progress = progress_of(call, record, "memories")
    learns = call.tenant.settings.learning.idle_seconds and call.backend.language_model and record.progress
    return bool(learns and progress and progress.read_to < record.last_user_seq)


def visit(call: Call, due: Head) -> None:
    """The sweep's step for a session: hand it over if it is ripe, and remove it if it has ended."""

    def plan(transaction: Transaction) -> None:
        if head := alive(call, load(call.table, SessionHead, due.key)):
            ripe = head.record.ripe_at(call.tenant) <= call.now
            record = _hand_over(transaction, head) if ripe else head.record
            transaction.update(head, record, due=record.due_at(call.tenant))

    if alive(call, due):
        transact(call, "user", plan)
        return
    expire(call, due)
    if _is_unlearnt(call, due.record):
        call.backend.meter.record("SessionsExpiredUnlearnt", 1, "Count")

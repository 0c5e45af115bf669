"""Bringing a summary up to date in the background."""

from typing import Any

from memsteward.domain.summaries import Stretch
from memsteward.errors import UnavailableError
from memsteward.features.claims.documents import Documents
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SessionHead, SummaryPart, SummaryRecord
from memsteward.features.sessions.summaries import Summarise, store_summary
from memsteward.features.summaries.folding import (
    fold,
    last_to_summarise,
    marks_revision,
    still_true,
    turn_batches,
    unchanged_since,
)
from memsteward.features.summaries.parts import first_to_make, hash_up_to, read_parts
from memsteward.kernel.call import Call
from memsteward.kernel.jobs import PostponedError
from memsteward.kernel.records import Stored, changed, load
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, transact


def _note_failure(call: Call, read: Head) -> None:
    def plan(transaction: Transaction) -> None:
        if (head := unchanged_since(call, read)) and not head.record.summary_failed:
            transaction.update(head, changed(head.record, summary_failed=True))

    transact(call, "user", plan)


def _require_parts(call: Call, head: Head, stretches: list[Stretch], closed: list[str]) -> list[SummaryPart]:
    """If one has been withdrawn since it was seen, the job starts again."""
    parts = read_parts(call, head, stretches, Documents(call, closed))
    if len(parts) < len(stretches):
        raise PostponedError(0, progressed=True)
    return [part.record for part in parts.values()]


def _made_part(call: Call, head: Head, stretch: Stretch, closed: list[str], failures: int) -> SummaryPart:
    divided = _require_parts(call, head, stretch.divided(), closed)
    turns = [] if divided else list(records.read_turns(call, head, stretch.after, stretch.last))
    fields: dict[str, Any] = {"text": "", "from_seq": stretch.after + 1, "model_id": "", "updated_at": call.now}
    if divided or turns:
        fields = fold(call, head, divided, turns, closed, failures).model_dump()
    fields |= {"to_seq": stretch.last, "source_hash": hash_up_to(call, head, stretch.last)}
    return SummaryPart(**fields, length=stretch.length, deleted_turns=head.record.deleted_turns)


def _from_parts(call: Call, head: Head, up_to: int, closed: list[str], failures: int) -> SummaryRecord | None:
    stretches = Stretch.covering(up_to)
    parts = _require_parts(call, head, stretches, closed)
    turns = list(records.read_turns(call, head, stretches[-1].last if stretches else 0, up_to))
    if not (parts or turns):
        return None
    summary = fold(call, head, parts, turns, closed, failures)
    return changed(summary, source_hash=hash_up_to(call, head, up_to)) if parts else summary


def _next_step(call: Call, head: Head, job: Summarise) -> tuple[SummaryRecord | None, bool]:
    """A part that is missing, or else the summary, and whether more is to be done after it. It takes one model call."""
    stored = load(call.table, SummaryRecord, records.summary_key(head))
    before = stored.record if stored else None
    closed = sorted({*job.closed_documents, *(before.closed_documents if before else ())})
    documents, at_least_to = Documents(call, closed), job.at_least_to
    if before and not documents.still_hold(before.documents):
        at_least_to = max(at_least_to, before.to_seq)
        before = None
    up_to = last_to_summarise(call, head, at_least_to)
    batch = next(turn_batches(call, head, before.to_seq, up_to), []) if before else []
    if before and not batch:
        return None, False
    reached = batch[-1][0].record.seq if batch else up_to
    wanted = Stretch.ending_within(before.to_seq, reached) if before else Stretch.covering(up_to)
    if stretch := first_to_make(call, head, wanted, documents):
        return _made_part(call, head, stretch, closed, job.failures), True
    if before:
        return fold(call, head, [before], batch, closed, job.failures), reached < up_to
    return _from_parts(call, head, up_to, closed, job.failures), False


def _store_part(transaction: Transaction, head: Head, part: SummaryPart) -> None:
    key = records.summary_part_key(head, Stretch(part.to_seq - part.length, part.length))
    transaction.check(head.key, head)
    transaction.put(key, part, replaces=load(transaction.call.table, SummaryPart, key), ttl=head.record.native_ttl)


def summarise(call: Call, job: Stored[Summarise]) -> float | None:
    read = alive(call, load(call.table, SessionHead, call.areas.personal.key(job.record.session)))
    if read is None:
        return None
    if call.now < job.record.not_before:
        return job.record.not_before - call.now
    marks = marks_revision(call)
    try:
        made, has_more = _next_step(call, read, job.record)
    except UnavailableError:
        _note_failure(call, read)
        raise
    if made is None:
        return None

    def plan(transaction: Transaction) -> bool:
        head = still_true(transaction, read, marks)
        if head and isinstance(made, SummaryPart):
            _store_part(transaction, head, made)
        elif head and made:
            transaction.update(head, store_summary(transaction, head, made))
        return head is not None

    return None if transact(call, "user", plan) and not has_more else 0

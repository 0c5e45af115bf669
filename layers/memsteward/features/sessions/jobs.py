"""What happens to a session in the background: summarising it, and removing notes that have ended."""

from itertools import islice

from memsteward.errors import UnavailableError
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SessionHead, SummaryRecord
from memsteward.features.sessions.scratch import DropOutdatedNotes, NoteRecord, details_of, is_current, notes_area
from memsteward.features.sessions.summaries import (
    Summarise,
    fold,
    last_to_summarise,
    marks_revision,
    still_true,
    store_summary,
    turn_batches,
    unchanged_since,
)
from memsteward.kernel.call import Call
from memsteward.kernel.expiry import expire
from memsteward.kernel.records import Stored, changed, load, scan
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, transact

_NOTES_PER_TRANSACTION = 50


def remove_outdated_notes(call: Call, job: Stored[DropOutdatedNotes]) -> float | None:
    def plan(transaction: Transaction) -> float | None:
        head = records.session_of(call, call.areas.personal.key(job.record.details))
        if head is None:
            return None
        # If the anchors moved again after being read, a new note would look outdated.
        transaction.check(head.key, head)
        details = details_of(call, head)
        notes = scan(call.table, NoteRecord, notes_area(head).everything)
        outdated = list(islice((note for note in notes if not is_current(call, note, details)), _NOTES_PER_TRANSACTION))
        for note in outdated:
            transaction.delete(note)
        return 0 if len(outdated) == _NOTES_PER_TRANSACTION else None

    return transact(call, "user", plan)


def expire_note(call: Call, note: Stored[NoteRecord]) -> None:
    expire(call, note, Transaction.delete)


def _note_failure(call: Call, read: Head) -> None:
    def plan(transaction: Transaction) -> None:
        if (head := unchanged_since(call, read)) and not head.record.summary_failed:
            transaction.update(head, changed(head.record, summary_failed=True))

    transact(call, "user", plan)


def summarise(call: Call, job: Stored[Summarise]) -> float | None:
    read = alive(call, load(call.table, SessionHead, call.areas.personal.key(job.record.session)))
    if read is None:
        return None
    before = load(call.table, SummaryRecord, records.summary_key(read))
    batches = turn_batches(call, read, read.record.summary_to, last_to_summarise(call, read, job.record.at_least_to))
    if (batch := next(batches, None)) is None:
        return None
    marks = marks_revision(call)
    try:
        summary = fold(call, read, before.record if before else None, batch, job.record.failures)
    except UnavailableError:
        _note_failure(call, read)
        raise

    def plan(transaction: Transaction) -> bool:
        if head := still_true(transaction, read, marks):
            transaction.update(head, store_summary(transaction, head, summary))
        return head is not None

    return None if transact(call, "user", plan) and next(batches, None) is None else 0

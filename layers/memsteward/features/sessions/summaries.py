"""Asking for, storing and withdrawing a session's summary. `features/summaries` makes it."""

from collections.abc import Collection

from pydantic import Field

from memsteward.domain import summaries as rules
from memsteward.domain.summaries import Stretch
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SessionHead, SummaryPart, SummaryRecord
from memsteward.kernel.records import changed, load, load_many
from memsteward.kernel.transaction import Job, Transaction
from memsteward.models.common import as_time
from memsteward.models.sessions import Summary

# A model is paid by the call, so it is asked only once this many more turns can be folded in.
MODEL_STRIDE = 10
_IDLE_SECONDS = 60


class Summarise(Job):
    KIND = "summarise"
    MAY_STOP = True

    session: str
    # Reach at least this far, even in a short session: a withdrawn summary did.
    at_least_to: int = 0
    not_before: float = 0
    # The refs of documents whose replies are to be left out.
    closed_documents: list[str] = Field(default_factory=list)


def ask_for(transaction: Transaction, record: SessionHead, at_least_to: int = 0) -> SessionHead:
    key = records.session_key(transaction.call.as_agent(record.agent), record.id)
    transaction.enqueue(Summarise(session=key.sort, at_least_to=at_least_to), record.incarnation)
    return changed(record, summary_asked_at=record.last_seq)


def ask_when_idle(transaction: Transaction, head: Head) -> None:
    """For a summary of every turn, however few. The next such request replaces this one, and so puts it off."""
    idle_at = transaction.call.now + _IDLE_SECONDS
    job = Summarise(session=head.key.sort, at_least_to=head.record.last_seq, not_before=idle_at)
    transaction.enqueue(job, f"{head.record.incarnation}-idle")


def ask_again(transaction: Transaction, head: Head, closed_documents: list[str]) -> None:
    """For a summary that a document has outdated."""
    job = Summarise(session=head.key.sort, closed_documents=closed_documents)
    transaction.enqueue(job, head.record.incarnation)


def ask_if_behind(transaction: Transaction, record: SessionHead) -> SessionHead:
    stride = MODEL_STRIDE if transaction.call.backend.language_model else 1
    if record.turn_count < rules.STARTS_AT_TURNS or record.last_seq - record.summary_asked_at < stride:
        return record
    return ask_for(transaction, record)


def withdraw(transaction: Transaction, head: Head, record: SessionHead, seqs: Collection[int]) -> SessionHead:
    """Remove the summary and those of its parts that cover any of these turns, and void any that is being made."""
    table, record = transaction.call.table, changed(record, summary_epoch=record.summary_epoch + 1)
    stretches = {stretch for seq in seqs for stretch in Stretch.holding(seq) if stretch.last <= record.last_seq}
    keys = [records.summary_part_key(head, stretch) for stretch in stretches]
    for part in load_many(table, SummaryPart, keys).values():
        transaction.delete(part)
    if min(seqs) > record.summary_to:
        return record
    if summary := load(table, SummaryRecord, records.summary_key(head)):
        transaction.delete(summary)
    return ask_for(transaction, changed(record, summary_to=0), at_least_to=record.summary_to)


def show_summary(summary: SummaryRecord) -> Summary:
    return Summary(**summary.model_dump(exclude={"updated_at"}), updated_at=as_time(summary.updated_at))


def store_summary(transaction: Transaction, head: Head, summary: SummaryRecord) -> SessionHead:
    old = load(transaction.call.table, SummaryRecord, records.summary_key(head))
    transaction.put(records.summary_key(head), summary, replaces=old, ttl=head.record.native_ttl)
    epoch = head.record.summary_epoch + 1
    return changed(head.record, summary_to=summary.to_seq, summary_failed=False, summary_epoch=epoch)

"""The summary routes."""

import time
from collections.abc import Iterator

from memsteward.domain import summaries as rules
from memsteward.errors import ConflictError, InvalidRequestError, NotFoundError
from memsteward.features.claims.documents import Documents
from memsteward.features.claims.marks import read_marks, summary_as_turn
from memsteward.features.sessions import records
from memsteward.features.sessions.origins import exported_part
from memsteward.features.sessions.records import Head, SummaryRecord
from memsteward.features.sessions.spoken import spoken
from memsteward.features.sessions.summaries import ask_for, show_summary, store_summary
from memsteward.features.summaries.folding import (
    chain_hash,
    fold,
    last_to_summarise,
    marks_revision,
    still_true,
    turn_batches,
)
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.privacy import ExportRecord
from memsteward.models.sessions import Summary, SummaryInput

_REGENERATE_SECONDS = 10


def _served(call: Call, head: Head, summary: SummaryRecord) -> Summary:
    return show_summary(changed(summary, text=read_marks(call).summary_text(call, head, summary)))


def export_summary(call: Call, stored: Stored[SummaryRecord]) -> Iterator[ExportRecord]:
    head = records.session_of(call, stored.key)
    # It is empty if all the turns that it covers are withheld.
    text = read_marks(call).served_text(call, summary_as_turn(head, stored.record)) if head else ""
    if head and text:
        yield exported_part(call, head, "summary", show_summary(changed(stored.record, text=text)).model_dump())


def get_summary(call: Call, session_id: str) -> Summary:
    """Read the summary.

    From 30 turns on, a background job folds all but the last 10 into a summary of about 300 tokens. It never cuts
    between a tool call and its results, and it leaves out tool output. With a language model the summary is brought
    up to date every 10 turns, since each update is a paid call. Without one it follows every turn.

    Every 100 turns are also summarised on their own. After a correction, a forget or a delete, only the part with that
    turn is made again, and the summary is put together from the parts.

    While the model fails, contexts hold as many recent turns as fit and list `summary` in `degraded`. An answer that
    is cut off is not stored, and after five tries those turns are folded in without the model. Turns that the
    provider filters are folded in without the model, and never sent again.
    """
    head = records.require_session(call, session_id)
    summary = load(call.table, SummaryRecord, records.summary_key(head))
    if summary is None:
        raise NotFoundError(f"The session has no summary; one is made from {rules.STARTS_AT_TURNS} turns on.")
    return _served(call, head, summary.record)


def put_summary(call: Call, session_id: str, body: SummaryInput) -> Summary:
    """Supply the summary yourself. Later turns are folded into it."""

    def plan(transaction: Transaction) -> Summary:
        head = records.require_session(call, session_id)
        call.conditions.check(head.record.etag)
        to_seq = body.to_seq or head.record.last_seq
        if not body.from_seq <= to_seq <= head.record.last_seq:
            raise InvalidRequestError(f"from_seq and to_seq must be in order, and at most {head.record.last_seq}.")
        source_hash, replies = "", []
        needs_turns = head.record.drew_on_documents or not body.source_hash
        for stored, sent in records.read_turns(call, head, body.from_seq - 1, to_seq) if needs_turns else ():
            source_hash = chain_hash(source_hash, [(stored, sent)])
            if stored.record.documents:
                replies.append(spoken(head, (stored, sent)))
        summary = SummaryRecord(
            text=guards.redacted(call, body.text),
            from_seq=body.from_seq,
            to_seq=to_seq,
            source_hash=body.source_hash or source_hash,
            model_id=body.model_id,
            updated_at=call.now,
            documents=Documents(call, closed=()).followed_by(replies),
        )
        records.save_session(transaction, head, store_summary(transaction, head, summary))
        return show_summary(summary)

    return transact(call, "user", plan, lambda _: get_summary(call, session_id))


def regenerate_summary(call: Call, session_id: str) -> Summary:
    """Make the summary afresh from the turns. A very long session is finished in the background."""
    read = records.require_session(call, session_id)
    target = last_to_summarise(call, read, read.record.summary_to)
    deadline = time.monotonic() + _REGENERATE_SECONDS
    summary, marks = None, marks_revision(call)
    for batch in turn_batches(call, read, 0, target):
        summary = fold(call, read, [summary] if summary else [], batch)
        if time.monotonic() > deadline:
            break
    if (made := summary) is None:
        raise ConflictError(f"There is nothing to summarise: the last {rules.KEPT_TURNS} turns are kept whole.")

    def plan(transaction: Transaction) -> Summary:
        if (head := still_true(transaction, read, marks)) is None:
            raise ConflictError("The session changed while it was being summarised. Ask again.")
        record = store_summary(transaction, head, made)
        records.save_session(
            transaction, head, ask_for(transaction, record, target) if made.to_seq < target else record
        )
        return _served(call, head, made)

    return transact(call, "user", plan, lambda _: get_summary(call, session_id))

"""Carrying out a batch's confirmations, approvals and notebook entries, each in a transaction of its own.

They are stored as a job together with the batch's proposals, so a fault cannot lose one or ask the model again.
"""

from contextlib import suppress
from functools import partial

from pydantic import BaseModel, Field

from memsteward import limits
from memsteward.errors import (
    ConflictError,
    ForbiddenError,
    InvalidRequestError,
    LimitExceededError,
    MemstewardError,
    NotFoundError,
)
from memsteward.features.claims.records import sentence_id
from memsteward.features.memories import citations, decisions, revisions
from memsteward.features.memories.entry import MemoryEntry
from memsteward.features.memories.scope import ScopeView
from memsteward.features.notebooks.content import check_entry
from memsteward.features.notebooks.entries import LearntFrom
from memsteward.features.notebooks.operations import load_entry, write_entry
from memsteward.features.notebooks.records import open_book, open_to_write
from memsteward.features.sessions.learning import SessionJob, session_of_job
from memsteward.features.sessions.records import Head, find_session, turn_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.memories import Proposal, SourceInput
from memsteward.models.notebooks import EntryInput
from memsteward.text.sentences import spans
from memsteward.workflows.learning.known import Known
from memsteward.workflows.learning.lessons import Lesson
from memsteward.workflows.learning.quotes import Quote


class Confirmation(BaseModel, frozen=True, defer_build=True):
    # The sort key of the memory's head, and the id of the claim that it then had.
    memory: str
    claim: str
    seqs: list[int]
    stated_at: float

    @classmethod
    def of(cls, lesson: Lesson, memory: MemoryEntry) -> "Confirmation":
        claim = memory.head.record.claim
        return cls(memory=memory.head.key.sort, claim=claim, seqs=lesson.seqs, stated_at=lesson.stated_at)


def _source_of(call: Call, quote: Quote) -> LearntFrom:
    turn, text = quote.turn.spoken, quote.turn.text
    quoted = [text[start:end] for start, end in spans(text) if start < quote.end and quote.start < end]
    # A sentence that the model saw with a redaction has another id, so then any sentence of the turn counts.
    is_as_stored = all(sentence in turn.text for sentence in quoted)
    ids = tuple(sentence_id(call, turn, sentence) for sentence in quoted if is_as_stored)
    grant = call.areas.require_consent("memories").prefix
    return LearntFrom(turn.session_id, turn.session, turn.seq, turn.agent, grant, ids)


class DeadEnd(BaseModel, frozen=True, defer_build=True):
    """An entry for the user's own notebook of a project."""

    project: str
    key: str
    entry: EntryInput
    source: LearntFrom

    @classmethod
    def of(cls, call: Call, lesson: Lesson, known: Known) -> "DeadEnd | None":
        """None for what is no dead end, needs a review or may not be in a notebook. That becomes a proposal."""
        project = known.project
        is_new_dead_end = lesson.suggestion.kind == "dead_end" and lesson.action == "add"
        if not (is_new_dead_end and project and lesson.turn and lesson.quote) or lesson.reason:
            return None
        # The prefix keeps it from replacing an entry that someone wrote.
        key = f"learnt_{known.without_project(lesson.key)}"
        reason = f"The user said on {lesson.turn.when.date()} that it failed."
        entry = EntryInput(kind="dead_end", text=lesson.suggestion.value, reason=reason)
        try:
            check_entry(call, key, entry)
        except MemstewardError:
            return None
        book = open_book(call, project, "user", with_entries=False)
        is_full = book.head is not None and book.head.record.entry_count >= limits.NOTEBOOK_ENTRIES
        return None if is_full else cls(project=project, key=key, entry=entry, source=_source_of(call, lesson.quote))


class FollowUp(SessionJob):
    KIND = "learning_follow_up"

    confirmations: list[Confirmation]
    # The proposals to approve by policy, in the order in which they were said.
    approvals: list[str]
    dead_ends: list[DeadEnd] = Field(default_factory=list)


def _confirm(session: Head, said: Confirmation, transaction: Transaction) -> None:
    call = transaction.call
    area = call.areas.consented("memories")
    if area is None or not said.memory.startswith(area.prefix):
        return
    view = ScopeView.read(call, area)
    head = view.find_at(call.areas.personal.key(said.memory))
    if head is None or head.record.claim != said.claim:
        return
    evidence = citations.cite(call, [SourceInput(session_id=session.record.id, seq=seq) for seq in said.seqs])
    if not {source.place for source in evidence} <= {source.place for source in head.record.sources}:
        revisions.confirm(transaction, view, head, evidence, said.stated_at)


def _approve(call: Call, session: Head, proposal_id: str) -> Proposal:
    def unless_protected(proposal: Proposal) -> None:
        # The person may have written or disputed the memory since the lesson was judged.
        if reason := Known(call, session).reason_to_review(proposal.key, proposal.value):
            raise ConflictError(reason)

    return decisions.approve(call, proposal_id, "policy", unless_protected)


def _note(dead_end: DeadEnd, transaction: Transaction) -> None:
    call, source = transaction.call, dead_end.source
    session = find_session(call, source.session_id)
    # Its turn may have been deleted since.
    if not (session and session.record.incarnation == source.session and call.table.get(turn_key(session, source.seq))):
        return
    book = open_to_write(call, dead_end.project, "user", with_entries=False)
    old, sources = load_entry(book, dead_end.key), [source]
    if old and old.record.text == dead_end.entry.text:
        if not old.record.sources or source in old.record.sources:
            return
        sources = [*old.record.sources, source][-limits.SOURCES :]
    transaction.check(session.key, session)
    write_entry(transaction, book, dead_end.project, dead_end.key, dead_end.entry, old, sources)


def carry_out(call: Call, session: Head, follow_up: FollowUp) -> dict[str, Proposal]:
    """Returns the proposals that are now approved, by id. Those that cannot be stay pending."""
    for confirmation in follow_up.confirmations:
        # Its turn may have been deleted since.
        with suppress(InvalidRequestError):
            transact(call, "user", partial(_confirm, session, confirmation))
    for dead_end in follow_up.dead_ends if call.areas.consented("memories") else ():
        with suppress(LimitExceededError):
            transact(call, "user", partial(_note, dead_end))
    approved = {}
    for proposal_id in follow_up.approvals if call.tenant.settings.learning.approve == "stated" else ():
        with suppress(ConflictError, ForbiddenError, LimitExceededError, NotFoundError):
            approved[proposal_id] = _approve(call, session, proposal_id)
    return approved


def finish(call: Call, job: Stored[FollowUp]) -> None:
    if session := session_of_job(call, job.record):
        carry_out(call.as_agent(session.record.agent), session, job.record)

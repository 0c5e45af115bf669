"""Storing lessons as proposals, without repeating one that is pending or was rejected."""

from datetime import date, datetime, time, timedelta

from memsteward import limits
from memsteward.features.memories import citations, doubts, proposals
from memsteward.features.memories.proposal_records import Effects, ProposalRecord
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions.records import Head
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, ref_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.admin import DAY
from memsteward.models.common import optional_time
from memsteward.models.memories import Proposal, ProposalInput, SourceInput
from memsteward.workflows.learning.known import Known, earlier_proposals
from memsteward.workflows.learning.lessons import Lesson


def _start_of(day: date, lesson: Lesson) -> float:
    """In the speaker's time zone."""
    zone = lesson.turn.when.tzinfo if lesson.turn else None
    return datetime.combine(day, time(), zone).timestamp()


def _valid_from(lesson: Lesson) -> float | None:
    """A model dates "next month" in the future, and repeats a turn's own date without its time of day."""
    day = lesson.suggestion.valid_from
    if day is None or lesson.turn is None or not date(1970, 1, 2) < day < lesson.turn.when.date():
        return None
    return _start_of(day, lesson)


def _seconds_left(call: Call, lesson: Lesson) -> int | None:
    """None for what lasts."""
    until, memory = lesson.suggestion.until, lesson.memory
    if lesson.action in ("retract", "merge"):
        return None
    # What had ended before it was said is a past event, and stays true.
    if until and lesson.turn and until >= lesson.turn.when.date():
        seconds = _start_of(until, lesson) + timedelta(days=1).total_seconds() - call.now
        return int(seconds) if seconds < limits.TTL_SECONDS - DAY else None
    if lesson.action == "refine" and memory and memory.head.record.passing:
        return int(memory.head.record.ends_at(call) - call.now)
    return None


def _value(lesson: Lesson) -> str:
    """An ending does not hold the memory's text, which would outlive the memory being forgotten."""
    if lesson.action == "merge":
        return f"Repeats the memory {lesson.suggestion.into}"
    if lesson.into:
        return f"Contradicts the newer memory {lesson.suggestion.into}"
    return "No longer true" if lesson.action == "retract" else lesson.suggestion.value


def _always(lesson: Lesson) -> bool | None:
    """A new value need not be present always just because the old one was, but more detail must."""
    if lesson.suggestion.always:
        return True
    old = lesson.memory.head.record if lesson.memory else None
    is_replaced = lesson.action == "change" and old and old.approved_by == "policy" and not old.pinned
    return False if is_replaced else None


class Suggester:
    """The proposals of one transaction. `approvable` gathers the ids of those that policy may approve."""

    def __init__(self, transaction: Transaction, view: ScopeView, head: Head) -> None:
        self._transaction, self._view, self._head = transaction, view, head
        self._earlier = earlier_proposals(transaction.call, view)
        self._doubts = doubts.Doubts(transaction, view)
        self.made: list[Proposal] = []
        self.approvable: list[str] = []

    def has_learnt(self, lesson: Lesson, known: Known) -> bool:
        """Whether an answer that was cut off has already taught this, perhaps in other words."""
        sources = [source for each in self._earlier if each.record.key == lesson.key for source in each.record.sources]
        if entry := known.under(lesson.key):
            sources += entry.head.record.sources
        return (self._head.record.incarnation, lesson.last_seq) in {(source.session, source.seq) for source in sources}

    def _repeated(self, body: ProposalInput, effects: Effects) -> Stored[ProposalRecord] | None:
        call = self._transaction.call
        # A single word, a retraction or a merge says the same only under the same key.
        any_key = len(body.value.split()) > 1 and not (body.retracts or effects.merge_into)
        spellings = proposals.spellings_of(call, body.value)
        for stored in self._earlier:
            record = stored.record
            # What had not ended when the person rejected a retraction may have ended since.
            may_recur = record.retracts and record.status == "rejected" and not effects.merge_into
            if record.retracts != body.retracts or record.effects.project != effects.project or may_recur:
                continue
            if record.scope == body.scope and (any_key or record.key == body.key) and record.spelling in spellings:
                return stored
        return None

    def _body(self, lesson: Lesson, seconds: int | None) -> ProposalInput:
        kind = lesson.suggestion.kind
        if lesson.memory and (kind == "fact" or lesson.action in ("retract", "merge")):
            kind = lesson.memory.head.record.kind
        return ProposalInput(
            key=lesson.key,
            scope=lesson.scope,
            sensitive=lesson.is_sensitive,
            value=_value(lesson),
            kind="fact" if kind == "dead_end" else kind,
            sources=[SourceInput(session_id=self._head.record.id, seq=seq) for seq in lesson.seqs],
            reason=lesson.reason,
            valid_from=optional_time(_valid_from(lesson)),
            retracts=lesson.action == "retract",
            ttl_seconds=seconds,
            always=_always(lesson),
        )

    def add(self, lesson: Lesson) -> None:
        seconds = _seconds_left(self._transaction.call, lesson)
        if seconds is None or seconds > 0:
            self._propose(lesson, self._body(lesson, seconds))
        elif lesson.action == "change" and lesson.memory and lesson.scope == "user":
            # It passed before it was learnt, but what it replaced has ended all the same.
            self.add(lesson.changed(action="retract"))

    def _propose(self, lesson: Lesson, body: ProposalInput) -> None:
        transaction = self._transaction
        effects = Effects(
            project=lesson.project,
            refines=proposals.spelling_ref(transaction.call, lesson.old) if lesson.action == "refine" else None,
            merge_into=lesson.suggestion.into if lesson.into else None,
            # Pasted text and a careless model must not be able to discredit a memory.
            doubts=lesson.is_verified and lesson.scope == "user" and lesson.action in ("change", "retract"),
            unfounded=not lesson.is_verified and lesson.suggestion.kind != "summary",
        )
        evidence = citations.cite(transaction.call, body.sources)
        stored = self._repeated(body, effects)
        if stored is None:
            area, stated_at = self._view.area, lesson.stated_at
            made = proposals.propose(transaction, area, body, evidence, stated_at=stated_at, effects=effects)
            self.made.append(made)
            proposal_id = made.id
        elif stored.record.status == "pending":
            proposal_id, old = ref_of(stored.key), stored.record
            # What was checked is this lesson, and the proposal may have another key, kind or metadata.
            is_alike = (old.key, old.kind, old.metadata) == (body.key, body.kind, "{}") and old.stated_at is not None
            # Said again, it must count as newer than whatever was said in between.
            stated_at = max(old.stated_at or old.created_at, lesson.stated_at)
            record = changed(old, sources=citations.joined(old.sources, evidence), stated_at=stated_at)
            record = changed(record, sensitive=body.sensitive or old.sensitive)
            if is_alike and lesson.is_verified:
                record = changed(record, effects=effects, reason=lesson.reason, always=body.always)
            transaction.update(stored, record)
            if not is_alike:
                return
        else:
            return
        if effects.doubts:
            self._doubts.add(body.key, proposal_id, lesson.stated_at)
        if lesson.reason is None:
            self.approvable.append(proposal_id)

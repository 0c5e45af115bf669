"""Learning from one batch of turns: read, check, verify, and then store the lessons and the progress together."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from memsteward.domain.answers import FilteredError, TooLongError
from memsteward.errors import ConflictError, ThrottledError, UnavailableError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions.records import Head, Progress, require_session
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.memories import Proposal
from memsteward.ports import LanguageModel
from memsteward.workflows.learning import policy, prompt
from memsteward.workflows.learning.asking import ask
from memsteward.workflows.learning.entries import MOST_SUGGESTIONS, WITHHOLDING, Suggestions, suggestions_in
from memsteward.workflows.learning.follow_up import Confirmation, DeadEnd, FollowUp, carry_out
from memsteward.workflows.learning.known import Known
from memsteward.workflows.learning.lessons import Lesson, lessons_from
from memsteward.workflows.learning.reading import Batch
from memsteward.workflows.learning.suggesting import Suggester
from memsteward.workflows.learning.verifying import needs_verifying, verify
from memsteward.workflows.learning.withholding import Withholding


class Learnt(NamedTuple):
    proposals: list[Proposal]
    # The answer was cut off or unreadable, so the turns stay unread. Asking again at once may be in vain.
    stalled: bool = False


class _Outcome(NamedTuple):
    lessons: list[Lesson]
    withholding: Withholding
    # False if the model had more to say about these turns, or said nothing that could be read.
    whole: bool = True
    filtered: bool = False
    # The answer was sound, so fewer turns are read at once without a wait.
    too_much: bool = False


_NOTHING = _Outcome([], Withholding([], []))


def _read(call: Call, model: LanguageModel, batch: Batch, known: Known) -> Suggestions:
    users_words = "\n".join(turn.shown_text for turn in batch.turns if turn.role == "user")
    request = {
        "known": known.nearest(users_words, batch.characters),
        "pending": known.latest_pending(batch.characters // 4),
        **({"project": known.project} if known.project else {}),
        # Unasked, a summary of every few turns would fill the list of proposals.
        "summary_wanted": batch.asked,
        "earlier": batch.shown_earlier(),
        "turns": [turn.shown() for turn in batch.turns],
    }
    instructions = prompt.instructions(call.tenant.settings.learning.instructions)
    return suggestions_in(ask(model, instructions, request, prompt.SCHEMA))


def _study(call: Call, model: LanguageModel, batch: Batch, before_verifying: Callable[[], None]) -> _Outcome:
    if not batch.turns:
        return _NOTHING
    known = Known(call, batch.head)
    try:
        suggestions = _read(call, model, batch, known)
    except FilteredError:
        return _NOTHING._replace(whole=False, filtered=True)
    lessons = lessons_from(suggestions.entries, batch, known)
    if any(map(needs_verifying, lessons)):
        before_verifying()
        lessons = verify(model, lessons, batch)
    lessons = policy.decided(lessons, known, call.tenant.settings.learning, batch)
    withholding = Withholding.of(lessons, suggestions.entries, batch)
    lessons = [lesson for lesson in lessons if lesson.action not in WITHHOLDING and not withholding.covers(lesson)]
    if len(lessons) + 2 * len(withholding) > MOST_SUGGESTIONS and len(batch.turns) > 1:
        # A secret may be in many turns, and one transaction holds only so much. Withholding writes most.
        return _NOTHING._replace(whole=False, too_much=True)
    return _Outcome(lessons, withholding, suggestions.whole)


def _unchanged_head(call: Call, batch: Batch) -> Head | None:
    """The head as it is now, or None if another run has learnt from these turns meanwhile."""
    head, read = require_session(call, batch.head.record.id), batch.head.record
    if (head.record.incarnation, head.record.deleted_turns) != (read.incarnation, read.deleted_turns):
        raise ConflictError("Turns were deleted while the model was reading them. Ask again.")
    if call.areas.require_consent("memories").prefix != batch.progress.grant:
        raise ConflictError("The user's consent changed while the model was reading. Ask again.")
    noted = head.record.progress.get("memories")
    if noted and noted.grant == batch.progress.grant and noted != batch.progress:
        return None
    if not batch.is_still_learnable(call):
        raise ConflictError("A memory from these turns changed while the model was reading them. Ask again.")
    return head


def _require_as_verified(lesson: Lesson, known: Known) -> None:
    """The verifier compared the lesson with what its key held then."""
    now = known.under(lesson.key)
    if now and now.text not in (lesson.memory.text if lesson.memory else None, lesson.suggestion.value):
        raise ConflictError("A memory changed while the model was reading. Ask again.")


def _was_forgotten(call: Call, marks: Marks, lesson: Lesson) -> bool:
    """The user may say something, and have it forgotten, before any memory cites that turn."""
    is_claim = lesson.action not in ("retract", "merge")
    return is_claim and marks.forgotten_since(call, lesson.suggestion.value, lesson.stated_at)


def _suggest(
    transaction: Transaction, view: ScopeView, head: Head, batch: Batch, lessons: list[Lesson]
) -> tuple[list[Proposal], FollowUp]:
    call = transaction.call
    known, suggester, marks = Known(call, head), Suggester(transaction, view, head), read_marks(call)
    approves = call.tenant.settings.learning.approve == "stated"
    confirmations, dead_ends = [], []
    for lesson in lessons:
        _require_as_verified(lesson, known)
        if lesson.action == "confirm" and lesson.memory:
            confirmations.append(Confirmation.of(lesson, lesson.memory))
        elif _was_forgotten(call, marks, lesson):
            continue
        elif approves and (dead_end := DeadEnd.of(call, lesson, known)):
            dead_ends.append(dead_end)
        elif not (batch.progress.batch_turns and suggester.has_learnt(lesson, known)):
            suggester.add(lesson)
    return suggester.made, FollowUp(
        session=head.key.sort,
        incarnation=head.record.incarnation,
        confirmations=confirmations,
        approvals=suggester.approvable if approves else [],
        dead_ends=dead_ends,
    )


def _store(
    transaction: Transaction, batch: Batch, outcome: _Outcome, progress: Progress
) -> tuple[list[Proposal], FollowUp | None]:
    call = transaction.call
    # Saving the catalog makes this conflict with the deletion of a turn and with any write to a memory.
    view = ScopeView.read(call, call.areas.require_consent("memories"))
    if (head := _unchanged_head(call, batch)) is None:
        return [], None
    transaction.update(head, changed(head.record, progress=head.record.progress | {"memories": progress}))
    outcome.withholding.store(transaction, head)
    if not outcome.lessons:
        return [], None
    view.save(transaction)
    made, follow_up = _suggest(transaction, view, head, batch, outcome.lessons)
    if not (follow_up.confirmations or follow_up.approvals or follow_up.dead_ends):
        return made, None
    transaction.enqueue(follow_up)
    return made, follow_up


def learn_batch(
    call: Call, model: LanguageModel, batch: Batch, before_verifying: Callable[[], None] = lambda: None
) -> Learnt:
    """`before_verifying` is called before the second model call, and may stop it by raising."""
    try:
        outcome = _study(call, model, batch, before_verifying)
    except TooLongError:
        if (shorter := batch.shortened()) is None:
            raise
        transact(call, "user", lambda transaction: _store(transaction, batch, _NOTHING, shorter))
        return Learnt([])
    done = outcome.whole or batch.is_last_try(filtered=outcome.filtered)
    progress = batch.finished() if done else batch.narrowed()
    made, follow_up = transact(call, "user", lambda transaction: _store(transaction, batch, outcome, progress))
    if done and not outcome.whole:
        call.backend.meter.record("ModelAnswersUnusable", 1, "Count")
    approved = {}
    if follow_up:
        # Done here too, so that the answer and the next batch see it. After a fault the job finishes it.
        with suppress(UnavailableError, ThrottledError):
            approved = carry_out(call, batch.head, follow_up)
    decided = [approved[each.id].model_copy(update={"key": each.key}) if each.id in approved else each for each in made]
    return Learnt(decided, stalled=not (done or outcome.filtered or outcome.too_much))


def stalled() -> UnavailableError:
    return UnavailableError("The language model's answer was cut off, or held no JSON array of memories. Try again.")

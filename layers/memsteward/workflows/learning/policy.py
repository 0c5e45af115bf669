"""What becomes of each verified lesson: it is dropped, it waits with a reason, or policy may approve it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from memsteward.models.admin import Learning
from memsteward.workflows.learning import review, sharing
from memsteward.workflows.learning.entries import WITHHOLDING
from memsteward.workflows.learning.known import Known
from memsteward.workflows.learning.lessons import Lesson
from memsteward.workflows.learning.reading import Batch

_REASONS = {
    "no": "The user's own words do not state it in earnest.",
    "risky": "It is a procedure or an instruction that could do harm.",
    None: "The model that verifies claims gave no verdict on it.",
}


def _category(lesson: Lesson) -> str:
    """The stricter of the two models' opinions."""
    opinions = {lesson.suggestion.sensitive, lesson.verdict.sensitive if lesson.verdict else "no"} - {"no"}
    return min(opinions, key=lambda name: (name == "safety", name), default="no")


def _sensitive_reason(lesson: Lesson, settings: Learning, batch: Batch) -> str | None:
    category = _category(lesson)
    if category == "no" or lesson.action == "retract" or (lesson.verdict and lesson.verdict.asked):
        return None
    # People name an allergy or a wheelchair so that it is respected, and harm follows while it waits.
    if category == "safety" and not batch.speakers.is_presumed:
        return None
    if category == "private" or lesson.suggestion.about == "other":
        return f"It is sensitive ({category}), and about someone else."
    return f"It is sensitive ({category})." if settings.sensitive == "review" else None


def _reason(lesson: Lesson, known: Known) -> str | None:
    key, suggestion = lesson.key, lesson.suggestion
    if lesson.action == "retract":
        by_code = known.reason_to_review(key, lesson.old or "")
    else:
        by_code = known.reason_to_review(key, suggestion.value)
        by_code = by_code or review.reason_to_review(known.without_project(key), suggestion.value, suggestion.kind)
    return by_code or lesson.reason or _REASONS.get(lesson.ruling)


def _beside_the_old(lesson: Lesson, known: Known, taken: set[str]) -> Lesson:
    """A second allergy under the key of the first gets a key of its own."""
    stem, at, project = lesson.key.partition("@")
    keys = (f"{stem}_{number}{at}{project}" for number in count(2))
    key = next(key for key in keys if key not in taken and known.under(key) is None)
    taken.add(key)
    project_of_old = lesson.memory.head.record.project if lesson.memory else lesson.project
    return replace(lesson.changed(action="add", key=key), memory=None, old=None, project=project_of_old)


def _merged(lesson: Lesson, known: Known) -> Lesson | None:
    """A duplicate stays a `merge`, and a memory that a newer one contradicts is retracted."""
    verdict = lesson.verdict
    if not (verdict and verdict.ruling == "yes" and lesson.memory):
        return None
    is_older = lesson.memory.head.record.last_stated < lesson.stated_at
    lesson = replace(lesson, reason=known.reason_to_review(lesson.key, lesson.memory.text))
    if verdict.old == "included":
        return lesson
    return lesson.changed(action="retract") if verdict.old == "ended" and is_older else None


def _as_verified(lesson: Lesson, known: Known, taken: set[str]) -> Lesson:
    """The verifier, and not the reading model, says whether a new value replaces, refines or joins the old one."""
    if lesson.verdict is None or lesson.action != "change" or lesson.suggestion.kind == "summary":
        return lesson
    if lesson.verdict.old == "separate":
        return _beside_the_old(lesson, known, taken)
    return lesson.changed(action="refine") if lesson.verdict.old == "included" else lesson


def _request(lesson: Lesson, known: Known) -> Lesson | None:
    """Without a verdict it is carried out, since the person can restore what it hides."""
    if lesson.ruling == "no":
        return None
    if lesson.action == "forget" and lesson.memory is None and lesson.key in known.pending:
        return lesson.changed(value=known.pending[lesson.key])
    return lesson


def _claim(lesson: Lesson, known: Known, settings: Learning, batch: Batch) -> Lesson | None:
    is_sensitive = _category(lesson) != "no"
    if is_sensitive and settings.sensitive == "never" and lesson.action != "retract":
        if not (lesson.action == "change" and lesson.memory and lesson.is_verified):
            return None
        # The new value is not stored, but the one that it ends must not go on being served.
        lesson = lesson.changed(action="retract")
    reason = _reason(lesson, known) or _sensitive_reason(lesson, settings, batch)
    return sharing.placed(replace(lesson, reason=reason, is_sensitive=is_sensitive), known)


def decided(lessons: Sequence[Lesson], known: Known, settings: Learning, batch: Batch) -> list[Lesson]:
    taken = {lesson.key for lesson in lessons} | set(known.pending)

    def decide(lesson: Lesson) -> Lesson | None:
        if lesson.action in WITHHOLDING:
            return _request(lesson, known)
        if lesson.action == "merge":
            return _merged(lesson, known)
        if lesson.action == "confirm":
            return lesson if lesson.is_verified else None
        return _claim(_as_verified(lesson, known, taken), known, settings, batch)

    return list(filter(None, map(decide, lessons)))

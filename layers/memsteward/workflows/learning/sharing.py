"""Which lessons are proposed to the session's project. In doubt, a lesson stays the user's own."""

from dataclasses import replace

from memsteward.features.memories import members
from memsteward.workflows.learning import review
from memsteward.workflows.learning.known import Known
from memsteward.workflows.learning.lessons import Lesson

_KINDS = ("fact", "preference", "procedure")


def _is_about_the_work(lesson: Lesson) -> bool:
    suggestion = lesson.suggestion
    is_claim = lesson.action in ("add", "change", "refine") and suggestion.kind in _KINDS
    is_stated = lesson.quote is not None and lesson.ruling == "yes"
    is_personal = lesson.is_sensitive or suggestion.always or suggestion.about not in ("project", "organisation")
    return is_claim and is_stated and not is_personal and members.fits(suggestion.value)


def placed(lesson: Lesson, known: Known) -> Lesson | None:
    """None for a repeat of the project's memory that cannot count as a confirmation."""
    unshared = lesson if lesson.scope == "user" else None
    is_shareable = known.shares and min(lesson.seqs, default=0) > known.shares_after
    if not (is_shareable and _is_about_the_work(lesson)):
        return unshared
    scope, key = f"project:{known.project}", known.without_project(lesson.key)
    # News about the user's own memory revises that, and members never touch policy or a restricted memory.
    for entry in filter(None, (lesson.memory, known.under(key))):
        record = entry.head.record
        if record.scope != scope or record.mandatory or record.groups:
            return unshared
    reason = review.reason_to_review(key, lesson.suggestion.value, lesson.suggestion.kind)
    return replace(lesson.changed(key=key), scope=scope, project=None, reason=reason)

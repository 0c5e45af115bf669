"""The second model call: whether the user asserted each claim in earnest. It sees the evidence and nothing else."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memsteward.domain.answers import FilteredError
from memsteward.features.memories.entry import SHOWN_CHARACTERS
from memsteward.ports import LanguageModel
from memsteward.workflows.learning.asking import ask
from memsteward.workflows.learning.entries import Verdict
from memsteward.workflows.learning.lessons import Lesson
from memsteward.workflows.learning.quotes import Quote
from memsteward.workflows.learning.reading import Batch
from memsteward.workflows.learning.verifying_prompt import INSTRUCTIONS, SCHEMA

_BEFORE_TURNS, _BEFORE_CHARACTERS = 2, 300
_AFTER_TURNS = 2
_TYPES = {"retract": "ending", "forget": "forget", "merge": "merge"}


def needs_verifying(lesson: Lesson) -> bool:
    """What is off the record is only hidden, in the turn that asked for it, so it need not wait for a second call."""
    if lesson.action == "merge":
        return True
    return lesson.quote is not None and lesson.action != "off_record" and lesson.suggestion.kind != "summary"


def _evidence(quote: Quote, batch: Batch) -> dict[str, Any]:
    turn = quote.turn
    preceding = [each for each in [*batch.opening, *batch.earlier, *batch.turns] if each.seq < turn.seq]
    before = preceding[-_BEFORE_TURNS:]
    opening = [each for each in preceding[:-_BEFORE_TURNS] if each.role != "assistant"][:1]
    # People give their reasons, or take a thing back, in their next turns.
    after = [each for each in batch.turns if each.seq > turn.seq and each.role == "user"][:_AFTER_TURNS]
    return {
        "before": [each.ending(_BEFORE_CHARACTERS) for each in [*opening, *before]],
        "speaker": turn.name,
        "date": turn.date,
        "passage": quote.passage(),
        "quote": quote.text,
        "after": [each.ending(_BEFORE_CHARACTERS)["text"] for each in after],
    }


def _shown(number: int, lesson: Lesson, batch: Batch) -> dict[str, Any]:
    claim, old = lesson.suggestion.value, lesson.old
    if lesson.into:
        claim = lesson.into.text
    elif lesson.action == "retract":
        claim, old = (old or "")[:SHOWN_CHARACTERS], None
    elif lesson.action == "forget" and lesson.memory:
        claim = lesson.memory.text[:SHOWN_CHARACTERS]
    shown = {
        "id": number,
        "type": _TYPES.get(lesson.action, "statement"),
        **(_evidence(lesson.quote, batch) if lesson.quote else {}),
        "old": old and old[:SHOWN_CHARACTERS],
        "claim": claim,
    }
    return {name: value for name, value in shown.items() if value}


def verify(model: LanguageModel, lessons: Sequence[Lesson], batch: Batch) -> list[Lesson]:
    """The lessons, each with its verdict. At least one of them must need one."""
    judged = list(lessons)
    places = dict(enumerate((place for place, lesson in enumerate(lessons) if needs_verifying(lesson)), 1))
    request = {"claims": [_shown(number, lessons[place], batch) for number, place in places.items()]}
    with suppress(FilteredError):
        for verdict in ask(model, INSTRUCTIONS, request, SCHEMA).well_formed(Verdict):
            if verdict.id in places:
                place = places[verdict.id]
                judged[place] = replace(lessons[place], verdict=verdict)
    return judged

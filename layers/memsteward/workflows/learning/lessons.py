"""From what a model suggests to what is to be verified: each entry with its quote and the memory that it means."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from memsteward import limits
from memsteward.domain import credentials
from memsteward.domain.claims import same_claim
from memsteward.features.memories.entry import MemoryEntry
from memsteward.workflows.learning.entries import WITHHOLDING, Suggestion, Verdict
from memsteward.workflows.learning.known import Known, says
from memsteward.workflows.learning.quotes import Quote, find_quote
from memsteward.workflows.learning.reading import Batch, Said

_INSTANT = 0.001
NO_QUOTE = "The model gave no quote that is in the user's own words."
PASTED = "Its quote is in pasted or quoted text, and not in the user's own words."


@dataclass(frozen=True)
class Lesson:
    suggestion: Suggestion
    # The turns that it cites, and the latest of them in which the user said it. A merge has none.
    seqs: list[int]
    turn: Said | None
    stated_at: float
    # None unless it was found among the user's own words.
    quote: Quote | None = None
    # The memory that it is about.
    memory: MemoryEntry | None = None
    # What its key holds before it, in that memory or by an earlier lesson of the batch.
    old: str | None = None
    # For a merge, the memory that stays.
    into: MemoryEntry | None = None
    project: str | None = None
    # `project:<id>` for one that is proposed to the project's members.
    scope: str = "user"
    is_sensitive: bool = False
    # Why a person must review it, whatever the tenant's policy.
    reason: str | None = None
    # None if it needs none, or the verifying model gave none.
    verdict: Verdict | None = None

    @property
    def ruling(self) -> str | None:
        return self.verdict.ruling if self.verdict else None

    @property
    def is_verified(self) -> bool:
        """Whether the verifier found that the user said it."""
        return self.ruling in ("yes", "risky")

    @property
    def action(self) -> str:
        return self.suggestion.action

    @property
    def key(self) -> str:
        return self.suggestion.key

    @property
    def last_seq(self) -> int:
        return self.turn.seq if self.turn else 0

    def changed(self, **fields: object) -> "Lesson":
        """With these fields of its suggestion changed."""
        return replace(self, suggestion=self.suggestion.model_copy(update=fields))


def _grounded(suggestion: Suggestion, batch: Batch) -> Lesson | None:
    """None for what only the assistant or a guest said. The first may be an echo of a memory or of a tool's output."""
    quote = find_quote(suggestion.quote, suggestion.seqs, batch.turns)
    cited = [turn for turn in batch.turns if turn.seq in suggestion.seqs]
    if suggestion.kind != "summary" or suggestion.action not in ("add", "change"):
        cited = [turn for turn in cited if turn.role == "user"]
    if quote:
        cited = [*(turn for turn in cited if turn.seq < quote.turn.seq), quote.turn]
    if not cited or (quote and quote.turn.role == "guest"):
        return None
    turn = cited[-1]
    lesson = Lesson(suggestion, [each.seq for each in cited[-limits.SOURCES :]], turn, turn.spoken.said_at)
    if quote is None:
        return replace(lesson, reason=NO_QUOTE)
    return replace(lesson, reason=PASTED) if quote.is_pasted else replace(lesson, quote=quote)


def _under_speakers_name(lesson: Lesson) -> Lesson:
    """The speaker may not be the user, and a memory that names them is true either way."""
    name, value = lesson.turn.name if lesson.turn else None, lesson.suggestion.value
    if name and lesson.action == "add" and name.casefold() not in value.casefold():
        value = f"{name}: {value}"
    return lesson.changed(value=value, about="other", always=False)


def _in_project(lesson: Lesson, known: Known) -> Lesson:
    """What is new and about the project holds only there, under a key that no other project's can take."""
    project, same_subject = known.project, known.under(lesson.key)
    is_revision = lesson.action != "add" and same_subject is not None
    if project is None or lesson.suggestion.about != "project" or is_revision:
        return lesson
    if same_subject and known.is_from_members(same_subject):
        return replace(lesson, project=project)
    key = f"{known.without_project(lesson.key)}@{project}"
    key = key.encode()[: limits.ID_BYTES].decode(errors="ignore")
    return replace(lesson.changed(key=key), project=project)


def _again(lesson: Lesson, memory: MemoryEntry, known: Known) -> Lesson | None:
    record = memory.head.record
    if known.is_own(memory):
        # What has an end date ends then, however often it is mentioned.
        return None if record.passing else replace(lesson.changed(action="confirm", value=memory.text), old=None)
    added = replace(lesson.changed(action="add", value=memory.text, kind=record.kind), old=None)
    if known.is_from_members(memory):
        # A second member who says it keeps it in the project when the first is erased.
        return replace(added, scope=record.scope)
    # An agent cannot renew a common memory, so it keeps one of its own before that lapses.
    return added if known.is_common_and_ageing(memory) else None


def _against_known(lesson: Lesson, known: Known, in_batch: dict[str, str]) -> Lesson | None:
    value = lesson.suggestion.value
    memory = known.under(lesson.key) if lesson.action == "retract" else known.meant_by(lesson.key, value)
    if memory:
        lesson = replace(lesson.changed(key=memory.head.record.key), memory=memory, old=memory.text)
    lesson = replace(lesson, old=in_batch.get(lesson.key, lesson.old))
    if lesson.action == "retract":
        if memory and not known.is_own(memory):
            return lesson.changed(action="change", value=f"No longer true: {memory.text}")
        return lesson if lesson.old else None
    is_new_end = lesson.suggestion.until is not None and lesson.action != "confirm"
    if memory and (not value or (says(memory, value) and not (is_new_end and memory.head.record.passing))):
        return _again(lesson, memory, known)
    if not value or (lesson.key in in_batch and same_claim(lesson.old, value)):
        return None
    return lesson.changed(action="change" if lesson.old else "add")


def _merge(suggestion: Suggestion, known: Known) -> Lesson | None:
    memory, into = known.under(suggestion.key), known.under(suggestion.into)
    if not (memory and into and known.is_own(memory) and known.is_own(into)) or suggestion.key == suggestion.into:
        return None
    record, kept = memory.head.record, into.head.record
    # The one that stays must be served wherever and for as long as the other, and the model must have seen both whole.
    is_narrower = kept.project not in (None, record.project) or (kept.ttl_seconds and not record.ttl_seconds)
    if is_narrower or kept.is_withheld or not (known.is_shown_whole(memory) and known.is_shown_whole(into)):
        return None
    return Lesson(suggestion, [], None, kept.last_stated, memory=memory, old=memory.text, into=into)


def _in_order(lessons: list[Lesson]) -> list[Lesson]:
    """Turns that were appended together share one time, and of two lessons for a key the later must still win."""
    later_at: dict[str, float] = {}
    ordered = []
    for lesson in reversed(lessons):
        if 0 <= lesson.stated_at - later_at.get(lesson.key, float("inf")) < len(lessons) * _INSTANT:
            lesson = replace(lesson, stated_at=later_at[lesson.key] - _INSTANT)
        later_at[lesson.key] = lesson.stated_at
        ordered.append(lesson)
    return ordered[::-1]


def _claims(lessons: Iterable[Lesson], batch: Batch, known: Known) -> Iterator[Lesson]:
    in_batch: dict[str, str] = {}
    for lesson in lessons:
        key, value = lesson.key, lesson.suggestion.value
        if credentials.find_credentials({key: value}) or credentials.REDACTED in credentials.redact(value):
            continue
        if batch.speakers.is_presumed:
            lesson = _under_speakers_name(lesson)
        if matched := _against_known(_in_project(lesson, known), known, in_batch):
            if matched.quote and matched.action != "retract":
                in_batch[matched.key] = matched.suggestion.value
            yield matched


def lessons_from(suggestions: Iterable[Suggestion], batch: Batch, known: Known) -> list[Lesson]:
    """Requests to withhold come first, then claims in the order in which they were said, then merges."""
    said, merges = [], []
    for suggestion in suggestions:
        if suggestion.action == "merge":
            merges.append(_merge(suggestion, known))
        elif suggestion.action != "secret":
            said.append(_grounded(suggestion, batch))
    grounded = sorted(filter(None, said), key=lambda lesson: lesson.last_seq)
    requests = [lesson for lesson in grounded if lesson.action in WITHHOLDING and lesson.quote]
    requests = [replace(lesson, memory=known.under(lesson.key)) for lesson in requests]
    claims = _in_order(list(_claims((each for each in grounded if each.action not in WITHHOLDING), batch, known)))
    lessons = [*requests, *claims]
    # A memory takes part in one merge at a time, and in none while the batch changes it.
    busy = {lesson.key for lesson in lessons}
    for merge in filter(None, merges):
        if busy.isdisjoint([merge.key, merge.suggestion.into]):
            busy |= {merge.key, merge.suggestion.into}
            lessons.append(merge)
    return lessons

"""The file that `memsteward eval` reads: questions with what should be recalled, and perhaps the data to search."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from memsteward.cli import output
from memsteward.cli.input_files import read_json
from memsteward.errors import InvalidRequestError, naming
from memsteward.models.common import Id, Input, validated

Phrase = Annotated[str, Field(pattern=r"\S")]


class _Scope(Input):
    user: Id | None = None
    groups: list[Id] | None = None


class Question(_Scope):
    # Data sets keep their answers and notes here.
    model_config = ConfigDict(extra="ignore")

    query: Phrase
    kind: str | int | None = None
    project: Id | None = None
    filter: dict[str, Any] | None = None
    timezone: str | None = None
    # Sessions' ids with turns' numbers, documents' ids, memories' keys, and phrases.
    evidence: list[tuple[Id, int]] = Field(default_factory=list)
    relevant: list[Id] = Field(default_factory=list)
    memories: list[Id] = Field(default_factory=list)
    phrases: list[Phrase] = Field(default_factory=list)
    nothing: bool = False

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if self.nothing == bool(self.evidence or self.relevant or self.memories or self.phrases):
            raise ValueError('give `evidence`, `relevant`, `memories` or `phrases`, or else "nothing": true')
        return self


class SessionData(Input):
    id: Id
    turns: list[dict[str, Any]]


class MemoryData(Input):
    key: Id
    value: Any
    kind: Any = None
    metadata: dict[str, Any] | None = None


class DocumentData(Input):
    id: Id
    text: str
    title: str | None = None
    groups: list[Id] | None = None
    metadata: dict[str, Any] | None = None


class QuestionSet(_Scope):
    model_config = ConfigDict(extra="allow")

    questions: list[Question]
    sessions: list[SessionData] = Field(default_factory=list)
    memories: list[MemoryData] = Field(default_factory=list)
    documents: list[DocumentData] = Field(default_factory=list)

    @property
    def has_data(self) -> bool:
        return bool(self.sessions or self.memories or self.documents)


def _name_users(sets: list[QuestionSet], user: str | None) -> None:
    if not user and any(each.has_data for each in sets):
        user = "evaluation"
    for each in sets:
        each.user = each.user or user
        for question in each.questions:
            question.user, question.groups = question.user or each.user, question.groups or each.groups


def read_sets(file: Path, user: str | None) -> list[QuestionSet]:
    """The file holds sets or lone questions: one, an array of them, or one a line. `user` is the default user."""
    sets = []
    for line, value in read_json(file):
        for place, entry in enumerate(value if isinstance(value, list) else [value], 1):
            where = f"entry {place}" if isinstance(value, list) else f"line {line}"
            with naming(f"{file}, {where}"):
                if isinstance(entry, dict) and "questions" in entry:
                    sets.append(validated(QuestionSet, entry))
                else:
                    sets.append(QuestionSet(questions=[validated(Question, entry)]))
    if not any(each.questions for each in sets):
        raise InvalidRequestError(f"{file} holds no questions.")
    for name in sorted({name for each in sets for name in each.model_extra or ()}):
        output.warn(f"warning: {file}: `{name}` is not a field of a set, and is ignored.")
    _name_users(sets, user)
    return sets

"""The entries of the two models' answers. Without a schema models bend them, in ways that keep the meaning plain."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, model_validator

from memsteward import jsontext
from memsteward.models.common import Id, Seq
from memsteward.workflows.learning.asking import Answer

MOST_SUGGESTIONS = 20

Action = Literal["add", "refine", "change", "retract", "confirm", "forget", "off_record", "secret", "merge"]
EntryKind = Literal["fact", "preference", "correction", "dead_end", "procedure", "summary"]
About = Literal["user", "other", "project", "organisation"]
Sensitivity = Literal[
    "no",
    "safety",
    "health",
    "religion",
    "sexuality",
    "politics",
    "ethnicity",
    "union",
    "biometrics",
    "criminal",
    "private",
]
Ruling = Literal["yes", "no", "risky"]
OldValue = Literal["none", "ended", "included", "separate"]
# The actions that hide words, and make no memory.
WITHHOLDING = ("forget", "off_record", "secret")
_SYNONYMS = {"new": "add", "update": "change", "delete": "retract", "remove": "retract", "none": "confirm"}


def _name(sent: object) -> str:
    return str(sent).strip().lower().replace("-", "_").replace(" ", "_")


def _action(sent: object) -> str:
    return _SYNONYMS.get(_name(sent), _name(sent))


def _kind(sent: object) -> str:
    name = _name(sent).removesuffix("s")
    return name if name in get_args(EntryKind) else "fact"


def _about(sent: object) -> str:
    name = _name(sent).replace("organization", "organisation")
    return name if name in get_args(About) else "other"


def _sensitivity(sent: object) -> str:
    name = _name(sent or "no")
    if name in ("none", "false"):
        return "no"
    # A category that the model made up is still a warning.
    return name if name in get_args(Sensitivity) else "private"


def _list(sent: object) -> list[object]:
    return [each for each in (sent if isinstance(sent, list) else [sent]) if each]


class _Period(NamedTuple):
    first: date | None = None
    last: date | None = None


def _period(sent: object) -> _Period:
    """The days of a day, a month or a year."""
    text = str(sent).strip()
    with suppress(ValueError, OverflowError):
        if len(text) == len("2026"):
            return _Period(date(int(text), 1, 1), date(int(text), 12, 31))
        if len(text) == len("2026-06"):
            first = date.fromisoformat(f"{text}-01")
            return _Period(first, (first + timedelta(days=31)).replace(day=1) - timedelta(days=1))
        day = datetime.fromisoformat(text).date()
        return _Period(day, day)
    return _Period()


_Bool = Annotated[bool, BeforeValidator(lambda sent: _name(sent) in ("true", "yes"))]


class Suggestion(BaseModel, defer_build=True, frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True):
    """What the reading model makes of something that was said."""

    action: Annotated[Action, BeforeValidator(_action)] = "add"
    key: Id = ""
    value: Annotated[str, Field(max_length=2000), BeforeValidator(jsontext.readable)] = ""
    kind: Annotated[EntryKind, BeforeValidator(_kind)] = "fact"
    about: Annotated[About, BeforeValidator(_about)] = "user"
    seqs: Annotated[list[Seq], Field(validation_alias=AliasChoices("seqs", "seq")), BeforeValidator(_list)] = []
    quote: Annotated[str, BeforeValidator(jsontext.readable)] = ""
    valid_from: Annotated[date | None, BeforeValidator(lambda sent: _period(sent).first)] = None
    until: Annotated[date | None, BeforeValidator(lambda sent: _period(sent).last)] = None
    always: _Bool = False
    sensitive: Annotated[Sensitivity, BeforeValidator(_sensitivity)] = "no"
    phrases: Annotated[list[str], BeforeValidator(_list)] = []
    into: str = ""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, sent: Any) -> Any:
        if isinstance(sent, dict):
            return {name: value for name, value in sent.items() if value not in (None, "")}
        return sent

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.key and self.action not in WITHHOLDING:
            raise ValueError("it needs a key")
        if not (self.seqs or self.quote or self.action == "merge"):
            raise ValueError("it needs a turn")
        if self.action in ("add", "refine", "change") and not self.value:
            raise ValueError("it needs a value")
        return self


class Verdict(BaseModel, frozen=True, defer_build=True):
    """What the verifying model makes of a suggestion."""

    id: int
    ruling: Annotated[Ruling, Field(alias="verdict"), BeforeValidator(_name)]
    old: Annotated[OldValue, BeforeValidator(lambda sent: _name(sent or None))] = "none"
    sensitive: Annotated[Sensitivity, BeforeValidator(_sensitivity)] = "no"
    # The user asked that it be remembered.
    asked: _Bool = False


class Suggestions(NamedTuple):
    entries: list[Suggestion]
    # False if the model had more to say about these turns, or said nothing that could be read.
    whole: bool


def suggestions_in(answer: Answer) -> Suggestions:
    distinct = list({each.model_dump_json(): each for each in answer.well_formed(Suggestion)}.values())
    says_nothing = bool(answer.objects) and not any(answer.objects)
    is_whole = not answer.is_cut_off and len(distinct) <= MOST_SUGGESTIONS
    return Suggestions(distinct[:MOST_SUGGESTIONS], is_whole and (bool(distinct) or says_nothing))

"""The file of stories. The help of `memsteward eval` describes its fields."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from memsteward.cli.input_files import read_json
from memsteward.errors import InvalidRequestError, naming
from memsteward.models.common import Id, Input, validated

BUILTIN = Path(__file__).with_name("builtin.json")


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return text


Patterns = list[Annotated[str, Field(min_length=1), AfterValidator(_pattern)]]


class StorySession(Input):
    at: AwareDatetime
    turns: Annotated[list[dict[str, Any]], Field(min_length=1)]


class KnownMemory(Input):
    key: Id
    value: Any


class Story(Input):
    id: Id
    category: str = "other"
    right_end_state: str = ""
    user: Id = "user"
    # The tenant's settings under `learning`.
    learning: dict[str, Any] = Field(default_factory=dict)
    memories: list[KnownMemory] = Field(default_factory=list)
    sessions: Annotated[list[StorySession], Field(min_length=1)]
    question: Annotated[str, Field(pattern=r"\S")]
    asked_at: AwareDatetime | None = None
    want: Patterns = Field(default_factory=list)
    ban: Patterns = Field(default_factory=list)
    waits: Patterns = Field(default_factory=list)
    ctx: Patterns = Field(default_factory=list)
    ctx_ban: Patterns = Field(default_factory=list)
    stale: Patterns = Field(default_factory=list)
    unmarked: Patterns = Field(default_factory=list)
    most_memories: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _can_be_played_and_can_fail(self) -> Self:
        times: list[datetime] = [session.at for session in self.sessions]
        if self.asked_at:
            times.append(self.asked_at)
        if times != sorted(times):
            raise ValueError("the sessions and `asked_at` must be in the order of their times")
        checks = (self.want, self.ban, self.waits, self.ctx, self.ctx_ban, self.stale, self.unmarked)
        if not any(checks) and self.most_memories is None:
            raise ValueError("it checks nothing; give `want`, `ban`, `ctx` or another check")
        return self


def _entries(value: Any) -> list[Any]:
    if isinstance(value, dict) and "stories" in value:
        value = value["stories"]
    return value if isinstance(value, list) else [value]


def read_stories(file: Path) -> list[Story]:
    """The file holds an object with `stories`, an array of stories, or one a line."""
    entries = [entry for _, value in read_json(file) for entry in _entries(value)]
    if not entries:
        raise InvalidRequestError(f"{file} holds no stories.")
    stories = []
    for place, entry in enumerate(entries, 1):
        with naming(f"{file}, story {place}"):
            stories.append(validated(Story, entry))
    return stories

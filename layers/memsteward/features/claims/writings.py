"""Writings: what a model may be shown of a user's besides turns and memories, such as a note or a store's item.

Marks treat their sentences like those of a turn, except that a sentence is the same wherever it is written.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memsteward.domain.items import Key
from memsteward.features.claims import rules
from memsteward.features.claims.records import WRITTEN
from memsteward.features.claims.words import Sentence, Text, whole_words
from memsteward.features.sessions.records import Head
from memsteward.features.sessions.spoken import Spoken
from memsteward.models.forgetting import WritingType
from memsteward.retrieval.query import EmbeddedQuery

# Providers refuse an empty text.
PLACEHOLDER = "[withheld]"
# It stands before each sentence that a correction has outdated.
OUTDATED = "[superseded] "
_INSTANT_SECONDS = 0.01
# A value of so few words says something only together with the name of its field.
_BARE_WORDS, _BARE_CHARACTERS = 3, 200
# What is left of a text without its withheld sentences. In a writing, the superseded ones are marked.
Cut = Callable[[str], str]


class Writing(NamedTuple):
    type: WritingType
    texts: Sequence[str]
    written_at: float
    agent: str | None
    key: str | None = None
    # Keys and fields. They name a subject more than they state a claim, so only their words are compared.
    names: Sequence[str] = ()
    session_id: str | None = None
    project: str | None = None
    # `project:<id>` for a project's notebook.
    scope: str | None = None
    namespace: list[str] | None = None
    # When each text was written that is older than the rest.
    older: Mapping[str, float] = {}
    # The session, memory or store's item that it is read from. Notebooks and proposals are few, and are always read.
    holder: Key | None = None

    @property
    def is_stated(self) -> bool:
        """Whether it is a claim of its own. The others are a model's notes, and may have drawn on a memory."""
        return self.type in ("memory_version", "proposal")

    def read_by(self, agent: str | None) -> "Writing":
        """All of a user's agents share a notebook, and each reads it without what it has had forgotten."""
        return self._replace(agent=agent) if self.project else self

    def as_turn(self, text: str) -> Spoken:
        return written(text, self.older.get(text, self.written_at), self.agent)


class Wanted(NamedTuple):
    """Which writings to read. Of a kind that is costly to read, `most` are taken, the nearest to the query first."""

    sessions: Sequence[Head]
    most: int
    query: EmbeddedQuery
    # Whether to read those that are claims of their own.
    stated: bool = True


class Gathered(NamedTuple):
    writings: list[Writing]
    is_complete: bool

    @classmethod
    def joined(cls, parts: Sequence["Gathered"]) -> "Gathered":
        return cls([writing for part in parts for writing in part.writings], all(part.is_complete for part in parts))


def written(text: str, written_at: float, agent: str | None) -> Spoken:
    """One that was written in the same instant as a mark counts as earlier."""
    return Spoken(WRITTEN.session_id, WRITTEN.session, 0, rules.SUMMARY, text, agent, written_at - _INSTANT_SECONDS)


def as_served(text: Text, withheld: Collection[Sentence], superseded: Collection[Sentence]) -> str:
    left, end = text.without(withheld), 0
    for sentence in (each for each in text.sentences if each not in withheld):
        start = max(end, left.find(sentence.text, end))
        end = start + len(sentence.text)
        if sentence in superseded:
            left = left[:start] + OUTDATED + left[start:]
            end += len(OUTDATED)
    return left


def spaced(name: str) -> str:
    return name.replace("_", " ")


def _statement(value: str | float, path: Sequence[str]) -> str:
    """A flag says its claim with its name, and "peanuts" only as "allergy: peanuts"."""
    label = spaced(" ".join(name for name in path[-2:] if not any(map(str.isdigit, name))))
    if isinstance(value, bool):
        return label
    text = str(value)
    is_bare = len(text) <= _BARE_CHARACTERS and len(whole_words(text)) <= _BARE_WORDS
    return f"{label}: {text}" if label and text and is_bare else text


def statements(value: Any, *path: str) -> Iterator[str]:
    """What a JSON value says, in one text for each string, number and flag. `path` begins with its key."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from statements(each, *path, name)
    elif isinstance(value, list):
        for each in value:
            yield from statements(each, *path)
    elif value is not None:
        yield _statement(value, path)


def field_names(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from map(spaced, value)
        yield from field_names(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from field_names(each)


def shows_name(name: str, cut: Cut) -> bool:
    return cut(spaced(name)).replace(OUTDATED, "") == spaced(name).replace(OUTDATED, "")


def cut_value(value: Any, cut: Cut, *path: str) -> Any:
    """A JSON value in the same form. A field goes only if it is an affected flag, or its name is withheld."""
    if isinstance(value, dict):
        left = {name: cut_value(each, cut, *path, name) for name, each in value.items() if shows_name(name, cut)}
        return {name: each for name, each in left.items() if each == value[name] or not isinstance(value[name], bool)}
    if isinstance(value, list):
        return [cut_value(each, cut, *path) for each in value]
    if value is None:
        return None
    statement = _statement(value, path)
    rest = cut(statement)
    if rest == statement:
        return value
    if rest and statement == value:
        return rest
    return f"{OUTDATED}{value}" if rest.replace(OUTDATED, "") == statement else PLACEHOLDER

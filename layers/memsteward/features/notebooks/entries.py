"""How a notebook's status and entries are stored."""

from typing import NamedTuple

from pydantic import BaseModel, Field

from memsteward.kernel.call import Call
from memsteward.kernel.records import Record
from memsteward.models.notebooks import EntryKind


class Status(BaseModel, frozen=True, defer_build=True):
    task: str
    blockers: list[str]
    next: str
    updated_at: float
    # As for an entry.
    author: str = ""
    withheld_sentences: list[str] = Field(default_factory=list)
    superseded_sentences: list[str] = Field(default_factory=list)


class LearntFrom(NamedTuple):
    """The turn in which the user said what learning wrote into their notebook."""

    session_id: str
    # The session's incarnation.
    session: str
    seq: int
    agent: str | None
    # The prefix of the consent under which it was learnt.
    grant: str
    # The `sentence_id` of each sentence that was quoted. An import cannot know them.
    sentences: tuple[str, ...] = ()

    def has_consent(self, call: Call) -> bool:
        area = call.areas.consented("memories")
        return area is not None and area.prefix == self.grant


class EntryRecord(Record):
    KIND = "notebook_entry"
    COUNTED_AS = "notebook_entries"

    key: str
    kind: EntryKind
    text: str
    reason: str | None
    incarnation: str
    version: int = 1
    updated_at: float
    # Oldest first, and empty unless learning wrote it.
    sources: list[LearntFrom] = Field(default_factory=list)
    # The sentence that it was learnt from was withheld where it was exported, and an import cannot tell which it is.
    withheld: bool = False
    # In a project's notebook, the token of whoever wrote it last, and the ids of the sentences under their marks.
    author: str = ""
    withheld_sentences: list[str] = Field(default_factory=list)
    superseded_sentences: list[str] = Field(default_factory=list)

    @property
    def etag(self) -> str:
        return f'"{self.incarnation}-{self.version}"'


Authored = Status | EntryRecord

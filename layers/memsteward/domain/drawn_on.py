"""What a reply drew on."""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from memsteward.models.common import ContextPart


class Reference(NamedTuple):
    """Names a thing without its id or its words."""

    part: ContextPart
    # As in a context's `used`.
    type: str
    # The sort key of the head of a memory, an episode or a document.
    sort: str = ""
    # Whether that head is in the tenant's partition, and not in the user's.
    shared: bool = False
    # An episode's turns, or the one version of a memory or a document.
    numbers: tuple[int, ...] = ()
    # A memory's, which tells it from a later one with its key. Empty in what an earlier release noted.
    incarnation: str = ""
    # A document's: the checksums of the lines that were shown, and whether it had the most relevant passage.
    lines: tuple[int, ...] = ()
    leads: bool = False

    @classmethod
    def from_row(cls, row: list[Any]) -> "Reference":
        fields: list[Any] = [tuple(value) if isinstance(value, list) else value for value in row]
        return cls(*fields)


class DrawnDocument(NamedTuple):
    """Stored with a reply, and with its archived copy."""

    ref: str
    version: int
    # When the prompt was made.
    at: float
    lines: tuple[int, ...]
    # Whether the reply is taken to follow it whatever its words, as the first answer to its passage.
    leads: bool


def line_checksums(passage: str) -> dict[int, str]:
    """They tell whether a later version still has a line, without keeping it."""
    lines = (" ".join(line.split()) for line in passage.splitlines())
    return {zlib.crc32(line.encode(errors="replace")): line for line in lines if line}


@dataclass(frozen=True)
class DrawnOn:
    # The session's last turn when the prompt was made.
    after_seq: int
    at: float
    references: frozenset[Reference]
    # The item that it was read from, for a write that replaces it.
    stored: Any = None

    def part(self, name: ContextPart) -> frozenset[Reference]:
        return frozenset(each for each in self.references if each.part == name)

    def of_type(self, name: str) -> list[Reference]:
        return sorted(each for each in self.references if each.type == name)

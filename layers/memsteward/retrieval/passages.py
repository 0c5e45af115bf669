"""What goes into and comes out of a document index. Every id here is opaque ASCII letters and digits.

A long document is indexed in parts, each under a revision of its own. An underscore sets off the part's number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


def part_revision(revision: str, part: int) -> str:
    return f"{revision}_{part}" if part else revision


def whole_revision(revision: str) -> str:
    return revision.partition("_")[0]


class Lead(NamedTuple):
    """What one part of a long text needs to know of the parts before it."""

    # The line that names the page, slide or sheet.
    mark: str = ""
    # The level and name of each heading above.
    headings: tuple[tuple[int, str], ...] = ()
    # What goes before the part: the unfinished end of the last, after its table's header or its code fence.
    text: str = ""


@dataclass(frozen=True)
class Passage:
    section: str
    text: str


@dataclass(frozen=True)
class IndexedDocument:
    tenant: str
    document: str
    # Unique to one version of one document, across tenants; passage ids are made from it.
    revision: str
    # Empty means the whole tenant.
    groups: Sequence[str]
    title: str
    passages: Sequence[Passage]
    vectors: Sequence[Sequence[float]] | None


@dataclass(frozen=True)
class DocumentQuery:
    tenant: str
    # The reader's groups, or None for a reader who may see every group.
    groups: Sequence[str] | None
    text: str
    vector: Sequence[float] | None
    limit: int
    timeout_seconds: float
    # When given, only these documents are searched.
    documents: Sequence[str] | None = None
    # Cosines with `vector` are multiplied by this.
    scale: float = 1.0


@dataclass(frozen=True)
class PassageHit:
    document: str
    revision: str
    position: int
    section: str
    text: str
    score: float
    # Its scaled cosine with the query; 0 if it is not among the nearest, and None if no vectors were compared.
    cosine: float | None = None

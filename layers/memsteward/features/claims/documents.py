"""A reply follows the documents that it drew on.

Documents are shared and access comes with each request, so no mark could say this. It is worked out at each read.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from memsteward.domain.drawn_on import DrawnDocument
from memsteward.features.documents import records, texts
from memsteward.features.documents.records import DocumentHead, Head, Version
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import decode, ref_of
from memsteward.text.terms import terms

# A reply touches a line of a document if they share this many words, or a number.
_SHARED_WORDS = 2
_BYTES_PER_TERM = 80
# By checksum, the terms of each line of some parts of a version.
Lines = Mapping[int, frozenset[str]]


class Fate(NamedTuple):
    standing: Literal["superseded", "withheld"]
    # When the document changed.
    since: float = 0


def _lines_of(call: Call, head: Head, version: Version, part: int) -> Lines | None:
    key = (head.key, version.sha256, version.upload, part)
    lines: Lines | None = call.backend.cache.get(key)
    passages = texts.passages_of(call, head, version, part) if lines is None else None
    if passages is not None:
        lines = {checksum: frozenset(terms(line)) for checksum, line in texts.lines_of(passages).items()}
        call.backend.cache.put(key, lines, _BYTES_PER_TERM * sum(map(len, lines.values())))
    return lines


def _touches(reply: frozenset[str], line: frozenset[str]) -> bool:
    shared = {term for term in reply & line if len(term) > 1 or term.isdigit()}
    if any(not term.isalpha() for term in shared):
        return True
    return len(shared) >= _SHARED_WORDS or 2 * len(shared) >= len(reply) > 0


class Documents:
    """The documents as one request finds them. Each head is read once."""

    def __init__(self, call: Call, closed: Collection[str] | None = None) -> None:
        """With `closed`, the reader is in every group, and lacks only the documents with these refs."""
        self._call, self._closed = call, closed
        self._heads: dict[str, Head | None] = {}

    def read(self, refs: Iterable[str]) -> None:
        call, unread = self._call, set(refs) - self._heads.keys()
        if unread:
            items = call.table.get_many([records.documents_area(call).head(ref) for ref in unread])
            heads = records.visible(call, [decode(DocumentHead, item) for item in items.values()])
            self._heads |= dict.fromkeys(unread) | {ref_of(head.key): head for head in heads}

    def _readable(self, ref: str) -> Version | None:
        head = self._heads[ref]
        approved = head.record.approved if head else None
        if approved is None:
            return None
        if self._closed is None:
            return approved if self._call.caller.in_groups(approved.groups) else None
        return None if ref in self._closed else approved

    def _lines(self, drawn: DrawnDocument) -> Lines | None:
        """A text in several parts is too long to read here, so it gives only the drawn lines, if it has them all."""
        head = self._heads[drawn.ref]
        if head is None:
            return None
        version = head.record.approved or head.record.withdrawn or head.record.latest
        if version.parts == 1:
            return _lines_of(self._call, head, version, 0)
        found: dict[int, frozenset[str]] = {}
        for part in texts.parts_with(self._call, head, version, drawn.lines):
            lines = _lines_of(self._call, head, version, part) or {}
            found |= {checksum: lines[checksum] for checksum in drawn.lines if checksum in lines}
        return found if found.keys() >= set(drawn.lines) else None

    def _is_changed(self, drawn: DrawnDocument, version: Version) -> bool:
        # A document that was deleted and added again numbers its versions afresh.
        if version.number == drawn.version and version.life.renewed_at < drawn.at:
            return False
        return not (self._lines(drawn) or {}).keys() >= set(drawn.lines)

    def _follows(self, turn: Spoken, drawn: DrawnDocument) -> bool:
        """A prompt holds passages that its reply makes no use of. Without the text, nobody can tell which."""
        if drawn.leads:
            return True
        lines = self._lines(drawn)
        if lines is None:
            return True
        shown = drawn.lines if lines.keys() >= set(drawn.lines) else lines
        said = frozenset(terms(turn.text))
        return any(_touches(said, lines[checksum]) for checksum in shown)

    def fate_of(self, turn: Spoken) -> Fate | None:
        self.read(drawn.ref for drawn in turn.documents)
        changed_at = []
        for drawn in turn.documents:
            version = self._readable(drawn.ref)
            if version is None and self._follows(turn, drawn):
                return Fate("withheld")
            if version and self._is_changed(drawn, version) and self._follows(turn, drawn):
                changed_at.append(version.life.renewed_at)
        return Fate("superseded", min(changed_at)) if changed_at else None

    def followed_by(self, turns: Collection[Spoken]) -> dict[str, str]:
        """By ref, a digest of the text of each open document that a summary of these turns depends on."""
        self.read(drawn.ref for turn in turns for drawn in turn.documents)
        digests = {}
        for turn in turns:
            for drawn in turn.documents:
                version = self._readable(drawn.ref)
                if version and drawn.ref not in digests and self._follows(turn, drawn):
                    digests[drawn.ref] = _digest(version)
        return digests

    def closed_among(self, refs: Collection[str]) -> list[str]:
        self.read(refs)
        return sorted(ref for ref in refs if self._readable(ref) is None)

    def still_hold(self, digests: Mapping[str, str]) -> bool:
        """Whether the documents that `followed_by` gave are all open, and read as they did."""
        self.read(digests)
        versions = {ref: self._readable(ref) for ref in digests}
        return all(version and _digest(version) == digests[ref] for ref, version in versions.items())


def _digest(version: Version) -> str:
    return version.sha256[:8]

"""The note that a turn or a session was deleted, which hides what cites it until a job has rewritten that."""

from typing import NamedTuple

from memsteward.features.memories.records import Evidence, MemoryContent
from memsteward.features.memories.upgrade import name_in_catalog


class Tombstone(NamedTuple):
    session: str
    # None for the whole session.
    seq: int | None
    cascade: bool
    earlier_deletions: int

    def covers(self, source: Evidence) -> bool:
        # What cites a whole session may come from any turn that it had at the time.
        had_turn = source.seq is None and source.after_deletions <= self.earlier_deletions
        return source.session == self.session and (self.seq in (None, source.seq) or had_turn)


class Spared(NamedTuple):
    """A version that cites a whole session, and does not go with one turn of it."""

    session: str
    seq: int | None
    claim: str

    @classmethod
    def of(cls, tombstone: Tombstone, content: MemoryContent) -> "Spared":
        return cls(
            tombstone.session, tombstone.seq, name_in_catalog(content.claim, content.version, content.updated_at)
        )

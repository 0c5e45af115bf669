"""When a thing ends, given that its tenant may have shortened lifetimes since it was last renewed."""

from collections.abc import Sequence
from typing import NamedTuple

# Native TTL is only a backstop: it is set this long after the last moment an item could be alive.
# Only a session's items, and memories with an end and no parts, have it. Elsewhere it could delete a piece of something
# living, or leave pieces behind.
BACKSTOP_SECONDS = 7 * 86_400

# As the start of a history, it says that no version was dropped.
BEFORE_ANY_DATE = -1e12


class Life(NamedTuple):
    renewed_at: float
    # None means that it has no end of its own.
    seconds: int | None
    # How many times the tenant had shortened a lifetime when this life began.
    epoch: int


class Cut(NamedTuple):
    """A shortening. It binds every life begun before it, for good, so lengthening revives nothing."""

    epoch: int
    seconds: int


class Presence(NamedTuple):
    """A user's activity, which keeps alive what has no end of its own."""

    seen_at: float
    # How long they may stay away.
    seconds: float
    # What was last renewed up to then ended during an absence, and their return does not revive it.
    lapsed_until: float

    def end_of(self, life: Life) -> float:
        if life.renewed_at <= self.lapsed_until:
            return self.lapsed_until
        return max(life.renewed_at, self.seen_at) + self.seconds


def end_of(life: Life, cuts: Sequence[Cut]) -> float | None:
    limits = [cut.seconds for cut in cuts if cut.epoch > life.epoch]
    if life.seconds is not None:
        limits.append(life.seconds)
    return life.renewed_at + min(limits) if limits else None


def with_cut(cuts: Sequence[Cut], newest: Cut) -> list[Cut]:
    """Earlier cuts stay only while they are stricter than the newest."""
    return [*(cut for cut in cuts if cut.seconds < newest.seconds), newest]

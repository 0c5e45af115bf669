"""The memories offered to a context, as policy, standing, matching or background. Only these have their heads read."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from memsteward import limits
from memsteward.domain.packing import BACKGROUND_SHARE, affordable
from memsteward.domain.pieces import Piece, day
from memsteward.errors import TooLargeError
from memsteward.features.memories.doubts import is_in_doubt
from memsteward.features.memories.entry import MemoryEntry, whole_texts
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.search import InForce
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.models.retrieval import Dropped
from memsteward.retrieval.arrays import Places, Scores
from memsteward.retrieval.relevance import PREFERENCE_SHARE
from memsteward.workflows.context.request import Request
from memsteward.workflows.search.pipeline import rank_memories

# Packed whatever the query; a correction outranks a preference.
STANDING_KINDS = ("correction", "preference")
# The kinds that are named beside a memory. A fact or a preference reads as what it is.
_SHOWN_KINDS = ("correction", "procedure", "summary")
# Few memories cost less, with their key.
_LEAST_TOKENS = 15
# At least this many standing memories are tried for `system`, since a short one can fill a gap that others leave.
_STANDING_TRIED = 100
# The relevance of what the filter excludes, which is below any floor.
FILTERED = -1
MOST_DROPPED = 400


def _status(call: Call, record: MemoryHead) -> str:
    if is_in_doubt(call, record):
        return "in doubt"
    return "needs_confirmation" if record.needs_confirmation(call.tenant, call.now) else ""


class MemoryOffer:
    def __init__(
        self, call: Call, memories: InForce, request: Request, successors: Mapping[str, float], *, optional: bool
    ) -> None:
        self._call, self._request = call, request
        self._heads: dict[tuple[str | None, str], Stored[MemoryHead]] = {}
        self._withheld = [(memories.overridden, "overridden"), (memories.disputed, "disputed")] if optional else []
        self._passed_over: list[tuple[Places, str]] = []

        mandatory = memories.holding.column("mandatory")
        if memories.holding[mandatory].column("spilled").sum() > limits.RESPONSE_BYTES:
            raise TooLargeError("Mandatory policy is larger than an answer can be (5 MB).")
        policy = sorted(memories.holding[mandatory].entries(), key=lambda e: (e.head.record.scope, e.head.record.key))
        self.policy = self._pieces(policy, [None] * len(policy), "mandatory")

        self._rest = rest = memories.holding[~mandatory & optional].latest_first("renewed_at")
        self._relevance, matching, nearest = self._ranked(successors)
        room = request.budget // _LEAST_TOKENS + 1
        always = rest.column("always")
        by_kind = [np.flatnonzero(rest.where("kind", kind.__eq__) & ~always) for kind in STANDING_KINDS]
        standing = np.concatenate([np.flatnonzero(always), *by_kind])
        first, others = np.split(standing, [max(room, _STANDING_TRIED)])
        self.standing = self._pieces_at(self._offered(first), "standing")

        matching = matching[~np.isin(matching, standing)]
        matched = self._offered(matching[:room])
        self.matching = self._pieces_at(matched, "matched" if request.embedded.text else "recent")
        self._passed_over.append((matching[room:], "budget"))
        # Standing memories that are too far back for `system`, and bear on the query.
        overflowed = self._offered(self._relevant(others, room)) if len(others) else others
        self.overflow = self._pieces_at(overflowed, "standing")
        background = self._background(nearest) if request.has_background else nearest[:0]
        # One that bears on the query gets its one try as such.
        self._background_places = background[~np.isin(background, [*matched, *overflowed])]
        self.background = self._pieces_at(self._background_places, "background")

    def _ranked(self, successors: Mapping[str, float]) -> tuple[Scores, Places, Places]:
        """Each memory's relevance, or NaN without a query; those that match, best first; and all, nearest first."""
        request, rest = self._request, self._rest
        admitted = np.flatnonzero(rest.admitted(request.conditions))
        relevance = np.full(len(rest), float(FILTERED))
        relevance[admitted] = 0 if request.embedded.text else np.nan
        if not request.embedded.text:
            return relevance, admitted, admitted[:0]
        wanted = rest[admitted]
        searched = wanted if request.searches else wanted[:0]
        places, relevances, nearest = rank_memories(searched, request.embedded, successors, least_cosine=0)
        relevance[admitted[places]] = relevances
        # Small talk is near to nothing, so the latest come first.
        return (
            relevance,
            admitted[places[relevances >= request.floor]],
            admitted[nearest] if request.searches else admitted,
        )

    def _background(self, nearest: Places) -> Places:
        """Relevance cannot see that satay has peanuts, so the user's own memories need none."""
        own = nearest[self._rest.where("scope", lambda scope: scope == "user")[nearest]]
        allowance = int(BACKGROUND_SHARE * self._request.budget)
        # Those that are offered otherwise may be among the nearest, and must not use up the count.
        most = len(self.standing) + len(self.matching) + len(self.overflow) + allowance // _LEAST_TOKENS
        kept, _ = self._affordable(own[:most], allowance)
        return kept

    def _relevant(self, positions: Places, most: int) -> Places:
        relevance = self._relevance[positions]
        is_faint = relevance < self._request.floor * PREFERENCE_SHARE
        best = positions[~is_faint][np.argsort(-relevance[~is_faint], kind="stable")]
        if not self._request.embedded.text:
            # Without a query they all come after those that were tried, which already fill the budget.
            most = 0
        self._passed_over.append((best[most:], "budget"))
        self._passed_over.append((positions[is_faint & (relevance != FILTERED)], "below_floor"))
        self._passed_over.append((positions[relevance == FILTERED], "filtered"))
        return best[:most]

    def _offered(self, positions: Places) -> Places:
        kept, left = self._affordable(positions, self._request.budget)
        self._passed_over.append((left, "budget"))
        return kept

    def _affordable(self, positions: Places, tokens: int) -> tuple[Places, Places]:
        sizes = self._rest[positions].column("spilled").tolist()
        kept, left = affordable(range(len(sizes)), sizes.__getitem__, tokens)
        return positions[kept], positions[left]

    def _pieces_at(self, positions: Places, reason: str) -> list[Piece]:
        relevances = [None if math.isnan(each) else each for each in self._relevance[positions].tolist()]
        return self._pieces(self._rest[positions].entries(), relevances, reason)

    def _pieces(self, entries: list[MemoryEntry], relevances: Iterable[float | None], reason: str) -> list[Piece]:
        call, pieces = self._call, []
        for entry, text, relevance in zip(entries, whole_texts(call, entries), relevances, strict=True):
            record = entry.head.record
            shown = {
                "kind": record.kind if record.kind in _SHOWN_KINDS and not record.mandatory else "",
                "source": record.source if record.scope == "user" else record.scope,
                "date": day(record.valid_from, self._request.embedded.timezone),
                "status": _status(call, record),
            }
            self._heads[record.scope, record.key] = entry.head
            is_unasked = reason == "background" or (record.always and not record.mandatory)
            pieces.append(
                Piece(
                    "memory",
                    record.key,
                    text,
                    reason,
                    shown,
                    record.scope,
                    record.version,
                    relevance=relevance,
                    is_unasked=is_unasked,
                )
            )
        return pieces

    def left_out(self, retrieved: Iterable[Piece]) -> tuple[list[Dropped], int]:
        """What was never offered, as far as a context can list it, and how many more there are."""
        keys = {piece.id for piece in retrieved if piece.reason == "background"}
        came_after_all = self._background_places[np.array([p.id in keys for p in self.background], bool)]
        passed_over = [(self._rest[places[~np.isin(places, came_after_all)]], why) for places, why in self._passed_over]
        listed: list[Dropped] = []
        count = 0
        for memories, reason in [*self._withheld, *passed_over]:
            count += len(memories)
            if len(memories):
                shown = memories[: MOST_DROPPED - len(listed)].column("key").tolist()
                listed += [Dropped(type="memory", id=key, reason=reason) for key in shown]
        return listed, count - len(listed)

    def heads_of(self, pieces: Iterable[Piece]) -> list[Stored[MemoryHead]]:
        return [self._heads[piece.scope, piece.id] for piece in pieces if piece.type == "memory"]

"""Fitting a context into its budget."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from memsteward import limits
from memsteward.domain.pieces import HEADER_TOKENS, Piece
from memsteward.domain.window import RecentTurn, Step, Window, with_bound_thinking
from memsteward.errors import BudgetTooSmallError, TooLargeError

# The most that preferences, corrections and the notebook may take of `system`, as a share of what policy
# and goal leave. It is fixed, so that `system` does not change with the query or the turns.
STANDING_SHARE = 0.4
# First claims on the rest, of which each tier leaves to the others what it does not need.
SHARES = {"standing": 5, "summary": 15, "scratch": 10, "matched": 45, "turns": 35}
# The most that memories which do not match may take of the budget, and only of what nothing else needs.
BACKGROUND_SHARE = 0.25
# These compete by relevance, as one tier.
_MATCHED = ("memory", "episode", "document")
_RENDERING_ORDER = ("standing", "summary", "scratch", *_MATCHED)
# Kept free for the list of what was dropped.
_DROPPED_BYTES = 500_000
# No text costs less than a token for this many bytes of its JSON.
_MOST_BYTES_PER_TOKEN = 6
T = TypeVar("T")


@dataclass
class Packed:
    system: list[Piece] = field(default_factory=list)
    retrieved: list[Piece] = field(default_factory=list)
    turns: list[RecentTurn] = field(default_factory=list)
    dropped: list[Piece] = field(default_factory=list)
    dropped_turns: list[RecentTurn] = field(default_factory=list)
    # Standing pieces that found no room in `system`, and do not bear on the query.
    irrelevant: list[Piece] = field(default_factory=list)
    # Archived turns that say only what a packed memory or a recent turn does.
    repeats: list[Piece] = field(default_factory=list)


class _Room:
    def __init__(self, budget: int) -> None:
        self.tokens = budget
        self.bytes = limits.RESPONSE_BYTES - _DROPPED_BYTES
        self._headers: set[str] = set()
        self._shared_lines: set[tuple[str | None, object]] = set()

    def cost(self, things: Sequence[Piece | RecentTurn], section: str | None) -> int:
        opens_section = things and section and section not in self._headers
        shared = sum(tokens for line, tokens in _shared_lines(things, section) if line not in self._shared_lines)
        return sum(thing.tokens for thing in things) + shared + (HEADER_TOKENS if opens_section else 0)

    def take(self, things: Sequence[Piece | RecentTurn], section: str | None, most_tokens: float) -> bool:
        most_tokens = min(most_tokens, self.tokens)
        # Most of what is offered does not fit, and the lines that it would share take long to count.
        if sum(thing.tokens for thing in things) > most_tokens:
            return False
        tokens = self.cost(things, section)
        if tokens > most_tokens or (size := sum(thing.size for thing in things)) > self.bytes:
            return False
        self.tokens -= tokens
        self.bytes -= size
        if things and section:
            self._headers.add(section)
        self._shared_lines.update(line for line, _ in _shared_lines(things, section))
        return True


def _shared_lines(
    things: Sequence[Piece | RecentTurn], section: str | None
) -> Iterable[tuple[tuple[str | None, object], int]]:
    pieces = (thing for thing in things if isinstance(thing, Piece))
    return {(section, line): tokens for piece in pieces for line, tokens in piece.shared_tokens.items()}.items()


class _Pieces:
    """A tier's pieces, best first. One that is too big does not hold up those behind it."""

    def __init__(self, pieces: Sequence[Piece], section: str) -> None:
        self._pieces, self._section = pieces, section
        self._taken: set[int] = set()
        # Those before this place are taken, or too big for all the room that is left.
        self._next = 0

    def fill(self, room: _Room, allowance: float, *, just_one: bool = False) -> bool:
        before = room.tokens
        for place in range(self._next, len(self._pieces)):
            if allowance >= before and just_one:
                self._next = place + 1
            left = allowance - (before - room.tokens)
            if place not in self._taken and room.take([self._pieces[place]], self._section, left):
                self._taken.add(place)
                if just_one:
                    break
        return room.tokens < before

    def split(self) -> tuple[list[Piece], list[Piece]]:
        taken = [piece for place, piece in enumerate(self._pieces) if place in self._taken]
        return taken, [piece for place, piece in enumerate(self._pieces) if place not in self._taken]


class _Turns:
    """Earlier turns in the window's order. The first that does not fit ends them."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.left = deque(steps)
        self.taken: list[RecentTurn] = []

    def fill(self, room: _Room, allowance: float, *, just_one: bool = False) -> bool:
        before = room.tokens
        while self.left and room.take(self.left[0], None, allowance - (before - room.tokens)):
            self.taken += self.left.popleft()
            if just_one:
                break
        return room.tokens < before


def affordable(things: Iterable[T], size: Callable[[T], int], budget: int) -> tuple[list[T], list[T]]:
    """Those worth reading, and those whose stored size already shows that they would not fit after them."""
    kept: list[T] = []
    left: list[T] = []
    room = budget * _MOST_BYTES_PER_TOKEN
    for thing in things:
        if size(thing) <= room:
            kept.append(thing)
            room -= size(thing)
        else:
            left.append(thing)
    return kept, left


def _take_required(room: _Room, required: Sequence[Piece], pinned: Sequence[RecentTurn]) -> None:
    policy, turns, budget = room.cost(required, "system"), room.cost(pinned, None), room.tokens
    if policy + turns > budget:
        raise BudgetTooSmallError(
            f"Raise budget_tokens to at least {policy + turns}: mandatory policy and the goal need {policy}, "
            f"and the latest user turn and step need {turns}."
        )
    if not (room.take(required, "system", budget) and room.take(pinned, None, budget)):
        raise TooLargeError("Mandatory policy and the latest step are larger than an answer can be (5 MB).")


def _share_out(room: _Room, tiers: Mapping[str, _Pieces | _Turns], matched_types: int) -> None:
    # Each tier's best comes first, if it fits an equal part, so that none is starved by its small share.
    free = room.tokens
    spent = dict.fromkeys(tiers, 0)
    firsts = [name for name in tiers for _ in range(matched_types if name == "matched" else 1)]
    for name in firsts:
        before = room.tokens
        tiers[name].fill(room, free / len(firsts), just_one=True)
        spent[name] += before - room.tokens
    total = sum(SHARES[name] for name in tiers)
    for name, tier in tiers.items():
        tier.fill(room, free * SHARES[name] / total - spent[name])
    hungry = sorted(tiers, key=lambda name: -SHARES[name])
    while hungry:
        hungry = [name for name in hungry if tiers[name].fill(room, room.tokens, just_one=True)]


def _by_relevance(tiers: Sequence[Sequence[Piece]]) -> list[Piece]:
    """The best of each comes first, so that many good turns cannot crowd out the one memory or passage."""
    ranked = [(place > 0, -(piece.relevance or 0), place, piece) for tier in tiers for place, piece in enumerate(tier)]
    return [piece for *_, piece in sorted(ranked, key=lambda entry: entry[:3])]


def _add_background(packed: Packed, room: _Room, background: Sequence[Piece], allowance: float) -> None:
    def name(piece: Piece) -> tuple[str, str | None, str]:
        return piece.type, piece.scope, piece.id

    # One that matched and found no room does not come back as background.
    tried = {name(piece) for piece in (*packed.system, *packed.retrieved, *packed.dropped)}
    tier = _Pieces([piece for piece in background if name(piece) not in tried], "retrieved")
    tier.fill(room, allowance)
    taken, _ = tier.split()
    packed.retrieved += taken
    taken_names = {name(piece) for piece in taken}
    packed.irrelevant = [piece for piece in packed.irrelevant if name(piece) not in taken_names]


def pack(
    budget: int,
    required: Sequence[Piece],
    standing: Sequence[Piece],
    retrieved: Mapping[str, Sequence[Piece]],
    window: Window,
    standing_floor: float = 0,
    overflowed: Sequence[Piece] = (),
    background: Sequence[Piece] = (),
) -> Packed:
    """`standing` and each tier of `retrieved` are best first.

    Standing pieces that overflow join the latter, unless they have a relevance and it is below `standing_floor`.
    So do those of `overflowed`, which are never tried for `system`. Those of `background` fill what is left.
    """
    room = _Room(budget)
    standing_allowance = STANDING_SHARE * (budget - room.cost(required, "system"))
    window = window.within(budget - room.cost(required, "system"))
    _take_required(room, required, window.pinned)
    in_system = _Pieces(standing, "system")
    in_system.fill(room, standing_allowance)
    settled, overflow = in_system.split()
    overflow += overflowed

    judged = sorted((p for p in overflow if p.relevance is not None), key=lambda piece: -(piece.relevance or 0))
    relevant = [piece for piece in judged if (piece.relevance or 0) >= standing_floor]
    matched = [tier for tier in (relevant, *map(retrieved.get, _MATCHED)) if tier]
    offered = {
        **retrieved,
        "standing": [piece for piece in overflow if piece.relevance is None],
        "matched": _by_relevance(matched),
    }
    pieces = {name: _Pieces(offered[name], "retrieved") for name in SHARES if offered.get(name)}
    turns = _Turns(window.optional)
    _share_out(room, {**pieces, **({"turns": turns} if window.optional else {})}, len(matched))

    # By name and not by rank, so that reaffirming a preference does not reorder a cached prompt.
    packed = Packed(system=[*required, *sorted(settled, key=lambda piece: (piece.type, piece.id))])
    for tier in pieces.values():
        taken, left = tier.split()
        packed.retrieved += taken
        packed.dropped += left
    places = {id(piece): place for place, name in enumerate(_RENDERING_ORDER) for piece in retrieved.get(name, ())}
    packed.retrieved.sort(key=lambda piece: places.get(id(piece), 0))
    packed.irrelevant = judged[len(relevant) :]
    _add_background(packed, room, background, BACKGROUND_SHARE * budget)
    packed.turns = with_bound_thinking(sorted([*window.pinned, *turns.taken], key=lambda turn: turn.seq))
    packed.dropped_turns = [turn for step in turns.left for turn in step]
    return packed

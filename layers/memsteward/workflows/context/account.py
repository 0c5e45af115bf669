"""What a context used, and what it left out."""

from collections.abc import Iterable, Sequence

from memsteward.domain import packing
from memsteward.domain.sequences import runs
from memsteward.domain.window import RecentTurn, Window
from memsteward.models.retrieval import Dropped, Used
from memsteward.workflows.context.memory_offer import FILTERED, MOST_DROPPED
from memsteward.workflows.context.session_view import SessionView


def dropped_range(first: int, last: int, reason: str) -> list[Dropped]:
    name = f"{first}-{last}" if first < last else str(first)
    return [Dropped(type="turn", id=name, reason=reason)] if first <= last else []


def dropped_turns(turns: Iterable[RecentTurn], reason: str) -> list[Dropped]:
    stretches = runs(sorted(turn.seq for turn in turns))
    return [entry for seqs in stretches for entry in dropped_range(seqs[0], seqs[-1], reason)]


def unread_turns(session: SessionView, turns: Sequence[RecentTurn]) -> list[Dropped]:
    """Those before the window, and those of a long tool loop between its user turn and the window."""
    record = session.head.record
    spans = [(1, turns[0].seq - 1)] if turns else []
    if session.skipped:
        spans.append(session.skipped)
    if len(turns) == record.turn_count:
        return []
    return [
        entry
        for first, last in spans
        for entry in dropped_range(first, min(last, record.summary_to), "summarised")
        + dropped_range(max(first, record.summary_to + 1), last, "budget")
    ]


def used(packed: packing.Packed) -> list[Used]:
    pieces = [
        Used(
            type=p.type,
            id=p.id,
            scope=p.scope,
            version=p.version,
            seq=p.seq,
            tokens=p.tokens,
            reason=p.reason,
            relevance=p.relevance if place >= len(packed.system) else None,
            excerpt=p.is_excerpt,
        )
        for place, p in enumerate([*packed.system, *packed.retrieved])
    ]
    return pieces + used_turns(packed.turns)


def used_turns(turns: Iterable[RecentTurn]) -> list[Used]:
    return [
        Used(type="turn", id=str(t.seq), seq=t.seq, tokens=t.tokens, reason="recent", excerpt=t.is_shortened)
        for t in turns
    ]


def dropped(
    packed: packing.Packed, window: Window, unread: list[Dropped], withheld: list[Dropped], unlisted: int
) -> list[Dropped]:
    entries = [
        *unread,
        *dropped_turns(window.before_first_user_turn, "budget" if unread else "before_first_user_turn"),
        *dropped_turns(window.incomplete, "incomplete_tool_call"),
        *dropped_turns(packed.dropped_turns, "budget"),
        *withheld,
        *(Dropped(type=piece.type, id=piece.id, reason="budget") for piece in packed.dropped),
        *(Dropped(type=piece.type, id=piece.id, reason="repeat") for piece in packed.repeats),
        *(
            Dropped(type=piece.type, id=piece.id, reason="filtered" if piece.relevance == FILTERED else "below_floor")
            for piece in packed.irrelevant
        ),
    ]
    more = len(entries) + unlisted - MOST_DROPPED
    return [*entries[:MOST_DROPPED], Dropped(type="more", id=str(more), reason="budget")] if more > 0 else entries

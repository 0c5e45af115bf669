"""Marks in an export, and their end. A mark lasts as long as a turn that it may cover."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import Field

from memsteward.features.episodes.records import EpisodeHead, archived_turns, head_key, live_head
from memsteward.features.sessions.marking import MOST_PLACES, REVIEW_SECONDS, as_each_agent, living_sessions, put_mark
from memsteward.features.sessions.marks import (
    ClaimId,
    Mark,
    Marks,
    MarksToken,
    Place,
    Spoken,
    Standing,
    lineage_of,
    marks_area,
    read_marks,
    renew_token,
    spoken,
    token_key,
)
from memsteward.features.sessions.origins import Origin, incarnation_here, portable
from memsteward.features.sessions.records import read_turns
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXISTS
from memsteward.kernel.records import Stored, load
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Id, Output, Seq, Time, optional_time, validated
from memsteward.models.privacy import ExportRecord


class _Turn(Output):
    session_id: Id
    said_in: Origin
    seq: Seq
    agent: Id | None = None


class _ExportedMark(Output):
    claim: ClaimId
    standing: Standing
    until: Time | None = None
    turns: list[_Turn] = Field(max_length=MOST_PLACES)


def _episodes(call: Call, mark: Mark) -> Iterator[Stored[EpisodeHead]]:
    if area := call.areas.consented("episodes"):
        for each in as_each_agent(call, mark):
            keys = (head_key(each, area, name) for name in dict.fromkeys(place.session_id for place in mark.places))
            yield from filter(None, (live_head(call, key) for key in keys))


def _turns_near(call: Call, mark: Mark) -> Iterator[tuple[str | None, Spoken]]:
    """Every turn that the mark might cover, with the agent whose it is."""
    for head in living_sessions(call, mark).values():
        yield from (
            (head.record.agent, spoken(head, stored.record.seq, sent)) for stored, sent in read_turns(call, head)
        )
    for episode in _episodes(call, mark):
        yield from ((episode.record.agent, turn) for _, turn in archived_turns(call, episode))


def export_mark(call: Call, stored: Stored[Mark]) -> Iterator[ExportRecord]:
    """It names each turn that it covers, since its keyed hashes mean nothing in another tenant."""
    mark, alone = stored.record, Marks([stored.record])
    covered = {
        (turn.session_id, portable(call.as_agent(agent), turn.session_id, turn.session), turn.seq): agent
        for agent, turn in _turns_near(call, mark)
        if alone.verdict(call, turn)
    }
    turns = [
        {"session_id": session_id, "said_in": origin, "seq": seq, "agent": covered[session_id, origin, seq]}
        for session_id, origin, seq in islice(sorted(covered), MOST_PLACES)
    ]
    if turns:
        standing = read_marks(call).standing_of(mark)
        data = {"claim": mark.claim, "standing": standing, "until": optional_time(mark.until), "turns": turns}
        yield ExportRecord(type="mark", data=data)


def import_mark(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedMark, data)
    if call.caller.claims.agent and any(turn.agent != call.caller.claims.agent for turn in exported.turns):
        return "forbidden"

    def place(turn: _Turn) -> Place:
        session = incarnation_here(call.as_agent(turn.agent), turn.session_id, turn.said_in)
        return Place(session_id=turn.session_id, session=session, seq=turn.seq)

    def plan(transaction: Transaction) -> str | None:
        if call.table.get(marks_area(call).head(exported.claim)):
            return EXISTS
        mark = Mark(
            claim=exported.claim,
            standing=exported.standing,
            until=exported.until.timestamp() if exported.until else None,
            places=[place(turn) for turn in exported.turns],
            agents=sorted({turn.agent for turn in exported.turns if turn.agent}),
        )
        # An exported summary was made under the same marks.
        put_mark(transaction, mark, outdates_summaries=False)
        return None

    return transact(call, "user", plan)


def expire_mark(call: Call, due: Stored[Mark]) -> None:
    def plan(transaction: Transaction) -> None:
        token = load(call.table, MarksToken, token_key(call))
        if (stored := load(call.table, Mark, due.key)) is None:
            return
        mark = stored.record
        others = [other for other in read_marks(call).all if other.claim != mark.claim]
        # The mark of a forgotten memory also speaks for those of its earlier claims.
        relied_on = mark.whole_memory and any(
            lineage_of(other.claim) == lineage_of(mark.claim) and not other.whole_memory for other in others
        )
        if relied_on or living_sessions(call, mark) or any(_episodes(call, mark)):
            transaction.update(stored, mark, due=call.now + REVIEW_SECONDS)
            return
        transaction.delete(stored)
        if others or token is None:
            renew_token(transaction)
        else:
            transaction.delete(token)

    transact(call, "user", plan)

"""Reading the turn at a mark's place: from its session, or from the archive once that has ended."""

from collections.abc import Collection
from functools import cache

from memsteward.features.claims.marking import as_each_agent, living_sessions
from memsteward.features.claims.records import Mark, Place
from memsteward.features.episodes import records as episodes
from memsteward.features.episodes.deletion import copy_of
from memsteward.features.episodes.records import EpisodeHead
from memsteward.features.episodes.turn_text import archived_text
from memsteward.features.sessions import records
from memsteward.features.sessions.records import Head, SentTurn, TurnRecord
from memsteward.features.sessions.spoken import Spoken, spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, load_many, value_of


def with_tool_output(head: Head, turn: SentTurn) -> Spoken:
    """The turn as an episode keeps it. A tool's result has no spoken text, and is still shown to a model."""
    said = spoken(head, turn)
    return said if said.text else said._replace(role="tool", text=archived_text(turn[1]))


def _from_sessions(call: Call, mark: Mark, places: Collection[Place]) -> dict[Place, Spoken]:
    sessions = living_sessions(call, mark, places)
    keys = {records.turn_key(sessions[p.session], p.seq): p for p in places if p.seq and p.session in sessions}
    found = {}
    for key, stored in load_many(call.table, TurnRecord, keys).items():
        place = keys[key]
        if not records.has_ended(call, stored.record.life):
            found[place] = with_tool_output(sessions[place.session], (stored, value_of(call.table, stored)))
    return found


def read_places(call: Call, mark: Mark, places: Collection[Place]) -> dict[Place, Spoken]:
    """A turn that no longer exists is left out."""
    found = _from_sessions(call, mark, places)

    @cache
    def episodes_named(name: str) -> list[Stored[EpisodeHead]]:
        heads = (episodes.find_episode(each, name) for each in as_each_agent(call, mark))
        return list(filter(None, heads))

    scanned = set()
    for place in places:
        if not place.seq or place in found:
            continue
        for head in episodes_named(place.session_id):
            if head.record.session == place.session:
                if turn := episodes.read_spoken(call, head.record, copy_of(call, head, place.session, place.seq)):
                    found[place] = turn
            elif head.key not in scanned:
                # Only the turns of an episode's latest session can be found by their number.
                scanned.add(head.key)
                turns = {Place.of(said): said for _, said in episodes.archived_turns(call, head)}
                found = {each: turns[each] for each in places if each in turns} | found
    return found

"""Searching a user's episodes. Each turn that the index finds is checked in the table before it is served."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate

import numpy as np

from memsteward import jsontext
from memsteward.features.episodes import records
from memsteward.features.episodes.cache import FoundTurn as FoundTurn
from memsteward.features.episodes.cache import Snapshot, current_snapshot
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn, locate
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.agents import agent_tag, tag_of
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, decode_optional, payloads, ref_of
from memsteward.kernel.resources import alive
from memsteward.models.common import as_time
from memsteward.models.retrieval import Hit
from memsteward.retrieval.arrays import Mask
from memsteward.retrieval.episodes.index import EpisodeIndex
from memsteward.retrieval.episodes.ranking import Ranked, rank
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.relevance import Depth
from memsteward.text.tokens import estimate

_LONGEST_LABEL = 256
# The label of a turn whose metadata is too large for the index, and is filtered once the turn is read.
_UNKNOWN = "?"
_MOST_CANDIDATES = 400
# A first guess at what a turn costs in a context, from the index alone.
_TOKENS_PER_TERM, _TOKENS_BESIDE_TEXT = 2.5, 6
IsWithheld = Callable[[Spoken], bool]


def label_for(metadata: str) -> str:
    return metadata if len(metadata) <= _LONGEST_LABEL else _UNKNOWN


def search_episodes(
    call: Call, query: EmbeddedQuery, depth: Depth, conditions: Filter, is_withheld: IsWithheld
) -> list[FoundTurn]:
    """The best turns first."""
    area = call.areas.require_consent("episodes")
    if (snapshot := current_snapshot(call, area)) is None:
        return []
    return _Search(call, area, snapshot, conditions, is_withheld).run(query, depth)


def archived_at(call: Call, seqs: Mapping[str, Collection[int]]) -> list[FoundTurn]:
    """The turns with these numbers that are still there, by the sort keys of their episodes' heads."""
    area = call.areas.consented("episodes")
    snapshot = current_snapshot(call, area) if area and seqs else None
    if area is None or snapshot is None:
        return []
    index, wanted = snapshot.index, []
    for number, name in enumerate(index.episodes):
        if asked := seqs.get(locate(area, name)[0].sort):
            positions = np.flatnonzero((index.episode == number) & np.isin(index.seq, list(asked)))
            wanted += [Ranked(name, int(index.seq[position]), 0, position) for position in positions.tolist()]
    return _Search(call, area, snapshot, Filter(), lambda _: False).confirmed(wanted)


class _Search:
    def __init__(self, call: Call, area: Area, snapshot: Snapshot, conditions: Filter, is_withheld: IsWithheld) -> None:
        self._is_withheld = is_withheld
        self._call, self._area, self._snapshot, self._conditions = call, area, snapshot, conditions
        self._present = _own_turns(call, snapshot.index)
        self._allowed = _allowed(snapshot.index, conditions)

    def run(self, query: EmbeddedQuery, depth: Depth) -> list[FoundTurn]:
        count, tokens = depth.limit, depth.tokens
        ranked = self._ranked(query, depth, count)
        # A candidate that fails is struck off, so this ends. One round is the rule: more follow only while a deletion
        # or an expiry is not yet compacted, when large metadata is filtered, or when turns are cheaper than guessed.
        while True:
            present = np.count_nonzero(self._present)
            wanted = ranked if tokens is None else self._enough_for(tokens, ranked, depth)
            hits = self.confirmed(wanted)
            if np.count_nonzero(self._present) < present or len(hits) < min(depth.limit, len(wanted)):
                count = max(count, min(count * 4, _MOST_CANDIDATES))
                ranked = self._ranked(query, depth, count)
            elif tokens and len(wanted) < len(ranked) and not _fill_budget(hits, depth):
                tokens *= 2
            else:
                return hits[: depth.limit]

    def _ranked(self, query: EmbeddedQuery, depth: Depth, count: int) -> list[Ranked]:
        ranked = rank(self._snapshot.index, query, self._call.now, count, present=self._present, allowed=self._allowed)
        return [candidate for candidate in ranked if candidate.score >= depth.floor]

    def _enough_for(self, tokens: int, ranked: list[Ranked], depth: Depth) -> list[Ranked]:
        lengths = self._snapshot.index.length[[candidate.position for candidate in ranked]]
        costs = np.minimum(lengths * _TOKENS_PER_TERM, depth.tokens_per_hit) + _TOKENS_BESIDE_TEXT
        return ranked[: int(costs.cumsum().searchsorted(tokens)) + 1]

    def confirmed(self, ranked: Sequence[Ranked]) -> list[FoundTurn]:
        call, snapshot = self._call, self._snapshot
        heads: dict[str, EpisodeHead | None] = {}
        for name in {candidate.episode for candidate in ranked}:
            head = snapshot.heads.get(name)
            heads[name] = head if head and head.expires_at(call.tenant) > call.now else None
        cached = {each: snapshot.turns.get((each.episode, each.seq)) for each in ranked if heads[each.episode]}
        known = {each.position: kept[0] for each, kept in cached.items() if kept}
        unread = [candidate for candidate in ranked if candidate.position not in known]
        if unread:
            known |= self._read(unread, heads)
        for name, head in heads.items():
            if head is None or head.withdrawn:
                self._strike_withdrawn(name, head)
        hits = []
        for candidate in ranked:
            found = known.get(candidate.position)
            if found is None or not self._present[candidate.position] or self._is_withheld(found.spoken):
                self._present[candidate.position] = False
            elif not self._conditions.admits_metadata(found.hit.metadata):
                self._allowed[candidate.position] = False
            else:
                scored = found.hit.model_copy(update={"score": candidate.score, "relevance": candidate.score})
                hits.append(FoundTurn(scored, found.spoken))
        return hits

    def _read(self, unread: Sequence[Ranked], heads: dict[str, EpisodeHead | None]) -> dict[int, FoundTurn]:
        """Read turns, and fill in the `heads` that are missing and alive."""
        call = self._call
        places = {name: locate(self._area, name) for name in {candidate.episode for candidate in unread}}
        head_keys = {name: key for name, (key, _) in places.items() if heads[name] is None}
        keys = {candidate: records.turn_key(places[candidate.episode][1], candidate.seq) for candidate in unread}
        items = call.table.get_many(list({*keys.values(), *head_keys.values()}))
        for name, key in head_keys.items():
            stored = alive(call, records.named_head(name, items.get(key)))
            if stored:
                heads[name] = stored.record
                if not self._snapshot.catalog.outdates(ref_of(key), stored.item):
                    self._snapshot.heads[name] = stored.record
        shown = []
        for candidate, key in keys.items():
            head = heads[candidate.episode]
            turn = decode_optional(EpisodeTurn, items.get(key))
            if head and turn and records.is_served(call, head, turn.record):
                shown.append((candidate, head, turn))
        found = {}
        for (candidate, head, turn), data in zip(shown, payloads(call.table, [t for _, _, t in shown]), strict=True):
            text = data.decode()
            read = FoundTurn(_hit(head, turn.record, text), records.as_spoken(head, turn.record, text))
            if turn.record.life is None:
                self._snapshot.keep((candidate.episode, candidate.seq), read, len(data) + len(turn.item.fields))
            found[candidate.position] = read
        return found

    def _strike_withdrawn(self, name: str, head: EpisodeHead | None) -> None:
        index = self._snapshot.index
        turns = index.episode == index.episodes.index(name)
        if head:
            turns &= np.any([(index.seq >= first) & (index.seq <= last) for first, last in head.withdrawn], axis=0)
        self._present[turns] = False


def _fill_budget(hits: Sequence[FoundTurn], depth: Depth) -> bool:
    most = depth.tokens_per_hit
    costs = (min(estimate(hit.text[: 6 * most]), most) + _TOKENS_BESIDE_TEXT for hit, _ in hits)
    return any(total >= (depth.tokens or 0) for total in accumulate(costs))


def _own_turns(call: Call, index: EpisodeIndex) -> Mask:
    """One index holds the turns of all of a user's agents, and each may search only its own."""
    tag = agent_tag(call)
    own: Mask = np.array([tag_of(name) == tag for name in index.episodes], np.bool_)[index.episode]
    return own


def _allowed(index: EpisodeIndex, wanted: Filter) -> Mask:
    allowed: Mask = (wanted.since <= index.time) & (index.time <= wanted.until)
    if wanted.conditions:
        admits = [label == _UNKNOWN or wanted.admits_metadata(jsontext.loads(label)) for label in index.labels]
        allowed &= np.array(admits)[index.label]
    return allowed


def _hit(head: EpisodeHead, turn: EpisodeTurn, text: str) -> Hit:
    return Hit(
        type="episode",
        id=head.id,
        text=text,
        score=0,
        metadata=jsontext.loads(turn.metadata),
        seq=turn.seq,
        occurred_at=as_time(turn.occurred_at),
        role=turn.role,
        name=turn.name,
    )

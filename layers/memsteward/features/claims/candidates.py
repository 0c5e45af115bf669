"""Finding the turns that may state a claim: the archive's through its index, and the others by reading them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsteward.features.claims import words
from memsteward.features.claims.marking import every_session, some_sessions
from memsteward.features.claims.matching import Frequencies, claim_terms
from memsteward.features.claims.places import with_tool_output
from memsteward.features.claims.records import Finding, Mark, Place, term_hash
from memsteward.features.claims.words import Text
from memsteward.features.episodes import records as episodes
from memsteward.features.episodes.cache import current_snapshot
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn
from memsteward.features.sessions.records import Head, read_turns
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.agents import agent_tag, tag_of
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, decode, decode_optional, get_packed
from memsteward.kernel.resources import alive
from memsteward.models.forgetting import Grounds
from memsteward.retrieval.arrays import Mask
from memsteward.retrieval.episodes.index import EpisodeIndex
from memsteward.retrieval.packing import term_hashes
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.analysis import is_foreign, query_words
from memsteward.text.terms import terms

# How many archived turns are read for being the nearest, and for each rare word, code or phrase that they hold.
NEAREST_TURNS, _TURNS_PER_WORD, _TURNS_PER_PHRASE = 40, 12, 200
_CHECKED_PER_READ, _MOST_WORDS = 8, 32


class Effort(NamedTuple):
    """How much one inquiry reads of what is not archived, and how many sentences it embeds."""

    sessions: int
    turns: int
    characters: int
    embedded: int
    # Of each kind that is costly to read.
    writings: int = 0
    reads_every_head: bool = False


# A revision goes by words, which its mark finds in any turn that it did not read.
FOR_A_REVISION = Effort(sessions=4, turns=100, characters=100_000, embedded=0)
FOR_A_REQUEST = Effort(sessions=24, turns=600, characters=300_000, embedded=64, writings=40)
FOR_A_JOB = Effort(sessions=500, turns=20_000, characters=8_000_000, embedded=400, writings=500, reads_every_head=True)


@dataclass
class Candidates:
    turns: dict[Place, Spoken] = field(default_factory=dict)
    # Those of them that the mark can affect. The others are only context.
    texts: dict[Place, Text] = field(default_factory=dict)
    # With the claim: by its text that of a sentence, and an estimate for each archived turn with a stored vector.
    cosines: dict[str, float] = field(default_factory=dict)
    turn_cosines: dict[Place, float] = field(default_factory=dict)
    frequencies: Frequencies = field(default_factory=Frequencies)
    # The claim's words that name speakers of the archive, and the turns that someone else than the first of them said.
    speakers: set[str] = field(default_factory=set)
    by_others: set[Place] = field(default_factory=set)
    # The living sessions that were seen, by incarnation.
    sessions: dict[str, Head] = field(default_factory=dict)
    # Whether those are all that the user has, of every agent.
    has_every_session: bool = False
    # Whether every turn that is not archived was read.
    is_complete: bool = True

    def cosine_of_turn(self, place: Place) -> float | None:
        if place in self.turn_cosines:
            return self.turn_cosines[place]
        sentences = self.texts[place].sentences
        return max((self.cosines[each.text] for each in sentences if each.text in self.cosines), default=None)


class Assessed(NamedTuple):
    """A sentence of a turn or a writing, weighed against the claim."""

    turn: Spoken
    text: str
    id: str
    likeness: float
    # None for a sentence that is not affected.
    grounds: Grounds | None
    cosine: float | None
    # It would be withheld as alike, but the claim seems never to have been said. The judge is still shown it.
    is_spared: bool = False

    @property
    def order(self) -> tuple[float, str, int, int]:
        """As it was said. No random id takes part, so the same turns give the judge the same prompt."""
        return self.turn.said_at, self.turn.session_id, self.turn.seq, self.turn.text.find(self.text)

    def finding(self) -> Finding:
        return Finding(self.id, Place.of(self.turn), self.grounds or "alike", doubtful=self.grounds is None)


def _archived_up_to(call: Call, sessions: Sequence[Head]) -> dict[str, int]:
    area = call.areas.consented("episodes")
    if area is None or not sessions:
        return {}
    keys = [episodes.head_key(call.as_agent(head.record.agent), area, head.record.id) for head in sessions]
    heads = [alive(call, decode(EpisodeHead, item)) for item in get_packed(call.table, area.heads, keys).values()]
    return {head.record.session or "": head.record.watermark for head in heads if head and not head.record.skipped}


def _add_unarchived(call: Call, found: Candidates, mark: Mark, effort: Effort) -> None:
    """The latest turns of the latest sessions first."""
    sessions, found.is_complete = (every_session(call), True) if effort.reads_every_head else some_sessions(call)
    found.has_every_session = found.is_complete and all(mark.binds(head.record.agent) for head in sessions)
    sessions = [head for head in sessions if mark.binds(head.record.agent)]
    found.sessions = {head.record.incarnation: head for head in sessions}
    # Only its episode's head tells how far a session is archived.
    most_checked = _CHECKED_PER_READ * effort.sessions
    found.is_complete &= len(sessions) <= most_checked
    del sessions[most_checked:]
    archived = _archived_up_to(call, sessions)
    unread = [head for head in sessions if head.record.last_seq > archived.get(head.record.incarnation, 0)]
    found.is_complete &= len(unread) <= effort.sessions
    turns_left, characters_left = effort.turns, effort.characters
    for head in unread[: effort.sessions]:
        after = archived.get(head.record.incarnation, 0)
        for sent in read_turns(call, head, after, newest_first=True, size=100):
            if turns_left <= 0 or characters_left <= 0:
                found.is_complete = False
                return
            turn = with_tool_output(head, sent)
            found.turns[Place.of(turn)] = turn
            turns_left -= 1
            characters_left -= len(turn.text)


def _mask(index: EpisodeIndex, positions: NDArray[np.int32]) -> Mask:
    mask = np.zeros(index.size, np.bool_)
    mask[positions] = True
    return mask


def _holders(index: EpisodeIndex, term: str) -> Mask:
    return _mask(index, index.postings(term_hashes([term]))[0][0])


def _latest(index: EpisodeIndex, among: Mask, count: int) -> list[int]:
    positions = np.flatnonzero(among)
    latest: list[int] = positions[np.argsort(-index.time[positions], kind="stable")[:count]].tolist()
    return latest


def _holding_all(index: EpisodeIndex, own: Mask, texts: Iterable[str]) -> set[int]:
    positions = set()
    for text in texts:
        wanted = terms(text)
        if wanted:
            held = np.all([own, *(_holders(index, term) for term in wanted)], axis=0)
            positions.update(_latest(index, held, _TURNS_PER_PHRASE))
    return positions


def _in_other_forms(index: EpisodeIndex, own: Mask, text: str) -> Iterator[int]:
    """Outside English, the index knows the turns that inflect a word otherwise."""
    if not is_foreign(text):
        return
    for holders, _ in index.matches(query_words(text, index.holds)[:_MOST_WORDS]):
        yield from _latest(index, _mask(index, holders) & own, _TURNS_PER_WORD)


def _speakers_named(index: EpisodeIndex, text: str) -> dict[str, Mask]:
    """By each of the claim's terms that is in a speaker's name, the turns that such a speaker said."""
    claimed, named = claim_terms(text), {}
    for term, key in zip(claimed, term_hashes(claimed), strict=True):
        bearers = np.array([key in speaker.name_terms for speaker in index.speakers], np.bool_)
        if bearers.any():
            named[term] = bearers[index.speaker]
    return named


def _choose(
    index: EpisodeIndex,
    own: Mask,
    query: EmbeddedQuery,
    phrases: Sequence[str],
    frequencies: Frequencies,
    speakers: Collection[str],
) -> dict[int, float | None]:
    """Positions in the index, each with its cosine if it has one."""
    cosines = np.full(index.size, np.nan, np.float32)
    vectors = index.vectors.get(query.model or "")
    if vectors and query.vector is not None:
        cosines[vectors.embedded] = vectors.cosines(query.vector) * query.sign_scale
    chosen = _holding_all(index, own, [*phrases, *words.codes(query.text), *words.numbers(query.text)])
    chosen.update(_in_other_forms(index, own, query.text))
    if index.size <= NEAREST_TURNS:
        chosen.update(np.flatnonzero(own & np.isnan(cosines)).tolist())
    held, total = np.zeros(index.size, np.float32), 1e-9
    for term in claim_terms(query.text):
        holders, rarity = _holders(index, term) & own, frequencies.rarity(term)
        if term not in speakers:
            held += np.float32(rarity) * holders
            total += rarity
        if frequencies.is_rare(term):
            chosen.update(_latest(index, holders, _TURNS_PER_WORD))
    share = held / total
    nearness = np.where(np.isnan(cosines), share, (share + cosines) / 2) * own
    nearest = np.argsort(-nearness, kind="stable")[:NEAREST_TURNS]
    chosen.update(nearest[nearness[nearest] > 0].tolist())
    return {position: None if np.isnan(cosines[position]) else float(cosines[position]) for position in chosen}


def _read_archived(call: Call, area: Area, index: EpisodeIndex, positions: Iterable[int]) -> dict[int, Spoken]:
    names = {position: index.episodes[index.episode[position]] for position in positions}
    head_keys = {name: episodes.locate(area, name)[0] for name in set(names.values())}
    keys = {p: episodes.indexed_turn_key(area, name, int(index.seq[p])) for p, name in names.items()}
    items = call.table.get_many(list({*keys.values(), *head_keys.values()})) if keys else {}
    heads = {name: alive(call, episodes.named_head(name, items.get(key))) for name, key in head_keys.items()}
    found = {}
    for position, key in keys.items():
        head = heads[names[position]]
        turn = head and episodes.read_spoken(call, head.record, decode_optional(EpisodeTurn, items.get(key)))
        if turn:
            found[position] = turn
    return found


def find_candidates(
    call: Call, mark: Mark, query: EmbeddedQuery, phrases: Sequence[str], effort: Effort, *, neighbours: bool = False
) -> Candidates:
    """With `neighbours`, the archived turns before and after each candidate are read too."""
    found = Candidates()
    _add_unarchived(call, found, mark, effort)
    counts = Counter(term for turn in found.turns.values() for term in set(terms(turn.text))) if query.text else {}
    area = call.areas.consented("episodes")
    snapshot = current_snapshot(call, area) if area else None
    if area is None or snapshot is None:
        found.frequencies = Frequencies(len(found.turns), lambda term: counts.get(term, 0))
        return found
    index = snapshot.index

    def holding(term: str) -> int:
        return counts.get(term, 0) + len(index.postings(term_hashes([term]))[0][0])

    found.frequencies = Frequencies(len(found.turns) + index.size, holding)
    tag = agent_tag(call.as_agent(mark.owner))
    own = np.array([not tag or tag_of(name) == tag for name in index.episodes], np.bool_)[index.episode]
    speakers = _speakers_named(index, query.text)
    found.speakers = {term_hash(call)(words.stem_of(term)) for term in speakers}
    by_subject = next(iter(speakers.values()), own)
    chosen = _choose(index, own, query, phrases, found.frequencies, speakers)
    if neighbours:
        around = {position + step for position in islice(chosen, 10 * NEAREST_TURNS) for step in (-1, 1)}
        chosen = {position: None for position in around if 0 <= position < index.size and own[position]} | chosen
    for position, turn in _read_archived(call, area, index, chosen).items():
        place, cosine = Place.of(turn), chosen[position]
        found.turns[place] = turn
        if not by_subject[position]:
            found.by_others.add(place)
        if cosine is not None:
            found.turn_cosines[place] = cosine
    return found

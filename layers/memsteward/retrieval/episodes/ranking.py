"""Weighs the evidence for each turn and orders the best. `signals` says what each kind of evidence is.

One set of weights serves all data. They were fitted on LoCoMo and BEAM; fitted on three quarters of those
conversations and scored on the rest, R@10 fell by at most one point.

Unless the query names a date, two rules then choose the first hit. If exactly one turn holds every word of the query,
it comes first. Otherwise, if the leader's speaker returns to its subject later, in the second or third hit, the newer
turn does. That puts an updated fact ahead of the outdated one, which without it wins in fewer than half of BEAM's
updates. It also promotes some turns that update nothing, and so costs a few points of MRR@10.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsteward.retrieval import relevance
from memsteward.retrieval.arrays import Mask, Scores
from memsteward.retrieval.episodes.index import EpisodeIndex
from memsteward.retrieval.episodes.signals import TurnSignals, gather
from memsteward.retrieval.query import EmbeddedQuery

# Log-odds that a turn is the one sought.
WEIGHTS = {
    "keywords": 1.1,
    "meaning": 2.4,
    "nearby": 2.9,
    "answers": 2.1,
    "sitting": 2.8,
    "opening": 0.7,
    "substance": 0.9,
    "speaker": 2.4,
    "wordiness": -1.8,
    "tells_time": 1.8,
    "date": 4.2,
}
# A restatement is looked for among this many of the best hits.
_RIVALS = 3
# The share of the leader's match that a later turn needs to count as its restatement. An update often
# drops the original's wording ("now it is 52"), so two turns that both give a figure need less.
_RESTATES_FIGURE, _RESTATES = 0.35, 0.8
_SHARED_KEYWORDS, _MOST_KEYWORDS = 0.3, 0.7
# From this wordiness on, a role speaks about twice as long as the user.
_WORDY = 0.7
# Log-odds behind the leader over which relevance falls to about a third.
_RELEVANCE_DECAY = 5.5


class Ranked(NamedTuple):
    episode: str
    seq: int
    # Its relevance.
    score: float
    # Its place in the index's arrays.
    position: int


def rank(
    index: EpisodeIndex, query: EmbeddedQuery, now: float, limit: int, *, present: Mask, allowed: Mask
) -> list[Ranked]:
    """The best turns that are `present` and `allowed`. One that is only `present` still helps its neighbours."""
    evidence = gather(index, query, now, present)
    weights = np.array([WEIGHTS[name] for name in evidence.signals], np.float32)
    odds = weights @ np.array(list(evidence.signals.values()), np.float32)
    eligible = evidence.related & present & allowed
    best = _best(np.flatnonzero(eligible), odds, max(limit, _RIVALS))
    if not best:
        return []
    # The best match says whether these conversations hold an answer, and the odds say which turns it is in.
    answered = relevance.of_best(evidence.strength[eligible], index.size)
    # The nth hit keeps the nth score when the hits are reordered below, so that sorting by score keeps that order.
    scores = answered * np.exp((odds[best] - odds[best[0]]) / _RELEVANCE_DECAY)
    if "date" not in evidence.signals:
        first = _only_complete(evidence, eligible, best[0]) or _restatements(index, evidence, best)
        best = [*first, *(turn for turn in best if turn not in first)]
    episodes = (index.episodes[episode] for episode in index.episode[best[:limit]].tolist())
    return list(map(Ranked, episodes, index.seq[best].tolist(), scores.tolist(), best))


def _best(turns: NDArray[np.intp], odds: Scores, count: int) -> list[int]:
    if len(turns) > count:
        theirs = odds[turns]
        turns = turns[theirs >= np.partition(theirs, -count)[-count]]
    # Of equals, the later comes first.
    return list(turns[odds[turns].argsort(kind="stable")[::-1][:count]].tolist())


def _only_complete(evidence: TurnSignals, eligible: Mask, leader: int) -> list[int]:
    """The only turn with every word of the query is what was asked for, whatever its surroundings say."""
    complete: list[int] = np.flatnonzero(evidence.complete & eligible).tolist()
    if len(complete) != 1:
        return []
    # But a long reply holds every word by echoing its subject, so it does not displace a turn that has most of them.
    keywords, wordiness = evidence.signals["keywords"], evidence.signals.get("wordiness")
    is_echo = wordiness is not None and wordiness[complete[0]] - wordiness[leader] > _WORDY
    if is_echo and keywords[leader] > _MOST_KEYWORDS * keywords[complete[0]]:
        return []
    return complete


def _restatements(index: EpisodeIndex, evidence: TurnSignals, best: list[int]) -> list[int]:
    """The close rivals in which the leader's speaker returned to its subject, newest first."""
    leader, keywords = best[0], evidence.signals["keywords"]

    def when(turn: int) -> tuple[float, int]:
        return index.time[turn], turn

    def restates(turn: int) -> bool:
        both_have_figures = index.has_figure[turn] and index.has_figure[leader]
        least_share = _RESTATES_FIGURE if both_have_figures else _RESTATES
        return bool(
            index.speaker[turn] == index.speaker[leader]
            and when(turn) > when(leader)
            and keywords[turn] > _SHARED_KEYWORDS * keywords[leader]
            and evidence.match[turn] >= least_share * evidence.match[leader]
        )

    return sorted(filter(restates, best[1:_RIVALS]), key=when, reverse=True)

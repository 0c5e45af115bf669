"""Indexing turns again: those that an earlier release indexed, and those whose text has been redacted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from memsteward.domain.items import ConditionFailedError
from memsteward.features.episodes.catalog import each_segment, replace_segments
from memsteward.features.episodes.jobs import ask_for_vectors
from memsteward.features.episodes.records import locate, read_turns, turn_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored
from memsteward.kernel.transaction import Job, transact
from memsteward.retrieval.episodes.entries import TurnEntry, entry_for
from memsteward.version import ANALYSIS_VERSION


class ReanalyseEpisodes(Job):
    KIND = "reanalyse_episodes"


class ReindexEpisode(Job):
    KIND = "reindex_episode"

    # Its name in the index.
    episode: str


def reindex_episode(call: Call, job: Stored[ReindexEpisode]) -> float | None:
    """A turn whose terms have changed also loses its vector, and is embedded again."""
    if (area := call.areas.consented("episodes")) is None:
        return None
    try:
        for listed, segment in each_segment(call, area):
            if job.record.episode not in segment.episodes:
                continue
            old = segment.entries()
            pairs = zip(old, _with_new_terms(call, area, old), strict=True)
            new = [was if was.counts == now.counts else replace(now, vector=b"") for was, now in pairs]
            plan = partial(replace_segments, area, [(listed, new, segment.model)])
            if new != old and not transact(call, "user", plan):
                return 0
    except ConditionFailedError:
        return 0
    transact(call, "user", ask_for_vectors)
    return None


def reanalyse(call: Call, _: Stored[ReanalyseEpisodes]) -> float | None:
    """One segment each time it runs. The vectors stay."""
    if (area := call.areas.consented("episodes")) is None:
        return None
    try:
        listed, segment = next(each for each in each_segment(call, area) if each[1].analysis < ANALYSIS_VERSION)
    except StopIteration:
        return None
    except ConditionFailedError:
        return 0
    entries = list(_with_new_terms(call, area, segment.entries()))
    transact(call, "user", partial(replace_segments, area, [(listed, entries, segment.model)]))
    return 0


def _with_new_terms(call: Call, area: Area, entries: Sequence[TurnEntry]) -> Iterator[TurnEntry]:
    """The entry of a turn that is gone is left for compaction."""
    keys = [turn_key(locate(area, entry.episode)[1], entry.seq) for entry in entries]
    analysed = {key: entry_for("", 0, text, time=0, role="") for key, _, text in read_turns(call, keys)}
    for key, old in zip(keys, entries, strict=True):
        new = analysed.get(key, old)
        yield replace(old, counts=new.counts, length=new.length, analysis=ANALYSIS_VERSION)

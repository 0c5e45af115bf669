"""Indexing turns again: those that an earlier release indexed, and those whose text has been redacted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memsteward.features.episodes.catalog import each_segment, replace_segments
from memsteward.features.episodes.jobs import ask_for_vectors, index_job
from memsteward.features.episodes.records import indexed_turn_key, read_turns
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area
from memsteward.kernel.transaction import Job, transact
from memsteward.retrieval.episodes.entries import TurnEntry, entry_for
from memsteward.version import ANALYSIS_VERSION


class ReanalyseEpisodes(Job):
    KIND = "reanalyse_episodes"


class ReindexEpisode(Job):
    KIND = "reindex_episode"

    # Its name in the index.
    episode: str


@index_job
def reindex_episode(call: Call, area: Area, job: ReindexEpisode) -> None:
    """A turn whose terms have changed also loses its vector, and is embedded again."""
    for listed, segment in each_segment(call, area):
        if job.episode not in segment.episodes:
            continue
        old = segment.entries()
        pairs = zip(old, _with_new_terms(call, area, old), strict=True)
        new = [was if was.counts == now.counts else replace(now, vector=b"") for was, now in pairs]
        if new != old:
            replace_segments(call, area, [(listed, new, segment.model)])
    transact(call, "user", ask_for_vectors)


@index_job
def reanalyse(call: Call, area: Area, _: ReanalyseEpisodes) -> float | None:
    """One segment each time it runs. The vectors stay."""
    for listed, segment in each_segment(call, area):
        if segment.analysis < ANALYSIS_VERSION:
            entries = list(_with_new_terms(call, area, segment.entries()))
            replace_segments(call, area, [(listed, entries, segment.model)])
            return 0
    return None


def _with_new_terms(call: Call, area: Area, entries: Sequence[TurnEntry]) -> Iterator[TurnEntry]:
    """The entry of a turn that is gone is left for compaction."""
    keys = [indexed_turn_key(area, *entry.place) for entry in entries]
    analysed = {key: entry_for("", 0, text, time=0, role="") for key, _, text in read_turns(call, keys)}
    for key, old in zip(keys, entries, strict=True):
        new = analysed.get(key, old)
        yield replace(old, counts=new.counts, length=new.length, analysis=ANALYSIS_VERSION)

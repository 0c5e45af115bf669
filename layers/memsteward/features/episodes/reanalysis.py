"""Indexing turns again: those that an earlier release indexed, and those whose text has been redacted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from memsteward.domain.items import ConditionFailedError
from memsteward.features.episodes.catalog import IndexEdit, Listed, read_catalog, read_segments
from memsteward.features.episodes.jobs import ask_for_vectors
from memsteward.features.episodes.records import EpisodeTurn, locate, turn_key
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, decode, payloads
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.retrieval.episodes.entries import TurnEntry, entry_for
from memsteward.retrieval.episodes.segments import TurnSegment
from memsteward.version import ANALYSIS_VERSION

_SEGMENTS_PER_READ = 50
_TEXTS_PER_READ = 20


class ReanalyseEpisodes(Job):
    KIND = "reanalyse_episodes"


class ReindexEpisode(Job):
    KIND = "reindex_episode"

    # Its name in the index.
    episode: str


def _replace(area: Area, listed: Listed, entries: list[TurnEntry], model: str | None, transaction: Transaction) -> bool:
    """If the segment was replaced meanwhile, what was compacted out of it must stay gone."""
    edit = IndexEdit(transaction, area)
    if transaction.call.areas.consented("episodes") != area or listed not in edit.catalog.segments:
        return False
    edit.replace(listed, entries, model)
    return True


def reindex_episode(call: Call, job: Stored[ReindexEpisode]) -> float | None:
    """A turn whose terms have changed also loses its vector, and is embedded again."""
    if (area := call.areas.consented("episodes")) is None:
        return None
    try:
        for listed, segment in _segments(call, area):
            if job.record.episode not in segment.episodes:
                continue
            old = segment.entries()
            pairs = zip(old, _with_new_terms(call, area, old), strict=True)
            new = [was if was.counts == now.counts else replace(now, vector=b"") for was, now in pairs]
            if new != old and not transact(call, "user", partial(_replace, area, listed, new, segment.model)):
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
        listed, segment = next(each for each in _segments(call, area) if each[1].analysis < ANALYSIS_VERSION)
    except StopIteration:
        return None
    except ConditionFailedError:
        return 0
    entries = list(_with_new_terms(call, area, segment.entries()))
    transact(call, "user", partial(_replace, area, listed, entries, segment.model))
    return 0


def _segments(call: Call, area: Area) -> Iterator[tuple[Listed, TurnSegment]]:
    listing = read_catalog(call, area)[1].segments
    for start in range(0, len(listing), _SEGMENTS_PER_READ):
        batch = listing[start : start + _SEGMENTS_PER_READ]
        yield from zip(batch, read_segments(call, area, batch), strict=True)


def _with_new_terms(call: Call, area: Area, entries: Sequence[TurnEntry]) -> Iterator[TurnEntry]:
    """The entry of a turn that is gone is left for compaction."""
    for start in range(0, len(entries), _TEXTS_PER_READ):
        batch = {turn_key(locate(area, e.episode)[1], e.seq): e for e in entries[start : start + _TEXTS_PER_READ]}
        turns = [decode(EpisodeTurn, item) for item in call.table.get_many(list(batch)).values()]
        texts = dict(zip((turn.key for turn in turns), payloads(call.table, turns), strict=True))
        for key, old in batch.items():
            new = entry_for("", 0, texts[key].decode(), time=0, role="") if key in texts else old
            yield replace(old, counts=new.counts, length=new.length, analysis=ANALYSIS_VERSION)

"""The index's two jobs: giving entries their vectors, and dropping the entries of what was deleted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from memsteward.domain.items import ConditionFailedError, Range
from memsteward.features.episodes.catalog import (
    IndexEdit,
    Listed,
    Replacement,
    each_segment,
    read_catalog,
    read_segments,
    replace_segments,
)
from memsteward.features.episodes.records import (
    EpisodeHead,
    EpisodeTurn,
    index_name,
    locate,
    read_turns,
    turn_key,
    turns_of,
)
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import MOST_TEXTS, embed_some
from memsteward.kernel.indexes import active_embedder, embeds
from memsteward.kernel.records import Area, Stored, changed, decode, load, pages, scan
from memsteward.kernel.transaction import Job, Transaction, transact
from memsteward.ports import Embedder
from memsteward.retrieval.episodes.entries import TurnEntry, embedded_part
from memsteward.retrieval.episodes.segments import TurnSegment
from memsteward.retrieval.sign_vectors import sign_bits

_SEGMENTS_PER_WRITE = 20


class EmbedEpisodes(Job):
    KIND = "embed_episodes"
    MAY_STOP = True


class CompactEpisodes(Job):
    KIND = "compact_episodes"


def ask_for_vectors(transaction: Transaction) -> None:
    """Have the serving model embed every turn that has no vector of its own making."""
    if embeds(transaction.call.backend):
        transaction.enqueue(EmbedEpisodes(), "all")


def compact_later(transaction: Transaction) -> None:
    transaction.enqueue(CompactEpisodes(), "all")


def embed(call: Call, _: Stored[EmbedEpisodes]) -> float | None:
    area, embedder = call.areas.consented("episodes"), active_embedder(call.backend)
    if area is None or embedder is None:
        return None
    model = embedder.model
    if not (waiting := read_catalog(call, area)[1].waiting_for(model)):
        return None
    try:
        (segment,) = read_segments(call, area, waiting[:1])
    except ConditionFailedError:
        return 0
    lacking = [entry for entry in segment.entries_for(model) if not entry.vector]
    vectors = dict(_vectors(call, area, embedder, lacking[:MOST_TEXTS]))
    embedded = {(entry.episode, entry.seq): entry.counts for entry in lacking}

    def plan(transaction: Transaction) -> bool:
        # The index is read again: the tail may have grown meanwhile, and what was compacted must stay gone.
        edit, serving = IndexEdit(transaction, area), active_embedder(call.backend)
        if call.areas.consented("episodes") != area or serving is None or serving.model != model:
            return True
        edit.use_model(model)
        for listed in edit.catalog.waiting_for(model)[:1]:
            entries = read_segments(call, area, [listed])[0].entries_for(model)
            for entry in entries:
                # A turn that was redacted meanwhile must not get the vector of its old text.
                if embedded.get((entry.episode, entry.seq)) != entry.counts:
                    vectors.pop((entry.episode, entry.seq), None)
            filled = [replace(e, vector=vectors.get((e.episode, e.seq), e.vector)) for e in entries]
            kept = [e for e in filled if e.vector or (e.episode, e.seq) not in vectors]
            edit.replace(listed, kept, model)
        return bool(edit.catalog.waiting_for(model))

    return 0 if transact(call, "user", plan) else None


def _vectors(
    call: Call, area: Area, embedder: Embedder, entries: Sequence[TurnEntry]
) -> Iterator[tuple[tuple[str, int], bytes]]:
    """The sign bits for each entry that can have them now; empty if its turn is gone."""
    names = {turn_key(locate(area, e.episode)[1], e.seq): (e.episode, e.seq) for e in entries}
    texts = {key: embedded_part(text) for key, _, text in read_turns(call, list(names))}
    made = embed_some(call.backend, embedder, list(texts.values()))
    yield from ((name, b"") for key, name in names.items() if key not in texts)
    yield from ((names[key], sign_bits(made[text])) for key, text in texts.items() if text in made)


def compact(call: Call, _: Stored[CompactEpisodes]) -> float | None:
    if (area := call.areas.consented("episodes")) is None:
        return None
    heads = list(scan(call.table, EpisodeHead, area.heads))
    # The catalog is read second, so it holds every turn that these heads have withdrawn.
    stale = _Shown(call, area, heads).replacements(each_segment(call, area))
    try:
        while batch := list(islice(stale, _SEGMENTS_PER_WRITE)):
            if not transact(call, "user", partial(replace_segments, area, batch)):
                return 0
    except ConditionFailedError:
        return 0
    for head in heads:
        if head.record.withdrawn:
            _remove_withdrawn(call, head)
    return None


class _Shown:
    """Which of a segment's entries still have a turn."""

    def __init__(self, call: Call, area: Area, heads: Sequence[Stored[EpisodeHead]]) -> None:
        self._call, self._area = call, area
        self._heads: dict[str, EpisodeHead | None] = {
            index_name(head.key, head.record.incarnation): head.record for head in heads
        }

    def _head(self, name: str) -> EpisodeHead | None:
        if name not in self._heads:
            # Either deleted, or made since the heads were listed.
            head = load(self._call.table, EpisodeHead, locate(self._area, name)[0])
            same = head and index_name(head.key, head.record.incarnation) == name
            self._heads[name] = head.record if head and same else None
        return self._heads[name]

    def replacements(self, segments: Iterable[tuple[Listed, TurnSegment]]) -> Iterator[Replacement]:
        """For the segments that have lost an entry."""
        for listed, segment in segments:
            if all(head and not head.withdrawn for head in map(self._head, segment.episodes)):
                continue
            kept = [e for e in segment.entries() if (head := self._head(e.episode)) and head.shows(e.seq)]
            if len(kept) < len(segment.rows):
                yield listed, kept, segment.model


def _remove_withdrawn(call: Call, head: Stored[EpisodeHead]) -> None:
    turns, done = turns_of(head.key, head.record.incarnation), head.record.withdrawn
    for first, last in done:
        span = replace(turns.everything, after=turn_key(turns, first - 1).sort, before=turn_key(turns, last + 1).sort)
        _delete_turns(call, span)

    def plan(transaction: Transaction) -> None:
        now = load(call.table, EpisodeHead, head.key)
        if now and now.record.incarnation == head.record.incarnation:
            left = tuple(span for span in now.record.withdrawn if span not in done)
            transaction.update(now, changed(now.record, withdrawn=left))

    transact(call, "user", plan)


def _delete_turns(call: Call, span: Range) -> None:
    for page in pages(call.table, span):
        spills = [spill for item in page if (spill := decode(EpisodeTurn, item).record.spill)]
        # Chunks go first, because only their turn says where they are.
        call.table.delete_many([key for spill in spills for key in spill.keys(span.partition)])
        call.table.delete_many([item.key for item in page])

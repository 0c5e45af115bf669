"""The index's two jobs: giving entries their vectors, and dropping the entries of what was deleted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from memsteward.features.episodes import records
from memsteward.features.episodes.catalog import (
    IndexEdit,
    Replacement,
    each_segment,
    read_catalog,
    read_segments,
    replace_segments,
)
from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import MOST_TEXTS, embed_some
from memsteward.kernel.indexes import active_embedder, embeds
from memsteward.kernel.records import Area, Stored, changed, decode, pages, scan
from memsteward.kernel.transaction import Job, Transaction, revisit, transact
from memsteward.kernel.witness import OvertakenError
from memsteward.ports import Embedder
from memsteward.retrieval.episodes.entries import TurnEntry, TurnPlace, embedded_part
from memsteward.retrieval.sign_vectors import sign_bits

J = TypeVar("J", bound=Job)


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


def index_job(work: Callable[[Call, Area, J], float | None]) -> Callable[[Call, Stored[J]], float | None]:
    """It ends if the consent is withdrawn, and starts again at once if another write replaces one of its segments."""

    def run(call: Call, job: Stored[J]) -> float | None:
        area = call.areas.consented("episodes")
        try:
            return work(call, area, job.record) if area else None
        except OvertakenError:
            return 0

    return run


@index_job
def embed(call: Call, area: Area, _: EmbedEpisodes) -> float | None:
    embedder = active_embedder(call.backend)
    if embedder is None:
        return None
    model = embedder.model
    waiting = read_catalog(call, area)[1].waiting_for(model)
    if not waiting:
        return None
    (segment,) = read_segments(call, area, waiting[:1])
    lacking = {entry.place: entry for entry in segment.entries_for(model) if not entry.vector}
    vectors = _vectors(call, area, embedder, list(lacking)[:MOST_TEXTS])

    def with_vectors(entries: Sequence[TurnEntry]) -> Iterator[TurnEntry]:
        for entry in entries:
            # A turn that was redacted meanwhile must not get the vector of its old text.
            if entry.place not in vectors or entry.counts != lacking[entry.place].counts:
                yield entry
            elif vectors[entry.place]:
                yield replace(entry, vector=vectors[entry.place])

    def plan(transaction: Transaction) -> bool:
        # The index is read again: the tail may have grown meanwhile, and what was compacted must stay gone.
        edit, serving = IndexEdit(transaction, area), active_embedder(call.backend)
        if call.areas.consented("episodes") != area or serving is None or serving.model != model:
            return True
        edit.use_model(model)
        for listed in edit.catalog.waiting_for(model)[:1]:
            entries = read_segments(call, area, [listed])[0].entries_for(model)
            edit.replace(listed, list(with_vectors(entries)), model)
        return bool(edit.catalog.waiting_for(model))

    return 0 if transact(call, "user", plan) else None


def _vectors(call: Call, area: Area, embedder: Embedder, places: Sequence[TurnPlace]) -> dict[TurnPlace, bytes]:
    """The sign bits for each turn that can have them now; empty if the turn is gone."""
    by_key = {records.indexed_turn_key(area, *place): place for place in places}
    texts = {by_key[key]: embedded_part(text) for key, _, text in records.read_turns(call, list(by_key))}
    made = embed_some(call.backend, embedder, list(texts.values()))
    gone = {place: b"" for place in places if place not in texts}
    return gone | {place: sign_bits(made[text]) for place, text in texts.items() if text in made}


@index_job
def compact(call: Call, area: Area, _: CompactEpisodes) -> None:
    heads = list(scan(call.table, EpisodeHead, area.heads))
    replace_segments(call, area, _without_deleted_turns(call, area, heads))
    for head in heads:
        if head.record.withdrawn:
            _remove_withdrawn(call, head)


def _without_deleted_turns(call: Call, area: Area, heads: Sequence[Stored[EpisodeHead]]) -> Iterator[Replacement]:
    """For the segments that have lost an entry."""
    by_name: dict[str, Stored[EpisodeHead] | None] = {
        records.index_name(head.key, head.record.incarnation): head for head in heads
    }

    def is_shown(entry: TurnEntry) -> bool:
        head = by_name[entry.episode]
        return head is not None and head.record.shows(entry.seq)

    # The catalog is read after the heads, so it holds every turn that they have withdrawn.
    for listed, segment in each_segment(call, area):
        for name in set(segment.episodes) - by_name.keys():
            # Either deleted, or made since the heads were listed.
            by_name[name] = records.named_head(name, call.table.get(records.locate(area, name)[0]))
        if all(head and not head.record.withdrawn for head in map(by_name.get, segment.episodes)):
            continue
        kept = list(filter(is_shown, segment.entries()))
        if len(kept) < len(segment.rows):
            yield listed, kept, segment.model


def _remove_withdrawn(call: Call, head: Stored[EpisodeHead]) -> None:
    done = head.record.withdrawn
    for first, last in done:
        for page in pages(call.table, records.turns_between(head, first, last)):
            spills = [decode(EpisodeTurn, item).record.spill for item in page]
            # Chunks go first, because only their turn says where they are.
            call.table.delete_many([key for spill in spills if spill for key in spill.keys(head.key.partition)])
            call.table.delete_many([item.key for item in page])

    def plan(transaction: Transaction, now: Stored[EpisodeHead]) -> None:
        if now.record.incarnation == head.record.incarnation:
            left = tuple(span for span in now.record.withdrawn if span not in done)
            transaction.update(now, changed(now.record, withdrawn=left))

    revisit(call, head, plan)

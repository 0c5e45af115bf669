"""Searching a tenant's documents in the table, where the index sleeps.

A small library never asks the index. A large one does, and turns to the table only while the index does not answer.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from memsteward import jsontext
from memsteward.domain.items import Key
from memsteward.domain.sequences import batched, batched_by_size
from memsteward.errors import UnavailableError
from memsteward.features.documents import copies
from memsteward.features.documents.catalog import serving_documents
from memsteward.features.documents.records import TableCopy, documents_area
from memsteward.kernel.background import in_background
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import IndexSpace
from memsteward.kernel.records import Area, decompressed
from memsteward.kernel.transaction import try_once
from memsteward.kernel.witness import OvertakenError, get_all, until_consistent
from memsteward.retrieval.index.segments import Segment, unpack
from memsteward.retrieval.library import Library
from memsteward.retrieval.passage_ranking import fuse, with_cosines
from memsteward.retrieval.passages import DocumentQuery, PassageHit

# A cold function reads a small library whole, and a partition gives 3,000 read units a second.
SMALL_UNITS, ALWAYS_SMALL_PASSAGES = 2400, 2000
# More than this would crowd everything else out of a function's cache.
MOST_UNITS = 8000
# An index that is awake answers sooner than this.
AWAKE_SECONDS = 0.5
_WAKING_SECONDS = 30
# A process wakes the index, or asks for copies, at most this often. The index sleeps after ten idle minutes.
_REPEAT_SECONDS = 300
_UNITS_PER_READ, _READS_AT_ONCE = 100, 6


class Copied(NamedTuple):
    ref: str
    groups: list[str]
    area: Area
    copy: TableCopy

    @property
    def segment_keys(self) -> list[Key]:
        return [copies.segment_key(self.area, number) for number in range(self.copy.segments)]


@dataclass(frozen=True)
class Listing:
    """The serving documents that have a copy, each once for every part of its text."""

    documents: tuple[Copied, ...]
    is_whole: bool

    @classmethod
    def read(cls, call: Call) -> Self:
        rows, area = serving_documents(call), documents_area(call)
        described = rows.column("copy").tolist()
        key = ("library listing", area)
        known: tuple[list[str], Self] | None = call.backend.cache.get(key)
        if known and known[0] == described:
            return known[1]
        documents = []
        for ref, text in zip(rows.column("ref").tolist(), described, strict=True):
            if text:
                prefix, groups, listed = jsontext.loads(text)
                for copy in map(TableCopy._make, listed):
                    documents.append(Copied(ref, groups, copies.area_of(Area(area.partition, prefix), copy), copy))
        documents.sort(key=lambda each: (each.ref, each.copy.revision))
        readable = tuple(each for each in documents if each.copy.form == copies.FORM)
        listing = cls(readable, is_whole=all(described) and len(readable) == len(documents))
        call.backend.cache.put(key, (described, listing), 1000 * max(len(described), len(documents)))
        return listing

    @cached_property
    def units(self) -> int:
        return sum(each.copy.units for each in self.documents)

    @property
    def is_small(self) -> bool:
        return self.units <= SMALL_UNITS or sum(each.copy.passages for each in self.documents) <= ALWAYS_SMALL_PASSAGES

    def has_vectors_of(self, space: IndexSpace) -> bool:
        return all(each.copy.embedder == space.embedder for each in self.documents)

    def needs_no_index(self, space: IndexSpace) -> bool:
        return self.is_whole and self.is_small and self.has_vectors_of(space)


def _is_time_to(call: Call, action: str) -> bool:
    key = (action, call.tenant.id)
    if call.now < (call.backend.cache.get(key) or 0):
        return False
    call.backend.cache.put(key, call.now + _REPEAT_SECONDS, 200)
    return True


def prepare(call: Call, space: IndexSpace) -> Listing:
    """What can be done before the query has its vector: load a small library, or else wake the index."""
    listing = Listing.read(call)
    if listing.needs_no_index(space):
        if listing.documents:
            with suppress(OvertakenError):
                _load(call, listing, math.inf)
        return listing
    if _is_time_to(call, "wake the index"):
        probe = DocumentQuery(call.tenant.id, (), "wake", None, 1, _WAKING_SECONDS)
        in_background(call.backend.require_index(space.name).search, probe)
    if not (listing.is_whole and listing.has_vectors_of(space)) and _is_time_to(call, "copy the library"):
        try_once(call, "shared", lambda transaction: transaction.enqueue(copies.CopyLibrary(), "all"))
    return listing


def search(call: Call, space: IndexSpace, listing: Listing, query: DocumentQuery) -> list[PassageHit]:
    if listing.needs_no_index(space):
        with suppress(OvertakenError):
            return _search_table(call, space, listing, query, math.inf)
        return until_consistent(lambda: _search_table(call, space, Listing.read(call), query, math.inf))
    deadline = time.monotonic() + query.timeout_seconds
    from_index = in_background(call.backend.require_index(space.name).search, query)
    if from_index.wait(AWAKE_SECONDS):
        with suppress(UnavailableError):
            return from_index.result()
    with suppress(UnavailableError):
        return _search_table(call, space, listing, query, deadline)
    return from_index.result()


def _search_table(
    call: Call, space: IndexSpace, listing: Listing, query: DocumentQuery, deadline: float
) -> list[PassageHit]:
    if not listing.is_whole or listing.units > MOST_UNITS:
        raise UnavailableError("The table cannot stand in for the document index.")
    wanted = None if query.documents is None else set(query.documents)
    visible = [
        (wanted is None or each.ref in wanted) and call.caller.in_groups(each.groups) for each in listing.documents
    ]
    if not any(visible):
        return []
    if not listing.has_vectors_of(space):
        query = replace(query, vector=None)
    by_words, by_page, cosines = _load(call, listing, deadline).signals(query, np.array(visible))
    ranked = fuse(by_words, by_page, cosines, query.limit)
    documents = {each.copy.revision: each for each in listing.documents}
    keys = [copies.text_key(documents[passage.revision].area, passage.position) for passage, _ in ranked]
    texts, hits = _texts(call, keys), []
    for ((revision, position), score), key in zip(ranked, keys, strict=True):
        section, text = texts[key][position % copies.PASSAGES_PER_TEXT]
        hits.append(PassageHit(documents[revision].ref, revision, position, section, text, score))
    return with_cosines(hits, cosines)


def _texts(call: Call, keys: Sequence[Key]) -> dict[Key, list[list[str]]]:
    cache = call.backend.cache
    texts = {key: cache.get(key) for key in keys}
    for key, item in get_all(call.table, [key for key, known in texts.items() if known is None]).items():
        texts[key] = decompressed(item.payload)
        cache.put(key, texts[key], 10 * len(item.payload))
    return texts


def _read_segments(call: Call, documents: Sequence[Copied]) -> dict[Area, Segment]:
    """Each is kept, so that a load that ran out of time goes on with the next request."""
    items = get_all(call.table, [key for document in documents for key in document.segment_keys])
    segments = {}
    for document in documents:
        parts = [unpack(items[key].payload) for key in document.segment_keys]
        segments[document.area] = segment = parts[0] if len(parts) == 1 else Segment.joined(parts)
        call.backend.cache.put(document.area, segment, segment.nbytes + 2000)
    return segments


def _load(call: Call, listing: Listing, deadline: float) -> Library:
    cache, key = call.backend.cache, ("library", call.tenant.id)
    known: tuple[tuple[Copied, ...], Library] | None = cache.get(key)
    if known and known[0] == listing.documents:
        return known[1]
    segments = {each.area: cache.get(each.area) for each in listing.documents}
    unread = [each for each in listing.documents if segments[each.area] is None]
    batches = list(batched_by_size(unread, lambda each: each.copy.units, _UNITS_PER_READ))
    for together in batched(batches, _READS_AT_ONCE):
        if time.monotonic() > deadline:
            raise UnavailableError("The library could not be read in time.")
        for read in [in_background(_read_segments, call, batch) for batch in together]:
            segments |= read.result()
    library = Library({each.copy.revision: segments[each.area] for each in listing.documents})
    cache.put(key, (listing.documents, library), library.nbytes)
    return library

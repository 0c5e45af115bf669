"""A document's finished vectors, kept so that no passage is embedded twice.

Each is a part of its document, and so goes when that is deleted, expires or is erased. Its key is a keyed hash of the
model and the passage, so an edit embeds only the passages that it changed.
"""

import struct
import time
from collections.abc import Sequence

from memsteward.domain.items import Key
from memsteward.errors import UnavailableError
from memsteward.features.documents import records
from memsteward.features.documents.records import Head, Version
from memsteward.features.documents.texts import passages_of
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import embed_some
from memsteward.kernel.indexes import index_state
from memsteward.kernel.jobs import PostponedError
from memsteward.kernel.records import Area, Record, encode, items_in
from memsteward.kernel.resources import parts
from memsteward.retrieval.chunking import embedding_text
from memsteward.retrieval.passages import Passage

_SECONDS_PER_RUN = 60
_PAUSE_AFTER_REFUSAL_SECONDS = 20


class PassageVector(Record):
    """Its payload is little-endian 32-bit floats."""

    KIND = "passage_vector"


def _area(head: Head) -> Area:
    return parts(head).within("vector")


def _keys(call: Call, head: Head, model: str, texts: Sequence[str]) -> dict[str, Key]:
    return {text: _area(head).key(call.tenant.ref("passage", f"{model}\n{text}")) for text in texts}


def _unpacked(payload: bytes) -> Sequence[float]:
    return struct.unpack(f"<{len(payload) // 4}f", payload)


def finished_vectors(
    call: Call, model: str, head: Head, version: Version, passages: Sequence[Passage]
) -> list[Sequence[float]] | None:
    """A vector for each passage, or None while any is lacking. It embeds nothing."""
    texts = [embedding_text(version.title, passage) for passage in passages]
    keys = _keys(call, head, model, texts)
    held = call.table.get_many(list(keys.values()))
    return [_unpacked(held[keys[text]].payload) for text in texts] if len(held) == len(keys) else None


def vectors_for(
    call: Call, model: str, head: Head, version: Version, passages: Sequence[Passage]
) -> list[Sequence[float]] | None:
    """A vector for each passage, or None without an embedder. While some are lacking it raises, and keeps the rest."""
    if (embedder := call.backend.open_embedder(model)) is None:
        return None
    texts = [embedding_text(version.title, passage) for passage in passages]
    keys, deadline = _keys(call, head, model, texts), time.monotonic() + _SECONDS_PER_RUN
    held = {key: item.payload for key, item in call.table.get_many(list(keys.values())).items()}
    at_first = len(held)
    while lacking := [text for text, key in keys.items() if key not in held]:
        if time.monotonic() > deadline:
            raise PostponedError(0, progressed=True)
        try:
            made = embed_some(call.backend, embedder, lacking)
        except (PostponedError, UnavailableError) as error:
            if len(held) == at_first:
                raise
            pause = error.seconds if isinstance(error, PostponedError) else _PAUSE_AFTER_REFUSAL_SECONDS
            raise PostponedError(pause, progressed=True) from None
        payloads = {keys[text]: struct.pack(f"<{len(vector)}f", *vector) for text, vector in made.items()}
        items = [encode(key, PassageVector(), payload) for key, payload in payloads.items()]
        if not records.put_parts(call, head, version, items):
            raise PostponedError(1)
        held |= payloads
    return [_unpacked(held[keys[text]]) for text in texts]


def drop_unused(call: Call, head: Head) -> None:
    """Delete the vectors of passages that no approved version has any more."""
    models = frozenset(space.embedder for space in index_state(call.backend).live)
    versions = head.record.indexed_versions
    # Only a wanted version gets vectors, so a long job need not look again until the wanted ones change.
    checked = ("vectors in use", _area(head), models, *(version.revision for version in versions))
    if versions and call.backend.cache.get(checked):
        return
    unused = {item.key for item in items_in(call.table, _area(head).everything)}
    for version in versions:
        for part in range(version.parts):
            passages = passages_of(call, head, version, part) if unused else None
            texts = [embedding_text(version.title, passage) for passage in passages or ()]
            for model in models:
                unused.difference_update(_keys(call, head, model, texts).values())
    if unused:
        call.table.delete_many(list(unused))
    if not (unused and call.table.get(max(unused))):
        call.backend.cache.put(checked, True, 500)

"""Memories' vectors, which follow their writes by a job."""

import re
from itertools import accumulate

from memsteward.features.memories.cache import visible_memories
from memsteward.features.memories.entry import MemoryEntry
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import embed_some
from memsteward.kernel.indexes import active_embedder, embeds
from memsteward.kernel.records import Area, Stored, changed
from memsteward.kernel.transaction import Job, Transaction, owner_of_key, transact
from memsteward.retrieval.byte_vectors import as_field

_BATCH, _BATCH_BYTES = 32, 1_000_000


class EmbedMemories(Job):
    KIND = "embed_memories"
    MAY_STOP = True

    prefix: str


def ask_for_vectors(transaction: Transaction, area: Area) -> None:
    """Embed whatever in a scope has no vector of the serving model."""
    if embeds(transaction.call.backend):
        transaction.enqueue(EmbedMemories(prefix=area.prefix), area.prefix.split("#")[1])


def _embedded_text(entry: MemoryEntry) -> str:
    """The words of its key say what a value is about. A number or a random id would only blur the vector."""
    subject = " ".join(word for word in re.split(r"[\W_]+", entry.head.record.key) if word.isalpha())
    return f"{subject}: {entry.text}" if subject else entry.text


def _version(entry: MemoryEntry) -> tuple[str, int]:
    return entry.head.record.incarnation, entry.head.record.version


def embed_memories(call: Call, job: Stored[EmbedMemories]) -> float | None:
    area, owner = Area(job.key.partition, job.record.prefix), owner_of_key(job.key)
    embedder = active_embedder(call.backend)
    if embedder is None or (owner == "user" and area != call.areas.consented("memories")):
        return None
    memories = visible_memories(call, ScopeView.read(call, area))
    wanting = memories[memories.where("model", lambda model: model != embedder.model)]
    first = wanting[:_BATCH].entries()
    sizes = accumulate(entry.head.item.size for entry in first)
    if not (batch := [entry for entry, size in zip(first, sizes, strict=True) if size <= _BATCH_BYTES]):
        return None
    texts = {_version(entry): _embedded_text(entry) for entry in batch}
    made = embed_some(call.backend, embedder, list(texts.values()))
    vectors = {version: as_field(made[text]) for version, text in texts.items() if text in made}

    def plan(transaction: Transaction) -> None:
        view = ScopeView.read(call, area)
        # A memory revised meanwhile is passed over; its write has asked again.
        shown = [MemoryEntry(head) for head in view.find_all_at([entry.head.key for entry in batch]).values()]
        same = [(entry.head, vectors[_version(entry)]) for entry in shown if _version(entry) in vectors]
        for head, vector in same:
            transaction.update(head, changed(head.record, vector=vector, vector_model=embedder.model))
        if same:
            view.save(transaction)

    transact(call, owner, plan)
    # If another model was promoted meanwhile, its own job may have passed these by already.
    return 0 if len(wanting) > len(vectors) or active_embedder(call.backend) is not embedder else None

"""Items' vectors. They follow the writes by a job, and lie in the item, so they go when it goes."""

from memsteward import jsontext
from memsteward.features.store import records
from memsteward.features.store.cache import ItemEntry, Items, living_items, with_values
from memsteward.features.store.records import EmbedItems, ItemRecord
from memsteward.kernel.call import Call
from memsteward.kernel.embedding import embed_some
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.indexes import active_embedder
from memsteward.kernel.portability import under_consent
from memsteward.kernel.records import Area, Stored, changed, load
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import transact, try_once
from memsteward.retrieval.byte_vectors import as_field

_EMBEDDED_CHARACTERS = 4000
# By then a write's own job has had its chance.
_OVERDUE_SECONDS = 900


def _embedded_part(text: str) -> str:
    return jsontext.readable(text.strip()[:_EMBEDDED_CHARACTERS])


def _lacking_vectors(items: Items, model: str) -> Items:
    return items[items.column("searchable") & items.where("model", lambda own: own != model)]


def embed_items(call: Call, job: Stored[EmbedItems]) -> float | None:
    area, embedder = Area(job.key.partition, job.record.prefix), active_embedder(call.backend)
    if embedder is None or not under_consent(call, "memories", records.usage_key(area)):
        return None
    if job.record.ref is None:
        living = living_items(call, area)
    else:
        stored = alive(call, load(call.table, ItemRecord, area.head(job.record.ref)))
        living = Selection.holding(call, ItemEntry, [ItemEntry(stored)] if stored else [])
    wanting = _lacking_vectors(living, embedder.model)
    if not (batch := with_values(call, wanting[: records.ITEMS_PER_TRANSACTION].entries())):
        return None
    texts = {entry.head.record.etag: _embedded_part(entry.text) or "-" for entry in batch}
    made = embed_some(call.backend, embedder, list(texts.values()))
    items = [entry.head for entry in batch if texts[entry.head.record.etag] in made]

    def with_vector(record: ItemRecord) -> ItemRecord:
        return changed(record, vector=as_field(made[texts[record.etag]]), vector_model=embedder.model)

    transact(call, "user", lambda transaction: records.amend(transaction, items, with_vector))
    return 0 if len(wanting) > len(items) else None


def ask_for_overdue_vectors(call: Call, area: Area, items: Items, model: str) -> None:
    """Items from before there was an embedder, or from another one, get their vectors once they are searched."""
    if (_lacking_vectors(items, model).column("updated_at") < call.now - _OVERDUE_SECONDS).any():
        try_once(call, "user", lambda transaction: records.ask_for_vectors(transaction, area))

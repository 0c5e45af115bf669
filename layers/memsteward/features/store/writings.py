"""The items of a user's store, as writings that forgetting reaches."""

from collections.abc import Iterator

from memsteward.features.claims.writings import Gathered, Wanted, Writing, field_names, spaced, statements
from memsteward.features.store import search as store
from memsteward.features.store.cache import living_items, with_values
from memsteward.features.store.owners import store_owners
from memsteward.features.store.records import ItemRecord, readable_area
from memsteward.features.store.withholding import written_at
from memsteward.kernel.call import Call
from memsteward.kernel.portability import under_consent
from memsteward.kernel.records import Stored, value_of
from memsteward.kernel.resources import alive


def _as_writing(stored: Stored[ItemRecord], value: object) -> Writing:
    record = stored.record
    texts = [*statements(value, record.key), record.search_text or ""]
    names = [*map(spaced, [*record.namespace, record.key]), *field_names(value)]
    older = {text: written_at(record, text) for text in [*texts, *names]} if record.carried else {}
    writing = Writing("store_item", texts, record.updated_at, record.agent, record.key, names)
    return writing._replace(namespace=record.namespace, older=older, holder=stored.key)


def of_item(call: Call, stored: Stored[ItemRecord]) -> Iterator[Writing]:
    if under_consent(call, "memories", stored.key) and alive(call, stored):
        yield _as_writing(stored, value_of(call.table, stored))


def _in_store(call: Call, wanted: Wanted) -> Gathered:
    items = living_items(call, readable_area(call))
    is_complete = len(items) <= wanted.most
    if not is_complete:
        items = store.nearest(items, wanted.query, wanted.most)
    entries = with_values(call, items.entries())
    return Gathered([_as_writing(entry.head, entry.value) for entry in entries], is_complete)


def gather(call: Call, wanted: Wanted) -> Gathered:
    area = call.areas.consented("memories")
    agents = store_owners(call, area, every_agent=True) if area else []
    return Gathered.joined([_in_store(call.as_agent(agent), wanted) for agent in agents])

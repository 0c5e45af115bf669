"""An item without what the user has had forgotten. Programs hand items to models, so only an export shows one whole."""

from collections.abc import Sequence

from memsteward.features.claims.marks import Marks
from memsteward.features.claims.writings import Writing, cut_value, field_names, shows_name, spaced, statements
from memsteward.features.store.records import ItemRecord
from memsteward.kernel.call import Call
from memsteward.models.store import StoreItem


def as_writing(record: ItemRecord, value: object) -> Writing:
    texts = [*statements(value, record.key), record.search_text or ""]
    names = [*map(spaced, [*record.namespace, record.key]), *field_names(value)]
    return Writing("store_item", texts, record.updated_at, record.agent, record.key, names, namespace=record.namespace)


def served(call: Call, marks: Marks, record: ItemRecord, item: StoreItem) -> StoreItem:
    if not marks.withholds:
        return item
    cut = marks.cutter(call, record.updated_at, record.agent)
    value, search_text = cut_value(item.value, cut, item.key), item.search_text and cut(item.search_text)
    return item.model_copy(update={"value": value, "search_text": search_text, "withheld": value != item.value})


def shows_address(call: Call, marks: Marks, record: ItemRecord, prefix: Sequence[str]) -> bool:
    """Whether a search may list the item. The caller knows the prefix, and the rest could tell what was forgotten."""
    cut = marks.cutter(call, record.updated_at, record.agent)
    return all(shows_name(name, cut) for name in [*record.namespace[len(prefix) :], record.key])

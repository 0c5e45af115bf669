"""An item without what the user has had forgotten. Programs hand items to models, so only an export shows one whole."""

import hashlib
from collections.abc import Sequence

from memsteward.features.claims.marks import Marks
from memsteward.features.claims.writings import OUTDATED, Cut, cut_value, shows_name
from memsteward.features.store.records import ItemRecord
from memsteward.kernel.call import Call
from memsteward.models.store import StoreItem


def digest(text: str) -> str:
    """It is stored beside the text, so it needs no key, and holds in any tenant."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def written_at(record: ItemRecord, text: str) -> float:
    return record.carried.get(digest(text), record.updated_at) if record.carried else record.updated_at


def cutter(call: Call, marks: Marks, record: ItemRecord) -> Cut:
    return lambda text: marks.cutter(call, written_at(record, text), record.agent)(text)


def searchable(call: Call, marks: Marks, record: ItemRecord, value: object) -> object:
    """A superseded value is still found, and then served marked."""
    cut = cutter(call, marks, record)
    return cut_value(value, lambda text: cut(text).replace(OUTDATED, ""), record.key)


def served(call: Call, marks: Marks, record: ItemRecord, item: StoreItem) -> StoreItem:
    if not marks.affect_writings:
        return item
    cut = cutter(call, marks, record)
    value, search_text = cut_value(item.value, cut, item.key), item.search_text and cut(item.search_text)
    return item.model_copy(update={"value": value, "search_text": search_text, "withheld": value != item.value})


def shows_address(call: Call, marks: Marks, record: ItemRecord, prefix: Sequence[str]) -> bool:
    """Whether a search may list the item. The caller knows the prefix, and the rest could tell what was forgotten."""
    cut = cutter(call, marks, record)
    return all(shows_name(name, cut) for name in [*record.namespace[len(prefix) :], record.key])

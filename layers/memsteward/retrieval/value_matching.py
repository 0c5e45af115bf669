"""Finding stored JSON values by their fields and their words, and namespaces by their labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from memsteward.retrieval.filters import Filter


def value_filter(fields: Mapping[str, Any]) -> Callable[[Any], bool]:
    """A search's filter, extended to nested objects. A missing field counts as null."""
    tests = {name: _field_test(name, wanted) for name, wanted in fields.items()}
    return lambda value: isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())


def _field_test(name: str, wanted: Any) -> Callable[[Any], bool]:
    if isinstance(wanted, dict) and not any(inner.startswith("$") for inner in wanted):
        return value_filter(wanted)
    conditions = Filter.parse({name: wanted}, None, None)
    return lambda value: conditions.admits_metadata({name: value})


def words_in(value: Any) -> Iterator[str]:
    """The texts and numbers of a value. Field names are left out, since every item of a kind shares them."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from words_in(child)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def starts_like(labels: Sequence[str], pattern: Sequence[str | None]) -> bool:
    pairs = zip(labels, pattern, strict=False)
    return len(labels) >= len(pattern) and all(wanted in (None, label) for label, wanted in pairs)

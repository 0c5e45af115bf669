"""A search's conditions on metadata and time. Numbers compare as numbers, and times as instants."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from memsteward.errors import InvalidRequestError

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[Tt ]\d)")
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OF_LISTS = ("$in", "$nin", "$all")
_OPERATORS = ("$eq", "$ne", *_OF_LISTS, *_ORDERINGS, "$exists")
_GROUPS = {"$and": all, "$or": any}

_Typed = tuple[str, Any]
Condition = Callable[[Mapping[str, Any]], bool]


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((name, _hashable(inner)) for name, inner in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _typed(value: Any) -> _Typed:
    if isinstance(value, str):
        if _DATE.match(value):
            with suppress(ValueError):
                time = datetime.fromisoformat(value.upper())
                return "time", time if time.tzinfo else time.replace(tzinfo=UTC)
        return "text", value
    if isinstance(value, bool):
        return "flag", value
    if isinstance(value, int | float):
        return "number", value
    return "other", _hashable(value)


def _values(metadata: Mapping[str, Any], field: str) -> set[_Typed]:
    """A list matches as a whole, and by any of its elements."""
    if field not in metadata:
        return set()
    value = metadata[field]
    elements = value if isinstance(value, list) else []
    return {_typed(value), *map(_typed, elements)}


def _test(path: str, name: str, operand: Any) -> Callable[[set[_Typed]], bool]:
    if name not in _OPERATORS:
        raise InvalidRequestError(f"{path}: unknown operator {name!r}; use {', '.join(_OPERATORS)}.")
    if name == "$exists":
        if not isinstance(operand, bool):
            raise InvalidRequestError(f"{path}: $exists takes true or false.")
        return lambda stored: bool(stored) == operand
    if name in _ORDERINGS:
        kind, bound = _typed(operand)
        if kind in ("flag", "other"):
            raise InvalidRequestError(f"{path}: {name} takes a number, a time or text.")
        return lambda stored: any(held == kind and _ORDERINGS[name](value, bound) for held, value in stored)
    if name in _OF_LISTS and not isinstance(operand, list):
        raise InvalidRequestError(f"{path}: {name} takes a list.")
    wanted = frozenset(map(_typed, operand if name in _OF_LISTS else [operand]))
    if name == "$all":
        return lambda stored: bool(stored) and wanted <= stored
    return lambda stored: wanted.isdisjoint(stored) == (name in ("$ne", "$nin"))


def _on_field(path: str, field: str, wanted: Any) -> Condition:
    has_operators = isinstance(wanted, dict) and any(name.startswith("$") for name in wanted)
    operands = wanted if has_operators else {"$eq": wanted}
    tests = [_test(path, name, operand) for name, operand in operands.items()]
    return lambda metadata: all(test(_values(metadata, field)) for test in tests)


def _group(path: str, name: str, filters: Any) -> Condition:
    if name not in _GROUPS:
        raise InvalidRequestError(f"{path}: unknown operator {name!r}; combine filters with $and or $or.")
    if not (isinstance(filters, list) and filters and all(isinstance(each, dict) for each in filters)):
        raise InvalidRequestError(f"{path}: {name} takes a list of one or more filters.")
    members = [list(_conditions(f"{path}.{name}.{place}", each)) for place, each in enumerate(filters)]
    return lambda metadata: _GROUPS[name](all(holds(metadata) for holds in member) for member in members)


def _conditions(path: str, fields: Mapping[str, Any]) -> Iterator[Condition]:
    for name, wanted in fields.items():
        if name.startswith("$"):
            yield _group(path, name, wanted)
        else:
            yield _on_field(f"{path}.{name}", name, wanted)


@dataclass(frozen=True)
class Filter:
    conditions: tuple[Condition, ...] = ()
    # Epoch seconds; both ends are included.
    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def parse(cls, fields: Mapping[str, Any], since: datetime | None, until: datetime | None) -> "Filter":
        conditions = tuple(_conditions("filter", fields))
        return cls(conditions, since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf)

    def __bool__(self) -> bool:
        return bool(self.conditions) or math.isfinite(self.since) or math.isfinite(self.until)

    def admits_metadata(self, metadata: Mapping[str, Any]) -> bool:
        return all(holds(metadata) for holds in self.conditions)

"""Typed records in table items, and where they lie in a partition.

An owner (one generation of a user, or a tenant) has one partition. In it, each feature has an area:

    <area>head#<ref>                      a resource; it alone decides what is visible
    <area>part#<ref>#<incarnation>#...    whatever hangs on that resource
"""

import re
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from memsteward import jsontext
from memsteward.domain.items import ABSENT, Item, Key, Put, Range, TableName
from memsteward.errors import UnavailableError
from memsteward.ports import Table

_READ_UNIT_BYTES = 4096
_FEW_KEYS, _FIRST_PACKED_ITEMS = 8, 64


def random_id() -> str:
    return secrets.token_hex(8)


def is_random_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{16}", text) is not None


class Spill(NamedTuple):
    """Where a payload too large for its item lies, as immutable chunks."""

    prefix: str
    chunks: int
    size: int

    def keys(self, partition: str) -> list[Key]:
        return [Key("data", partition, f"{self.prefix}{number:03d}") for number in range(self.chunks)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    KIND: ClassVar[str]
    # The name under which an erasure receipt counts these; bookkeeping has none.
    COUNTED_AS: ClassVar[str | None] = None
    # Whether its payload is made by `compressed`.
    COMPRESSED: ClassVar[bool] = False
    # UPGRADES[n] turns the fields of schema n + 1 into those of the next. A new field with a default needs none.
    UPGRADES: ClassVar[tuple[Callable[[dict[str, Any], Item], dict[str, Any]], ...]] = ()

    spill: Spill | None = None

    @classmethod
    def schema_number(cls) -> int:
        return len(cls.UPGRADES) + 1

    def continues(self, earlier: "Record") -> bool:
        """Whether this is a later state of the same thing, and not a new one under the same key."""
        return type(earlier) is type(self)


R = TypeVar("R", bound=Record)
R_co = TypeVar("R_co", bound=Record, covariant=True)


def changed(record: R, **fields: Any) -> R:
    return record.model_copy(update=fields)


@dataclass(frozen=True, slots=True)
class Stored(Generic[R_co]):
    item: Item
    record: R_co

    @property
    def key(self) -> Key:
        return self.item.key

    @property
    def payload_size(self) -> int:
        return self.record.spill.size if self.record.spill else len(self.item.payload)


def decode(kind: type[R], item: Item) -> Stored[R]:
    if item.schema == kind.schema_number():
        return Stored(item, kind.model_validate_json(item.fields))
    if item.schema > kind.schema_number():
        raise UnavailableError("This data was written by a newer release of memsteward. Upgrade to read it.")
    fields = jsontext.loads(item.fields)
    for upgrade in kind.UPGRADES[item.schema - 1 :]:
        fields = upgrade(fields, item)
    return Stored(item, kind.model_validate(fields))


@lru_cache(maxsize=256)
def decode_control(kind: type[R], item: Item) -> Stored[R]:
    """For the small records that every request reads again, and that seldom change."""
    return decode(kind, item)


def decode_optional(kind: type[R], item: Item | None) -> Stored[R] | None:
    return None if item is None else decode(kind, item)


def _add_unknown(new: dict[str, Any], stored: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    for name, value in stored.items():
        if name not in known:
            new.setdefault(name, value)
            continue
        nested = (new.get(name, {}), value, known[name])
        if all(isinstance(each, dict) for each in nested) and (inner := _add_unknown(*nested)):
            new[name] = inner
    return new


def _with_unknown_fields(fields: bytes, old: Stored[Record]) -> bytes:
    """A newer release may have added fields, at any depth. Both run side by side during a deployment."""
    if old.item.schema != old.record.schema_number() or old.item.fields == _fields_of(old.record):
        return fields
    known = old.record.model_dump(mode="json")
    return jsontext.dumps(_add_unknown(jsontext.loads(fields), jsontext.loads(old.item.fields), known))


def _fields_of(record: Record) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode()


def encode(
    key: Key,
    record: Record,
    payload: bytes = b"",
    due: int | None = None,
    ttl: int | None = None,
    replaces: Stored[Record] | None = None,
) -> Item:
    fields = _fields_of(record)
    if replaces and record.continues(replaces.record):
        fields = _with_unknown_fields(fields, replaces)
    return Item(key, random_id(), record.KIND, record.schema_number(), fields, payload, due, ttl)


def revision_of(stored: Stored[Record] | None) -> str:
    return stored.item.revision if stored else ABSENT


def put_over(
    stored: Stored[Record] | None, key: Key, record: Record, due: int | None = None, ttl: int | None = None
) -> Put:
    """A write that lands only while `key` still holds what was read there."""
    return Put(encode(key, record, due=due, ttl=ttl, replaces=stored), revision_of(stored))


@dataclass(frozen=True, slots=True)
class Area:
    partition: str
    prefix: str = ""
    table: TableName = "data"

    def key(self, name: str) -> Key:
        return Key(self.table, self.partition, self.prefix + name)

    def within(self, *names: str) -> "Area":
        return Area(self.partition, self.prefix + "".join(f"{name}#" for name in names), self.table)

    def head(self, ref: str) -> Key:
        return self.key(f"head#{ref}")

    @property
    def heads(self) -> Range:
        return self.within("head").everything

    @property
    def everything(self) -> Range:
        return Range(self.table, self.partition, self.prefix)


def ref_of(key: Key) -> str:
    return key.sort.rpartition("#")[2]


def area_of_head(head: Key) -> Area:
    return Area(head.partition, head.sort.rpartition("head#")[0])


def parts_of(head: Key, incarnation: str) -> Area:
    return area_of_head(head).within("part", head.sort.rpartition("head#")[2], incarnation)


def owner_of(part: Key) -> tuple[Key, str]:
    """The head that a part hangs on, and the incarnation that it belongs to."""
    prefix, _, rest = part.sort.partition("part#")
    ref, incarnation, _ = rest.split("#", 2)
    return Area(part.partition, prefix).head(ref), incarnation


def load(table: Table, kind: type[R], key: Key) -> Stored[R] | None:
    return decode_optional(kind, table.get(key))


def load_many(table: Table, kind: type[R], keys: Iterable[Key]) -> dict[Key, Stored[R]]:
    """Those that exist, in the order of their keys, in at most one round trip."""
    wanted = list(dict.fromkeys(keys))
    found = table.get_many(wanted) if wanted else {}
    return {key: decode(kind, found[key]) for key in wanted if key in found}


def pages(table: Table, span: Range, *, size: int | None = None, descending: bool = False) -> Iterator[list[Item]]:
    while True:
        page = table.query(span, limit=size, descending=descending)
        if page.items:
            yield page.items
        if page.resume is None:
            return
        span = replace(span, before=page.resume) if descending else replace(span, after=page.resume)


def items_in(table: Table, span: Range, *, size: int | None = None, descending: bool = False) -> Iterator[Item]:
    """They are read a page at a time, as they are asked for."""
    for page in pages(table, span, size=size, descending=descending):
        yield from page


def scan(
    table: Table, kind: type[R], span: Range, *, size: int | None = None, descending: bool = False
) -> Iterator[Stored[R]]:
    """The records of one kind among the `items_in` a range."""
    items = items_in(table, span, size=size, descending=descending)
    return (decode(kind, item) for item in items if item.kind == kind.KIND)


def get_packed(table: Table, span: Range, keys: Sequence[Key]) -> dict[Key, Item]:
    """As `get_many`, for small items that may make up much of a range.

    A get is billed 4 KB for each key, and a query only for the sum of its items. So it queries while that costs less.
    """
    wanted, size = set(keys), _FIRST_PACKED_ITEMS
    found: dict[Key, Item] = {}
    while len(wanted) > _FEW_KEYS:
        page = table.query(span, limit=size)
        found |= {item.key: item for item in page.items if item.key in wanted}
        passed = {key for key in wanted if page.resume is None or key.sort <= page.resume}
        wanted -= passed
        if sum(item.size for item in page.items) > _READ_UNIT_BYTES * len(passed):
            break
        span, size = replace(span, after=page.resume), 2 * size
    return found | (table.get_many(list(wanted)) if wanted else {})


def payloads(table: Table, records: Sequence[Stored[Record]]) -> list[bytes]:
    """The whole payload of each record, in at most one round trip."""
    keys = [s.record.spill.keys(s.key.partition) if s.record.spill else [] for s in records]
    wanted = [key for chunk_keys in keys for key in chunk_keys]
    chunks = table.get_many(wanted) if wanted else {}
    if any(key not in chunks for key in wanted):
        raise UnavailableError("The value was replaced while it was being read. Try again.")
    return [
        b"".join(chunks[key].payload for key in chunk_keys) if chunk_keys else stored.item.payload
        for stored, chunk_keys in zip(records, keys, strict=True)
    ]


def compressed(rows: Sequence[tuple[Any, ...]]) -> bytes:
    """A payload for rows that repeat much of one another, since a write is billed by the kilobyte."""
    return zlib.compress(jsontext.dumps([list(row) for row in rows]))


def decompressed(payload: bytes) -> list[list[Any]]:
    return jsontext.loads(zlib.decompress(payload)) if payload else []


def json_field(value: object) -> str:
    """Callers' JSON inside a record is text, so that no parser on the way can alter it."""
    return jsontext.dumps(value).decode()


def value_of(table: Table, stored: Stored[Record]) -> Any:
    return jsontext.loads(payloads(table, [stored])[0])

"""Pages of a list, bounded by count and by what Lambda can return.

A cursor has one of two forms. A list in the order of the table's keys uses the rest of a key (`listing`, or `resume`
and `cursor_at`). Any other list uses its position as encoded JSON (`cursor_for` and `position_in`).
"""

import base64
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from pydantic import TypeAdapter

from memsteward import jsontext, limits
from memsteward.domain.items import Range
from memsteward.errors import InvalidRequestError
from memsteward.kernel.records import R, Stored, scan
from memsteward.models.common import Listing
from memsteward.ports import Table

T = TypeVar("T")
_CURSOR = re.compile(r"[A-Za-z0-9._-]{1,500}")
_ENVELOPE_BYTES = 1000


def bad_cursor() -> InvalidRequestError:
    return InvalidRequestError("cursor: pass the `next` of the previous page unchanged.")


def resume(span: Range, cursor: str | None, *, descending: bool = False) -> Range:
    """A cursor is a position within the caller's own range, so no cursor can lead outside it."""
    if cursor is None:
        return span
    if not _CURSOR.fullmatch(cursor):
        raise bad_cursor()
    position = span.prefix + cursor.replace(".", "#")
    return replace(span, before=position) if descending else replace(span, after=position)


def cursor_at(span: Range, sort: str) -> str:
    return sort.removeprefix(span.prefix).replace("#", ".")


def fill(entries: Iterable[tuple[str, T | None]], limit: int, seconds: float = math.inf) -> Listing[T]:
    """A page from entries, each with the cursor that follows it.

    None is no entry, but a place where the page ends if `seconds` have passed, so that the request does not time out.
    """
    items: list[T] = []
    room, last = limits.RESPONSE_BYTES - _ENVELOPE_BYTES, None
    deadline = time.monotonic() + seconds
    for cursor, entry in entries:
        if entry is None:
            if time.monotonic() > deadline:
                return Listing(items=items, next=cursor)
            continue
        room -= jsontext.escaped_size(jsontext.dumps(entry)) + 1
        if len(items) == limit or (items and room < 0):
            return Listing(items=items, next=last)
        items.append(entry)
        last = cursor
    return Listing(items=items)


def listing(
    table: Table,
    kind: type[R],
    span: Range,
    show: Callable[[Stored[R]], T | None],
    limit: int,
    cursor: str | None,
    *,
    descending: bool = False,
    read_size: int | None = None,
    seconds: float = math.inf,
) -> Listing[T]:
    """List a range. `show` gives a record's wire form, or None to leave it out."""

    def entries() -> Iterator[tuple[str, T | None]]:
        rest = resume(span, cursor, descending=descending)
        for stored in scan(table, kind, rest, size=read_size or max(limit + 1, 50), descending=descending):
            position = cursor_at(span, stored.key.sort)
            yield position, show(stored)
            yield position, None

    return fill(entries(), limit, seconds)


def cursor_for(position: object) -> str:
    """A cursor for any JSON position. One that holds a caller's id belongs in a body, and not in a URL."""
    return base64.urlsafe_b64encode(jsontext.dumps(position)).decode().rstrip("=")


def position_in(cursor: str, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise bad_cursor() from None

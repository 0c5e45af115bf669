"""Sending a long list in as few requests as the limits allow."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from memsteward import limits
from memsteward.client import Memsteward
from memsteward.client.encoding import request_json

T = TypeVar("T")


def in_batches(items: Iterable[T], most_items: int, most_bytes: int) -> Iterator[list[T]]:
    """An item of more than `most_bytes` is a batch of its own."""
    batch: list[T] = []
    room = most_bytes
    for item in items:
        size = len(request_json(item)) + len(",")
        if batch and (len(batch) == most_items or size > room):
            yield batch
            batch, room = [], most_bytes
        batch.append(item)
        room -= size
    if batch:
        yield batch


def append_all(client: Memsteward, session_id: str, turns: Iterable[Mapping[str, Any]]) -> list[int]:
    """Each request lands whole or not at all. Returns the turns' numbers."""
    # All are encoded first, so that a turn that is not JSON leaves none of the others behind.
    batches = list(in_batches(turns, limits.TURNS_PER_REQUEST, limits.REQUEST_BYTES - limits.KB))
    return [turn.seq for batch in batches for turn in client.append_turns(session_id, batch).items]

"""Sending a long list in as few requests as the limits allow."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from memsteward import limits
from memsteward.client import Memsteward
from memsteward.client.encoding import request_json
from memsteward.domain.sequences import batched_by_size

T = TypeVar("T")


def in_batches(items: Iterable[T], most_items: int, most_bytes: int) -> Iterator[list[T]]:
    return batched_by_size(items, lambda item: len(request_json(item)) + len(","), most_bytes, most_items)


def append_all(client: Memsteward, session_id: str, turns: Iterable[Mapping[str, Any]]) -> list[int]:
    """Each request lands whole or not at all. Returns the turns' numbers."""
    # All are encoded first, so that a turn that is not JSON leaves none of the others behind.
    batches = list(in_batches(turns, limits.TURNS_PER_REQUEST, limits.REQUEST_BYTES - limits.KB))
    return [turn.seq for batch in batches for turn in client.append_turns(session_id, batch).items]

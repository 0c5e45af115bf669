"""Cutting a sequence into parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")


def batched(things: Sequence[T], size: int) -> list[Sequence[T]]:
    return [things[start : start + size] for start in range(0, len(things), size)]


def batched_by_size(
    things: Iterable[T], size_of: Callable[[T], int], most_size: int, most_things: int | None = None
) -> Iterator[list[T]]:
    """A thing of more than `most_size` is a batch of its own."""
    batch: list[T] = []
    room = most_size
    for thing in things:
        size = size_of(thing)
        if batch and (len(batch) == most_things or size > room):
            yield batch
            batch, room = [], most_size
        batch.append(thing)
        room -= size
    if batch:
        yield batch


def runs(numbers: Iterable[int]) -> list[range]:
    """Each stretch of consecutive numbers."""
    groups = (list(run) for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]))
    return [range(run[0][1], run[-1][1] + 1) for run in groups]

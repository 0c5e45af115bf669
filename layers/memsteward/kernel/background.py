"""Reads that run side by side, so that independent ones share a round trip."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from threading import Lock
from typing import Any, Generic, TypeVar

from memsteward.ports import InProcess, Table

T = TypeVar("T")
# A page of 100 sessions makes one query for each, and they should share a round trip. Threads start on demand.
READER_THREADS = 128
_readers = ThreadPoolExecutor(max_workers=READER_THREADS, thread_name_prefix="memsteward")


class PendingRead(Generic[T]):
    """A read that is done by the pool, or by the first thread that needs its result.

    A read may start other reads and wait for them. If every thread of the pool waited like that for
    work that was still queued, none would ever finish. So nobody waits for a read that has not begun.
    """

    def __init__(self, read: Callable[[], T]) -> None:
        self._read, self._begun = read, Lock()
        self._outcome: Future[T] = Future()

    def run_unless_begun(self) -> None:
        if self._begun.acquire(blocking=False):
            try:
                self._outcome.set_result(self._read())
            except BaseException as error:
                self._outcome.set_exception(error)

    def wait(self, seconds: float) -> bool:
        """Whether it has finished within this time."""
        return bool(wait([self._outcome], seconds).done)

    def result(self) -> T:
        self.run_unless_begun()
        return self._outcome.result()


def in_background(read: Callable[..., T], *arguments: Any) -> PendingRead[T]:
    pending = PendingRead(partial(copy_context().run, read, *arguments))
    _readers.submit(pending.run_unless_begun)
    return pending


def read_ahead(table: Table, read: Callable[..., T], *arguments: Any) -> PendingRead[T]:
    """Start a read of the table. A local one answers sooner than a thread wakes, so it is read when it is needed."""
    return PendingRead(partial(read, *arguments)) if isinstance(table, InProcess) else in_background(read, *arguments)

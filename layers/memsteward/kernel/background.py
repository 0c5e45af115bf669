"""Reads that run side by side, so that independent ones share a round trip."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from threading import Lock
from typing import Any, Generic, TypeVar

T = TypeVar("T")
READER_THREADS = 64
_readers = ThreadPoolExecutor(max_workers=READER_THREADS, thread_name_prefix="memsteward")


class PendingRead(Generic[T]):
    """A read that is done by the pool, or by the first thread that needs its result.

    A read may start other reads and wait for them. If every thread of the pool waited like that for
    work that was still queued, none would ever finish. So nobody waits for a read that has not begun.
    """

    def __init__(self, read: Callable[[], T]) -> None:
        self._read, self._begun = read, Lock()
        self._outcome: Future[T] = Future()
        _readers.submit(self._run_unless_begun)

    def _run_unless_begun(self) -> None:
        if self._begun.acquire(blocking=False):
            try:
                self._outcome.set_result(self._read())
            except BaseException as error:
                self._outcome.set_exception(error)

    def result(self) -> T:
        self._run_unless_begun()
        return self._outcome.result()


def in_background(read: Callable[..., T], *arguments: Any) -> PendingRead[T]:
    return PendingRead(partial(copy_context().run, read, *arguments))

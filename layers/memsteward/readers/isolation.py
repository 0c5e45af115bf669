"""Reading files side by side, each in a process that a damaged file may take down without harming the rest."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from queue import LifoQueue
from typing import Self

from memsteward import limits
from memsteward.readers.document import DocumentFile, UnreadableFileError
from memsteward.readers.files import PLAIN_READERS, READERS, read_document

MOST_BYTES = 1536 * limits.MB
MOST_PROCESSOR_SECONDS = 300
_MOST_PROCESSES = 4


def _set_limits() -> None:
    # Ctrl-C ends the process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Some readers import numpy, which would reserve memory for a thread on every core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > MOST_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, hard))


def _read_in_time(path: Path, encoding: str | None, seconds: float) -> DocumentFile:
    if sys.platform != "win32":
        # The signal has no handler, so it ends the process even inside a C library.
        signal.setitimer(signal.ITIMER_PROF, seconds)
    return read_document(path, encoding)


class IsolatedReader:
    """`read_document` for several threads at once, within limits on memory and time.

    It is a context manager, and starts its processes by `spawn`. The limit on memory holds on Linux, and that on
    time everywhere but Windows.
    """

    def __init__(self, seconds: float = MOST_PROCESSOR_SECONDS) -> None:
        self.seconds = seconds
        # None stands for a process that has not been needed yet.
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(min(os.cpu_count() or 1, _MOST_PROCESSES)):
            self._idle.put(None)

    def read(self, path: Path, encoding: str | None = None) -> DocumentFile:
        """Read a file as `read_document` does."""
        if READERS.get(path.suffix.lower()) in (None, *PLAIN_READERS):
            return read_document(path, encoding)
        process = self._idle.get()
        try:
            process = process or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_limits)
            return process.submit(_read_in_time, path.absolute(), encoding, self.seconds).result()
        except BrokenProcessPool:
            process = None
            raise UnreadableFileError(
                f"it is damaged or too large: its reader crashed, or took more than {self.seconds:g} seconds"
                f" or {MOST_BYTES // limits.MB} MB"
            ) from None
        finally:
            self._idle.put(process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while not self._idle.empty():
            if process := self._idle.get():
                process.shutdown()

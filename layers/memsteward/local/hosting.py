"""A long-lived command keeps the data folder open for short-lived ones, which then need not load the backend.

Loading the backend and the embedding model takes longer than a coding agent's hook may. So `memsteward mcp`, which
lives as long as its agent, serves the folder on a loopback port.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memsteward.environment.locations import HOST_FILE, HOST_LOCK_FILE
from memsteward.environment.private_files import make_folder, write_private
from memsteward.errors import MemstewardError
from memsteward.local import server
from memsteward.local.embedded import Embedded
from memsteward.runtime.telemetry import logger

_POLL_SECONDS = 0.5
_DRAIN_SECONDS = 5


@contextmanager
def _serving(data_dir: Path) -> Iterator[None]:
    with closing(Embedded(data_dir)) as opened, server.listen(server.LOOPBACK, 0) as listener:
        # Standard output belongs to the command, so uvicorn sets up no logging.
        http = server.http_server(opened.application, log_config=None, timeout_graceful_shutdown=_DRAIN_SECONDS)
        thread = threading.Thread(target=http.run, args=([listener],), daemon=True)
        write_private(data_dir / HOST_FILE, {"url": server.url_of(listener), "key": opened.key})
        thread.start()
        try:
            yield
        finally:
            (data_dir / HOST_FILE).unlink(missing_ok=True)
            http.should_exit = True
            thread.join()


class Host:
    """One process at a time hosts a folder, and another takes over when it ends. All give way to a server."""

    def __init__(self, data_dir: Path) -> None:
        make_folder(data_dir)
        self._data_dir = data_dir
        self._lock = FileLock(data_dir / HOST_LOCK_FILE, thread_local=False)
        self._hosting, self._closing = ExitStack(), threading.Event()
        self._adjust()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def _is_served(self) -> bool:
        try:
            with FileLock(self._data_dir / server.SERVING_LOCK_FILE, blocking=False):
                return False
        except Timeout:
            return True

    def _adjust(self) -> None:
        if self._is_served():
            self._hosting.close()
        elif not self._lock.is_locked:
            with suppress(Timeout), ExitStack() as starting:
                starting.enter_context(self._lock.acquire(blocking=False))
                starting.enter_context(_serving(self._data_dir))
                self._hosting.push(starting.pop_all())

    def _watch(self) -> None:
        try:
            while not self._closing.wait(_POLL_SECONDS):
                self._adjust()
        except (MemstewardError, OSError) as error:
            logger.warning(f"The data folder is no longer kept open. {error}")

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()
        self._hosting.close()

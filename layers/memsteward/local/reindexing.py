"""Migrations in a data folder: the one that a server's flags ask for, and an operator's beside or without a server."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memsteward.environment.private_files import write_private
from memsteward.errors import ConflictError
from memsteward.kernel.backend import Backend
from memsteward.kernel.faults import log_failure
from memsteward.kernel.indexes import load_index_state
from memsteward.local import folder
from memsteward.local.index_homes import HOMES_FILE, Home, Homes
from memsteward.local.runner import Runner
from memsteward.runtime.settings import Settings
from memsteward.runtime.telemetry import logger
from memsteward.workflows.reindex import automatic
from memsteward.workflows.reindex.coordination import Pause

_RETRY_SECONDS = 300
_STOP_SECONDS = 4


class _StoppedError(Exception):
    """The folder is being closed."""


def _finish(backend: Backend, stopping: threading.Event) -> None:
    def pause(seconds: float) -> None:
        if stopping.wait(seconds):
            raise _StoppedError

    while not stopping.is_set():
        try:
            # A conflict means that an operator has taken the migration over.
            with suppress(ConflictError, _StoppedError):
                automatic.finish(backend, pause)
            return
        except Exception as error:
            log_failure("rebuilding the search index", error)
        stopping.wait(_RETRY_SECONDS)


@contextmanager
def following_settings(backend: Backend, data_dir: Path, settings: Settings) -> Iterator[None]:
    """Migrate in the background if the settings ask for it. Enter this once a tenant exists, and before any work."""
    state, stored = load_index_state(backend)
    existing = [space.name for space in state.spaces] if stored else []
    homes = Homes.read(data_dir, settings).moved_to(Home.of(settings), existing)
    write_private(data_dir / HOMES_FILE, homes.model_dump())
    state = automatic.follow_configuration(backend, homes.elsewhere)
    if not state.automatic:
        yield
        return
    logger.warning(
        f"The embedder or the index's place has changed, so search is being rebuilt for {settings.embedder}. "
        "The old index serves meanwhile; `memsteward reindex status` shows the progress."
    )
    stopping = threading.Event()
    thread = threading.Thread(target=_finish, args=(backend, stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_SECONDS)


@contextmanager
def in_place_of_server(runner: Runner, data_dir: Path) -> Iterator[Pause]:
    """A pause that does the jobs whenever no server does. Only one process may: the embedded index has no leases."""
    lock = FileLock(data_dir / folder.LOCK_FILE)

    def is_worker() -> bool:
        if not lock.is_locked:
            with suppress(Timeout):
                lock.acquire(blocking=False)
        return lock.is_locked

    def pause(seconds: float) -> None:
        until = time.monotonic() + seconds
        if is_worker():
            while time.monotonic() < until and runner.work():
                pass
            if time.monotonic() < until:
                runner.sweep()
                if runner.work():
                    return
        time.sleep(max(0, until - time.monotonic()))

    try:
        yield pause
        while is_worker() and runner.work():
            pass
    finally:
        lock.release(force=True)

"""Migrations in a data folder: the one that a server's flags ask for, and an operator's beside or without a server."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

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


def _finish(backend: Backend) -> None:
    while True:
        try:
            # A conflict means that an operator has taken the migration over.
            with suppress(ConflictError):
                automatic.finish(backend, time.sleep)
            return
        except Exception as error:
            log_failure("rebuilding the search index", error)
        time.sleep(_RETRY_SECONDS)


def follow_settings(backend: Backend, data_dir: Path, settings: Settings) -> None:
    """At start-up, once a tenant exists and before any work: migrate in the background if the settings ask for it."""
    state, stored = load_index_state(backend)
    existing = [space.name for space in state.spaces] if stored else []
    homes = Homes.read(data_dir, settings).moved_to(Home.of(settings), existing)
    folder.write_private(data_dir / HOMES_FILE, homes.model_dump())
    state = automatic.follow_configuration(backend, homes.elsewhere)
    if state.automatic:
        logger.warning(
            f"The embedder or the index's place has changed, so search is being rebuilt for {settings.embedder}. "
            "The old index serves meanwhile; `memsteward reindex status` shows the progress."
        )
        threading.Thread(target=_finish, args=(backend,), daemon=True).start()


@contextmanager
def standing_in(runner: Runner, data_dir: Path) -> Iterator[Pause]:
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

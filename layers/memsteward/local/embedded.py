"""A data folder opened inside a program, with no server."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memsteward.application import Application
from memsteward.entrypoints.in_process import InProcessTransport
from memsteward.environment.locations import DEFAULT_EMBEDDER
from memsteward.environment.private_files import write_private
from memsteward.kernel import registry
from memsteward.local import folder
from memsteward.local.owner_key import owner_key
from memsteward.runtime.settings import Settings

_KEY_FILE = "embedded-key.json"
_LOCK_POLL_SECONDS = 1


def _settings(data_dir: Path, chosen: dict[str, str | None]) -> Settings:
    """The arguments come first, then the environment, then what the folder was last used with."""
    before = folder.remembered_settings(data_dir) or Settings(search_kind="embedded", embedder=DEFAULT_EMBEDDER)
    before = before.model_copy(update={"embedder": folder.embedder_in_use(data_dir) or before.embedder})
    environment = Settings.from_environment().model_dump(exclude_unset=True)
    return before.model_copy(update=environment | {name: value for name, value in chosen.items() if value})


class Embedded:
    """Several may be open on one folder, also beside a server. Whichever holds the folder's lock runs the jobs."""

    def __init__(self, data_dir: Path, *, runs_jobs: bool = True, warms_up: bool = True, **chosen: str | None) -> None:
        """With `warms_up`, the embedding model is loaded ahead of its first use."""
        self._warms_up = warms_up
        self._data_dir, self._settings = data_dir, _settings(data_dir, chosen)
        self._runner = folder.open_folder(data_dir, self._settings)
        backend = self._runner.backend
        backend.open_embedder(self._settings.embedder)
        if runs_jobs:
            registry.kinds(backend)
        with FileLock(data_dir / f"{_KEY_FILE}.lock"):
            self.key = owner_key(backend, data_dir / _KEY_FILE)
            write_private(data_dir / _KEY_FILE, {"key": self.key})
        self.application = Application(backend)
        self.transport = InProcessTransport(self.application, self.close)
        self._lock = FileLock(data_dir / folder.LOCK_FILE, thread_local=False)
        self._work, self._closing = ExitStack(), threading.Event()
        self._waiter: threading.Thread | None = None
        if runs_jobs and not self._start_work():
            self._waiter = threading.Thread(target=self._wait_for_lock, daemon=True)
            self._waiter.start()

    def _start_work(self) -> bool:
        # Imported here, because a hook runs no jobs and has no time to load them.
        from memsteward.local import background

        with suppress(Timeout), ExitStack() as starting:
            starting.enter_context(self._lock.acquire(blocking=False))
            starting.enter_context(background.working(self._runner, self._data_dir, self._settings, self._warms_up))
            self._work.push(starting.pop_all())
        return self._lock.is_locked

    def _wait_for_lock(self) -> None:
        while not (self._closing.wait(_LOCK_POLL_SECONDS) or self._start_work()):
            pass

    def close(self) -> None:
        self._closing.set()
        if self._waiter:
            self._waiter.join()
        self._work.close()
        self._runner.report_usage(early=True)
        folder.close_folder(self._runner)

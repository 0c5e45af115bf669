"""Waiting for an operator's erasure, and doing its work when a data folder has no server."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memsteward.cli.deployment import data_folder, open_deployment
from memsteward.errors import UnavailableError

if TYPE_CHECKING:
    from memsteward.kernel.backend import Backend
    from memsteward.workflows.erasure.ledger import ErasureRecord
    from memsteward.workflows.erasure.tenant_wide import Operation

_LOCAL_POLL_SECONDS, _STACK_POLL_SECONDS = 0.2, 2.0


class Deployment:
    def __init__(self, data_dir: Path | None, stack: str | None) -> None:
        self._folder = data_folder(data_dir, stack)
        self.backend: Backend = open_deployment(data_dir, stack)

    @contextmanager
    def _helping(self) -> Iterator[Callable[[], None]]:
        """Runs erasure steps only while it holds the server's lock, since a second worker could undo a verification."""
        if self._folder is None:
            yield lambda: time.sleep(_STACK_POLL_SECONDS)
            return
        import filelock

        from memsteward.local.folder import LOCK_FILE
        from memsteward.local.runner import Runner

        lock, runner = filelock.FileLock(self._folder / LOCK_FILE), self.backend.workflow
        assert isinstance(runner, Runner)

        def help_or_wait() -> None:
            if not lock.is_locked:
                with suppress(filelock.Timeout):
                    held.enter_context(lock.acquire(blocking=False))
                    runner.resume_erasures()
            if not (lock.is_locked and runner.step_erasure()):
                time.sleep(_LOCAL_POLL_SECONDS)

        with ExitStack() as held:
            yield help_or_wait

    def wait(self, started: Sequence["Operation"], timeout: float) -> list["ErasureRecord"]:
        from memsteward.workflows.erasure import tenant_wide

        deadline, completed = time.monotonic() + timeout, []
        carries_on = "It carries on in the server or the stack; run this command again to see it end."
        with self._helping() as pass_time:
            for operation in started:
                while (erasure := tenant_wide.read(self.backend, operation)).status != "completed":
                    if erasure.status == "failed":
                        raise UnavailableError(f"Erasure {erasure.id} failed; the log names the store. {carries_on}")
                    if time.monotonic() > deadline:
                        raise UnavailableError(f"Erasure {erasure.id} is not done after {timeout} s. {carries_on}")
                    pass_time()
                completed.append(erasure)
        return completed

"""Waiting for an operator's erasure, and doing its work when a data folder has no server."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from memsteward.cli.deployment import Deployment
from memsteward.errors import UnavailableError
from memsteward.workflows.erasure import tenant_wide
from memsteward.workflows.erasure.ledger import ErasureRecord

_LOCAL_POLL_SECONDS, _STACK_POLL_SECONDS = 0.2, 2.0
_CARRIES_ON = "It carries on in the server or the stack; run this command again to see it end."


@contextmanager
def _helping(deployment: Deployment) -> Iterator[Callable[[], None]]:
    """Runs erasure steps only while it holds the server's lock, since a second worker could undo a verification."""
    if deployment.folder is None:
        yield lambda: time.sleep(_STACK_POLL_SECONDS)
        return
    import filelock

    from memsteward.local.folder import LOCK_FILE
    from memsteward.local.runner import Runner

    lock, runner = filelock.FileLock(deployment.folder / LOCK_FILE), deployment.backend.workflow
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


def wait_for(deployment: Deployment, started: Sequence[tenant_wide.Operation], timeout: float) -> list[ErasureRecord]:
    deadline, completed = time.monotonic() + timeout, []
    with _helping(deployment) as pass_time:
        for operation in started:
            while (erasure := tenant_wide.read(deployment.backend, operation)).status != "completed":
                if erasure.status == "failed":
                    raise UnavailableError(f"Erasure {erasure.id} failed; the log names the store. {_CARRIES_ON}")
                if time.monotonic() > deadline:
                    raise UnavailableError(f"Erasure {erasure.id} is not done after {timeout} s. {_CARRIES_ON}")
                pass_time()
            completed.append(erasure)
    return completed

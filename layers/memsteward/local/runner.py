"""What SQS, Step Functions and the schedule do. Its queue is only a hint: the work itself is in the table."""

import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from memsteward.domain.items import Key
from memsteward.kernel import audit, jobs
from memsteward.kernel.backend import Backend
from memsteward.kernel.faults import log_failure
from memsteward.kernel.records import load
from memsteward.kernel.usage_reports import report_usage
from memsteward.local.index_homes import FolderIndexes
from memsteward.local.job_queue import JobQueue
from memsteward.workflows.erasure.ledger import ErasureRecord, ledger_area
from memsteward.workflows.retention import due_entries, sweep

if TYPE_CHECKING:
    from memsteward.workflows.erasure.steps import Step

STEP_TRIES = 3
SHORTEST_SWEEP_PAUSE_SECONDS, LONGEST_SWEEP_PAUSE_SECONDS = 1, 60
# How long running work gets to end after `stop`. What is cut off is still in the table at the next start.
STOP_SECONDS = 4
# Erasures that follow each other this closely are verified together, and so share one rewrite of the files.
GATHER_SECONDS, LONGEST_GATHER_SECONDS = 0.25, 5
_POLL_SECONDS = 0.25
# Beyond the latest due time that an unfinished erasure can have.
_RESUME_HORIZON_SECONDS = 2 * 3600


@dataclass
class _Execution:
    step: "Step" = "purge"
    not_before: float = 0
    failures: int = 0

    @property
    def turn(self) -> float:
        """Verifying gives way to purging for a while, so that one rewrite covers every erasure under way."""
        return self.not_before + (LONGEST_GATHER_SECONDS if self.step == "verify" else 0)


def _started(work: Callable[[], None]) -> threading.Thread:
    # A daemon, so that a model call that hangs cannot keep the process from ending.
    thread = threading.Thread(target=work, name="memsteward-runner", daemon=True)
    thread.start()
    return thread


@contextmanager
def _outlasting_failure(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log_failure(doing, error)


class Runner:
    """`run_until_stopped` works in the background. `work` and `sweep` do the same on the caller's thread."""

    backend: Backend

    def __init__(self) -> None:
        self._jobs = JobQueue()
        self._executions: dict[tuple[str, str], _Execution] = {}
        self._lock, self._stepping = threading.Lock(), threading.Lock()
        self._jobs_changed, self._erasure_started = threading.Event(), threading.Event()
        self._stopping = threading.Event()

    def notify(self, keys: Sequence[Key], delay_seconds: int = 0) -> None:
        # A delayed job has a due time, and the sweep comes round every second.
        if not delay_seconds:
            self._jobs.add(keys)
            self._jobs_changed.set()

    def start(self, tenant: str, erasure: str, attempt: int) -> None:
        with self._lock:
            self._executions.setdefault((tenant, erasure), _Execution())
        self._erasure_started.set()

    def _unfinished_erasures(self) -> Iterator[tuple[str, ErasureRecord]]:
        table = self.backend.table
        for _, key in due_entries(table, self.backend.now() + _RESUME_HORIZON_SECONDS, tables=["control"]):
            tenant = key.partition.rpartition("#")[2]
            if key.partition == ledger_area(tenant).partition and (stored := load(table, ErasureRecord, key)):
                yield tenant, stored.record

    def resume_erasures(self) -> None:
        """After a restart, without waiting for them to look stalled."""
        for tenant, erasure in self._unfinished_erasures():
            self.start(tenant, erasure.id, erasure.attempt)

    def _adopt_new_erasures(self) -> None:
        """Another process that has the folder open can reach this one only through the table."""
        with _outlasting_failure("looking for erasures"):
            for tenant, erasure in self._unfinished_erasures():
                if erasure.status == "pending" and (tenant, erasure.id) not in self._executions:
                    self.start(tenant, erasure.id, erasure.attempt)

    def _advance(self, ids: tuple[str, str], execution: _Execution) -> None:
        # It loads most features, which a short process that erases nobody has no time for.
        from memsteward.workflows.erasure.steps import run_step

        try:
            outcome = run_step(self.backend, *ids, execution.step)
        except Exception as error:
            log_failure("background work", error)
            execution.failures += 1
            execution.not_before = self.backend.now() + execution.failures
            if execution.failures < STEP_TRIES:
                return
            if execution.step != "fail":
                execution.step, execution.failures = "fail", 0
                return
        else:
            if outcome.next != "done":
                execution.step, execution.failures = outcome.next, 0
                execution.not_before = self.backend.now() + outcome.wait_seconds
                return
        with self._lock:
            del self._executions[ids]

    def _step_one_of(self, erasures: Container[tuple[str, str]]) -> bool:
        with self._stepping:
            with self._lock:
                now = self.backend.now()
                ready = [
                    (ids, each) for ids, each in self._executions.items() if ids in erasures and each.not_before <= now
                ]
            if ready:
                self._advance(*min(ready, key=lambda pair: pair[1].turn))
        return bool(ready)

    def step_erasure(self) -> bool:
        """Take one step of an erasure, if one is ready."""
        return self._step_one_of(self._executions)

    def finish_erasures(self, most_seconds: float) -> None:
        """On the caller's thread, with the waits between their steps."""
        self.resume_erasures()
        deadline = time.monotonic() + most_seconds
        while self._executions and time.monotonic() < deadline:
            if not self.step_erasure():
                time.sleep(_POLL_SECONDS)

    def _run(self, key: Key) -> None:
        with _outlasting_failure("background work"):
            try:
                jobs.run(self.backend, key)
            finally:
                asked_again = self._jobs.finish(key)
                self._jobs_changed.set()
            # The sweep also asks for a job that is merely slow, which must not cut short its wait after a failure.
            if asked_again and (item := self.backend.table.get(key)) and (item.due or 0) <= self.backend.now():
                self.notify([key])

    def run_job(self) -> bool:
        """Run one job, if one is waiting."""
        if key := self._jobs.take():
            self._run(key)
        return key is not None

    def work(self) -> bool:
        stepped = self.step_erasure()
        return self.run_job() or stepped

    def sweep(self) -> None:
        with _outlasting_failure("background work"):
            sweep(self.backend, most_seconds=5)
            audit.write_waiting(self.backend)
            if drop_lapsed := getattr(self.backend.table, "drop_lapsed", None):
                drop_lapsed(self.backend.now())
            if isinstance(self.backend.open_index, FolderIndexes):
                self.backend.open_index.repair()

    def report_usage(self, *, early: bool = False) -> None:
        with _outlasting_failure("reporting usage"):
            report_usage(self.backend, early=early)

    def _keep_sweeping(self) -> None:
        while not self._stopping.is_set():
            began = time.thread_time()
            self.sweep()
            self.report_usage()
            # A sweep reads every waiting job, so under a backlog it gets a small share of the processor.
            pause = max(SHORTEST_SWEEP_PAUSE_SECONDS, 10 * (time.thread_time() - began))
            self._stopping.wait(min(pause, LONGEST_SWEEP_PAUSE_SECONDS))

    def _gather_erasures(self) -> None:
        deadline = time.monotonic() + LONGEST_GATHER_SECONDS
        while self._erasure_started.is_set() and time.monotonic() < deadline:
            self._erasure_started.clear()
            self._stopping.wait(GATHER_SECONDS)
        self._erasure_started.clear()

    def _keep_erasing(self) -> None:
        # If this fails, the sweep starts them again once they look stalled.
        with _outlasting_failure("resuming erasures"):
            self.resume_erasures()
        while not self._stopping.is_set():
            self._gather_erasures()
            with self._lock:
                gathered = set(self._executions)
            # Later ones wait for the next round, but a long erasure does not keep that from beginning.
            until = time.monotonic() + LONGEST_GATHER_SECONDS
            while not self._stopping.is_set() and self._step_one_of(gathered) and time.monotonic() < until:
                pass
            if not self._erasure_started.wait(_POLL_SECONDS):
                self._adopt_new_erasures()

    def run_until_stopped(self) -> None:
        """Erasures, the sweep and each running job have a thread of their own, so none waits for another."""
        threads = [_started(self._keep_erasing), _started(self._keep_sweeping)]
        while not self._stopping.is_set():
            if key := self._jobs.take():
                threads = [*filter(threading.Thread.is_alive, threads), _started(partial(self._run, key))]
            else:
                self._jobs_changed.wait()
                self._jobs_changed.clear()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))

    def stop(self) -> None:
        """Begin no more work. `run_until_stopped` returns when what is running has ended, or after `STOP_SECONDS`."""
        self._stopping.set()
        self._jobs_changed.set()
        self._erasure_started.set()

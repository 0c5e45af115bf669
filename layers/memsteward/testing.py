"""A whole deployment for your own tests. It needs no port and no download, and it never waits."""

import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import httpx
from anyio import to_thread

from memsteward import ports
from memsteward.application import Application
from memsteward.client import AsyncMemsteward, Memsteward
from memsteward.entrypoints.in_process import URL, InProcessTransport
from memsteward.errors import MemstewardError
from memsteward.local.folder import close_folder, open_folder
from memsteward.runtime.settings import Settings
from memsteward.workflows.erasure.tenants import create_tenant

_MOST_STEPS = 20_000


class Clock:
    """It stands still until it is moved."""

    def __init__(self, now: float) -> None:
        self.now = now

    def __call__(self) -> float:
        return self.now

    def advance(self, seconds: float) -> None:
        self.now += seconds


class _KeptEvents(list[tuple[str, dict[str, object]]]):
    def publish(self, detail_type: str, detail: Mapping[str, object]) -> None:
        self.append((detail_type, dict(detail)))


class Deployment:
    """The real application on a temporary folder. Background work happens only in `settle` and `advance`.

    Search uses keywords alone unless you give an `embedder`. `now` is the clock's first reading in Unix seconds.
    `table` takes the place of the folder's SQLite table.

    `events` lists the events that a stack would have published. An `embedder` or a `language_model` is any object
    with the methods of `Embedder` or `LanguageModel` in `memsteward.ports`.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        *,
        tenant: str = "test",
        embedder: ports.Embedder | None = None,
        language_model: ports.LanguageModel | None = None,
        now: float | None = None,
        table: ports.Table | None = None,
    ) -> None:
        with ExitStack() as resources:
            self.folder = Path(folder or resources.enter_context(tempfile.TemporaryDirectory(prefix="memsteward-")))
            self.runner = open_folder(self.folder, Settings(search_kind="embedded"))
            resources.callback(close_folder, self.runner)
            self.backend = backend = self.runner.backend
            resources.callback(setattr, backend, "table", backend.table)
            self.clock = Clock(time.time() if now is None else now)
            # The type and the detail of each event that a stack would have put on its bus.
            self.events = _KeptEvents()
            backend.clock, backend.events, backend.language_model = self.clock, self.events, language_model
            backend.table = table or backend.table
            if embedder:
                backend.default_embedder, backend.open_embedder = embedder.model, lambda _: embedder
            self.application = Application(backend)
            self.transport = InProcessTransport(self.application)
            # It has every role but `user`.
            self.key = create_tenant(backend, tenant)
            self._resources = resources.pop_all()

    def client(self, user: str | None = None, groups: Iterable[str] = (), *, key: str | None = None) -> Memsteward:
        """Where this client would pause, as when it waits for an erasure, it moves the deployment's clock instead."""
        client = _Client(URL, self.key if key is None else key, user=user, groups=groups, transport=self.transport)
        client.deployment = self
        return client

    def async_client(
        self, user: str | None = None, groups: Iterable[str] = (), *, key: str | None = None
    ) -> AsyncMemsteward:
        """The same as an `AsyncMemsteward`."""
        client = _AsyncClient(URL, self.key if key is None else key, user=user, groups=groups, transport=self.transport)
        client.deployment = self
        return client

    def run_queued_jobs(self) -> None:
        """Run the jobs and erasure steps that are queued, but do not look for what has come due."""
        for _ in range(_MOST_STEPS):
            if not self.runner.work():
                return
        raise MemstewardError("The background work does not end.")

    def settle(self) -> None:
        """Do all the background work that is due: vectors, summaries, indexing, expiry and erasures."""
        self.runner.sweep()
        self.run_queued_jobs()

    def advance(self, seconds: float) -> None:
        """Move the clock on, and settle."""
        if seconds < 0:
            raise ValueError("The clock cannot go back.")
        self.clock.advance(seconds)
        self.settle()

    def close(self) -> None:
        """Stop it and remove its temporary folder, as leaving a `with` block does."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class _Client(Memsteward):
    deployment: Deployment

    def _take(self, step: httpx.Request | float) -> object:
        if isinstance(step, httpx.Request):
            return super()._take(step)
        self.deployment.advance(step)
        return None


class _AsyncClient(AsyncMemsteward):
    deployment: Deployment

    async def _take(self, step: httpx.Request | float) -> object:
        if isinstance(step, httpx.Request):
            return await super()._take(step)
        await to_thread.run_sync(self.deployment.advance, step)
        return None

"""Context managers that read a notebook on the way in, and insist on its status on the way out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from memsteward.client.notebooks import Notebooks
from memsteward.client.plans import Client, OnClient, Plan, operation
from memsteward.domain.notebook_text import notebook_text
from memsteward.models.notebooks import EntryKind, Notebook, NotebookEntry, NotebookScope, Run

if TYPE_CHECKING:
    from memsteward.client.clients import AsyncMemsteward, Memsteward  # noqa: F401 - the base classes name them


class RunNotClosedError(RuntimeError):
    """A `with` block ended normally without writing the status back."""


class _Run(OnClient[Client]):
    def __init__(self, client: Client, project: str, scope: NotebookScope = "user") -> None:
        self._client, self.project, self.scope = client, project, scope
        self._run: Run | None = None
        self._closed = False

    @property
    def _opened(self) -> Run:
        if self._run is None:
            raise RuntimeError("The run is not open yet. Use it in a `with` statement.")
        return self._run

    @property
    def id(self) -> str:
        return self._opened.id

    @property
    def notebook(self) -> Notebook:
        """As it was when the run opened."""
        return self._opened.notebook

    @property
    def last_run_unclosed(self) -> bool:
        return self._opened.last_run_unclosed

    @property
    def text(self) -> str:
        """The notebook, ready for a prompt."""
        return notebook_text(self.notebook, last_run_unclosed=self.last_run_unclosed)

    @operation
    def add(self, kind: EntryKind, key: str, text: str, *, reason: str | None = None) -> Plan[NotebookEntry]:
        """Write an entry at once, so that it survives a crash. A decision or a dead end needs its `reason`."""
        return Notebooks.put_notebook_entry.plan(
            self._client, self.project, key, kind=kind, text=text, reason=reason, scope=self.scope
        )

    @operation
    def close(self, *, task: str, next: str, blockers: Sequence[str] = ()) -> Plan[Notebook]:
        """Write back where the work stands."""
        notebook = yield from Notebooks.close_run.plan(
            self._client, self.project, self.id, task=task, next=next, blockers=blockers, scope=self.scope
        )
        self._closed = True
        return notebook

    def _leave(self, failure: object) -> None:
        # A failed run stays open, which is how the next one learns of it.
        if failure is None and not self._closed:
            raise RunNotClosedError("The run ended without writing back. Call close(task=..., next=...) in the block.")


class NotebookRun(_Run["Memsteward"]):
    """Made by `Memsteward.notebook_run`, for `with`. `text` is the notebook for a prompt, and `notebook` the same as
    data.

    Leaving the block without `close` raises `RunNotClosedError`. An exception passes through and leaves the run
    open, so the next run has `last_run_unclosed`.
    """

    def __enter__(self) -> Self:
        self._run, self._closed = self._client.open_run(self.project, scope=self.scope), False
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._leave(failure)


class AsyncNotebookRun(_Run["AsyncMemsteward"]):
    """`NotebookRun` for `async with`."""

    async def __aenter__(self) -> Self:
        self._run, self._closed = await self._client.open_run(self.project, scope=self.scope), False
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        self._leave(failure)

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from memsteward.models.common import Groups, Input, Output

NotebookScope = Literal["user", "project"]
EntryKind = Literal["decision", "dead_end", "term"]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


Prose = Annotated[str, Field(max_length=2000), AfterValidator(_not_blank)]


class NotebookInput(Input):
    # Who reads and writes a project's notebook; empty means the whole tenant. Left out, they stay as they were.
    groups: Groups | None = None


class EntryInput(Input):
    kind: EntryKind
    # What was decided, what was tried, or what the term means.
    text: Prose
    # A decision or a dead end needs one.
    reason: Prose | None = None

    @model_validator(mode="after")
    def _says_why(self) -> Self:
        if self.kind != "term" and self.reason is None:
            raise ValueError(f"a {self.kind} needs a `reason`, so that the next run can tell whether it still holds")
        return self


class StatusInput(Input):
    task: Prose
    blockers: Annotated[list[Prose], Field(max_length=20)] = []
    next: Prose


class CloseRunInput(Input):
    status: StatusInput


class NotebookEntry(Output):
    key: str
    kind: EntryKind
    text: str
    reason: str | None = None
    version: int
    etag: str
    updated_at: datetime
    age_seconds: int


class NotebookStatus(Output):
    task: str
    blockers: list[str]
    next: str
    updated_at: datetime
    age_seconds: int


class OpenRun(Output):
    id: str
    opened_at: datetime
    age_seconds: int
    # When the user or key that opened it last set the status through another run, as MCP's tool does.
    opener_wrote_at: datetime | None = None


class Notebook(Output):
    project: str
    scope: NotebookScope
    groups: list[str]
    # None until a run has been closed.
    status: NotebookStatus | None
    # Newest first.
    entries: list[NotebookEntry]
    # The entries that are left out because their user has had them forgotten. Writing one again ends that.
    # Only an export shows them.
    withheld_keys: list[str] = []
    # Runs that have not written back, newest first: abandoned, or still at work.
    open_runs: list[OpenRun]
    version: int
    # It changes with the status, the entries and the groups. An entry's routes take the entry's own.
    etag: str
    # Opening or closing a run renews it. Reading it and writing entries do not.
    expires_at: datetime


class Run(Output):
    id: str
    opened_at: datetime
    # The run opened before this one has not written back, so the status may be behind the work.
    last_run_unclosed: bool
    notebook: Notebook

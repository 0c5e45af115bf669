"""Which notebook a command means, and which run each agent session on this machine has open."""

import hashlib
import json
import os
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memsteward.errors import NotFoundError

if TYPE_CHECKING:
    from memsteward.client import Memsteward
    from memsteward.models.notebooks import Notebook, NotebookScope, OpenRun, StatusInput

_KEPT_SECONDS = 30 * 86_400
# An agent that is interrupted or killed does not say that its turn has ended.
_LONGEST_TURN_SECONDS = 6 * 3600


class SessionRun(NamedTuple):
    id: str
    # When it wrote back, or was first seen to be closed.
    closed_at: float | None = None
    # Whether the stop hook has let the reply that wrote back pass.
    is_settled: bool = False


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _read(file: Path) -> SessionRun | None:
    try:
        return SessionRun(*json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _changed_at(file: Path) -> float:
    """Another session's hook may have removed it."""
    try:
        return file.stat().st_mtime
    except FileNotFoundError:
        return 0


@dataclass(frozen=True)
class Target:
    project: str
    scope: "NotebookScope"
    user: str | None
    groups: list[str]
    data_dir: Path
    # The repository's top, or outside one the folder itself. Each working tree has its own runs.
    root: Path

    def command(self, words: str) -> str:
        """A command line for this same notebook."""
        flags = [f"--project={self.project}", *(f"--group={group}" for group in self.groups)]
        if self.scope != "user":
            flags.append(f"--scope={self.scope}")
        if self.user:
            flags.append(f"--user={self.user}")
        return f"memsteward notebook {words} {shlex.join(flags)}"

    def _file(self, session: str | None, kind: str = "") -> Path:
        notebook = digest(self.project, self.scope, self.user, str(self.root))
        return self.data_dir / "notebook-runs" / f"{kind}{notebook}-{'*' if session is None else digest(session)}"

    def _newest_files(self, kind: str = "") -> list[Path]:
        pattern = self._file(None, kind)
        return sorted(pattern.parent.glob(pattern.name), key=_changed_at, reverse=True)

    def _write(self, file: Path, content: object) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(content))

    def _write_back_file(self, at: datetime) -> Path:
        """All working trees share these."""
        return self.data_dir / "notebook-runs" / f"written-{digest(self.project, self.scope, at.timestamp())}"

    def was_written_here(self, at: datetime) -> bool:
        """Whether the status of that moment closed the run of a session on this machine."""
        return self._write_back_file(at).exists()

    def run_of(self, session: str) -> SessionRun | None:
        return _read(self._file(session))

    def runs(self) -> dict[Path, SessionRun]:
        """Those opened in this working tree, by their files. The session that was active last comes first."""
        return {file: run for file in self._newest_files() if (run := _read(file))}

    def begin_turn(self, session: str) -> None:
        self._write(self._file(session, "turn-"), session)
        with suppress(FileNotFoundError):
            os.utime(self._file(session))

    def end_turn(self, session: str) -> None:
        self._file(session, "turn-").unlink(missing_ok=True)

    def sessions_at_work(self) -> list[str]:
        """Those of this working tree that are answering a request. The one that was asked last comes first."""
        sessions = []
        for file in self._newest_files("turn-"):
            with suppress(OSError, ValueError):
                if _changed_at(file) > time.time() - _LONGEST_TURN_SECONDS:
                    sessions.append(json.loads(file.read_bytes()))
        return sessions

    def remember(self, session: str, run: SessionRun) -> None:
        file = self._file(session)
        self._write(file, run)
        for other in file.parent.iterdir():
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()

    def find_open_run(self, client: "Memsteward", run_id: str) -> "OpenRun | None":
        try:
            notebook = client.get_notebook(self.project, scope=self.scope)
        except NotFoundError:
            return None
        return next((run for run in notebook.open_runs if run.id == run_id), None)

    def _run_to_close(self, client: "Memsteward") -> str:
        """That of the session that was active last. If it is closed, a new one, so that no other session's is taken."""
        file, run = next(iter(self.runs().items()), (None, None))
        if run and self.find_open_run(client, run.id):
            return run.id
        opened = SessionRun(client.open_run(self.project, scope=self.scope).id)
        # If the status is refused, the next try then closes this run and does not open another.
        with suppress(OSError):
            if file:
                file.write_text(json.dumps(opened))
            else:
                self.remember(opened.id, opened)
        return opened.id

    def write_back(self, client: "Memsteward", status: "StatusInput", run_id: str | None = None) -> "Notebook":
        run_id = run_id or self._run_to_close(client)
        closed = client.close_run(
            self.project, run_id, task=status.task, next=status.next, blockers=status.blockers, scope=self.scope
        )
        for file, run in self.runs().items():
            if run.id == run_id and closed.status:
                with suppress(OSError):
                    self._write(self._write_back_file(closed.status.updated_at), run_id)
                    file.write_text(json.dumps(SessionRun(run_id, closed.status.updated_at.timestamp())))
        return closed

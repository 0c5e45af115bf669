"""The steps of `memsteward reindex`, as they are shown to the operator."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from memsteward.cli import output
from memsteward.cli.canary_file import read_canaries
from memsteward.cli.deployment import Deployment
from memsteward.environment.extras import needing
from memsteward.errors import InvalidRequestError
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import CanaryScore, IndexSpace, IndexState, load_index_state
from memsteward.workflows.erasure import tenants
from memsteward.workflows.reindex import backfill, canaries, migration
from memsteward.workflows.reindex.canaries import Canary
from memsteward.workflows.reindex.coordination import Pause, candidate, every_tenant

_LOG_LINE_SECONDS = 10
Questions = tuple[Call, list[Canary]]


def _named(space: IndexSpace) -> str:
    return f"{space.name} ({space.embedder})"


def _in_words(verdict: CanaryScore) -> str:
    if not verdict.queries:
        return "there are no documents to ask about"
    outcome = "passed" if verdict.passed else "failed"
    return f"{outcome}: of {verdict.queries}, the old index answered {verdict.active} and the new {verdict.standby}"


def _phase(state: IndexState, made: backfill.Progress) -> str:
    if not state.standby:
        return "dropping" if state.retired else "idle"
    return "built" if state.phase == "building" and made.complete else state.phase


@dataclass
class Steps:
    backend: Backend
    pause: Pause
    is_local: bool

    @property
    def state(self) -> IndexState:
        return load_index_state(self.backend)[0]

    def read_questions(self, file: Path | None, tenant: str | None, encoding: str | None = None) -> Questions | None:
        if file is None:
            if tenant:
                raise InvalidRequestError("--tenant says whom the queries of --canaries are for. Give both.")
            return None
        lines = read_canaries(file, encoding)
        calls = [tenants.operator_call(self.backend, tenant)] if tenant else every_tenant(self.backend)
        if len(calls) != 1:
            raise InvalidRequestError("Name the tenant whose documents the canaries are about, with --tenant.")
        return calls[0], [Canary(line.query, line.expected, line.groups) for line in lines]

    def start(self, embedder: str | None) -> None:
        state = migration.start(self.backend, embedder)
        output.say(f"Building {_named(candidate(state))} while {_named(state.active)} serves.")

    def wait_until_built(self) -> None:
        console, logged_at = Console(stderr=True), time.monotonic()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task("Documents", total=None)

            def report(made: backfill.Progress) -> None:
                nonlocal logged_at
                bar.update(task, total=made.documents, completed=made.searchable)
                if not console.is_terminal and (made.complete or time.monotonic() > logged_at + _LOG_LINE_SECONDS):
                    output.say(f"Indexed {made.searchable} of {made.documents} documents.")
                    logged_at = time.monotonic()

            migration.wait_until_built(self.backend, self.pause, report)

    def compare(self, questions: Questions | None) -> CanaryScore:
        if questions is None:
            verdict = migration.compare(self.backend, self.pause)
        else:
            outcomes = migration.compare_on(*questions)
            for outcome in (each for each in outcomes if not each.standby):
                output.say(f"Missed by {'the new index' if outcome.active else 'both'}: {outcome.canary.query}")
            verdict = canaries.verdict_of(outcomes)
        output.say(f"Canary queries: {_in_words(verdict)}.")
        return verdict

    def promote(self, *, force: bool, keep_old: bool) -> None:
        self._announce(migration.promote(self.backend, force=force, keep_old=keep_old))
        output.say("Memories and episodes follow in the background.")
        if keep_old:
            output.say("The old index is kept current. End with `memsteward reindex drop`, or `rollback`.")

    def roll_back(self) -> None:
        self._announce(migration.roll_back(self.backend))
        self.wait_until_dropped()

    def drop(self, *, abandon: bool) -> None:
        if not migration.drop(self.backend, abandon=abandon).retired:
            output.say("There is no index to drop.")
        self.wait_until_dropped()

    def _announce(self, state: IndexState) -> None:
        output.say(f"{_named(state.active)} serves.")
        if self.is_local and (embedder := state.active.embedder) != self.backend.default_embedder:
            output.say(f"From now on, give `memsteward serve` --embedder {embedder}, or it will migrate back.")

    def wait_until_dropped(self) -> None:
        if retired := ", ".join(space.name for space in self.state.retired):
            output.say(f"Dropping {retired}, once no write to it can be under way.")
            migration.wait_until_dropped(self.backend, self.pause)
            output.say("Dropped.")

    def status(self, as_json: bool) -> None:
        state = self.state
        made = backfill.progress(self.backend, state.standby or state.active)
        phase = _phase(state, made)
        if as_json:
            spaces = {"active": state.active._asdict(), "standby": state.standby and state.standby._asdict()}
            verdict = state.verdict and state.verdict._asdict() | {"passed": state.verdict.passed}
            retired = [space.name for space in state.retired]
            output.print_json({"phase": phase, **spaces, "retired": retired, **made._asdict(), "canaries": verdict})
            return
        output.print_fields(
            {
                "phase": phase,
                "serving": _named(state.active),
                "previous" if phase == "promoted" else "new": state.standby and _named(state.standby),
                "documents": f"{made.searchable} of {made.documents}",
                "canaries": state.verdict and _in_words(state.verdict),
                "being dropped": ", ".join(space.name for space in state.retired),
            }
        )


@contextmanager
def open_steps(deployment: Deployment, *, working: bool) -> Iterator[Steps]:
    """With `working`, this process does a data folder's jobs if no server is running."""
    backend, folder = deployment
    if folder is None or not working:
        yield Steps(backend, time.sleep, is_local=folder is not None)
        return
    with needing("server"):
        from memsteward.local.reindexing import in_place_of_server
        from memsteward.local.runner import Runner

    assert isinstance(backend.workflow, Runner)
    with in_place_of_server(backend.workflow, folder) as pause:
        yield Steps(backend, pause, is_local=True)

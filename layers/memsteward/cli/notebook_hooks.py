"""Answers to Claude Code's SessionStart and Stop hooks."""

import time
from typing import Any

from memsteward.cli.notebook_sessions import SessionRun, Target
from memsteward.client import Memsteward
from memsteward.domain.notebook_text import notebook_text
from memsteward.errors import NotFoundError
from memsteward.models.notebooks import Notebook

Answer = dict[str, Any]
# Claude Code replaces a longer text by a preview and the path of a file.
_CONTEXT_CHARACTERS = 10_000


def _if_still_open(client: Memsteward, target: Target, run: SessionRun | None) -> Notebook | None:
    if run is None or run.closed_at is not None:
        return None
    try:
        notebook = client.get_notebook(target.project, scope=target.scope)
    except NotFoundError:
        return None
    return notebook if any(each.id == run.id for each in notebook.open_runs) else None


def _how_to_write_back(target: Target, run_id: str) -> str:
    add = target.command("add decision|dead_end|term KEY TEXT --reason WHY")
    close = target.command(f"close --run {run_id} --task WHERE_IT_STANDS --next NEXT_STEP")
    return (
        f"Decisions, dead ends and project terms are recorded with:\n  {add}\n"
        f"The status is written back, with a --blocker for each blocker, by:\n  {close}\n"
        "Entries point to code and people; pasted code, personal data and credentials are refused."
    )


def on_start(client: Memsteward, target: Target, session: str) -> Answer:
    """This also fires after compaction and on resuming, where the session keeps the run that it has."""
    run, behind = target.run_of(session), False
    notebook = _if_still_open(client, target, run)
    if run is None or notebook is None:
        opened = client.open_run(target.project, scope=target.scope)
        run, notebook, behind = SessionRun(opened.id), opened.notebook, opened.last_run_unclosed
        target.remember(session, run)
    opening = f"This is the project's notebook, left by earlier runs. `{target.command('show')}` prints all of it."
    closing = _how_to_write_back(target, run.id)
    room = _CONTEXT_CHARACTERS - len(opening) - len(closing) - 2
    text = "\n".join([opening, notebook_text(notebook, last_run_unclosed=behind, most_characters=room), closing])
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


def on_stop(client: Memsteward, target: Target, session: str, *, asked_already: bool, every_seconds: float) -> Answer:
    """This fires after every reply, so a session that has written back is left alone for a while."""
    run = target.run_of(session)
    is_open = _if_still_open(client, target, run) is not None
    if run and not is_open and run.closed_at is None:
        target.remember(session, SessionRun(run.id, time.time()))
        return {}
    if asked_already or (run and run.closed_at and time.time() - run.closed_at < every_seconds):
        return {}
    if run is None or not is_open:
        run = SessionRun(client.open_run(target.project, scope=target.scope).id)
        target.remember(session, run)
    reason = f"Write back to the project's notebook before you stop.\n{_how_to_write_back(target, run.id)}"
    return {"decision": "block", "reason": reason}

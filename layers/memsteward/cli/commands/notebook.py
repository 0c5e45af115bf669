"""`memsteward notebook`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsteward.cli import connection, output
from memsteward.cli.coding import hook_process
from memsteward.cli.coding.binding import binding_of
from memsteward.cli.coding.names import folder_name, project_name
from memsteward.cli.coding.runs import SessionRun, Target
from memsteward.cli.coding.workplace import Choices, Workplace
from memsteward.cli.options import AsJson, Groups, User, Yes, connect, require_users_key
from memsteward.errors import InvalidRequestError
from memsteward.models.common import validated
from memsteward.models.notebooks import EntryKind, NotebookScope, StatusInput

if TYPE_CHECKING:
    from memsteward.client import Memsteward

INSTRUCTION = """\
## Project notebook

This project keeps its hand-over state in a memsteward notebook.

- Before you start, run `memsteward notebook open`, unless the notebook is already in your context. Follow its
  decisions and do not repeat its dead ends, unless their reasons no longer hold. If it says that the last run did
  not write back, check its status against the repository.
- When you decide something, abandon an approach or learn a project term, record it at once:
  `memsteward notebook add decision|dead_end|term KEY "TEXT" --reason "WHY"`. Reuse a key to revise its entry, and
  drop a stale one with `memsteward notebook remove KEY`.
- Before you finish, run `memsteward notebook close --task "WHERE IT STANDS" --next "NEXT STEP"`, with a
  `--blocker` for each blocker.
- Point to code by path, symbol or commit, and to people by role. Never paste code, personal data or credentials."""


Project = Annotated[
    str | None,
    typer.Option(
        "--project", "-p", envvar="MEMSTEWARD_PROJECT", help="By default, the path of the repository's remote."
    ),
]
Scope = Annotated[
    NotebookScope | None,
    typer.Option(
        envvar="MEMSTEWARD_NOTEBOOK_SCOPE",
        help="Your own notebook, or the project's shared one. By default the one that was set up, or else your own.",
    ),
]
notebook = typer.Typer(help="Hand work over from one run to the next.", no_args_is_help=True)
hook = typer.Typer(help="For a coding agent's hooks: JSON on stdin, JSON on stdout.", no_args_is_help=True)
notebook.add_typer(hook, name="hook")


def _workplace(
    project: str | None, scope: NotebookScope | None, user: str | None, groups: list[str] | None
) -> Workplace:
    place = Workplace.open(Path.cwd(), Choices(project, scope, user, groups))
    if place.target.scope == "user" and place.target.user is None:
        require_users_key(place.client)
    if hint := place.adoption_hint():
        output.warn(hint)
    return place


def _locate(
    project: str | None, scope: NotebookScope | None, user: str | None, groups: list[str] | None
) -> tuple["Memsteward", Target]:
    place = _workplace(project, scope, user, groups)
    return place.client, place.target


@notebook.command()
def show(
    project: Project = None,
    scope: Scope = None,
    user: User = None,
    groups: Groups = None,
    as_json: AsJson = False,
) -> None:
    """Print a notebook without opening a run."""
    from memsteward.domain.notebook_text import notebook_text

    client, target = _locate(project, scope, user, groups)
    found = client.get_notebook(target.project, scope=target.scope)
    output.report(found, as_json, notebook_text(found))


@notebook.command("open")
def open_run(
    project: Project = None,
    scope: Scope = None,
    user: User = None,
    groups: Groups = None,
    as_json: AsJson = False,
) -> None:
    """Open a run and print the notebook.

    A clone of `git@github.com:acme/api.git` is the project `acme/api`, whatever its folder is called. The name comes
    from `origin`, or else the first remote, or else the repository's folder.

    A notebook from before the repository had a remote opens with `--project`, and `adopt` copies it.
    """
    from memsteward.domain.notebook_text import notebook_text

    client, target = _locate(project, scope, user, groups)
    run = client.open_run(target.project, scope=target.scope)
    try:
        target.remember(run.id, SessionRun(run.id))
    except OSError as error:
        output.warn(f"The run cannot be remembered here ({error.strerror}). Close it with --run {run.id}.")
    text = notebook_text(run.notebook, last_run_unclosed=run.last_run_unclosed)
    output.report(run, as_json, f"Opened the run {run.id}.\n{text}")


@notebook.command()
def add(
    kind: EntryKind,
    key: Annotated[str, typer.Argument(help="A short name. Using it again revises the entry.")],
    text: str,
    reason: Annotated[str | None, typer.Option(help="Why; a decision or a dead end needs it.")] = None,
    project: Project = None,
    scope: Scope = None,
    user: User = None,
    groups: Groups = None,
    as_json: AsJson = False,
) -> None:
    """Record a decision, a dead end or a term."""
    client, target = _locate(project, scope, user, groups)
    entry = client.put_notebook_entry(target.project, key, kind=kind, text=text, reason=reason, scope=target.scope)
    output.report(entry, as_json, f"Recorded {entry.key}, version {entry.version}.")


@notebook.command()
def remove(key: str, project: Project = None, scope: Scope = None, user: User = None, groups: Groups = None) -> None:
    """Delete an entry."""
    client, target = _locate(project, scope, user, groups)
    client.delete_notebook_entry(target.project, key, scope=target.scope)
    output.say(f"Removed {key}.")


@notebook.command()
def close(
    task: Annotated[str, typer.Option(help="What is being done, and where it stands.")],
    next_step: Annotated[str, typer.Option("--next", help="What the next run should do first.")],
    blockers: Annotated[list[str] | None, typer.Option("--blocker", help="What is in the way. Repeatable.")] = None,
    run: Annotated[str | None, typer.Option(help="By default, that of the session last active here.")] = None,
    project: Project = None,
    scope: Scope = None,
    user: User = None,
    groups: Groups = None,
    as_json: AsJson = False,
) -> None:
    """Write the status back, which closes a run."""
    status = validated(StatusInput, {"task": task, "next": next_step, "blockers": blockers or []})
    client, target = _locate(project, scope, user, groups)
    output.report(target.write_back(client, status, run), as_json, "The status is written back.")


@notebook.command("scratch")
def scratch_notes(
    key: Annotated[str | None, typer.Argument(help="A short name. Using it again revises the note.")] = None,
    text: Annotated[str | None, typer.Argument(help="The note. An empty one removes it.")] = None,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """Write a working note about the checked-out commit, and list the notes.

    Notes are personal and belong to this working tree. They are shown only while that commit is checked out, and
    last for the tenant's `lifetimes.scratch_seconds`.
    """
    from memsteward.cli.coding import scratch

    notes = scratch.use(_workplace(None, "user", user, None), key, text)["notes"]
    if as_json:
        output.print_json({"notes": notes})
    else:
        output.print_table(["key", "note"], notes.items(), "There are no notes for this commit.")


def _named(project: str | None) -> str:
    return project or binding_of(Path.cwd()).project or project_name(Path.cwd())


@notebook.command()
def share(
    groups: Annotated[list[str] | None, typer.Argument(help="Who reads and writes it.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Open it to the whole tenant.")] = False,
    project: Project = None,
) -> None:
    """Set the groups of a project's shared notebook. Needs a maintainer.

    A `user` key also needs a grant for the project; see `projects set`.
    """
    if bool(groups) == everyone:
        raise InvalidRequestError("Name the groups, or give --everyone.")
    shared = connect().put_notebook(_named(project), groups=groups or ())
    output.say(f"The notebook of {shared.project} is open to {', '.join(shared.groups) or 'the whole tenant'}.")


@notebook.command()
def adopt(
    name: Annotated[str | None, typer.Argument(help="The notebook to copy. By default, the folder's name.")] = None,
    project: Project = None,
    scope: Scope = None,
    user: User = None,
    groups: Groups = None,
) -> None:
    """Copy a notebook that is stored under another name into this repository's, with its groups.

    The copies are dated today. What this notebook has already is kept, and so is the other notebook.
    """
    from memsteward.cli.coding import adoption

    source, target = name or folder_name(Path.cwd()), _named(project)
    if source == target:
        raise InvalidRequestError(f"{source} is this folder's notebook already. Name the one to copy.")
    binding = Choices(project, scope, user, groups).completed(Path.cwd())
    copied, kept = adoption.adopt(connection.open_client(binding), source, target, binding.scope)
    if kept:
        output.warn(f"{target} keeps its own version of: {', '.join(kept)}.")
    output.say(f"Copied {copied} of the entries of {source} to {target}.")


@notebook.command()
def delete(
    project: Project = None, scope: Scope = None, user: User = None, groups: Groups = None, yes: Yes = False
) -> None:
    """Delete a whole notebook."""
    client, target = _locate(project, scope, user, groups)
    whose = "personal" if target.scope == "user" else "shared"
    output.confirm(f"Delete the {whose} notebook of {target.project}?", yes)
    client.delete_notebook(target.project, scope=target.scope)
    output.say("Deleted.")


@notebook.command()
def instruction() -> None:
    """Print a standing instruction to append to AGENTS.md."""
    output.say(INSTRUCTION)


ForCursor = Annotated[bool, typer.Option("--cursor", help="The hook stands in Cursor's own file.")]


@hook.command()
def start(
    project: Project = None, scope: Scope = None, user: User = None, groups: Groups = None, cursor: ForCursor = False
) -> None:
    """When a session starts: open a run, and give the agent its rules and the notebook.

    Policy comes first, then corrections, preferences, the status and scratch notes, and then the newest entries and
    the project's memories in turns, as far as 10,000 characters go. When a session resumes or is compacted, all is
    read again and an open run is kept. Each session's run id is kept in `notebook-runs/` in the data folder. If the
    server is down, refuses, or takes over 5 seconds, every hook warns and lets the agent go on.
    """
    hook_process.answer("start", Choices(project, scope, user, groups), cursor)


@hook.command()
def prompt(
    project: Project = None, scope: Scope = None, user: User = None, groups: Groups = None, cursor: ForCursor = False
) -> None:
    """When the user sends a request: store it, and give the agent what bears on it and is new to this session.

    Its first 100,000 characters become a turn of the session `coding-` and the agent's session id. Nothing is stored
    without consent to memories or episodes.
    """
    hook_process.answer("prompt", Choices(project, scope, user, groups), cursor)


@hook.command()
def reply(
    project: Project = None, scope: Scope = None, user: User = None, groups: Groups = None, cursor: ForCursor = False
) -> None:
    """When Cursor's agent has replied: store the reply, which Cursor does not give to the stop hook."""
    hook_process.answer("reply", Choices(project, scope, user, groups), cursor)


@hook.command()
def stop(
    every: Annotated[float, typer.Option(min=0, help="Minutes after a write-back until the next is asked for.")] = 30,
    project: Project = None,
    scope: Scope = None,
    user: User = None,
    groups: Groups = None,
    cursor: ForCursor = False,
) -> None:
    """When the agent has replied: store and archive the exchange, and send it back if it has not written back.

    The stop after that is allowed, whether the agent wrote back or not, so there is no loop. Once --every minutes
    have passed since a write-back, it opens a new run and asks again.
    """
    hook_process.answer("stop", Choices(project, scope, user, groups), cursor, every_seconds=60 * every)

"""`memsteward setup`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from memsteward.cli.coding.workplace import Choices
from memsteward.cli.commands.notebook import Project
from memsteward.cli.options import Groups, User, Yes
from memsteward.models.notebooks import NotebookScope

Agent = Literal["claude-code", "cursor", "codex"]
Scope = Annotated[
    NotebookScope | None,
    typer.Option(
        envvar="MEMSTEWARD_NOTEBOOK_SCOPE",
        help="Your own notebook, or the project's shared one, which is the default with a team's server.",
    ),
]


def setup(
    agent: Agent,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out again. What is remembered stays.")] = False,
    user: User = None,
    groups: Groups = None,
    project: Project = None,
    scope: Scope = None,
    yes: Yes = False,
) -> None:
    """Give a coding agent its memory in this repository: an MCP server, hooks and a standing instruction.

    It shows every change, and asks before it makes any. What else is in the files stays, and running it again is
    safe. The user, the notebook and the server are kept in `.git/memsteward.json`, where hooks, MCP and commands
    read them. With MEMSTEWARD_URL and MEMSTEWARD_KEY set it uses that server from now on, and otherwise the data
    folder, where the user is by default your login name.

    It writes these files for the MCP server, the hooks and the instruction:

    - Claude Code: `.mcp.json`, `.claude/settings.local.json` and `.claude/rules/memsteward.md`.
    - Cursor: `.cursor/mcp.json`, `.cursor/hooks.json` and `.cursor/rules/memsteward.mdc`.
    - Codex: `.codex/config.toml`, `.codex/hooks.json` and `AGENTS.md`.

    Git is told to ignore Claude Code's local settings. The other files hold no key and no path, because they call `git
    memsteward`, an alias in your clone. Until a teammate runs the set-up, their agent reports that the MCP server does
    not start. In Cursor, a hook's warning shows only in the log of hooks.
    """
    from memsteward.cli.coding import setup as steps

    if remove:
        steps.remove(agent, Path.cwd(), yes)
    else:
        steps.set_up(agent, Path.cwd(), Choices(project, scope, user, groups), yes)

"""`memsteward mcp`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from memsteward import jsontext
from memsteward.cli.coding.workplace import Choices
from memsteward.cli.commands.notebook import Project, Scope
from memsteward.cli.options import Groups, User


def mcp(
    user: User = None,
    groups: Groups = None,
    project: Project = None,
    scope: Scope = None,
    session: Annotated[
        str | None, typer.Option(envvar="MEMSTEWARD_SESSION", help="The session that new memories cite.")
    ] = None,
) -> None:
    """Offer memories and notebooks to an MCP client, on standard input and output.

    Without a server it opens the data folder, runs its jobs, and keeps it open for hooks and commands, on a loopback
    port that takes the folder's key. It gives way when `memsteward serve` starts. It also starts while a named server
    is down: a wrong key or an unreachable server shows in its instructions and as a tool error.

    With a project, the tools can name no other. In a repository, the tool `scratch` keeps notes about the commit.
    """
    # Imported here so that `--help` stays quick.
    from memsteward.cli.coding.stdio import Forwarder
    from memsteward.entrypoints import mcp_protocol

    with closing(Forwarder(Path.cwd(), Choices(project, scope, user, groups), session)) as forwarder:
        forwarder.host()
        service = forwarder.service()
        for line in sys.stdin.buffer:
            if line.strip() and (reply := mcp_protocol.answer(line, None, service).message):
                sys.stdout.buffer.write(jsontext.dumps(reply) + b"\n")
                sys.stdout.buffer.flush()

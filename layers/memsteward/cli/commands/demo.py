"""`memsteward demo`."""

from typing import Annotated

import typer

from memsteward.environment.locations import DEFAULT_EMBEDDER


def demo(
    embedder: Annotated[
        str, typer.Option(envvar="MEMSTEWARD_EMBEDDER", help="As for `serve`; `none` downloads nothing.")
    ] = DEFAULT_EMBEDDER,
) -> None:
    """Play a pull-request bot against a real server in a temporary folder."""
    from memsteward.cli.demo_server import temporary_server, usable_embedder
    from memsteward.cli.demo_story import play

    with temporary_server(usable_embedder(embedder)) as client:
        play(client)

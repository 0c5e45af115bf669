"""`memsteward usage`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, connect

_COLUMNS = ("day", "requests", "throttled", "context tokens", "model calls", "tokens in", "tokens out", "embeddings")


def usage(days: Annotated[int, typer.Option(min=1, help="Today included.")] = 30, as_json: AsJson = False) -> None:
    """Show the tenant's requests, model calls and tokens for each day in UTC."""
    used = connect().get_usage(days=days)
    if as_json:
        output.print_json(used)
        return
    output.print_table(_COLUMNS, ([str(value) for _, value in day] for day in used.days), "Nothing was used.")
    if used.requests_per_minute:
        output.say(f"The limit is {used.requests_per_minute} requests a minute.")

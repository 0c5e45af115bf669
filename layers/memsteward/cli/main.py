"""The entry point: it gathers the commands, and turns errors into messages and exit codes."""

import importlib
import sys
from functools import cache
from typing import Annotated

import typer

from memsteward.cli import connection, output
from memsteward.cli.coding.hook_process import start_lean
from memsteward.cli.commands import COMMANDS
from memsteward.environment import start_up
from memsteward.errors import ConsentRequiredError, MemstewardError
from memsteward.version import __version__

EXIT_CODE_MEANINGS = {
    0: "Done.",
    1: "A question was declined, a check failed, or something else went wrong.",
    2: "The command line is wrong.",
    3: "The key was refused or lacks the role, or the user has not consented.",
    4: "It was not found.",
    5: "The thing changed meanwhile, the user is being erased or is blocked, or a list or an import is incomplete.",
    6: "The input was refused.",
    7: "The server is unreachable or busy, a wait ran out, or an extra is not installed.",
}
# By HTTP status.
EXIT_CODES = {401: 3, 403: 3, 404: 4, 409: 5, 412: 5, 400: 6, 413: 6, 422: 6, 429: 7, 503: 7}


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"memsteward {__version__}")
        raise typer.Exit


def _own_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Typer takes the options that stand before a command from this signature."""


@cache
def build_app(only: str = "") -> typer.Typer:
    """If `only` names a command, the other modules of commands are not loaded."""
    app = typer.Typer(
        help="Memory for AI agents that shows what it put in a prompt and can prove that it forgot.",
        callback=_own_options,
        no_args_is_help=True,
        # It joins the lines of a paragraph, so that a long help text fits any terminal.
        rich_markup_mode="markdown",
        add_completion=False,
        # Its tracebacks would print local variables, and so keys and content.
        pretty_exceptions_enable=False,
    )
    for name in [only] if only in COMMANDS else COMMANDS:
        module, _, attribute = COMMANDS[name].partition(".")
        command = getattr(importlib.import_module(f"memsteward.cli.commands.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    is_hook = sys.argv[1:3] == ["notebook", "hook"]
    if is_hook:
        start_lean()
    try:
        with connection.OPENED:
            app = build_app(sys.argv[1] if sys.argv[1:] else "")
            if not is_hook:
                start_up.resume_collection()
            app()
    except SystemExit as stopped:
        # To an agent, a hook's exit code 2 means that the request is to be blocked.
        sys.exit(1 if is_hook and stopped.code == 2 else stopped.code)
    except MemstewardError as error:
        output.warn(f"Error: {error.detail}")
        if isinstance(error, ConsentRequiredError):
            output.warn("On the command line, that is `memsteward consent grant`.")
        sys.exit(EXIT_CODES.get(error.status, 1))

"""`memsteward consent`."""

from enum import StrEnum
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, User, Yes, connect
from memsteward.models.memories import Consent


class Purpose(StrEnum):
    MEMORIES = "memories"
    EPISODES = "episodes"


Purposes = Annotated[list[Purpose], typer.Argument(help="`memories`, `episodes` or both.")]
Notice = Annotated[str | None, typer.Option(help="The version of the text that the user agreed to.")]
consent = typer.Typer(help="Record what a user allows to be remembered.", no_args_is_help=True)


def _print(now: Consent) -> None:
    output.print_fields(now.model_dump(exclude={"history"}))
    if now.history:
        words = {True: "granted", False: "withdrawn", None: ""}
        output.say()
        output.print_table(
            ("at", "memories", "episodes", "notice", "by", "actor"),
            ((c.at, words[c.memories], words[c.episodes], c.notice, c.by, c.actor) for c in now.history),
        )


def _set(user: str | None, purposes: list[Purpose], given: bool, as_json: bool, notice: str | None = None) -> None:
    now = connect(user, personal=True).put_consent(
        memories=given if Purpose.MEMORIES in purposes else None,
        episodes=given if Purpose.EPISODES in purposes else None,
        notice=notice,
    )
    output.print_record(now, as_json, _print)


@consent.command()
def get(user: User = None, as_json: AsJson = False) -> None:
    """Show the user's consent and its history."""
    output.print_record(connect(user, personal=True).get_consent(), as_json, _print)


@consent.command()
def grant(purposes: Purposes, notice: Notice = None, user: User = None, as_json: AsJson = False) -> None:
    """Record that the user agrees."""
    _set(user, purposes, True, as_json, notice)


@consent.command()
def withdraw(purposes: Purposes, user: User = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Withdraw consent, which deletes what it covered."""
    output.confirm(f"Delete all {' and '.join(purposes)} of {user or 'this user'} for good?", yes)
    _set(user, purposes, False, as_json)

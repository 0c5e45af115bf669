"""The options that commands share, how their values are read, and the client that they lead to."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsteward.cli import connection
from memsteward.cli.coding.binding import binding_of
from memsteward.errors import InvalidRequestError, UserRequiredError
from memsteward.readers.text import UndecodableError, codec_name

if TYPE_CHECKING:
    from memsteward.client import Memsteward

INCOMPLETE_EXIT_CODE = 5
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,12})([smhd]?)", text.strip())
    if found is None:
        raise typer.BadParameter("give seconds, or a whole number with m, h or d, such as 90d")
    return int(found[1]) * _SECONDS[found[2]]


def _known_encoding(name: str) -> str:
    try:
        return codec_name(name)
    except UndecodableError as error:
        raise typer.BadParameter(str(error)) from None


User = Annotated[
    str | None,
    typer.Option("--user", "-u", envvar="MEMSTEWARD_USER", help="Whose data; a user's own key needs none."),
]
# Not read from MEMSTEWARD_USER, which would narrow a list unnoticed.
OnlyUser = Annotated[str | None, typer.Option("--user", "-u", help="Only this user's.")]
Groups = Annotated[list[str] | None, typer.Option("--group", "-g", help="A group the user is in. Repeatable.")]
Projects = Annotated[list[str] | None, typer.Option("--project", "-p", help="A project to reach. Repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
Timeout = Annotated[int, typer.Option(min=0, help="Seconds to wait.")]
Ttl = Annotated[
    int | None, typer.Option(parser=duration, metavar="DURATION", help="How long it lasts: 3600, 12h, 90d.")
]
AsOf = Annotated[str | None, typer.Option(metavar="TIME", help="As things stood then, such as 2026-01-31T09:00:00Z.")]
IdFile = Annotated[Path | None, typer.Option("--file", help="A list or a CSV table of user ids.", allow_dash=True)]
Column = Annotated[str | None, typer.Option(help="The heading of the ids in --file.")]
Encoding = Annotated[
    str | None,
    typer.Option(
        parser=_known_encoding,
        metavar="NAME",
        help="The encoding of files that are not Unicode, such as cp1250. By default, the likeliest.",
    ),
]


def json_value(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(f"{name} is not JSON: {error}.") from None


def assignments(pairs: Iterable[str]) -> list[tuple[str, str]]:
    split = [pair.partition("=") for pair in pairs]
    if not all(name and sign for name, sign, _ in split):
        raise typer.BadParameter("write each as NAME=VALUE")
    return [(name, value) for name, _, value in split]


def chosen_groups(named: list[str] | None, everyone: bool) -> list[str] | None:
    """None leaves a revision its readers, so that a forgotten option opens nothing up."""
    if named and everyone:
        raise typer.BadParameter("give --group or --everyone, not both")
    return [] if everyone else named or None


def connect(user: str | None = None, groups: list[str] | None = None, *, personal: bool = False) -> "Memsteward":
    """The server of MEMSTEWARD_URL or of the repository's set-up, or else the data folder.

    A `personal` command needs a user, who in a repository that is set up is its person.
    """
    binding = binding_of(Path.cwd())
    if personal and user is None and binding.agents:
        user, groups = connection.own_user(binding), groups or binding.groups
    client = connection.open_client(replace(binding, user=user, groups=groups or []))
    if personal and user is None:
        require_users_key(client)
    return client


def require_users_key(client: "Memsteward") -> None:
    if not client.whoami().has_user:
        raise UserRequiredError("This is about one user. Name them with --user or MEMSTEWARD_USER.")

"""Reading values that are typed on the command line."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from memsteward.errors import InvalidRequestError

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,12})([smhd]?)", text.strip())
    if found is None:
        raise typer.BadParameter("give seconds, or a whole number with m, h or d, such as 90d")
    return int(found[1]) * _SECONDS[found[2]]


Ttl = Annotated[
    int | None,
    typer.Option(parser=duration, metavar="DURATION", show_default=False, help="How long it lasts: 3600, 12h, 90d."),
]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="TIME", show_default=False, help="As things stood then, such as 2026-01-31T09:00:00Z."),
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

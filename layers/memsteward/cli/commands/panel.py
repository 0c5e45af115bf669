"""`memsteward panel`."""

import sys
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli import connection, output
from memsteward.cli.coding.binding import binding_of
from memsteward.cli.options import AsJson, Groups, Projects, User, connect
from memsteward.errors import InvalidRequestError, UnavailableError, UserRequiredError
from memsteward.models.admin import KeyRole

Maintainer = Annotated[
    bool, typer.Option("--maintainer", help="For reviewing documents and editing shared memories. Needs `admin`.")
]
Support = Annotated[
    bool, typer.Option("--support", help="For reviewing proposals and reading any user's data. Needs `admin`.")
]
Minutes = Annotated[int, typer.Option(min=1, max=24 * 60, help="How long the link works.")]
Open = Annotated[bool, typer.Option("--open", help="Also open it in the browser.")]


def panel(
    user: User = None,
    groups: Groups = None,
    projects: Projects = None,
    maintainer: Maintainer = False,
    support: Support = False,
    minutes: Minutes = 15,
    open_browser: Open = False,
    as_json: AsJson = False,
) -> None:
    """Make a short-lived link to the "what I remember" panel."""
    if user is None and not (maintainer or support):
        raise UserRequiredError("Say who the link is for: --user NAME, --maintainer or --support.")
    if user is not None and support:
        raise InvalidRequestError("A support link reaches every user. Leave out --user, and unset MEMSTEWARD_USER.")
    roles: list[KeyRole] = ["maintainer"] if maintainer else []
    if support:
        roles.append("support")
    if user is not None:
        roles.append("user")
    if connection.find_server(binding_of(Path.cwd())) is None:
        raise UnavailableError("The panel needs a server. Set MEMSTEWARD_URL, or start one with `memsteward serve`.")
    with connect() as client:
        made = client.create_key(roles, user=user, groups=groups or [], projects=projects, ttl_seconds=60 * minutes)
    link = f"{client.url}/panel#token={made.key}"
    output.report({"url": link, "key_id": made.id, "expires_at": made.expires_at}, as_json, link)
    if sys.stdout.isatty() and not as_json:
        output.warn(f"Whoever holds this link can use it until {output.as_text(made.expires_at)}.")
    if open_browser and not webbrowser.open(link):
        output.warn("No browser was found. Open the link yourself.")

"""`memsteward keys` and `memsteward whoami`."""

from enum import StrEnum
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, Groups, Projects, Ttl, Yes, connect, duration
from memsteward.models.admin import ApiKey, KeyRole


class Role(StrEnum):
    AGENT = "agent"
    USER = "user"
    MAINTAINER = "maintainer"
    SUPPORT = "support"
    PRIVACY = "privacy"
    ADMIN = "admin"


keys = typer.Typer(help="Make, list, rotate and revoke keys.", no_args_is_help=True)


def _print_new(made: ApiKey, as_json: bool) -> None:
    # Only the key goes to stdout, so that a script can capture it.
    output.warn(f"Key {made.id} is shown only this once.")
    output.report(made, as_json, made.key or f"{made.access_key_id}\n{made.secret_access_key}")


@keys.command()
def create(
    role: Annotated[list[Role], typer.Option(help="Repeatable.")],
    user: Annotated[str | None, typer.Option("--user", "-u", help="Bind the key to this user.")] = None,
    group: Groups = None,
    project: Projects = None,
    ttl: Ttl = None,
    agent: Annotated[str | None, typer.Option(help="Keep what the key writes private to this agent.")] = None,
    label: Annotated[str | None, typer.Option(help="A name for the list of keys and the audit trail.")] = None,
    export_and_erase: Annotated[bool, typer.Option(help="Whether the key may export and erase users.")] = True,
    as_json: AsJson = False,
) -> None:
    """Make a key."""
    roles: list[KeyRole] = [each.value for each in role]
    made = connect().create_key(
        roles,
        user=user,
        groups=group,
        projects=project,
        ttl_seconds=ttl,
        agent=agent,
        label=label,
        export_and_erase=export_and_erase,
    )
    _print_new(made, as_json)


def _rights(key: ApiKey) -> str:
    return ", ".join(key.roles) + ("" if key.export_and_erase else " (no export or erasure)")


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the tenant's keys, without their secrets."""
    client = connect()
    found = sorted(client.paginate(client.list_keys), key=lambda key: key.created_at)
    rows = (
        (
            k.id,
            k.label,
            _rights(k),
            k.user,
            k.agent,
            ", ".join(k.groups),
            ", ".join(k.projects),
            k.expires_at or "never",
        )
        for k in found
    )
    output.print_list(found, as_json, ("id", "label", "roles", "user", "agent", "groups", "projects", "expires"), rows)


@keys.command()
def rotate(
    key_id: str,
    grace: Annotated[
        int | None, typer.Option(parser=duration, metavar="DURATION", help="How long the old key lasts; 1h by default.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make a key like this one, and let this one lapse."""
    output.confirm(f"Replace key {key_id}? It stops working after the grace period.", yes)
    _print_new(connect().rotate_key(key_id, grace_seconds=grace), as_json)


@keys.command()
def revoke(key_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Revoke a key, at once. Any key can revoke itself, as `current`."""
    output.confirm(f"Revoke key {key_id}? Whatever uses it stops working.", yes)
    connect().revoke_key(key_id)
    output.report({"revoked": key_id}, as_json, f"Revoked {key_id}.")


def whoami(as_json: AsJson = False) -> None:
    """Show which server and tenant the key leads to, and its roles."""
    client = connect()
    output.print_record({"url": client.url, **dict(client.whoami())}, as_json)

"""`memsteward holds`."""

from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, OnlyUser, Yes, connect

holds = typer.Typer(help="Keep a user's data from being destroyed.", no_args_is_help=True)


@holds.command()
def place(
    user: Annotated[str, typer.Option("--user", "-u", help="Whose data to hold.")],
    reference: Annotated[str, typer.Option(help="Your name for the matter, such as a case number.")],
    as_json: AsJson = False,
) -> None:
    """Place a legal hold."""
    client = connect(user)
    hold = client.place_hold(reference)
    output.print_record(hold, as_json)
    if next(client.paginate(client.export_hold, hold_id=hold.id, limit=1), None) is None:
        output.warn("Nothing is stored about this user so far. Ids are compared exactly, so check the spelling.")


@holds.command("list")
def list_holds(user: OnlyUser = None, as_json: AsJson = False) -> None:
    """List the holds that stand, oldest first."""
    client = connect(user)
    found = sorted(client.paginate(client.list_holds), key=lambda hold: hold.placed_at)
    rows = ((hold.id, hold.user or hold.subject, hold.reference, hold.placed_at) for hold in found)
    output.print_list(found, as_json, ("id", "user", "reference", "placed"), rows, "No holds.")


@holds.command()
def export(
    hold_id: str,
    path: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
) -> None:
    """Write what is stored of a held user and what the hold has kept, a record a line."""
    from memsteward.cli.export_files import write_export

    client = connect()
    counts = write_export(client.paginate(client.export_hold, hold_id=hold_id), path)
    output.warn(f"Exported {output.count(counts.total(), 'record')}.")


@holds.command()
def release(hold_id: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Release a hold. With a user's last one, all that was kept is deleted."""
    output.confirm(f"Release hold {hold_id}? If it is the user's last, all that it kept is deleted for good.", yes)
    connect().release_hold(hold_id)
    output.report({"released": hold_id}, as_json, f"Released {hold_id}.")

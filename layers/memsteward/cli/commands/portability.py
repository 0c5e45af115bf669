"""`memsteward export` and `memsteward import`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from memsteward.cli import output
from memsteward.cli.options import INCOMPLETE_EXIT_CODE, AsJson, Column, Encoding, Groups, IdFile, Ttl, User, connect

Source = Literal["mem0", "agentcore", "messages", "chatgpt", "claude"]


def export(
    user: User = None,
    path: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write; with --file, a folder.")] = None,
    groups: Groups = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON document in place of JSON Lines.")] = False,
    html: Annotated[bool, typer.Option("--html", help="Also write a page to read, beside --output.")] = False,
    ids: IdFile = None,
    column: Column = None,
    encoding: Encoding = None,
) -> None:
    """Write everything held about a user, a record a line, or about each user of a list.

    Only their owner can read the files. --file takes the same lists as `erase`, and writes both forms of each export
    and a `report.csv`.
    """
    # Imported here so that `--help` stays quick.
    from memsteward.cli import export_files, id_files

    if path is None and (html or ids):
        raise typer.BadParameter("--html and --file need a place to write to", param_hint="--output")
    if ids and path:
        if user is not None and user != os.environ.get("MEMSTEWARD_USER"):
            raise typer.BadParameter("give --user or --file, not both")
        export_files.export_all(connect(None, groups), id_files.read_ids(ids, column, encoding), path, as_json=as_json)
        return
    client = connect(user, groups, personal=True)
    counts = export_files.write_export(client.paginate(client.export), path, as_json=as_json, html=html)
    kinds = ", ".join(f"{kind} {number}" for kind, number in counts.items())
    nothing = "Nothing is held about this user. Ids are compared exactly, so check the spelling."
    output.warn(f"Exported {output.count(counts.total(), 'record')}: {kinds}." if counts else nothing)


def import_file(
    file: Annotated[
        Path, typer.Argument(help="A file, - for standard input, or the id of an AgentCore memory.", allow_dash=True)
    ],
    user: User = None,
    as_json: AsJson = False,
    source: Annotated[Source | None, typer.Option("--from", help="Another system's data, for many users.")] = None,
    ttl: Ttl = None,
    into: Annotated[str | None, typer.Option(help="The id of the AgentCore memory here that is to hold it.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be imported.")] = False,
    include_erased: Annotated[
        bool, typer.Option("--include-erased", help="With --from, also bring back what was erased or deleted here.")
    ] = False,
    account: Annotated[str | None, typer.Option(help="The member's uuid, in the export of a Claude team.")] = None,
) -> None:
    """Load a user's export, or move in from another system. It replaces nothing, and can be run again.

    An export may be JSON Lines, a JSON list or the API's saved pages, with the records in their order. It names an
    AgentCore memory by its id, so AgentCore's clients see the data again only in the same tenant. A damaged file
    imports nothing. If anything is left out, the report says why and the exit code is 5.

    With --from, files may be JSON or JSON Lines. A memory holds from when it last changed at its source, a turn keeps
    its time, and both are marked `imported_from`. A time without a zone is taken as UTC, and a message without a time
    is dated today, each with a warning.

    From Mem0, a memory gets the key `mem0-ID`, and `agent_id`, `run_id` and `categories` join its metadata. It never
    outlasts its `expiration_date`. Paused, archived and deleted ones are left out.

    From ChatGPT and Claude, give the ZIP file, its folder or its `conversations.json`. The messages that the person
    last saw are kept, without other branches, thinking, tool calls and attached files.

    In `messages`, `user_id`, `session_id` and `timestamp` may stand on a message or on its conversation, and other
    fields become metadata. What AgentCore has learnt from is not learnt from again.
    """
    if account and source != "claude":
        raise typer.BadParameter("--account goes with --from claude")
    if source:
        # Imported here so that `--help` stays quick.
        from memsteward.cli.moving_in.command import move_in
        from memsteward.cli.moving_in.records import Target

        target = Target(source, user, ttl, into, include_erased, account)
        complete = move_in(connect(), str(file), target, dry_run, as_json)
    elif ttl or into or dry_run or include_erased:
        raise typer.BadParameter("--ttl, --into, --dry-run and --include-erased go with --from")
    else:
        from memsteward.cli.moving_in.exports import import_export, read_export

        records = read_export(file)
        complete = import_export(connect(user, personal=True), records, as_json)
    raise typer.Exit(0 if complete else INCOMPLETE_EXIT_CODE)

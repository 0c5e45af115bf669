"""`memsteward erase`."""

from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import INCOMPLETE_EXIT_CODE, AsJson, Column, Encoding, IdFile, Timeout, Yes, connect


def erase(
    # Never taken from MEMSTEWARD_USER: who is erased should stand on the command line.
    user: Annotated[
        str | None, typer.Option("--user", "-u", help="Whom to erase; a user's own key needs none.")
    ] = None,
    request_id: Annotated[str | None, typer.Option(help="Your reference, which the receipt signs.")] = None,
    block: Annotated[bool, typer.Option("--block", help="Refuse later writes for this user.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the receipt.")] = True,
    timeout: Timeout = 600,
    yes: Yes = False,
    as_json: AsJson = False,
    ids: IdFile = None,
    column: Column = None,
    encoding: Encoding = None,
    folder: Annotated[
        Path | None, typer.Option("--output", "-o", help="With --file, a folder for the report and the receipts.")
    ] = None,
) -> None:
    """Erase everything held about a user, and print the signed receipt; or erase each user of a list.

    With --file, the folder gets a receipt for each id and a `report.csv`. A row's result is `erased`; `MATCHED
    NOBODY` if nothing was stored under that exact id; `held` under a legal hold; or `pending`, `running`, `failed`
    or `not done`. With held or unfinished rows the exit code is 5. Run it again to go on, which does not erase what
    a user has stored since. A folder serves one list. In the report, text that a spreadsheet would run as a formula
    has an apostrophe before it.

    The file is an id a line, or a table with commas, semicolons or tabs and the heading `user`, `user_id` or `id`.
    Ids of one person can share a `request_id`; a row without one gets --request-id, or an id that the run makes up.
    Blank rows, repeated rows and spaces around an id are passed over. A row without an id, or a number that a
    spreadsheet has rounded, stops the command before it starts anything. A short list that is not Unicode needs
    --encoding.
    """
    if (ids is None) != (folder is None) or (ids and user is not None):
        raise typer.BadParameter("give --user, or else both --file and --output")
    client = connect(user)
    identity = client.whoami()
    if ids and folder:
        # Imported here so that `--help` stays quick.
        from memsteward.cli import bulk_erasure, id_files

        listed = id_files.read_ids(ids, column, encoding)
        entries = [entry._replace(request_id=entry.request_id or request_id) for entry in listed]
        whom = f"{output.count(len(entries), 'user')}, from {entries[0].user} to {entries[-1].user},"
        output.confirm(f"Erase {whom} in {identity.tenant} at {client.url}? It cannot be undone.", yes)
        bulk_erasure.erase_all(client, entries, folder, block=block, timeout=timeout if wait else 0, as_json=as_json)
        return
    if not identity.has_user:
        raise typer.BadParameter("name whom to erase", param_hint="--user")
    whom = "this key's user" if user is None else user
    output.confirm(f"Erase everything about {whom} in {identity.tenant} at {client.url}? It cannot be undone.", yes)
    erasure = client.request_erasure(request_id=request_id, block=block)
    if not wait:
        output.print_record(erasure, as_json)
        return
    if erasure.held:
        output.print_record(erasure, as_json)
        output.warn("The data is no longer served, but a legal hold keeps it. The receipt follows the hold's release.")
        raise typer.Exit(INCOMPLETE_EXIT_CODE)
    output.warn(f"Erasure {erasure.id} has started. Waiting for its receipt.")
    receipt = client.wait_for_receipt(erasure, timeout=timeout)
    output.print_record(receipt, as_json)
    if not receipt.user_found:
        output.warn("Nothing was held about this user. Ids are compared exactly, so check the spelling.")

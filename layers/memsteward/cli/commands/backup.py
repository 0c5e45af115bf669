"""`memsteward backup`."""

from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.deployment import DataDir
from memsteward.environment.extras import needing
from memsteward.environment.locations import default_data_dir, is_data_folder
from memsteward.errors import NotFoundError


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    data_dir: DataDir = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Say that this backup is deleted, so that receipts stop counting it.")
    ] = False,
) -> None:
    """Copy a data folder, also while it is served. `serve --data-dir` opens the copy.

    Whenever the copy is opened, it first repeats what was erased, deleted, forgotten, withdrawn, held, revoked or
    restricted in the original since. A document that has lost readers is revoked, and anything else that keeps none of
    its groups gets the group `closed-by-restore`.

    The copy has a document index of its own. If you serve it with --opensearch-url, run `reindex` afterwards.

    A memory that was corrected or retracted since comes back retracted, until it is written again or reaffirmed. Later
    edits of mandatory policy, documents, notebook entries and store items are lost.
    """
    with needing("server"):
        from memsteward.local.backup import back_up, forget_backup

    source = data_dir or default_data_dir()
    if not is_data_folder(source):
        raise NotFoundError(f"{source} is not a memsteward data folder. Name one with --data-dir.")
    if forget:
        forget_backup(source, folder)
        output.say(f"Receipts no longer count {folder}.")
        return
    for warning in back_up(source, folder):
        output.warn(warning)
    output.say(f"Backed up {source} to {folder}. It holds users' data and the server's keys, so keep it private.")

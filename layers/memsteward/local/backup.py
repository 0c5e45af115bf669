"""Copying a data folder while it may be served."""

import os
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

from memsteward.adapters.sqlite_index import SqliteIndex
from memsteward.adapters.sqlite_table import SqliteTable
from memsteward.environment.locations import CREDENTIALS_FILE, TABLES_FILE
from memsteward.errors import ConflictError, InvalidRequestError, NotFoundError, UnavailableError
from memsteward.kernel.indexes import load_index_state
from memsteward.local import reserve
from memsteward.local.folder import open_as_it_is, remember_settings, remembered_settings
from memsteward.local.folder_index import ledgers_of
from memsteward.workflows.erasure.backups import read_lineage, update_lineage
from memsteward.workflows.reindex.coordination import every_tenant

# Each of these is replaced whole, so a plain copy is consistent.
_SMALL_FILES = ("receipt-key.pem", CREDENTIALS_FILE)


def _copy_indexes(source: Path, draft: Path) -> list[str]:
    """An index is copied later than the table, so it is cut down to what the table's copy knows.

    Anything more could never be erased. What it lacks is indexed again when the copy is served.
    """
    backend, left_out = open_as_it_is(draft).backend, []
    assert isinstance(backend.table, SqliteTable)
    with closing(backend.table):
        for space in load_index_state(backend)[0].live:
            if not (file := source / f"{space.name}.db").exists():
                continue
            known = {each.record.revision for call in every_tenant(backend) for each in ledgers_of(call, space.name)}
            try:
                SqliteIndex(file).copy_to(draft / file.name, known)
            except UnavailableError as error:
                SqliteIndex(draft / file.name).drop()
                left_out.append(f"{file.name} was left out, and is rebuilt when the backup is served. {error.detail}")
    return left_out


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _mark_as_backup(copy: SqliteTable, source: Path, target: Path, copied_at: float) -> None:
    """The copy of a backup that was never served is as old as that one, and obeys the same folder."""
    if not read_lineage(copy).dormant:
        update_lineage(copy, source=str(source.resolve()), copied_at=copied_at, dormant=True)
    update_lineage(copy, add=[str(source.resolve())], drop=[str(target.resolve())])


def _copy_table(source: Path, target: Path, draft: Path) -> list[str]:
    warnings, copied_at = [], time.time()
    with closing(SqliteTable(source / TABLES_FILE)) as table:
        # First, so that no receipt that is signed meanwhile overlooks this backup.
        try:
            update_lineage(table, add=[str(target.resolve())])
        except UnavailableError as error:
            warnings.append(f"The data folder could not note this backup, so receipts will not. {error.detail}")
        table.copy_to(draft / TABLES_FILE)
    with closing(SqliteTable(draft / TABLES_FILE)) as copy:
        _mark_as_backup(copy, source, target, copied_at)
    return warnings


def _write(source: Path, target: Path) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="unfinished-", dir=target) as name:
        draft = Path(name)
        warnings = _copy_table(source, target, draft)
        # After the table, so that the key of every receipt in it exists.
        for small in _SMALL_FILES:
            if (source / small).exists():
                shutil.copyfile(source / small, draft / small)
        # A backup that is opened must not write to the OpenSearch index of a folder that may still be served.
        if settings := remembered_settings(source):
            remember_settings(draft, settings.model_copy(update={"search_kind": "embedded", "search_url": ""}))
        warnings += _copy_indexes(source, draft)
        # The table goes last, so that a backup that was cut off is not a data folder.
        for file in sorted(draft.iterdir(), key=lambda file: file.name == TABLES_FILE):
            file.chmod(0o600)
            _flush(file)
            file.rename(target / file.name)
    _flush(target)
    return warnings


def back_up(source: Path, target: Path) -> list[str]:
    """Write a data folder with the state of one moment. Returns warnings."""
    if target.resolve().is_relative_to(source.resolve()):
        raise InvalidRequestError(f"{target} is inside the data folder. Choose a place outside it.")
    reserve.release_if_full(source)
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ConflictError(f"{target} exists and is not an empty folder. Choose a new one.")
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _write(source, target)
    except OSError as error:
        raise UnavailableError(f"The backup cannot be written to {target}: {error.strerror}.") from None


def forget_backup(source: Path, target: Path) -> None:
    """A backup that is missing may only have been moved, so it counts until the operator says that it is deleted."""
    with closing(SqliteTable(source / TABLES_FILE)) as table:
        known = read_lineage(table).copies
        if str(target.resolve()) not in known:
            raise NotFoundError(f"{target} is not among the known copies: {', '.join(known) or 'there are none'}.")
        if (target / TABLES_FILE).exists():
            raise ConflictError(f"{target} still holds data. Delete it first.")
        update_lineage(table, drop=[str(target.resolve())])

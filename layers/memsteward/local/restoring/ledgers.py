"""Finding the folders whose ledgers are newer than a backup's."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memsteward.adapters.sqlite_table import SqliteTable
from memsteward.environment.locations import TABLES_FILE
from memsteward.errors import UnavailableError
from memsteward.kernel import owners
from memsteward.kernel.records import scan
from memsteward.ports import Table
from memsteward.workflows.erasure.backups import read_lineage


@contextmanager
def open_ledger(folder: Path, own_folder: Path, own: Table) -> Iterator[Table]:
    """The table of another folder of the same deployment. It raises `UnavailableError` for any other folder."""
    file = folder / TABLES_FILE
    try:
        if file.samefile(own_folder / TABLES_FILE):
            raise UnavailableError("That is now the backup itself.")
    except OSError as error:
        raise UnavailableError(f"Its {TABLES_FILE} cannot be read: {error.strerror}.") from None
    with closing(SqliteTable(file)) as table:
        tenants = scan(own, owners.TenantName, owners.TENANT_DIRECTORY.everything)
        keys = [owners.tenant_key(entry.record.id) for entry in tenants]
        if keys and not table.get_many(keys):
            raise UnavailableError("It holds another deployment.")
        yield table


def served_copies(paths: list[str], own_folder: Path, own: Table) -> Iterator[Table]:
    """Those of the copies, and of their copies, that were served. A restore makes one of them the live folder."""
    known = list(paths)
    for path in known:
        with suppress(UnavailableError), open_ledger(Path(path), own_folder, own) as table:
            lineage = read_lineage(table)
            if not lineage.dormant:
                known.extend(other for other in lineage.copies if other not in known)
                yield table

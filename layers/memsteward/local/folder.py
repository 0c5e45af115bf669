"""The data folder of a local deployment."""

from contextlib import closing
from pathlib import Path

from memsteward.adapters.sqlite_table import SqliteTable
from memsteward.environment.locations import TABLES_FILE, is_data_folder
from memsteward.environment.private_files import make_folder, write_private
from memsteward.kernel.indexes import INDEX_STATE_KEY, IndexState
from memsteward.kernel.records import load
from memsteward.local import reserve
from memsteward.local.index_homes import FolderIndexes
from memsteward.local.restoring.opening import LedgerChoice, obey_newer_ledger
from memsteward.local.runner import Runner
from memsteward.runtime import wiring
from memsteward.runtime.settings import Settings

# So that a command run beside the server uses the same index and models.
_SETTINGS_FILE = "settings.json"
# Held by the one process that works on the folder's jobs.
LOCK_FILE = "server.lock"


def remember_settings(data_dir: Path, settings: Settings) -> None:
    write_private(data_dir / _SETTINGS_FILE, settings.model_dump(include={"search_kind", "search_url", "embedder"}))


def remembered_settings(data_dir: Path) -> Settings | None:
    file = data_dir / _SETTINGS_FILE
    return Settings.model_validate_json(file.read_bytes()) if file.exists() else None


def embedder_in_use(data_dir: Path) -> str | None:
    """That of the folder's index, or of the one that a server was building. A reindex may have changed it."""
    if not is_data_folder(data_dir):
        return None
    reserve.release_if_full(data_dir)
    with closing(SqliteTable(data_dir / TABLES_FILE)) as table:
        stored = load(table, IndexState, INDEX_STATE_KEY)
    if stored is None:
        return None
    state = stored.record
    is_moving = state.automatic and state.phase != "promoted"
    space = state.standby if is_moving and state.standby else state.active
    return None if space.embedder == "none" else space.embedder


def open_as_it_is(data_dir: Path, settings: Settings | None = None) -> Runner:
    """Only for a folder from which nothing will be served."""
    make_folder(data_dir)
    reserve.release_if_full(data_dir)
    settings = settings or remembered_settings(data_dir) or Settings(search_kind="embedded")
    runner = Runner()
    runner.backend = wiring.local_backend(settings, data_dir, runner, runner)
    if settings.search_kind != "none":
        runner.backend.open_index = FolderIndexes(runner.backend, data_dir, settings)
    return runner


def open_folder(data_dir: Path, settings: Settings | None = None, ledger: LedgerChoice | None = None) -> Runner:
    """A runner with its backend. Without `settings`, those that the folder was last served with."""
    runner = open_as_it_is(data_dir, settings)
    try:
        obey_newer_ledger(runner, data_dir / LOCK_FILE, ledger or LedgerChoice())
    except BaseException:
        close_folder(runner)
        raise
    return runner


def close_folder(runner: Runner) -> None:
    if isinstance(table := runner.backend.table, SqliteTable):
        table.close()

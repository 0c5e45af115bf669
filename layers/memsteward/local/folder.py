"""The data folder of a local deployment."""

import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

from memsteward.adapters.sqlite_table import SqliteTable
from memsteward.errors import UnavailableError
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


def _replace(path: Path, text: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_private(path: Path, content: object) -> None:
    """Write JSON that only its owner can read, and that no reader sees half of."""
    text = json.dumps(content)
    try:
        # What is unchanged needs no room, so a server can restart on a full disk.
        if path.exists() and path.read_bytes() == text.encode():
            path.chmod(0o600)
        else:
            _replace(path, text)
    except OSError as error:
        raise UnavailableError(f"{path} cannot be written: {error.strerror}.") from None


def make_folder(data_dir: Path) -> None:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"The data folder {data_dir} cannot be made: {error.strerror}.") from None


def remember_settings(data_dir: Path, settings: Settings) -> None:
    write_private(data_dir / _SETTINGS_FILE, settings.model_dump(include={"search_kind", "search_url", "embedder"}))


def remembered_settings(data_dir: Path) -> Settings | None:
    file = data_dir / _SETTINGS_FILE
    return Settings.model_validate_json(file.read_bytes()) if file.exists() else None


def embedder_in_use(data_dir: Path) -> str | None:
    """That of the folder's index, or of the one that a server was building. A reindex may have changed it."""
    if not (data_dir / "tables.db").exists():
        return None
    reserve.release_if_full(data_dir)
    with closing(SqliteTable(data_dir / "tables.db")) as table:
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
    if runner.backend.open_index:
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

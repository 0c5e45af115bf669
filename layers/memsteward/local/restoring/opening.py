"""Whether a folder may be opened, and the purge that comes first. What only a backup needs is imported late."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from memsteward.errors import ConflictError, UnavailableError
from memsteward.kernel.faults import logger
from memsteward.local.runner import Runner
from memsteward.workflows.erasure.backups import read_lineage, update_lineage

# A longer purge goes on in the background.
_PURGE_SECONDS = 30


class LedgerChoice(NamedTuple):
    """What an operator passed to `serve`."""

    folder: Path | None = None
    accept_stale: bool = False


def _take(runner: Runner, data_dir: Path, source: Path, *, named: bool) -> None:
    from memsteward.local.restoring import ledgers, tenants

    own = runner.backend.table
    lineage = read_lineage(own)
    with ledgers.open_ledger(source, data_dir, own) as newer:
        theirs = read_lineage(newer)
        if theirs.dormant and not (named and (theirs.copied_at or 0) > (lineage.copied_at or 0)):
            raise UnavailableError("It is itself a backup, whose ledger is behind.")
        tenants.take_from(runner.backend, newer)
        # The backup may have been moved or copied since, and a later restore must find it. The disk may be read-only.
        with suppress(UnavailableError):
            update_lineage(newer, add=[str(data_dir.resolve())])
    if lineage.dormant or named:
        for served in ledgers.served_copies(theirs.copies, data_dir, own):
            tenants.take_from(runner.backend, served)
        place = str(source.resolve())
        update_lineage(own, add=[place, *theirs.copies], drop=[str(data_dir.resolve())], source=place)


def _purge(runner: Runner, lock_file: Path) -> None:
    """Beside a server, the work is left to it. What is still to be purged is unreadable meanwhile."""
    from memsteward.workflows.erasure.tenants import replay_erasures, take_back_erased_gifts

    take_back_erased_gifts(runner.backend)
    replay_erasures(runner.backend)
    update_lineage(runner.backend.table, owes_purge=False)
    with suppress(Timeout), FileLock(lock_file, blocking=False):
        runner.finish_erasures(_PURGE_SECONDS)


def obey_newer_ledger(runner: Runner, lock_file: Path, choice: LedgerChoice) -> None:
    """A backup does this each time that it is opened, since the folder that it came from may still be in use."""
    data_dir, lineage = lock_file.parent, read_lineage(runner.backend.table)
    source = choice.folder or lineage.source
    if source is None:
        return
    try:
        _take(runner, data_dir, Path(source), named=choice.folder is not None)
    except UnavailableError as error:
        problem = f"The erasures, withdrawals, holds and revocations in {source} cannot be taken. {error.detail}"
        if choice.accept_stale:
            logger.warning("%s Repeat those that were made after the backup.", problem)
        elif lineage.dormant or choice.folder:
            raise ConflictError(
                f"{data_dir} is a backup, and would undo what was done after it. {problem} "
                f"Run `memsteward serve --data-dir {data_dir}` with `--ledger FOLDER` to name the newest data folder, "
                "or with `--accept-stale-ledger` if that is lost."
            ) from None
    if read_lineage(runner.backend.table).owes_purge:
        _purge(runner, lock_file)

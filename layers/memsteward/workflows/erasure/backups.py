"""The other copies of a data folder that it knows of. No erasure reaches them until they are opened."""

from collections.abc import Iterable
from contextlib import suppress

from pydantic import Field

from memsteward.domain.items import ConditionFailedError, Key
from memsteward.kernel.records import Record, changed, load, put_over
from memsteward.ports import Table

_KEY = Key("control", "deployment", "lineage")


class Lineage(Record):
    """It lies in the table, so that it travels with the data however that is copied."""

    KIND = "lineage"

    # The paths of this folder's backups, and of the folder that it was restored from.
    copies: list[str] = Field(default_factory=list)
    # For a backup: the folder whose ledger it obeys, and when it was copied.
    source: str | None = None
    copied_at: float | None = None
    # True until a backup is first served. Its own ledger is then known to be behind.
    dormant: bool = False
    # Set while the data that a newer ledger has ended is still to be purged.
    owes_purge: bool = False


def read_lineage(table: Table) -> Lineage:
    stored = load(table, Lineage, _KEY)
    return stored.record if stored else Lineage()


def update_lineage(table: Table, *, add: Iterable[str] = (), drop: Iterable[str] = (), **fields: object) -> None:
    """`add` and `drop` are paths of copies."""
    added, dropped = set(add), set(drop)
    while True:
        stored = load(table, Lineage, _KEY)
        before = stored.record if stored else Lineage()
        after = changed(before, copies=sorted({*before.copies, *added} - dropped), **fields)
        if after == before:
            return
        with suppress(ConditionFailedError):
            table.write([put_over(stored, _KEY, after)])
            return

"""The table port on one SQLite file, which many threads and several processes may share."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memsteward.adapters.sqlite_connections import Connections
from memsteward.domain.items import (
    ABSENT,
    ANY,
    DUE_PAGE,
    MAX_PAGE_BYTES,
    TABLE_NAMES,
    ConditionFailedError,
    Delete,
    Item,
    Key,
    Operation,
    Page,
    Put,
    Range,
    TableName,
    check_transaction,
)
from memsteward.ports import InProcess

# Both tables share a file because a WAL transaction is atomic only within one.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS {0} (
    pk TEXT NOT NULL, sk TEXT NOT NULL, revision TEXT NOT NULL, kind TEXT NOT NULL, schema INTEGER NOT NULL,
    due INTEGER, ttl INTEGER, due_shard INTEGER NOT NULL, fields BLOB NOT NULL, payload BLOB NOT NULL,
    PRIMARY KEY (pk, sk));
CREATE INDEX IF NOT EXISTS {0}_due ON {0} (due_shard, due, pk, sk) WHERE due IS NOT NULL;
CREATE INDEX IF NOT EXISTS {0}_ttl ON {0} (ttl) WHERE ttl IS NOT NULL;
"""
# Every partition that ever held an item, so that erasing any other needs no rewrite. A trigger keeps the list.
# A file from before the list may have traces of any partition, which `*` stands for.
_HISTORY = (
    "CREATE TABLE used_partitions (pk TEXT PRIMARY KEY) WITHOUT ROWID",
    "INSERT INTO used_partitions SELECT pk FROM data UNION SELECT '*' WHERE EXISTS (SELECT 1 FROM control)",
    "CREATE TRIGGER note_partition AFTER INSERT ON data"
    " WHEN NOT EXISTS (SELECT 1 FROM used_partitions WHERE pk = new.pk)"
    " BEGIN INSERT INTO used_partitions VALUES (new.pk); END",
)
_HAS_HISTORY = "SELECT 1 FROM sqlite_master WHERE name = 'used_partitions'"
_COLUMNS = "sk, revision, kind, schema, fields, payload, due, ttl"
_AT_KEY = "WHERE pk = ? AND sk = ?"


def _item(table: TableName, partition: str, row: Sequence[Any]) -> Item:
    return Item(Key(table, partition, row[0]), *row[1:])


def _read(db: sqlite3.Connection, key: Key) -> Item | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM {key.table} {_AT_KEY}", key[1:]).fetchone()
    return row and _item(key.table, key.partition, row)


class SqliteTable(InProcess):
    def __init__(self, path: Path) -> None:
        self._connections = Connections(path)
        # Purged partitions, and whether the file was rewritten since. After a crash it is simply rewritten again.
        self._rewritten_since_purge: dict[str, bool] = {}
        self._rewriting = False
        with self._connections.writer() as db:
            db.executescript("".join(_SCHEMA.format(name) for name in TABLE_NAMES))
            # Asked first without a transaction, so that opening the file does not wait for another process's write.
            if not db.execute(_HAS_HISTORY).fetchall():
                with self._connections.transaction():
                    for statement in () if db.execute(_HAS_HISTORY).fetchall() else _HISTORY:
                        db.execute(statement)

    def close(self) -> None:
        self._connections.close()

    def get(self, key: Key) -> Item | None:
        with self._connections.reader() as db:
            return _read(db, key)

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        with self._connections.reader() as db, db:
            db.execute("BEGIN")
            return {key: item for key in keys if (item := _read(db, key))}

    def query(self, span: Range, *, limit: int | None = None, descending: bool = False) -> Page:
        statement = (
            f"SELECT {_COLUMNS} FROM {span.table} WHERE pk = ? AND sk BETWEEN ? AND ? "
            f"ORDER BY sk {'DESC' if descending else 'ASC'}"
        )
        items: list[Item] = []
        size = 0
        with self._connections.reader() as db:
            rows = db.execute(statement, (span.partition, *span.bounds))
            for row in rows:
                if row[0] in (span.after, span.before):
                    continue
                if len(items) == limit or size >= MAX_PAGE_BYTES:
                    rows.close()
                    return Page(items, items[-1].key.sort)
                items.append(_item(span.table, span.partition, row))
                size += items[-1].size
        return Page(items, None)

    def write(self, operations: Sequence[Operation]) -> None:
        check_transaction(operations)
        with self._connections.transaction() as db:
            for operation in operations:
                self._apply(db, operation)

    def _apply(self, db: sqlite3.Connection, operation: Operation) -> None:
        key = operation.key
        if operation.expected != ANY:
            row = db.execute(f"SELECT revision FROM {key.table} {_AT_KEY}", key[1:]).fetchone()
            if (row[0] if row else ABSENT) != operation.expected:
                raise ConditionFailedError
        self._rewritten_since_purge.pop(key.partition, None)
        if isinstance(operation, Put):
            item = operation.item
            attributes = (item.revision, item.kind, item.schema, item.due, item.ttl, key.due_shard)
            db.execute(
                f"INSERT OR REPLACE INTO {key.table} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*key[1:], *attributes, item.fields, item.payload),
            )
        elif isinstance(operation, Delete):
            db.execute(f"DELETE FROM {key.table} {_AT_KEY}", key[1:])

    def delete_many(self, keys: Sequence[Key]) -> None:
        with self._connections.transaction() as db:
            for key in keys:
                self._apply(db, Delete(key))

    def due(
        self, table: TableName, shard: int, until: float, *, after: tuple[int, Key] | None = None, since: int = 0
    ) -> list[tuple[int, Key]]:
        position = (after[0], *after[1][1:]) if after else (since, "", "")
        with self._connections.reader() as db:
            rows = db.execute(
                f"SELECT due, pk, sk FROM {table} WHERE due_shard = ? AND due <= ? AND (due, pk, sk) > (?, ?, ?) "
                "ORDER BY due, pk, sk LIMIT ?",
                (shard, until, *position, DUE_PAGE),
            )
            return [(due, Key(table, partition, sort)) for due, partition, sort in rows]

    def drop_lapsed(self, now: float) -> None:
        """What DynamoDB's native TTL does by itself."""
        with self._connections.transaction() as db:
            for name in TABLE_NAMES:
                db.execute(f"DELETE FROM {name} WHERE ttl <= ?", (now,))

    def has_held(self, partition: str) -> bool:
        with self._connections.reader() as db:
            return bool(db.execute("SELECT 1 FROM used_partitions WHERE pk IN (?, '*')", (partition,)).fetchall())

    def note_purged(self, partition: str) -> None:
        with self._connections.writer():
            self._rewritten_since_purge[partition] = False

    def scrub(self, partition: str | None = None) -> None:
        """Deleted rows can stay in the gaps of rearranged pages, so the file is rewritten. Reads go on meanwhile."""
        with self._connections.writer() as db:
            if partition is None or (
                not self._rewritten_since_purge.pop(partition, False) and self.has_held(partition)
            ):
                self._rewrite(db)
        # Even a write that was never committed can have left bytes in the log.
        self._connections.empty_log()

    def _rewrite(self, db: sqlite3.Connection) -> None:
        self._rewriting = True
        try:
            db.execute("VACUUM")
            db.execute("DELETE FROM used_partitions WHERE pk = '*'")
            self._rewritten_since_purge = dict.fromkeys(self._rewritten_since_purge, True)
            # Copying the rewrite out of the log holds up writes just as long.
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            self._rewriting = False

    def is_rewriting(self) -> bool:
        return self._rewriting

    def copy_to(self, path: Path) -> None:
        """Write the state of one moment to a new file, without what was deleted. Reads and writes go on."""
        with self._connections.reader() as db:
            db.execute("VACUUM INTO ?", (str(path),))

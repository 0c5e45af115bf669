import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from memsteward.adapters.sqlite_table import SqliteTable
from memsteward.domain.items import ConditionFailedError, Item, Key, Put, Range
from memsteward.errors import UnavailableError

PATIENCE = 60
A, B = Key("data", "ada", "a"), Key("data", "bob", "b")


@pytest.fixture
def table(tmp_path):
    with closing(SqliteTable(tmp_path / "t.db")) as opened:
        yield opened


def put(key, revision, **expected):
    return Put(Item(key, str(revision), "note", 1, b"{}"), **expected)


@pytest.mark.parametrize("statement", ["COMMIT", "VACUUM"])
def test_reads_go_on_during_a_write_and_a_rewrite(table, statement):
    table.write([put(A, 1)])
    reached, released = threading.Event(), threading.Event()

    def hold(text):
        if text == statement:
            reached.set()
            released.wait(PATIENCE)

    with table._connections.writer() as db:
        db.set_trace_callback(hold)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(table.scrub) if statement == "VACUUM" else pool.submit(table.write, [put(A, 2)])
        assert reached.wait(PATIENCE)
        seen = [table.get(A), table.get_many([A])[A], *table.query(Range("data", "ada")).items]
        assert [item.revision for item in seen] == ["1"] * 3
        assert not writing.done()
        released.set()
        writing.result()


def test_threads_lose_no_update_and_see_no_half_of_one_beside_rewrites(table):
    table.write([put(A, 0), put(B, 0)])
    start = threading.Barrier(8)

    def count():
        start.wait(PATIENCE)
        done = 0
        while done < 10:
            both = table.get_many([A, B])
            seen = both[A].revision
            assert seen == both[B].revision
            with suppress(ConditionFailedError):
                table.write([put(A, int(seen) + 1, expected=seen), put(B, int(seen) + 1)])
                done += 1
        table.scrub()

    with ThreadPoolExecutor(8) as pool:
        for counting in [pool.submit(count) for _ in range(8)]:
            counting.result()
    assert table.get(A).revision == "80"


def test_a_file_without_history_may_hold_traces_of_anyone_until_it_is_rewritten(table, tmp_path):
    table.write([put(A, 1), put(Key("control", "tenant", "t"), 1)])
    with closing(sqlite3.connect(tmp_path / "t.db")) as db:
        db.executescript("DROP TRIGGER note_partition; DROP TABLE used_partitions")
    with closing(SqliteTable(tmp_path / "t.db")) as upgraded:
        assert upgraded.has_held("bob")
        upgraded.scrub("bob")
        assert (upgraded.has_held("ada"), upgraded.has_held("bob")) == (True, False)


def test_a_closed_table_is_unavailable(table):
    table.close()
    with pytest.raises(UnavailableError, match="closed"):
        table.get(A)

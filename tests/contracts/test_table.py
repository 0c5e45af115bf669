"""What every adapter of the table port must do."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from memsteward.adapters.sqlite_table import SqliteTable
from memsteward.domain.items import ABSENT, Check, ConditionFailedError, Delete, Item, Key, Put, Range
from memsteward.kernel.records import pages, random_id
from memsteward.workflows.retention import due_entries
from tests.support.dynamo import dynamo_table


@pytest.fixture(params=["sqlite", "dynamodb"])
def table(request, tmp_path):
    with closing(SqliteTable(tmp_path / "t.db")) if request.param == "sqlite" else dynamo_table() as opened:
        yield opened


def item(sort, partition="p", name="data", fields=b"{}", **attributes):
    return Item(Key(name, partition, sort), random_id(), "thing", 1, fields, **attributes)


def store(table, *items):
    for start in range(0, len(items), 10):
        table.write([Put(each) for each in items[start : start + 10]])


def sorts(table, span, **options):
    return [each.key.sort for page in pages(table, span, **options) for each in page]


def test_an_item_comes_back_whole(table):
    full = item("a", fields='{"k":"é\\u0000"}'.encode(), payload=bytes(range(256)), due=5, ttl=2_000_000_000)
    bare = item("b")
    store(table, full, bare)
    assert (table.get(full.key), table.get(bare.key), table.get(Key("data", "p", "c"))) == (full, bare, None)


def test_the_two_tables_are_apart_but_share_transactions_and_batches(table):
    control, data = item("a", name="control"), item("a")
    store(table, control, data)
    assert table.get_many([control.key, data.key, data.key, Key("data", "p", "none")]) == {
        control.key: control,
        data.key: data,
    }
    assert table.get_many([]) == {}


@pytest.mark.parametrize(
    "operation", [lambda old, rev: Put(item("a"), rev), lambda o, r: Delete(o.key, r), lambda o, r: Check(o.key, r)]
)
@pytest.mark.parametrize("expected", [ABSENT, "stale"])
def test_a_failed_condition_writes_nothing(table, operation, expected):
    old, other = item("a"), item("b", name="control")
    store(table, old)
    with pytest.raises(ConditionFailedError):
        table.write([Put(other, ABSENT), operation(old, expected)])
    assert (table.get(old.key), table.get(other.key)) == (old, None)
    table.write([Put(other, ABSENT), operation(old, old.revision)])
    assert table.get(other.key) == other


def test_a_revision_is_not_met_by_an_absent_item(table):
    with pytest.raises(ConditionFailedError):
        table.write([Put(item("a"), "gone")])


@pytest.mark.parametrize("size", [None, 1, 2])
def test_ranges_are_ordered_and_exclude_their_bounds(table, size):
    store(table, *(item(sort) for sort in ("a#1", "a#2", "a#3", "a#4", "a", "ab#1", "b#1")), item("a#9", "other"))
    span = Range("data", "p", "a#")
    assert sorts(table, span, size=size) == ["a#1", "a#2", "a#3", "a#4"]
    assert sorts(table, span, size=size, descending=True) == ["a#4", "a#3", "a#2", "a#1"]
    for descending in (False, True):
        between = sorts(table, replace(span, after="a#1", before="a#4"), size=size, descending=descending)
        assert sorted(between) == ["a#2", "a#3"]
    assert sorts(table, replace(span, after="a#4", before="a#1"), size=size) == []
    assert len(sorts(table, Range("data", "p"), size=size)) == 7
    assert len(table.query(replace(span, after="a#0"), limit=2).items) == 2


def test_a_page_is_about_a_megabyte(table):
    store(table, *(item(str(number), payload=b"x" * 300_000) for number in range(8)))
    assert len(table.query(Range("data", "p")).items) <= 4
    assert len(sorts(table, Range("data", "p"))) == 8


def test_batches_of_any_size(table):
    many, neighbour = [item(f"{number:03}") for number in range(130)], item("001", "neighbour")
    store(table, *many, neighbour)
    keys = [each.key for each in many]
    assert len(table.get_many(keys)) == 130
    table.delete_many([*keys, keys[0], Key("data", "p", "never there")])
    table.delete_many([])
    assert (sorts(table, Range("data", "p")), table.get(neighbour.key)) == ([], neighbour)


def test_due_items_are_found_oldest_first_across_pages(table, monkeypatch):
    monkeypatch.setattr(f"{type(table).__module__}.DUE_PAGE", 2)
    store(table, *(item(f"{number:03}", due=1 + number // 10) for number in range(60)), item("never"))
    found = list(due_entries(table, 5.5))
    assert sorted(key.sort for _, key in found) == [f"{number:03}" for number in range(50)]
    assert [due for due, _ in found] == sorted(due for due, _ in found)
    assert {due for shard in range(8) for due, _ in table.due("data", shard, 5, since=4)} == {4, 5}


@pytest.mark.parametrize(
    "operations",
    [
        [],
        [Put(item(str(number))) for number in range(101)],
        [Put(item("a")), Check(Key("data", "p", "a"), ABSENT)],
        [Put(item("a", payload=b"x" * 400_000))],
        [Put(item(str(number), payload=b"x" * 390_000)) for number in range(11)],
        [Put(item("x" * 1025))],
    ],
    ids=["empty", "101 items", "one item twice", "item size", "transaction size", "key length"],
)
def test_dynamodbs_limits_hold_everywhere(table, operations):
    with pytest.raises(ValueError, match=r"transaction|item|key"):
        table.write(operations)
    assert sorts(table, Range("data", "p")) == []


def test_concurrent_compare_and_set_loses_nothing(table):
    store(table, item("counter", fields=b"0"))

    def add_one(_):
        while True:
            old = table.get(Key("data", "p", "counter"))
            with suppress(ConditionFailedError):
                return table.write([Put(item("counter", fields=b"%d" % (int(old.fields) + 1)), old.revision)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    assert table.get(Key("data", "p", "counter")).fields == b"40"

"""What in a user's own notebooks rests on a turn, a consent or a mark."""

from collections.abc import Callable, Iterator
from functools import partial

from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.records import Mark
from memsteward.features.claims.writings import Gathered, Wanted, Writing
from memsteward.features.notebooks.authors import shared_writings
from memsteward.features.notebooks.entries import EntryRecord, LearntFrom
from memsteward.features.notebooks.operations import load_entry, remove_entry, save_entry
from memsteward.features.notebooks.records import Book, NotebookHead
from memsteward.features.notebooks.withholding import Sieve
from memsteward.kernel.call import Call
from memsteward.kernel.projects import DropLearntEntries, own_notebooks_area
from memsteward.kernel.records import Stored, changed, scan
from memsteward.kernel.transaction import Transaction, transact

Covers = Callable[[LearntFrom], bool]


def _read(call: Call, project: str, *, with_entries: bool = True) -> Book:
    return Book.read(call, call.tenant.ref("project", project), "user", with_entries=with_entries)


def _own_books(call: Call) -> Iterator[Book]:
    for head in scan(call.table, NotebookHead, own_notebooks_area(call).everything):
        yield _read(call, head.record.project)


def writings_in(call: Call, head: Stored[NotebookHead]) -> Iterator[Writing]:
    book = _read(call, head.record.project)
    yield from map(book.as_writing, book.written)


def gather(call: Call, _: Wanted) -> Gathered:
    own = [book.as_writing(each) for book in _own_books(call) for each in book.written]
    return Gathered([*own, *shared_writings(call)], True)


def _own_entries(call: Call) -> Iterator[tuple[str, EntryRecord]]:
    return ((book.require_head().record.project, entry) for book in _own_books(call) for entry in book.entries)


def learnt_from(call: Call, covers: Covers) -> list[tuple[str, EntryRecord]]:
    """The entries that have such a source, each with its project."""
    return [(project, entry) for project, entry in _own_entries(call) if any(map(covers, entry.sources))]


def _drop_sources(project: str, key: str, covers: Covers, transaction: Transaction) -> None:
    book = _read(transaction.call, project, with_entries=False)
    entry = load_entry(book, key)
    if entry is None or not any(map(covers, entry.record.sources)):
        return
    if left := [source for source in entry.record.sources if not covers(source)]:
        save_entry(transaction, book, book.require_head().record, changed(entry.record, sources=left), entry)
    else:
        remove_entry(transaction, book, entry)


def cascade(call: Call, covers: Covers) -> None:
    """Take these sources from every entry. An entry goes with its last one."""
    for project, entry in learnt_from(call, covers):
        transact(call, "user", partial(_drop_sources, project, entry.key, covers))


def drop_unconsented(call: Call, _: Stored[DropLearntEntries]) -> None:
    cascade(call, lambda source: not source.has_consent(call))


def withheld_entries(call: Call, marks: Marks) -> list[tuple[str, EntryRecord]]:
    """The entries whose sources these marks withhold, each with its project."""
    if not marks.withholds:
        return []
    sieve = Sieve(call, marks)
    return [(project, entry) for project, entry in _own_entries(call) if sieve.withholds_source_of(entry)]


def relies_on(call: Call, mark: Mark) -> bool:
    return bool(mark.places and withheld_entries(call, read_marks(call).only(mark.claim)))

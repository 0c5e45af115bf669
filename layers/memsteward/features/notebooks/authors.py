"""What a member wrote into a project's notebook, so that their forgetting reaches its other readers.

An entry names its author by a random token, which only a pointer in that member's partition explains. So after an
erasure nothing says who wrote it, and what was withheld stays so.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from memsteward.features.claims.marks import read_marks
from memsteward.features.claims.writings import Writing
from memsteward.features.notebooks.entries import Authored, EntryRecord
from memsteward.features.notebooks.records import Book, NotebookHead, open_to_write
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import NO_CONDITIONS
from memsteward.kernel.deletions import Deletion
from memsteward.kernel.records import Area, Record, Stored, changed, load, random_id, ref_of, scan
from memsteward.kernel.transaction import Transaction, revisit, transact
from memsteward.models.admin import DAY
from memsteward.models.notebooks import NotebookScope
from memsteward.routes import PERSONAL

_RECHECK_SECONDS = 30 * DAY


class Author(Record):
    """The last part of its key is the project's ref."""

    KIND = "notebook_author"

    token: str


def _area(call: Call) -> Area:
    return call.areas.user_partition.within("authored")


def author_in(call: Call, project: str, scope: NotebookScope) -> str:
    """The token for what the caller is about to write. It is empty in their own notebook, or without a user."""
    if scope == "user" or call.caller.user_ref is None or not call.caller.has_role(*PERSONAL):
        return ""

    def plan(transaction: Transaction) -> str:
        key = _area(call).key(call.tenant.ref("project", project))
        stored = load(call.table, Author, key)
        if stored is None:
            open_to_write(call, project, scope, with_entries=False)
            stored = transaction.put(key, Author(token=random_id()), due=call.now + _RECHECK_SECONDS)
        return stored.record.token

    return transact(replace(call, conditions=NO_CONDITIONS), "user", plan)


def _book(call: Call, author: Stored[Author]) -> Book:
    return Book.read(call, ref_of(author.key), "project")


def _own(book: Book, author: Stored[Author]) -> list[Authored]:
    return [each for each in book.written if each.author == author.record.token]


def shared_writings(call: Call) -> Iterator[Writing]:
    for author in scan(call.table, Author, _area(call).everything):
        book = _book(call, author)
        yield from map(book.as_writing, _own(book, author))


def _update_one(author: Stored[Author], transaction: Transaction) -> bool:
    """Whether an entry or the status was out of step with its author's marks."""
    call = transaction.call
    book, marks = _book(call, author), read_marks(call)
    for old in _own(book, author):
        effects = marks.effects_on(call, book.as_writing(old))
        withheld = sorted({effect.id for effect in effects if effect.withholds})
        superseded = sorted({effect.id for effect in effects if not effect.withholds})
        if (withheld, superseded) == (old.withheld_sentences, old.superseded_sentences):
            continue
        head = book.require_head()
        new = old.model_copy(update={"withheld_sentences": withheld, "superseded_sentences": superseded})
        record = changed(head.record, version=head.record.version + 1)
        if isinstance(new, EntryRecord):
            # The head is written too, so a write of this entry since the book was read fails the transaction.
            key = book.entry_key(head, new.key)
            transaction.put(key, new, replaces=load(call.table, EntryRecord, key))
            deletions.note_at(transaction, "cut", key, new.incarnation, state=withheld)
        else:
            record = changed(record, status=new)
            deletions.note(transaction, head, "cut", state=withheld)
        book.save(transaction, record)
        return True
    return False


def cut_again(transaction: Transaction, stored: Stored[EntryRecord | NotebookHead], note: Deletion) -> None:
    """For a restore. The author's marks cannot do it, because they go with the author's erasure."""
    record = stored.record
    old = record if isinstance(record, EntryRecord) else record.status
    if old is None or old.updated_at > note.at or set(note.state) <= set(old.withheld_sentences):
        return
    new = old.model_copy(update={"withheld_sentences": sorted({*old.withheld_sentences, *note.state})})
    transaction.update(stored, new if isinstance(new, EntryRecord) else changed(record, status=new))


def follow_marks(call: Call) -> None:
    """Other readers do not know the author's marks, so each entry is told which of its sentences they affect."""
    call = replace(call, conditions=NO_CONDITIONS)
    for author in scan(call.table, Author, _area(call).everything):
        while transact(call, "shared", partial(_update_one, author)):
            pass


def expire_author(call: Call, due: Stored[Author]) -> None:
    def plan(transaction: Transaction, author: Stored[Author]) -> None:
        if _book(call, author).head:
            transaction.update(author, author.record, due=call.now + _RECHECK_SECONDS)
        else:
            transaction.delete(author)

    revisit(call, due, plan)

"""The routes that read a notebook and change its entries and groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memsteward import limits
from memsteward.errors import InvalidRequestError, LimitExceededError, NotFoundError
from memsteward.features.notebooks.authors import author_in
from memsteward.features.notebooks.content import check_entry
from memsteward.features.notebooks.entries import EntryRecord, LearntFrom
from memsteward.features.notebooks.records import (
    Book,
    Members,
    NotebookHead,
    open_book,
    open_to_write,
    owner_for,
    show_entry,
)
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load, random_id
from memsteward.kernel.resources import etag_of
from memsteward.kernel.transaction import Transaction, no_answer, replay_fields, transact
from memsteward.models.notebooks import EntryInput, Notebook, NotebookEntry, NotebookInput, NotebookScope


def get_notebook(call: Call, project: str, scope: NotebookScope = "user", include_empty: bool = False) -> Notebook:
    """Read a notebook without opening a run. `include_empty` also finds one of which only the groups are left."""
    book = open_book(call, project, scope)
    return book.show(book.head_or_new(project) if include_empty and book.groups else book.require_head().record)


def put_notebook(call: Call, project: str, body: NotebookInput, scope: NotebookScope = "project") -> Notebook:
    """Set the groups that read and write a project's notebook; an empty list means the whole tenant.

    The groups stay when the notebook expires or is deleted, so that the next run does not open it to everyone. A
    maintainer who names no user may read and write any project's notebook.

    Every member reads it without the sentences that their writer has had forgotten. Readers never see who wrote an
    entry, and an erasure removes only the link from the writer to it.
    """
    if scope != "project":
        raise InvalidRequestError("scope: only a project's notebook has groups. Use scope=project.")
    project_ref = call.tenant.ref("project", project)

    def plan(transaction: Transaction) -> Notebook:
        book = Book.read(call, project_ref, scope)
        members = book.members
        call.conditions.check(etag_of(book.head))
        record = book.head_or_new(project)
        head = book.save(transaction, changed(record, version=record.version + 1))
        if body.groups is not None:
            deletions.note_groups(transaction, book.members_key, body.groups)
        if body.groups:
            members = transaction.put(book.members_key, Members(groups=body.groups), replaces=book.members)
        elif book.members and body.groups is not None:
            transaction.delete(book.members)
            members = None
        answer = replace(book, members=members).show(head.record)
        transaction.result = replay_fields(answer)
        return answer

    def replay(first: dict[str, Any]) -> Notebook:
        book = Book.read(call, project_ref, scope)
        return Notebook(**dict(book.show(book.head_or_new(project))) | first | body.model_dump(exclude_none=True))

    return transact(call, "shared", plan, replay)


def delete_notebook(call: Call, project: str, scope: NotebookScope = "user") -> None:
    """Delete a notebook's status, entries and runs. A project's groups stay until a maintainer changes them."""

    def plan(transaction: Transaction) -> None:
        head = open_to_write(call, project, scope, with_entries=False).require_head()
        call.conditions.check(head.record.etag)
        transaction.retire(head)
        deletions.note(transaction, head)

    transact(call, owner_for(scope), plan, no_answer)


def load_entry(book: Book, key: str) -> Stored[EntryRecord] | None:
    return load(book.call.table, EntryRecord, book.entry_key(book.head, key)) if book.head else None


def save_entry(
    transaction: Transaction, book: Book, record: NotebookHead, entry: EntryRecord, old: Stored[EntryRecord] | None
) -> None:
    count = record.entry_count + (old is None)
    if count > limits.NOTEBOOK_ENTRIES:
        raise LimitExceededError(
            f"A notebook holds {limits.NOTEBOOK_ENTRIES} entries. Delete or merge those that no longer matter."
        )
    head = book.save(transaction, changed(record, entry_count=count, version=record.version + 1))
    transaction.put(book.entry_key(head, entry.key), entry, replaces=old)


def write_entry(
    transaction: Transaction,
    book: Book,
    project: str,
    key: str,
    body: EntryInput,
    old: Stored[EntryRecord] | None,
    sources: Sequence[LearntFrom] = (),
    author: str = "",
) -> EntryRecord:
    entry = EntryRecord(
        key=key,
        **body.model_dump(),
        incarnation=old.record.incarnation if old else random_id(),
        version=old.record.version + 1 if old else 1,
        updated_at=transaction.call.now,
        sources=list(sources),
        author=author,
    )
    save_entry(transaction, book, book.head_or_new(project), entry, old)
    return entry


def remove_entry(transaction: Transaction, book: Book, entry: Stored[EntryRecord]) -> None:
    record = book.require_head().record
    book.save(transaction, changed(record, entry_count=record.entry_count - 1, version=record.version + 1))
    transaction.delete(entry)
    deletions.note(transaction, entry)


def put_notebook_entry(
    call: Call, project: str, key: str, body: EntryInput, scope: NotebookScope = "user"
) -> NotebookEntry:
    """Write a decision, a dead end or a term, creating the notebook if need be."""
    check_entry(call, key, body)
    author = author_in(call, project, scope)

    def plan(transaction: Transaction) -> NotebookEntry:
        book = open_to_write(call, project, scope, with_entries=False)
        old = load_entry(book, key)
        call.conditions.check(old.record.etag if old else None)
        answer = show_entry(call, write_entry(transaction, book, project, key, body, old, author=author))
        transaction.result = replay_fields(answer, "age_seconds")
        return answer

    def replay(first: dict[str, Any]) -> NotebookEntry:
        return NotebookEntry(**first, **dict(body), key=key)

    return transact(call, owner_for(scope), plan, replay)


def delete_notebook_entry(call: Call, project: str, key: str, scope: NotebookScope = "user") -> None:
    """Delete an entry."""

    def plan(transaction: Transaction) -> None:
        book = open_to_write(call, project, scope, with_entries=False)
        book.require_head()
        entry = load_entry(book, key)
        if entry is None:
            raise NotFoundError("The notebook has no such entry.")
        call.conditions.check(entry.record.etag)
        remove_entry(transaction, book, entry)

    transact(call, owner_for(scope), plan, no_answer)

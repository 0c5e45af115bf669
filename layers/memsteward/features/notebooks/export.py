"""Personal notebooks in an export, and back from one. Each entry names its project, so it can be loaded alone."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from memsteward import limits
from memsteward.features.claims.marks import read_marks
from memsteward.features.notebooks.content import check_entry, check_status
from memsteward.features.notebooks.entries import EntryRecord, LearntFrom, Status
from memsteward.features.notebooks.operations import load_entry, save_entry
from memsteward.features.notebooks.records import Book, Head, NotebookHead, show_entry
from memsteward.features.notebooks.withholding import Sieve
from memsteward.features.sessions.origins import Origin, incarnation_here, portable
from memsteward.kernel.call import Call
from memsteward.kernel.portability import DIFFERS, EXISTS, EXPIRED
from memsteward.kernel.records import Stored, changed, random_id
from memsteward.kernel.resources import alive, living_owner
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import Id, Output, Seq, Time, as_time, validated
from memsteward.models.notebooks import EntryInput, StatusInput
from memsteward.models.privacy import ExportRecord


class _Exported(Output):
    project: Id
    # The notebook's; an import does not lengthen its life.
    expires_at: Time


class _ExportedStatus(StatusInput, extra="ignore"):
    updated_at: Time


class _ExportedNotebook(_Exported):
    status: _ExportedStatus | None = None


class _ExportedSource(Output):
    session_id: Id
    said_in: Origin
    seq: Seq
    agent: Id | None = None


class _ExportedEntry(_Exported, EntryInput, extra="ignore"):
    key: Id
    updated_at: Time
    withheld: bool = False
    sources: list[_ExportedSource] = Field(default_factory=list, max_length=limits.SOURCES)


def _whose(call: Call, head: NotebookHead) -> dict[str, Any]:
    return {"project": head.project, "expires_at": as_time(head.expires_at(call.tenant))}


def _exported_source(call: Call, source: LearntFrom) -> dict[str, Any]:
    said_in = portable(call.as_agent(source.agent), source.session_id, source.session)
    return {"session_id": source.session_id, "said_in": said_in, "seq": source.seq, "agent": source.agent}


def _imported_source(call: Call, source: _ExportedSource) -> LearntFrom:
    area = call.areas.consented("memories")
    session = incarnation_here(call.as_agent(source.agent), source.session_id, source.said_in)
    return LearntFrom(source.session_id, session, source.seq, source.agent, area.prefix if area else "")


def _exported_status(status: Status) -> dict[str, Any]:
    return status.model_dump(include=set(StatusInput.model_fields)) | {"updated_at": as_time(status.updated_at)}


def export_notebook(call: Call, head: Head) -> Iterator[ExportRecord]:
    if alive(call, head):
        status, runs = head.record.status, head.record.unclosed
        open_runs = [{"id": run.id, "opened_at": as_time(run.opened_at)} for run in reversed(runs)]
        data = {"status": _exported_status(status) if status else None, "open_runs": open_runs}
        yield ExportRecord(type="notebook", data=_whose(call, head.record) | data)


def export_entry(call: Call, entry: Stored[EntryRecord]) -> Iterator[ExportRecord]:
    if head := living_owner(call, NotebookHead, entry.key):
        data = show_entry(call, entry.record).model_dump(exclude={"age_seconds", "etag"})
        if entry.record.sources:
            data["sources"] = [_exported_source(call, source) for source in entry.record.sources]
        if Sieve(call, read_marks(call)).has_lost_its_source(entry.record):
            data["withheld"] = True
        yield ExportRecord(type="notebook_entry", data=_whose(call, head.record) | data)


def _open_book(call: Call, exported: _Exported) -> tuple[Book, NotebookHead] | None:
    """The notebook that a record goes into, and the head to save. None if the record has expired."""
    left = int(exported.expires_at.timestamp() - call.now)
    if left < 1:
        return None
    book = Book.read(call, call.tenant.ref("project", exported.project), "user", with_entries=False)
    record = book.head_or_new(exported.project)
    if book.head is None and call.now + left < record.expires_at(call.tenant):
        record = changed(record, life=call.life(NotebookHead.LIFETIME, left))
    return book, record


def _compared(here: BaseModel, exported: BaseModel, content: type[BaseModel]) -> str:
    return EXISTS if all(getattr(here, name) == getattr(exported, name) for name in content.model_fields) else DIFFERS


def import_notebook(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_ExportedNotebook, data)
    opened = _open_book(call, exported)
    if opened is None:
        return EXPIRED
    book, record = opened
    if record.status and exported.status:
        return _compared(record.status, exported.status, StatusInput)
    if book.head and not exported.status:
        return EXISTS
    if status := exported.status:
        check_status(call, status)
        at = min(call.now, status.updated_at.timestamp())
        record = changed(record, status=Status(**status.model_dump(exclude={"updated_at"}), updated_at=at))
    book.save(transaction, changed(record, version=record.version + 1))
    return None


def import_entry(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_ExportedEntry, data)
    opened = _open_book(call, exported)
    if opened is None:
        return EXPIRED
    book, record = opened
    if here := load_entry(book, exported.key):
        return _compared(here.record, exported, EntryInput)
    check_entry(call, exported.key, exported)
    entry = EntryRecord(
        **exported.model_dump(include={"key", "kind", "text", "reason", "withheld"}),
        sources=[_imported_source(call, source) for source in exported.sources],
        incarnation=random_id(),
        updated_at=min(call.now, exported.updated_at.timestamp()),
    )
    save_entry(transaction, book, record, entry, None)
    return None

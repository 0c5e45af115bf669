"""How notebooks are stored. All of one notebook shares a prefix, so one query reads it.

A project's notebook names no member, so it holds nothing that an erasure must find.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.errors import ForbiddenError, NotFoundError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.writings import Writing, spaced
from memsteward.features.notebooks.entries import Authored, EntryRecord, Status
from memsteward.features.notebooks.withholding import Sieve
from memsteward.kernel import projects
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, decode, decode_optional, items_in, random_id
from memsteward.kernel.resources import Resource, alive, parts
from memsteward.kernel.transaction import Owner, Transaction
from memsteward.models.common import as_time, optional_time
from memsteward.models.notebooks import Notebook, NotebookEntry, NotebookScope, NotebookStatus, OpenRun
from memsteward.routes import PERSONAL


class UnclosedRun(NamedTuple):
    id: str
    opened_at: float
    # A keyed hash that its opener alone reproduces, and only until they are erased. It is never shown.
    opener: str = ""
    opener_wrote_at: float | None = None


class NotebookHead(Resource):
    KIND = "notebook"
    COUNTED_AS = "notebooks"
    LIFETIME = "notebook_seconds"

    project: str
    status: Status | None = None
    entry_count: int = 0
    # Oldest first.
    unclosed: list[UnclosedRun] = Field(default_factory=list)
    last_run: str | None = None


class Members(Record):
    """A project notebook's groups. They outlast its content, or the next run would reopen it to the whole tenant."""

    KIND = "notebook_members"

    groups: list[str]


Head = Stored[NotebookHead]


class Served(NamedTuple):
    status: Status | None
    entries: list[EntryRecord]


def owner_for(scope: NotebookScope) -> Owner:
    return "user" if scope == "user" else "shared"


@dataclass(frozen=True)
class Book:
    """One notebook as it was read, which may be absent or expired."""

    call: Call
    scope: NotebookScope
    area: Area
    stored: Head | None
    members: Stored[Members] | None
    # Newest first; empty unless they were asked for.
    entries: list[EntryRecord]

    @classmethod
    def read(cls, call: Call, project_ref: str, scope: NotebookScope, *, with_entries: bool = True) -> "Book":
        area = (call.areas.user_partition if scope == "user" else call.areas.shared).within("notebooks", project_ref)
        head_key, members_key = area.head("notebook"), area.key("members")
        if with_entries:
            items = {item.key: item for item in items_in(call.table, area.everything)}
        else:
            items = call.table.get_many([head_key, members_key])
        stored = decode_optional(NotebookHead, items.get(head_key))
        own = parts(stored).everything if stored and alive(call, stored) else None
        entries = [decode(EntryRecord, item).record for key, item in items.items() if own and own.holds(key.sort)]
        entries.sort(key=lambda entry: (-entry.updated_at, entry.key))
        return cls(call, scope, area, stored, decode_optional(Members, items.get(members_key)), entries)

    @property
    def head(self) -> Head | None:
        return alive(self.call, self.stored)

    @property
    def groups(self) -> list[str]:
        return self.members.record.groups if self.members else []

    @property
    def members_key(self) -> Key:
        return self.area.key("members")

    def require_head(self) -> Head:
        if head := self.head:
            return head
        raise NotFoundError("There is no such notebook; it may have expired. Opening a run makes one.")

    def head_or_new(self, project: str) -> NotebookHead:
        if head := self.head:
            return head.record
        life = self.call.life(NotebookHead.LIFETIME)
        return NotebookHead(project=project, incarnation=random_id(), life=life, version=0)

    def entry_key(self, head: Head, key: str) -> Key:
        return parts(head).key(self.call.tenant.ref("notebook_entry", key))

    def save(self, transaction: Transaction, record: NotebookHead) -> Head:
        if self.stored and self.stored.record.incarnation != record.incarnation:
            transaction.purge(parts(self.stored))
        if self.scope == "project":
            transaction.check(self.members_key, self.members)
        due = record.expires_at(self.call.tenant)
        return transaction.put(self.area.head("notebook"), record, replaces=self.stored, due=due)

    @property
    def status(self) -> Status | None:
        return self.head.record.status if self.head else None

    @property
    def written(self) -> list[Authored]:
        return [self.status, *self.entries] if self.status else [*self.entries]

    def as_writing(self, written: Authored) -> Writing:
        if isinstance(written, Status):
            texts = [written.task, written.next, *written.blockers]
            writing = Writing("notebook_status", texts, written.updated_at, None)
        else:
            texts, names = [written.text, written.reason or ""], [spaced(written.key)]
            writing = Writing("notebook_entry", texts, written.updated_at, None, written.key, names)
        project = self.require_head().record.project
        return writing._replace(project=project, scope=None if self.scope == "user" else f"project:{project}")

    def served(self, marks: Callable[[], Marks], status: Status | None) -> Served:
        """A reader's marks say nothing about a project's notebook, whose entries follow those of their authors."""
        is_own = self.scope == "user" and self.head is not None
        sieve = Sieve(self.call, marks() if is_own else Marks())
        entries = list(filter(None, map(sieve.entry, self.entries)))
        return Served(sieve.status(status) if status else None, entries)

    def show(self, record: NotebookHead) -> Notebook:
        call = self.call
        status, entries = self.served(partial(read_marks, call), record.status)
        shown = {entry.key for entry in entries}
        return Notebook(
            project=record.project,
            scope=self.scope,
            groups=self.groups,
            status=_show_status(call, status) if status else None,
            entries=[show_entry(call, entry) for entry in entries],
            withheld_keys=[entry.key for entry in self.entries if entry.key not in shown and self.scope == "user"],
            open_runs=[_show_open_run(call, run) for run in reversed(record.unclosed)],
            version=record.version,
            etag=record.etag,
            expires_at=as_time(record.expires_at(call.tenant)),
        )


def open_book(call: Call, project: str, scope: NotebookScope, *, with_entries: bool = True) -> Book:
    if scope == "user":
        call.caller.require_role(*PERSONAL)
    else:
        projects.granted_ref(call, project)
    book = Book.read(call, call.tenant.ref("project", project), scope, with_entries=with_entries)
    # A key that has every role is held to the groups of the user whom it acts for.
    if call.caller.in_groups(book.groups) or (call.caller.has_role("maintainer") and call.caller.user_ref is None):
        return book
    raise ForbiddenError("This project's notebook is kept for groups that you are not in. Ask a maintainer.")


def open_to_write(call: Call, project: str, scope: NotebookScope, *, with_entries: bool = True) -> Book:
    call.fence.require_writable_user()
    return open_book(call, project, scope, with_entries=with_entries)


def _age(call: Call, since: float) -> int:
    return max(0, int(call.now - since))


def _show_open_run(call: Call, run: UnclosedRun) -> OpenRun:
    wrote_at = optional_time(run.opener_wrote_at)
    age = _age(call, run.opened_at)
    return OpenRun(id=run.id, opened_at=as_time(run.opened_at), age_seconds=age, opener_wrote_at=wrote_at)


def _show_status(call: Call, status: Status) -> NotebookStatus:
    return NotebookStatus(
        **status.model_dump(include={"task", "blockers", "next"}),
        updated_at=as_time(status.updated_at),
        age_seconds=_age(call, status.updated_at),
    )


def show_entry(call: Call, entry: EntryRecord) -> NotebookEntry:
    return NotebookEntry(
        **entry.model_dump(include={"key", "kind", "text", "reason", "version"}),
        etag=entry.etag,
        updated_at=as_time(entry.updated_at),
        age_seconds=_age(call, entry.updated_at),
    )

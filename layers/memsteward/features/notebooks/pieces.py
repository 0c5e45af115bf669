"""What notebooks offer to a context."""

from collections.abc import Callable

from memsteward.domain.notebook_text import entry_text, status_text
from memsteward.domain.pieces import Piece, day
from memsteward.features.claims.marks import Marks
from memsteward.features.notebooks.entries import Authored, EntryRecord, Status
from memsteward.features.notebooks.records import Book
from memsteward.kernel.background import in_background
from memsteward.kernel.call import Call
from memsteward.routes import PERSONAL


def _with_cuts(incarnation: str, written: Authored) -> str:
    """A sealed context rests on this, and must not outlast a sentence that a colleague has had forgotten."""
    return "".join([incarnation, *written.withheld_sentences])


def _status_piece(book: Book, status: Status, timezone: str | None) -> Piece:
    text = status_text(status.task, status.blockers, status.next)
    shown = {"kind": "status", "source": book.scope, "date": day(status.updated_at, timezone)}
    incarnation = _with_cuts(book.require_head().record.incarnation, status)
    return Piece("notebook", "status", text, "standing", shown, book.scope, incarnation=incarnation)


def _entry_piece(book: Book, entry: EntryRecord, timezone: str | None) -> Piece:
    text = entry_text(entry.text, entry.reason)
    shown = {"kind": entry.kind, "source": book.scope, "date": day(entry.updated_at, timezone)}
    incarnation = _with_cuts(entry.incarnation, entry)
    return Piece("notebook", entry.key, text, "standing", shown, book.scope, entry.version, incarnation=incarnation)


def notebook_pieces(
    call: Call, project_ref: str, marks: Callable[[], Marks], timezone: str | None = None
) -> list[Piece]:
    """The personal and the shared notebook of a project as the caller may see them, most important first.

    `project_ref` is `call.tenant.ref("project", project)`. The pieces go into `system`, so they carry
    absolute dates. The call may have no user, and `marks` is asked only for a personal notebook.
    """
    has_own = call.caller.user_ref is not None and call.caller.has_role(*PERSONAL)
    own = in_background(lambda: Book.read(call, project_ref, "user", with_entries=True)) if has_own else None
    shared = Book.read(call, project_ref, "project", with_entries=True)
    books = ([own.result()] if own else []) + ([shared] if call.caller.in_groups(shared.groups) else [])
    served = [(book, book.served(book.sieve(marks), book.status)) for book in books]
    statuses = [_status_piece(book, left.status, timezone) for book, left in served if left.status]
    entries = [(book, entry) for book, left in served for entry in left.entries]
    entries.sort(key=lambda pair: (pair[1].kind == "term", -pair[1].updated_at))
    return statuses + [_entry_piece(book, entry, timezone) for book, entry in entries]

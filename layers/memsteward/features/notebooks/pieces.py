"""What notebooks offer to a context."""

from collections.abc import Callable

from memsteward.domain.notebook_text import entry_text, status_text
from memsteward.domain.pieces import Piece, day
from memsteward.features.claims.marks import Marks
from memsteward.features.notebooks.entries import Authored, Status
from memsteward.features.notebooks.records import Book
from memsteward.kernel.background import in_background
from memsteward.kernel.call import Call
from memsteward.routes import PERSONAL


def _piece(book: Book, written: Authored, timezone: str | None) -> Piece:
    if isinstance(written, Status):
        key, kind, text = "status", "status", status_text(written.task, written.blockers, written.next)
        incarnation, version = book.require_head().record.incarnation, None
    else:
        key, kind, text = written.key, written.kind, entry_text(written.text, written.reason)
        incarnation, version = written.incarnation, written.version
    shown = {"kind": kind, "source": book.scope, "date": day(written.updated_at, timezone)}
    # A sealed context rests on this, and must not outlast a sentence that a colleague has had forgotten.
    incarnation += "".join(written.withheld_sentences)
    return Piece("notebook", key, text, "standing", shown, book.scope, version, incarnation=incarnation)


def notebook_pieces(
    call: Call, project_ref: str, marks: Callable[[], Marks], timezone: str | None = None
) -> list[Piece]:
    """The personal and the shared notebook of a project as the caller may see them, most important first.

    `project_ref` is `call.tenant.ref("project", project)`. The pieces go into `system`, so they carry
    absolute dates. The call may have no user, and `marks` is asked only for a personal notebook.
    """
    has_own = call.caller.user_ref is not None and call.caller.has_role(*PERSONAL)
    own = in_background(Book.read, call, project_ref, "user") if has_own else None
    shared = Book.read(call, project_ref, "project")
    books = ([own.result()] if own else []) + ([shared] if call.caller.in_groups(shared.groups) else [])
    served = [(book, book.served(marks, book.status)) for book in books]
    statuses = [_piece(book, left.status, timezone) for book, left in served if left.status]
    entries = [(book, entry) for book, left in served for entry in left.entries]
    entries.sort(key=lambda pair: (pair[1].kind == "term", -pair[1].updated_at))
    return statuses + [_piece(book, entry, timezone) for book, entry in entries]

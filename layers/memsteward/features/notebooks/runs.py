"""A run reads the notebook when it opens, and must leave a status when it closes."""

from typing import Any

from memsteward.errors import NotFoundError
from memsteward.features.notebooks.authors import author_in
from memsteward.features.notebooks.content import check_status
from memsteward.features.notebooks.entries import Status
from memsteward.features.notebooks.operations import get_notebook
from memsteward.features.notebooks.records import NotebookHead, UnclosedRun, open_to_write, owner_for
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed, random_id
from memsteward.kernel.resources import etag_of
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import as_time
from memsteward.models.notebooks import CloseRunInput, Notebook, NotebookScope, Run

# Beyond this many, the oldest counts as abandoned and can no longer be closed.
MOST_OPEN_RUNS = 100


def _show_run(result: dict[str, Any], notebook: Notebook) -> Run:
    return Run(id=result["id"], opened_at=as_time(result["at"]), last_run_unclosed=result["behind"], notebook=notebook)


def _opener(call: Call, run_id: str) -> str:
    who = f"{call.caller.user_ref}#{call.root.erasures}" if call.caller.user_ref else call.caller.principal.actor
    return call.tenant.ref("run", f"{run_id}#{who}")[:12]


def _after_write_back(call: Call, run: UnclosedRun) -> UnclosedRun:
    return run._replace(opener_wrote_at=call.now) if run.opener == _opener(call, run.id) else run


def open_run(call: Call, project: str, scope: NotebookScope = "user") -> Run:
    """Open a run and read the notebook, creating it if need be. Says if the last run never wrote back."""

    def plan(transaction: Transaction) -> Run:
        book = open_to_write(call, project, scope)
        call.conditions.check(etag_of(book.head))
        record, run_id = book.head_or_new(project), random_id()
        run = UnclosedRun(run_id, call.now, _opener(call, run_id))
        behind = any(earlier.id == record.last_run for earlier in record.unclosed)
        transaction.result = {"id": run.id, "at": run.opened_at, "behind": behind}
        record = changed(
            record,
            unclosed=[*record.unclosed, run][-MOST_OPEN_RUNS:],
            last_run=run.id,
            life=call.life(NotebookHead.LIFETIME),
            # Another run's opening changes no content, so it does not fail this one's If-Match.
            version=max(record.version, 1),
        )
        book.save(transaction, record)
        return _show_run(transaction.result, book.show(record))

    return transact(call, owner_for(scope), plan, lambda result: _show_run(result, get_notebook(call, project, scope)))


def close_run(call: Call, project: str, run_id: str, body: CloseRunInput, scope: NotebookScope = "user") -> Notebook:
    """Close a run with the status that the next one should start from.

    Runs may overlap, and the last to close sets the status. To be refused instead, send `If-Match` with the
    notebook's `etag`.
    """
    check_status(call, body.status)
    author = author_in(call, project, scope)

    def plan(transaction: Transaction) -> Notebook:
        book = open_to_write(call, project, scope)
        record = book.require_head().record
        others = [_after_write_back(call, run) for run in record.unclosed if run.id != run_id]
        if len(others) == len(record.unclosed):
            raise NotFoundError("The notebook has no such open run; it may be closed already. Open another.")
        call.conditions.check(record.etag)
        record = changed(
            record,
            status=Status(**body.status.model_dump(), updated_at=call.now, author=author),
            unclosed=others,
            life=call.life(NotebookHead.LIFETIME),
            version=record.version + 1,
        )
        book.save(transaction, record)
        return book.show(record)

    return transact(call, owner_for(scope), plan, lambda _: get_notebook(call, project, scope))

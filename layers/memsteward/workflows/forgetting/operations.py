"""Forgetting follows derivation: what else changes when a turn or a session is deleted."""

from memsteward.features.episodes.deletion import withdraw_turns
from memsteward.features.memories.catalog import Withdrawal, add_withdrawal
from memsteward.features.sessions import records, turns
from memsteward.features.sessions.records import Head
from memsteward.kernel.call import Call
from memsteward.kernel.transaction import Transaction, no_answer, transact
from memsteward.models.common import Seq


def withdraw(transaction: Transaction, session: Head, seq: int | None, *, cascade: bool) -> None:
    """Excerpts and pending proposals always go; memories and episode turns go with `cascade`."""
    add_withdrawal(transaction, Withdrawal(session.record.incarnation, seq, cascade, session.record.deleted_turns))
    if cascade:
        withdraw_turns(transaction, session, seq)


def delete_session(call: Call, session_id: str, cascade: bool = False) -> None:
    """Delete a session; with `cascade`, also the memories and episode turns derived from it."""

    def plan(transaction: Transaction) -> None:
        head = records.require_session(call, session_id)
        call.conditions.check(head.record.etag)
        transaction.retire(head)
        withdraw(transaction, head, None, cascade=cascade)

    transact(call, "user", plan, no_answer)


def delete_turn(call: Call, session_id: str, seq: Seq, cascade: bool = False) -> None:
    """Delete a turn and withdraw what quotes it; with `cascade`, also what was derived from it."""

    def plan(transaction: Transaction) -> None:
        head = records.require_session(call, session_id)
        call.conditions.check(head.record.etag)
        turns.remove_turn(transaction, head, seq)
        withdraw(transaction, head, seq, cascade=cascade)

    transact(call, "user", plan, no_answer)

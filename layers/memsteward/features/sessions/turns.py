"""A session's turns."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from memsteward.domain.drawn_on import DrawnDocument
from memsteward.domain.expiry import Life
from memsteward.errors import NotFoundError
from memsteward.features.sessions import drawn_on, learning, records, summaries
from memsteward.features.sessions.records import Head, TurnRecord
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.records import Record, Stored, changed, encode, load
from memsteward.kernel.resources import etag_of, parts
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Listing, Seq, as_time
from memsteward.models.sessions import Appended, Turn, TurnInput, TurnPosition, TurnsInput
from memsteward.providers.messages import is_real_user_turn, role_of

After = Annotated[int, Field(ge=0, lt=10**12)]
DEFAULT_TURNS = 1000
Show = Callable[[Head, records.SentTurn], Turn]


def show_turn(stored: Stored[TurnRecord], sent: dict[str, Any]) -> Turn:
    occurred_at = sent.get("occurred_at") or as_time(stored.record.appended_at)
    return Turn(**{**sent, "occurred_at": occurred_at}, seq=stored.record.seq)


def _appended(result: dict[str, Any]) -> Appended:
    positions = [TurnPosition(seq=seq) for seq in range(result["first"], result["last"] + 1)]
    return Appended(items=positions, created=result["created"], version=result["version"], etag=result["etag"])


class StagedTurn(NamedTuple):
    record: TurnRecord
    payload: bytes


def stage_turns(
    transaction: Transaction,
    session_id: str,
    living: Head | None,
    turns: Sequence[TurnInput],
    prompted_after: int | None = None,
    **fields: Any,
) -> tuple[Head, list[StagedTurn]]:
    """Put turns into the transaction, with these fields in their records. The caller saves the head that it gets.

    `prompted_after` is the last turn of the prompt that they answer, if that is known.
    """
    call, staged = transaction.call, []
    record = learning.before_append(call, living.record if living else records.new_session(call, session_id))
    opened_by = record.last_user_seq
    prompt = None
    if living and record.drew_on_documents and not all(is_real_user_turn(turn.sent()) for turn in turns):
        first = 1 + (record.last_seq if prompted_after is None else prompted_after)
        prompt = drawn_on.drawn_on_by(call, living, [first]).get(first)
    for seq, turn in enumerate(turns, record.last_seq + 1):
        sent = turn.sent()
        documents: tuple[DrawnDocument, ...] = ()
        if is_real_user_turn(sent):
            opened_by = seq
        else:
            documents = drawn_on.documents_for(call, prompt, seq, role_of(sent))
        stored = TurnRecord(seq=seq, appended_at=call.now, opened_by=opened_by, documents=documents, **fields)
        staged.append(StagedTurn(stored, turn.encoded()))
    record = changed(
        record,
        version=record.version + 1,
        last_seq=record.last_seq + len(staged),
        last_user_seq=opened_by,
        turn_count=record.turn_count + len(staged),
    )
    head = Stored(living.item if living else encode(records.session_key(call, session_id), record), record)
    for each in staged:
        transaction.put(records.turn_key(head, each.record.seq), each.record, each.payload, ttl=record.native_ttl)
    return head, staged


def add_turns(
    transaction: Transaction,
    session_id: str,
    turns: Sequence[TurnInput],
    *,
    copy_in: Callable[[int], str] | None = None,
    learn: bool = True,
    summarise: bool = True,
    life: Life | None = None,
) -> tuple[Head, range]:
    """The session and the new turns' numbers.

    From the session's new version, `copy_in` names their copy. They end with `life`, and the session may from now on be
    idle for at least that long, whatever becomes of the default.
    """
    stored, living = records.open_session(transaction, session_id)
    transaction.call.conditions.check(etag_of(living))
    version = living.record.version + 1 if living else 1
    copy = copy_in(version) if copy_in else None
    skips = {"skip_learning": not learn, "skip_summary": not summarise}
    head, _ = stage_turns(transaction, session_id, living, turns, None, copy_in=copy, life=life, **skips)
    record = head.record
    if life and life.seconds:
        record = changed(record, ttl_seconds=max(life.seconds, record.life.seconds or 0))
    if summarise:
        record = summaries.ask_if_behind(transaction, record)
    seqs = range(record.last_seq - len(turns) + 1, record.last_seq + 1)
    return records.save_session(transaction, stored, record), seqs


def append_turns(call: Call, session_id: str, body: TurnsInput) -> Appended:
    """Add turns, all or none, creating the session if need be."""

    def plan(transaction: Transaction) -> Appended:
        head, seqs = add_turns(transaction, session_id, body.turns)
        transaction.result = {"first": seqs[0], "last": seqs[-1], "created": head.record.version == 1}
        transaction.result |= {"version": head.record.version, "etag": head.record.etag}
        return _appended(transaction.result)

    return transact(call, "user", plan, _appended)


def _start_of_last(call: Call, head: Head, count: int) -> int:
    """The seq after which the last `count` turns lie."""
    if not head.record.deleted_turns:
        return max(0, head.record.last_seq - count)
    newest = records.read_turns(call, head, newest_first=True, size=count)
    return min((stored.record.seq for stored, _ in islice(newest, count)), default=1) - 1


def _page(call: Call, head: Head, show: Show, after: int, limit: int) -> Listing[Turn]:
    turns = records.read_turns(call, head, after, size=limit + 1)
    return paging.fill(
        ((paging.cursor_for(stored.record.seq), show(head, (stored, sent))) for stored, sent in turns), limit
    )


def _page_of_last(call: Call, head: Head, show: Show, last: int, after: int, limit: int) -> Listing[Turn]:
    while True:
        start = _start_of_last(call, head, last) if last < head.record.turn_count else 0
        page = _page(call, head, show, max(after, start), limit)
        if start <= after or page.next or len(page.items) >= last:
            return page
        # A turn that was deleted after the start was chosen leaves room for an earlier one.
        seen, head = head, records.require_session(call, head.record.id)
        if head.record.etag == seen.record.etag:
            return page


def page_of_turns(
    call: Call, session_id: str, show: Show, last: int | None, after: int, limit: int, cursor: str | None
) -> Listing[Turn]:
    head = records.require_session(call, session_id)
    if cursor is not None:
        after = max(after, paging.position_in(cursor, Seq))
    elif last is not None:
        return _page_of_last(call, head, show, last, after, limit)
    return _page(call, head, show, after, limit)


def _user_turn_before(call: Call, head: Head, seq: int) -> int:
    earlier = records.read_turns(call, head, up_to=seq - 1, newest_first=True, size=20)
    return next((stored.record.seq for stored, sent in earlier if is_real_user_turn(sent)), 0)


def remove_turn(transaction: Transaction, head: Head, seq: int) -> None:
    call = transaction.call
    turn = load(call.table, TurnRecord, records.turn_key(head, seq))
    if turn is None:
        raise NotFoundError("The session has no such turn.")
    transaction.delete(turn)
    if turn.record.copy_in and (copy := load(call.table, Record, parts(head).key(turn.record.copy_in))):
        transaction.delete(copy)
    # The frame of an open tool loop may quote the turn through a summary.
    if head.record.exchange and (frame := load(call.table, Record, records.frame_key(head))):
        transaction.delete(frame)
    record = changed(head.record, version=head.record.version + 1, turn_count=head.record.turn_count - 1)
    if seq == record.last_user_seq:
        record = changed(record, last_user_seq=_user_turn_before(call, head, seq))
    records.save_session(transaction, head, summaries.withdraw(transaction, head, record, [seq]))

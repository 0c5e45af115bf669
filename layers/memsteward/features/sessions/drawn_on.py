"""What each reply drew on. It is stored as references, so nothing of a forgotten thing stays behind.

A record is written before its prompt leaves the server, under the number of the turn that the reply will follow.
It stands for later replies too, until a prompt holds something else. `drawn_on_by` reads it.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from memsteward.domain.drawn_on import DrawnDocument, DrawnOn, Reference
from memsteward.domain.items import Range
from memsteward.features.sessions import upgrade
from memsteward.features.sessions.records import Head, SessionHead, find_session
from memsteward.kernel.call import Call
from memsteward.kernel.records import (
    Area,
    Record,
    Stored,
    changed,
    compressed,
    decompressed,
    items_in,
    payloads,
    ref_of,
)
from memsteward.kernel.resources import parts
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Output

# The answer to a prompt lies within this many turns of it, which leaves room for the question and a tool's result.
_ANSWER_TURNS = 3


class DrawnOnRecord(Record):
    """Its payload is the references."""

    KIND = "drawn_on"
    COMPRESSED = True

    after_seq: int
    at: float


def _area(head: Head) -> Area:
    return parts(head).within("reply")


def unpacked(call: Call, stored: Stored[DrawnOnRecord]) -> DrawnOn:
    rows = decompressed(payloads(call.table, [stored])[0])
    return DrawnOn(stored.record.after_seq, stored.record.at, frozenset(map(Reference.from_row, rows)), stored)


def _records_in(call: Call, span: Range, size: int, most: int | None = None) -> Iterator[DrawnOn]:
    items = items_in(call.table, span, size=size, descending=True)
    return upgrade.as_records(items, DrawnOnRecord, partial(unpacked, call), most)


def newest_first(call: Call, head: Head, *, before_seq: int | None = None, size: int = 100) -> Iterator[DrawnOn]:
    """The session's records, or those of the replies up to the turn `before_seq`. They are read `size` at a time."""
    span = _area(head).everything
    if before_seq is not None:
        span = replace(span, before=_area(head).key(f"{before_seq:012d}").sort)
    return _records_in(call, span, size)


def for_memories_used(call: Call, head: Head, most: int) -> Iterator[DrawnOn]:
    """The latest `most` records, for a reader who needs only the memories and their order."""
    return _records_in(call, upgrade.with_used_list(head, _area(head).everything), most, most)


def latest(call: Call, head: Head) -> DrawnOn | None:
    return next(newest_first(call, head, size=1), None)


def drawn_on_by(call: Call, head: Head, seqs: Collection[int]) -> dict[int, DrawnOn]:
    """What the replies with these numbers drew on. One that no context came before is left out."""
    found: dict[int, DrawnOn] = {}
    waiting = sorted(seqs)
    if not waiting:
        return found
    size = min(waiting[-1] - waiting[0] + 1, 100)
    for record in newest_first(call, head, before_seq=waiting[-1], size=size):
        while waiting and waiting[-1] > record.after_seq:
            found[waiting.pop()] = record
        if not waiting:
            break
    return found


def documents_for(call: Call, record: DrawnOn | None, seq: int, role: str) -> tuple[DrawnDocument, ...]:
    """What is stored with the turn `seq`, which is no message of the user's."""
    if record is None:
        return ()
    is_answer = role == "assistant" and seq - record.after_seq <= _ANSWER_TURNS
    return tuple(
        DrawnDocument(
            ref_of(call.areas.shared.key(each.sort)),
            max(each.numbers, default=0),
            record.at,
            each.lines,
            each.leads and is_answer,
        )
        for each in record.of_type("document")
    )


class ExportedDocuments(Output):
    """A turn's documents in an export. Their refs mean something only in the tenant that made them."""

    tenant: Annotated[str, Field(max_length=64)]
    documents: Annotated[tuple[DrawnDocument, ...], Field(max_length=2000)]

    @classmethod
    def fields_for(cls, call: Call, documents: tuple[DrawnDocument, ...]) -> dict[str, Any]:
        exported = cls(tenant=call.tenant.ref("export", "documents"), documents=documents)
        return {"drew_on_documents": exported.model_dump(mode="json")} if documents else {}

    @staticmethod
    def imported(call: Call, exported: "ExportedDocuments | None") -> tuple[DrawnDocument, ...]:
        return exported.documents if exported and exported.tenant == call.tenant.ref("export", "documents") else ()


def note(transaction: Transaction, head: Head, before: DrawnOn | None, references: Iterable[Reference]) -> SessionHead:
    """Note what the session's next reply draws on. `before` is the latest record.

    A caller that saves the head in the same transaction must save the record that this returns.
    """
    after_seq, held = head.record.last_seq, frozenset(references)
    same_reply = before is not None and before.after_seq == after_seq
    if before and same_reply:
        # Nobody can tell which of two prompts the reply will come from.
        held |= before.references
    elif before and before.after_seq >= head.record.last_user_seq:
        # What a tool recalled stays in the prompt for the rest of the exchange.
        held |= before.part("recalled")
    if held == (before.references if before else frozenset()):
        return head.record
    record = head.record
    if not record.drew_on_documents and any(each.type == "document" for each in held):
        record = changed(record, drew_on_documents=True)
        transaction.update(head, record)
    transaction.check(head.key, head)
    transaction.put(
        # The ending sorts it after the notes that an earlier release wrote for the same reply.
        _area(head).key(f"{after_seq:012d}-whole"),
        DrawnOnRecord(after_seq=after_seq, at=transaction.call.now),
        compressed(sorted(held)),
        replaces=before.stored if before and same_reply else None,
        ttl=head.record.native_ttl,
    )
    return record


def note_recalled(call: Call, session_id: str, references: Collection[Reference]) -> None:
    """Add what a tool has given the model to what the session's next reply draws on."""

    def plan(transaction: Transaction) -> None:
        if head := find_session(call, session_id):
            before = latest(call, head)
            in_context = before.references - before.part("recalled") if before else frozenset()
            note(transaction, head, before, in_context.union(references))

    if references:
        transact(call, "user", plan)

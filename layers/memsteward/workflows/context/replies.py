"""Noting what the replies in a session draw on, and showing it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple, get_args

from memsteward.domain.drawn_on import DrawnOn, Reference
from memsteward.features.sessions import drawn_on, upgrade
from memsteward.features.sessions.origins import exported_part
from memsteward.features.sessions.records import Head, find_session, require_session, session_of
from memsteward.kernel import paging
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import DEFAULT_LIMIT, ContextPart, Limit, Listing, as_time
from memsteward.models.overview import ReplySource, ReplySources
from memsteward.models.privacy import ExportRecord
from memsteward.models.sessions import MemoryUse
from memsteward.workflows.search.references import Referents

# `Session.memories_used` lists this many memories, from this many of the session's latest records.
_MOST_USED, _RECORDS_READ = 200, 100
_PARTS: list[ContextPart] = sorted(get_args(ContextPart))


def note_context(call: Call, head: Head, before: DrawnOn | None, references: Collection[Reference]) -> None:
    """`before` is the latest record as it was read beside the head. After a conflict both are read again."""
    already_read = [(head, before)]

    def plan(transaction: Transaction) -> None:
        if already_read:
            drawn_on.note(transaction, *already_read.pop(), references)
        elif current := find_session(call, head.record.id):
            drawn_on.note(transaction, current, drawn_on.latest(call, current), references)

    transact(call, "user", plan)


def note_for_exchange(call: Call, session_id: str, references: Collection[Reference]) -> None:
    """For a context that did not read the session. What an earlier step of the exchange was shown still counts."""

    def plan(transaction: Transaction) -> None:
        if head := find_session(call, session_id):
            before = drawn_on.latest(call, head)
            held = set(references)
            if before and before.after_seq >= head.record.last_user_seq:
                held |= before.references
            drawn_on.note(transaction, head, before, held)

    transact(call, "user", plan)


def _source(referents: Referents, reference: Reference, at: float) -> ReplySource:
    fields: dict[str, Any] = {"type": reference.type}
    if reference.type == "episode":
        fields["seqs"] = reference.numbers
    else:
        fields["version"] = max(reference.numbers, default=None)
    if memory := referents.memory(reference, at):
        fields |= {"id": memory.record.key, "scope": memory.record.scope, "agent": memory.record.agent}
    elif episode := referents.episode(reference, at):
        fields |= {"id": episode.record.id, "agent": episode.record.agent}
    elif document := referents.document(reference, at):
        fields["id"] = document.record.id
    return ReplySource.model_validate(fields)


def _shown(referents: Referents, record: DrawnOn, part: ContextPart) -> ReplySources:
    references = sorted(record.part(part))
    referents.read(references)
    sources = [_source(referents, each, record.at) for each in references]
    return ReplySources(after_seq=record.after_seq, part=part, at=as_time(record.at), sources=sources)


def list_reply_sources(
    call: Call, session_id: str, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[ReplySources]:
    """List what the session's prompts held, at each change. A reply drew on each part's last entry before it."""
    records = list(drawn_on.newest_first(call, require_session(call, session_id)))
    start = paging.position_in(cursor, tuple[int, str]) if cursor else (-1, "")
    referents = Referents(call)

    def entries() -> Iterator[tuple[str, ReplySources]]:
        before = DrawnOn(0, 0, frozenset())
        for record in reversed(records):
            for part in _PARTS:
                if (record.after_seq, part) > start and record.part(part) != before.part(part):
                    yield paging.cursor_for([record.after_seq, part]), _shown(referents, record, part)
            before = record

    return paging.fill(entries(), limit)


def _exported(call: Call, stored: Stored[Any], record: DrawnOn, parts: list[ContextPart]) -> Iterator[ExportRecord]:
    if head := session_of(call, stored.key):
        referents = Referents(call)
        for part in parts:
            yield exported_part(call, head, "reply_sources", _shown(referents, record, part).model_dump())


def export_record(call: Call, stored: Stored[drawn_on.DrawnOnRecord]) -> Iterator[ExportRecord]:
    record = drawn_on.unpacked(call, stored)
    return _exported(call, stored, record, [part for part in _PARTS if record.part(part)])


def export_note(call: Call, stored: Stored[upgrade.PartNote]) -> Iterator[ExportRecord]:
    return _exported(call, stored, stored.record.drawn_on(), [stored.record.part])


class _Use(NamedTuple):
    reference: Reference
    at: float
    # Lower for a later prompt.
    age: int


def _uses(call: Call, head: Head) -> list[_Use]:
    """The latest use of each version of a memory."""
    found: dict[tuple[str, tuple[int, ...]], _Use] = {}
    for age, record in enumerate(drawn_on.for_memories_used(call, head, _RECORDS_READ)):
        for each in record.of_type("memory"):
            found.setdefault((each.sort, each.numbers), _Use(each, record.at, age))
    return list(found.values())[:_MOST_USED]


def memories_used(call: Call) -> Callable[[Sequence[Head]], list[list[MemoryUse]]]:
    """Gives, for each of several sessions, the memories that its replies drew on and that can still be seen."""
    referents = Referents(call)

    def visible(uses: Sequence[_Use]) -> list[MemoryUse]:
        rows = [
            (use.age, head.record.key, head.record.scope, use.reference.numbers[0])
            for use in uses
            if (head := referents.memory(use.reference, use.at))
        ]
        return [MemoryUse(key=key, scope=scope, version=version) for _, key, scope, version in sorted(rows)]

    def resolve(heads: Sequence[Head]) -> list[list[MemoryUse]]:
        pending = [read_ahead(call.backend.table, _uses, call, head) for head in heads]
        sessions = [uses.result() for uses in pending]
        referents.read([use.reference for uses in sessions for use in uses])
        return [visible(uses) for uses in sessions]

    return resolve

"""Gathering a user's writings: those of sessions, and those that each feature above this one declares."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memsteward.features.claims.writings import Gathered, Wanted, Writing, field_names, spaced, statements
from memsteward.features.sessions import scratch
from memsteward.features.sessions.records import Head
from memsteward.kernel import registry
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.records import scan, value_of
from memsteward.kernel.resources import alive


def of_session(call: Call, head: Head) -> Iterator[Writing]:
    session = head.record
    if not (session.has_writings and alive(call, head)):
        return
    details = scratch.details_of(call, head)
    if details.goal:
        yield Writing(
            "goal", [details.goal], details.goal_set_at, session.agent, session_id=session.id, holder=head.key
        )
    for stored in scan(call.table, scratch.NoteRecord, scratch.notes_area(head).everything):
        if scratch.is_current(call, stored, details):
            note, value = stored.record, value_of(call.table, stored)
            texts, names = list(statements(value, note.key)), [spaced(note.key), *field_names(value)]
            written_at = note.life.renewed_at
            yield Writing("note", texts, written_at, session.agent, note.key, names, session.id, holder=head.key)


def read_each(call: Call, read: Callable[[Call, Any], Iterator[Writing]], heads: Sequence[Any]) -> list[Writing]:
    reads = [read_ahead(call.backend.table, lambda head: list(read(call, head)), head) for head in heads]
    return [writing for each in reads for writing in each.result()]


def _in_sessions(call: Call, wanted: Wanted) -> Gathered:
    heads = [head for head in wanted.sessions if head.record.has_writings]
    return Gathered(read_each(call, of_session, heads[: wanted.most]), len(heads) <= wanted.most)


def gather(call: Call, wanted: Wanted) -> Gathered:
    """Those of every agent. Whoever shows them checks that the caller may see them."""
    readers = [_in_sessions, *registry.readers_of_writings(call.backend)]
    return Gathered.joined([read(call, wanted) for read in readers])

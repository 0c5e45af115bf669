"""Where a user's writings lie, for an inquiry, the list of what is withheld, an export and the end of a mark."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from memsteward.features.claims.candidates import every_session
from memsteward.features.claims.export import marks_on_writings
from memsteward.features.claims.marks import read_marks
from memsteward.features.claims.records import Mark
from memsteward.features.claims.writings import Gathered, Wanted, Writing, field_names, spaced, statements
from memsteward.features.memories import history, past_claims, proposals
from memsteward.features.memories.cache import visible_memories
from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.search import rank
from memsteward.features.notebooks import derived as notebooks
from memsteward.features.notebooks.records import NotebookHead
from memsteward.features.sessions import scratch
from memsteward.features.sessions.records import Head, SessionHead
from memsteward.features.store import search as store
from memsteward.features.store import withholding as store_items
from memsteward.features.store.cache import living_items, with_values
from memsteward.features.store.owners import store_owners
from memsteward.features.store.records import ItemRecord, readable_area
from memsteward.kernel.background import read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.portability import under_consent
from memsteward.kernel.records import Stored, scan, value_of
from memsteward.kernel.registry import Exporter
from memsteward.kernel.resources import alive
from memsteward.models.privacy import ExportRecord
from memsteward.retrieval.query import EmbeddedQuery

# One sweep looks at many of a user's marks, and reads their writings once for them all.
_REUSED_SECONDS = 300


def _of_session(call: Call, head: Head) -> Iterator[Writing]:
    session = head.record
    if not (session.has_writings and alive(call, head)):
        return
    details = scratch.details_of(call, head)
    if details.goal:
        yield Writing("goal", [details.goal], details.goal_set_at, session.agent, session_id=session.id)
    for stored in scan(call.table, scratch.NoteRecord, scratch.notes_area(head).everything):
        if scratch.is_current(call, stored, details):
            note, value = stored.record, value_of(call.table, stored)
            texts, names = list(statements(value, note.key)), [spaced(note.key), *field_names(value)]
            yield Writing("note", texts, note.life.renewed_at, session.agent, note.key, names, session.id)


def _of_memory(view: ScopeView, call: Call, stored: Stored[MemoryHead]) -> Iterator[Writing]:
    if under_consent(call, "memories", stored.key) and view.visible(stored):
        for past in history.timeline(call, view, stored)[1:]:
            yield past_claims.as_writing(call, stored.record, past)


def _of_proposal(view: ScopeView, call: Call, stored: Stored[ProposalRecord]) -> Iterator[Writing]:
    is_pending = stored.record.status == "pending" and not view.tombstones_on(stored.record.sources)
    if is_pending and under_consent(call, "memories", stored.key) and alive(call, stored):
        yield proposals.as_writing(call, stored)


def _of_item(call: Call, stored: Stored[ItemRecord]) -> Iterator[Writing]:
    if under_consent(call, "memories", stored.key) and alive(call, stored):
        yield store_items.as_writing(stored.record, value_of(call.table, stored))


def _read_each(call: Call, read: Callable[[Call, Any], Iterator[Writing]], heads: Sequence[Any]) -> list[Writing]:
    reads = [read_ahead(call.backend.table, lambda head: list(read(call, head)), head) for head in heads]
    return [writing for each in reads for writing in each.result()]


def _in_sessions(call: Call, wanted: Wanted) -> Gathered:
    heads = [head for head in wanted.sessions if head.record.has_writings]
    return Gathered(_read_each(call, _of_session, heads[: wanted.most]), len(heads) <= wanted.most)


def _in_histories(call: Call, view: ScopeView, wanted: Wanted) -> Gathered:
    memories = visible_memories(call, view)
    revised = memories[memories.column("has_history")] if len(memories) else memories
    is_complete = len(revised) <= wanted.most
    if not is_complete:
        revised = revised[rank(call, revised, wanted.query).places[: wanted.most]]
    heads = [entry.head for entry in revised.entries()]
    return Gathered(_read_each(call, partial(_of_memory, view), heads), is_complete)


def _in_store(call: Call, wanted: Wanted) -> Gathered:
    items = living_items(call, readable_area(call))
    is_complete = len(items) <= wanted.most
    if not is_complete:
        items = store.nearest(items, wanted.query, wanted.most)
    entries = with_values(call, items.entries())
    return Gathered([store_items.as_writing(entry.head.record, entry.value) for entry in entries], is_complete)


def gather(call: Call, wanted: Wanted) -> Gathered:
    """Those of every agent. Whoever shows them checks that the caller may see them."""
    found = [Gathered(list(notebooks.all_writings(call)), True), _in_sessions(call, wanted)]
    if area := call.areas.consented("memories"):
        view = ScopeView.of_user(call)
        pending = scan(call.table, ProposalRecord, proposals_area(area).heads)
        found.append(Gathered([writing for each in pending for writing in _of_proposal(view, call, each)], True))
        found.append(_in_histories(call, view, wanted))
        found += [_in_store(call.as_agent(agent), wanted) for agent in store_owners(call, area, every_agent=True)]
    return Gathered([writing for each in found for writing in each.writings], all(each.is_complete for each in found))


def every_writing(call: Call) -> list[Writing]:
    return gather(call, Wanted(every_session(call), sys.maxsize, EmbeddedQuery(""))).writings


def relies_on(call: Call, mark: Mark) -> bool:
    """Whether a writing would show more without this mark."""
    marks, key = read_marks(call), ("claims_in_writings", call.areas.user_partition)
    if not marks.only(mark.claim).withholds:
        return False
    kept: tuple[set[str], float] | None = call.backend.cache.get(key)
    if kept is None or call.now - kept[1] >= _REUSED_SECONDS:
        effects = (effect for writing in every_writing(call) for effect in marks.withheld_from(call, writing))
        kept = ({effect.mark.claim for effect in effects}, call.now)
        call.backend.cache.put(key, kept, 256 + 128 * len(kept[0]))
    return mark.claim in kept[0]


def _export_marks(read: Callable[[Call, Any], Iterator[Writing]], call: Call, stored: Any) -> Iterator[ExportRecord]:
    return marks_on_writings(call, read(call, stored))


EXPORTERS: dict[str, Exporter] = {
    SessionHead.KIND: partial(_export_marks, _of_session),
    MemoryHead.KIND: partial(_export_marks, lambda call, head: _of_memory(ScopeView.of_user(call), call, head)),
    ProposalRecord.KIND: partial(_export_marks, lambda call, head: _of_proposal(ScopeView.of_user(call), call, head)),
    ItemRecord.KIND: partial(_export_marks, _of_item),
    NotebookHead.KIND: partial(_export_marks, notebooks.writings_in),
}

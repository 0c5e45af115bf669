"""All of a user's writings, for the list of what is withheld, an export and the end of a mark."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from memsteward.domain.items import Item
from memsteward.features.claims.export import marks_on_writings
from memsteward.features.claims.gathering import gather, of_session, read_each
from memsteward.features.claims.marking import every_session
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.records import Mark
from memsteward.features.claims.survey import current_survey, note_survey
from memsteward.features.claims.writings import Wanted, Writing
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.writings import beyond_survey, of_memory, of_proposal
from memsteward.features.notebooks import derived as notebooks
from memsteward.features.notebooks.records import NotebookHead
from memsteward.features.sessions.records import Head, SessionHead
from memsteward.features.store.records import ItemRecord
from memsteward.features.store.writings import of_item
from memsteward.kernel import registry
from memsteward.kernel.call import Call
from memsteward.kernel.registry import Exporter
from memsteward.models.privacy import ExportRecord
from memsteward.retrieval.query import EmbeddedQuery

# One sweep looks at many of a user's marks, and reads their writings once for them all.
_REUSED_SECONDS = 300
# By the kind of a head, what reads its writings.
_READERS: dict[str, Callable[[Call, Any], Iterator[Writing]]] = {
    SessionHead.KIND: of_session,
    MemoryHead.KIND: lambda call, head: of_memory(ScopeView.of_user(call), call, head),
    ProposalRecord.KIND: lambda call, head: of_proposal(ScopeView.of_user(call), call, head),
    ItemRecord.KIND: of_item,
    NotebookHead.KIND: notebooks.writings_in,
}


def _all_in(sessions: list[Head]) -> Wanted:
    return Wanted(sessions, sys.maxsize, EmbeddedQuery(""))


def every_writing(call: Call) -> list[Writing]:
    return gather(call, _all_in(every_session(call))).writings


def _of_holder(call: Call, item: Item) -> Iterator[Writing]:
    return _READERS[item.kind](call, registry.kind_of(call.backend, item.kind).decode(item))


def surveyed_writings(call: Call, marks: Marks) -> list[Writing] | None:
    """At least those with a withheld sentence. None if no survey tells which they are."""
    survey = current_survey(call, marks)
    if survey is None:
        return None
    keys = [call.areas.user_partition.key(sort) for sort in survey.holders]
    found = call.table.get_many(keys) if keys else {}
    held = read_each(call, _of_holder, [found[key] for key in keys if key in found])
    return [*held, *beyond_survey(call, survey.at), *notebooks.gather(call, _all_in([])).writings]


def writings_to_list(call: Call, marks: Marks) -> list[Writing]:
    """Without a survey it reads them all, and leaves one for the next time."""
    writings = surveyed_writings(call, marks)
    if writings is None:
        sessions = every_session(call)
        writings = gather(call, _all_in(sessions)).writings
        note_survey(call, marks, writings, len(sessions))
    return writings


def relies_on(call: Call, mark: Mark) -> bool:
    """Whether a writing would read differently without this mark."""
    marks, key = read_marks(call), ("claims_in_writings", call.areas.user_partition)
    if not marks.only(mark.claim).affect_writings:
        return False
    kept: tuple[set[str], float] | None = call.backend.cache.get(key)
    if kept is None or call.now - kept[1] >= _REUSED_SECONDS:
        effects = (effect for writing in every_writing(call) for effect in marks.effects_on(call, writing))
        kept = ({effect.mark.claim for effect in effects}, call.now)
        call.backend.cache.put(key, kept, 256 + 128 * len(kept[0]))
    return mark.claim in kept[0]


def _export_marks(read: Callable[[Call, Any], Iterator[Writing]], call: Call, stored: Any) -> Iterator[ExportRecord]:
    return marks_on_writings(call, read(call, stored))


EXPORTERS: dict[str, Exporter] = {kind: partial(_export_marks, read) for kind, read in _READERS.items()}

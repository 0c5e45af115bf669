"""All of a user's writings, for the list of what is withheld, an export and the end of a mark."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from memsteward.features.claims.candidates import every_session
from memsteward.features.claims.export import marks_on_writings
from memsteward.features.claims.gathering import gather, of_session
from memsteward.features.claims.marks import read_marks
from memsteward.features.claims.records import Mark
from memsteward.features.claims.writings import Wanted, Writing
from memsteward.features.memories.proposal_records import ProposalRecord
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.writings import of_memory, of_proposal
from memsteward.features.notebooks import derived as notebooks
from memsteward.features.notebooks.records import NotebookHead
from memsteward.features.sessions.records import SessionHead
from memsteward.features.store.records import ItemRecord
from memsteward.features.store.writings import of_item
from memsteward.kernel.call import Call
from memsteward.kernel.registry import Exporter
from memsteward.models.privacy import ExportRecord
from memsteward.retrieval.query import EmbeddedQuery

# One sweep looks at many of a user's marks, and reads their writings once for them all.
_REUSED_SECONDS = 300


def every_writing(call: Call) -> list[Writing]:
    return gather(call, Wanted(every_session(call), sys.maxsize, EmbeddedQuery(""))).writings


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


EXPORTERS: dict[str, Exporter] = {
    SessionHead.KIND: partial(_export_marks, of_session),
    MemoryHead.KIND: partial(_export_marks, lambda call, head: of_memory(ScopeView.of_user(call), call, head)),
    ProposalRecord.KIND: partial(_export_marks, lambda call, head: of_proposal(ScopeView.of_user(call), call, head)),
    ItemRecord.KIND: partial(_export_marks, of_item),
    NotebookHead.KIND: partial(_export_marks, notebooks.writings_in),
}

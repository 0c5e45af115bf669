"""The reads behind one search or context. Each starts as early as it can, and none depends on the query."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Self

from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.documents import library
from memsteward.features.documents.search import has_passages
from memsteward.features.memories.cache import Memories, in_project, no_memories, readable_memories
from memsteward.features.memories.records import org_area, project_area
from memsteward.features.memories.search import InForce, in_force
from memsteward.kernel.background import PendingRead, in_background, read_ahead
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import IndexSpace, embeds, index_state
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.records import Area
from memsteward.routes import PERSONAL
from memsteward.workflows.search import versions


@dataclass(frozen=True)
class ScopeRead:
    area: Area
    memories: PendingRead[Memories]


@dataclass(frozen=True)
class Sources:
    call: Call
    as_of: float | None
    # The user's memories. They are also read when only turns are searched, because they supersede turns.
    own: ScopeRead | None
    # Those whose memories are searched.
    scopes: tuple[ScopeRead, ...]
    # Each of these is None if the search has no use for it.
    marks: PendingRead[Marks] | None
    has_passages: PendingRead[bool] | None
    space: PendingRead[IndexSpace] | None
    listing: PendingRead[library.Listing] | None
    project_ref: str | None = None

    @classmethod
    def read(
        cls, call: Call, types: Collection[str], as_of: datetime | None = None, marks: PendingRead[Marks] | None = None
    ) -> Self:
        """The user's own memories are the only scope so far. `marks` are those that the request is already reading."""
        if call.caller.user_ref is not None:
            call.caller.require_role(*PERSONAL)
        table = call.backend.table
        searches_turns = "episode" in types and _consented(call, "episodes") is not None
        own_area = _consented(call, "memories")
        own = passages = space = listing = None
        if own_area and (searches_turns or "memory" in types):
            own = _scope(call, own_area)
        if not searches_turns:
            marks = None
        elif marks is None:
            marks = read_ahead(table, read_marks, call)
        if "document" in types and call.backend.open_index is not None:
            passages = read_ahead(table, has_passages, call)
        if passages or embeds(call.backend):
            space = read_ahead(table, lambda: index_state(call.backend).active)
        if passages and space and call.backend.index_sleeps:
            listing = in_background(lambda: library.prepare(call, space.result()))
        scopes = (own,) if own and "memory" in types else ()
        return cls(call, as_of.timestamp() if as_of else None, own, scopes, marks, passages, space, listing)

    def with_organisation(self) -> Self:
        return self._with(org_area(self.call))

    def with_project(self, project_ref: str) -> Self:
        return replace(self._with(project_area(self.call, project_ref)), project_ref=project_ref)

    def _with(self, area: Area) -> Self:
        return replace(self, scopes=(*self.scopes, _scope(self.call, area)))

    def own_memories(self) -> Memories:
        return self.own.memories.result() if self.own else no_memories(self.call)

    @cached_property
    def memories(self) -> InForce:
        """Each memory in the version that holds at `as_of`, and for each key the one that has precedence."""
        holding = (versions.holding(scope.area, scope.memories.result(), self.as_of) for scope in self.scopes)
        return in_force(self._joined(holding))

    def retracted(self) -> Memories:
        return self._joined(versions.retracted(scope.memories.result(), self.as_of) for scope in self.scopes)

    def _joined(self, scopes: Iterable[Memories]) -> Memories:
        return in_project(sum(scopes, no_memories(self.call)), self.project_ref)


def _consented(call: Call, kind: ConsentKind) -> Area | None:
    return call.areas.consented(kind) if call.caller.user_ref else None


def _scope(call: Call, area: Area) -> ScopeRead:
    return ScopeRead(area, read_ahead(call.backend.table, partial(readable_memories, call, area, retracted=True)))

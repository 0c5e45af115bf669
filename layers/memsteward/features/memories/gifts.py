"""What a member gave to a project's memories.

A version of a project's memory lists its gifts. Each is a random token, under which the member's partition holds a
pointer with the turns that it came from. A version goes with its last gift, unless a maintainer has confirmed it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.features.memories import history
from memsteward.features.memories.records import Evidence, MemoryContent, MemoryHead, WithheldFor, project_area
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.vectors import ask_for_vectors
from memsteward.kernel import registry
from memsteward.kernel.at_once import run_at_once
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Pointer
from memsteward.kernel.projects import RecheckContributions, contributions_area
from memsteward.kernel.records import Area, Stored, changed, load, ref_of, scan
from memsteward.kernel.transaction import Transaction
from memsteward.models.admin import DAY

RECHECK_SECONDS = 30 * DAY


class Contribution(Pointer):
    """The last part of its key is the gift's token. It holds none of the member's words."""

    KIND = "contribution"

    project_ref: str
    memory_ref: str
    # The grant of consent under which it was given, as the prefix of its area.
    grant: str
    # When the member last said it.
    stated_at: float
    sources: list[Evidence] = Field(default_factory=list)
    # It was given without sources, so no cascade takes it back.
    standalone: bool = False
    # The member has forgotten it, and a job takes it back.
    forgotten: bool = False
    # As for a memory of their own: by id, the forgotten or disputed claims that it seems to state.
    withheld_by: dict[str, WithheldFor] = Field(default_factory=dict)

    def shared_head(self, shared: Area) -> Key:
        return shared.within("memories", self.project_ref).head(self.memory_ref)


class Given(NamedTuple):
    pointer: Stored[Contribution]
    head: Stored[MemoryHead]
    version: Stored[MemoryContent]

    @property
    def as_cited(self) -> MemoryContent:
        """The version as if it were the member's own, for the rules of a cascade."""
        pointer = self.pointer.record
        return changed(self.version.record, sources=pointer.sources, standalone=pointer.standalone)

    @property
    def as_own(self) -> Stored[MemoryHead]:
        """The version as a memory under the pointer's key, last written when the member said it, for forgetting."""
        pointer, record = self.pointer.record, history.as_head(self.head.record, self.version.record)
        life = record.life._replace(renewed_at=pointer.stated_at)
        record = changed(record, life=life, updated_at=pointer.stated_at, withheld_by=pointer.withheld_by)
        return Stored(replace(self.version.item, key=self.pointer.key), record)


def has_gift(version: MemoryContent, token: str) -> bool:
    return any(gift.token == token for gift in version.gifts)


def follow(call: Call, pointer: Stored[Contribution]) -> Given | None:
    head = load(call.table, MemoryHead, pointer.record.shared_head(call.areas.shared))
    if head is None:
        return None
    for version in history.stored_versions(call, head):
        if has_gift(version.record, ref_of(pointer.key)):
            return Given(pointer, head, version)
    return None


def pointers(call: Call) -> Iterator[Stored[Contribution]]:
    return scan(call.table, Contribution, contributions_area(call).everything)


def all_given(call: Call, where: Callable[[Contribution], object] = lambda _: True) -> list[Given]:
    """Only the pointers that pass are followed."""
    return [given for pointer in pointers(call) if where(pointer.record) and (given := follow(call, pointer))]


def find(call: Call, key: Key) -> Given | None:
    pointer = load(call.table, Contribution, key)
    return follow(call, pointer) if pointer else None


def set_withheld(transaction: Transaction, key: Key, withheld_by: dict[str, WithheldFor]) -> None:
    """Hide a gift from the project's readers, or serve it again. One that others confirmed stays, and is let go."""
    call = transaction.call
    pointer = load(call.table, Contribution, key)
    if pointer is None:
        return
    view = ScopeView.read(call, project_area(call, pointer.record.project_ref))
    given = follow(call, pointer)
    if given is None:
        return
    version = given.version.record
    if version.adopted or len(version.gifts) > 1:
        forget(transaction, key)
        return
    transaction.update(pointer, changed(pointer.record, withheld_by=withheld_by))
    shared = transaction.shared_part()
    shared.update(given.version, changed(version, gifts=[version.gifts[0]._replace(withheld=bool(withheld_by))]))
    view.save(shared)
    ask_for_vectors(shared, view.area)


def forget(transaction: Transaction, key: Key) -> None:
    """The gift is taken back before the request answers, or else by the job."""
    call = transaction.call
    if pointer := load(call.table, Contribution, key):
        transaction.update(pointer, changed(pointer.record, forgotten=True))
        # Taking back rewrites memories, which builds on forgetting, so it is found by its job's kind.
        work = registry.kind_of(call.backend, RecheckContributions.KIND).run
        assert work is not None
        run_at_once(transaction, RecheckContributions(), work)

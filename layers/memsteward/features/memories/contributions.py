"""Taking back what a member gave to a project, and showing it in their export."""

from collections.abc import Iterator
from functools import partial

from memsteward.features.memories import cascade, history
from memsteward.features.memories.gifts import RECHECK_SECONDS, Contribution, Given, follow, has_gift, pointers
from memsteward.features.memories.records import Evidence, project_area
from memsteward.features.memories.scope import C, CatalogRecord, ScopeView
from memsteward.kernel import deletions, projects
from memsteward.kernel.call import Call
from memsteward.kernel.projects import RecheckContributions
from memsteward.kernel.purge import RETRY_SECONDS
from memsteward.kernel.records import Stored, changed, load, ref_of, value_of
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, revisit, transact
from memsteward.kernel.witness import stale_notes
from memsteward.models.admin import DAY
from memsteward.models.common import as_time
from memsteward.models.privacy import ExportRecord


def _without(version: C, token: str) -> C | None:
    if not has_gift(version, token):
        return version
    gifts = [gift for gift in version.gifts if gift.token != token]
    return changed(version, gifts=gifts) if gifts or version.adopted else None


def remainder(call: Call, given: Given) -> cascade.Remainder:
    """What is left of the memory without this gift."""
    token = ref_of(given.pointer.key)
    past = [(each, _without(each.record, token)) for each in history.past_versions(call, given.head)]
    return cascade.Remainder(_without(given.head.record, token), past)


def _take_back(transaction: Transaction, pointer: Stored[Contribution]) -> bool:
    """Returns whether a version went with the gift."""
    call = transaction.call
    view = ScopeView.read(call, project_area(call, pointer.record.project_ref))
    given = follow(call, pointer)
    if given is None:
        return False
    left = remainder(call, given)
    givers = sorted({gift.user_ref for _, kept in left.past if kept for gift in kept.gifts})
    head = Stored(given.head.item, changed(given.head.record, past_givers=givers))
    # A hold goes by the head as it was, which still names the member.
    transaction.note_replaced(given.head)
    if left.head:
        left = left._replace(head=changed(left.head, past_givers=givers))
        transaction.update(head, changed(head.record, past_givers=givers))
    cascade.rewrite(transaction, view, head, left)
    if view.catalog.index:
        transaction.update_index(view.area, CatalogRecord.KIND)
    return _without(given.version.record, ref_of(pointer.key)) is None


def withdraw(call: Call, pointer: Stored[Contribution]) -> None:
    """The pointer stays until the project's index has dropped the text too, so that an erasure waits for that."""

    def plan(transaction: Transaction) -> None:
        _take_back(transaction, pointer)
        deletions.note(transaction, pointer)

    transact(call, "shared", plan)
    revisit(call, pointer, _recheck)


def _is_in_index(call: Call, pointer: Contribution) -> bool:
    return call.table.get(stale_notes(project_area(call, pointer.project_ref)).key(pointer.memory_ref)) is not None


def _recheck(transaction: Transaction, pointer: Stored[Contribution]) -> None:
    call = transaction.call
    if follow(call, pointer):
        transaction.update(pointer, pointer.record, due=call.now + RECHECK_SECONDS)
    elif _is_in_index(call, pointer.record):
        transaction.update(pointer, changed(pointer.record, sources=[]), due=call.now + DAY)
    else:
        transaction.delete(pointer)


def _stands(call: Call, pointer: Stored[Contribution]) -> bool:
    area = call.areas.consented("memories")
    return area is not None and area.prefix == pointer.record.grant and not pointer.record.forgotten


def expire_pointer(call: Call, pointer: Stored[Contribution]) -> None:
    if _stands(call, pointer):
        revisit(call, pointer, _recheck)
    else:
        withdraw(call, pointer)


def withdraw_ended(call: Call, _: Stored[RecheckContributions] | None = None) -> None:
    ended = projects.ended_givers_in(call, call.root.generation) - {call.root.generation, projects.giver(call)}
    for pointer in pointers(call):
        if not _stands(call, pointer):
            withdraw(call, pointer)
    projects.note_taken_back(call, ended)


def _drop_sources(removed: list[Evidence], transaction: Transaction, pointer: Stored[Contribution]) -> None:
    left = [source for source in pointer.record.sources if source not in removed]
    transaction.update(pointer, changed(pointer.record, sources=left))


def apply_tombstones(call: Call, view: ScopeView) -> None:
    """Take back what rested only on turns that were deleted with a cascade. `view` is the member's own scope."""
    for pointer in pointers(call):
        if view.tombstones_on(pointer.record.sources) and (given := follow(call, pointer)):
            left = view.after_tombstones(given.as_cited)
            if left is None:
                withdraw(call, pointer)
            elif left.sources != pointer.record.sources:
                removed = [source for source in pointer.record.sources if source not in left.sources]
                revisit(call, pointer, partial(_drop_sources, removed))


def erase_contribution(call: Call, pointer: Stored[Contribution]) -> float | None:
    def plan(transaction: Transaction) -> None:
        current = load(call.table, Contribution, pointer.key)
        if current and _take_back(transaction, current):
            transaction.update(current, changed(current.record, counts={"project_memories": 1}))

    transact(call, "shared", plan)
    return RETRY_SECONDS if _is_in_index(call, pointer.record) else None


def export_contribution(call: Call, pointer: Stored[Contribution]) -> Iterator[ExportRecord]:
    given = follow(call, pointer)
    if given and alive(call, given.head) and _stands(call, pointer):
        version = given.version.record
        data = version.model_dump(include={"scope", "key", "kind", "version"}) | {
            "value": value_of(call.table, given.version),
            "updated_at": as_time(version.updated_at),
            "withheld": bool(pointer.record.withheld_by),
            "current": given.version is given.head,
            "confirmed_by_others": version.adopted or len(version.gifts) > 1,
            "sources": [{"session_id": source.session_id, "seq": source.seq} for source in pointer.record.sources],
        }
        yield ExportRecord(type="contribution", data=data)

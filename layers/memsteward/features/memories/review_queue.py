"""The tenant's list of proposals that wait. An entry is only an address, and the proposal decides if it counts."""

from contextlib import suppress
from typing import Literal, get_args

from memsteward.domain.items import ConditionFailedError, Delete, Key, Put
from memsteward.features.memories.proposal_records import ProposalRecord, proposals_area
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Record, Stored, encode, load, put_over, ref_of
from memsteward.kernel.transaction import Transaction

# A maintainer reads only the first.
Section = Literal["projects", "users"]


class ReviewEntry(Record):
    """Its key ends with the user's ref, their generation and the proposal's id."""

    KIND = "review_entry"

    project_ref: str | None = None


def queue_area(call: Call) -> Area:
    return call.areas.shared.within("review")


def _of_user(call: Call, section: Section, user: Area) -> Area:
    *_, user_ref, generation = user.partition.split("#")
    return queue_area(call).within(section, user_ref, generation)


def areas_of(call: Call, user: Area) -> list[Area]:
    """Where the entries of one user's partition lie."""
    return [_of_user(call, section, user) for section in get_args(Section)]


def user_of(entry: Key) -> str:
    return entry.sort.split("#")[2]


def is_for_reviewers(record: ProposalRecord) -> bool:
    return record.status == "pending" and not record.may_be_sensitive


def keep_in_step(transaction: Transaction, proposal: Stored[ProposalRecord]) -> None:
    """Enter or remove a proposal that this transaction writes."""
    call, record = transaction.call, proposal.record
    section: Section = "projects" if record.for_project else "users"
    key = _of_user(call, section, call.areas.user_partition).key(ref_of(proposal.key))
    if is_for_reviewers(record):
        entry = ReviewEntry(project_ref=call.tenant.ref("project", record.for_project) if record.for_project else None)
        transaction.add(Put(encode(key, entry, due=proposal.item.due)))
    else:
        transaction.add(Delete(key))


def for_user(call: Call, user_ref: str) -> Call:
    return call.for_user(user_ref, call.root_of(user_ref))


def waiting(view: ScopeView, proposal_id: str) -> Stored[ProposalRecord] | None:
    call = view.call
    if not call.areas.consented("memories"):
        return None
    stored = load(call.table, ProposalRecord, proposals_area(view.area).head(proposal_id))
    return stored if stored and is_for_reviewers(stored.record) and view.is_waiting(stored) else None


def drop(call: Call, entry: Stored[ReviewEntry]) -> None:
    with suppress(ConditionFailedError):
        call.table.write([Delete(entry.key, entry.item.revision)])


def expire_entry(call: Call, entry: Stored[ReviewEntry]) -> None:
    user = for_user(call, user_of(entry.key))
    proposal = waiting(ScopeView.of_user(user), ref_of(entry.key))
    if proposal is None:
        drop(call, entry)
        return
    with suppress(ConditionFailedError):
        call.table.write([put_over(entry, entry.key, entry.record, int(proposal.record.ends_at(user)) + 1)])

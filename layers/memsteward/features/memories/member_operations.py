"""What the memory routes do when a member, and not a maintainer, names a project."""

from functools import partial

from memsteward import jsontext
from memsteward.errors import ForbiddenError, InvalidRequestError
from memsteward.features.memories import citations, contributions, gifts, members, revisions
from memsteward.features.memories.members import Membership
from memsteward.features.memories.records import Scope
from memsteward.features.memories.scope import ScopeView
from memsteward.features.memories.withholding import withhold_claim
from memsteward.kernel.call import Call
from memsteward.kernel.records import value_of
from memsteward.kernel.resources import etag_of
from memsteward.kernel.transaction import Transaction, earlier_result, no_answer, transact
from memsteward.models.memories import MemoryInput, ProposalInput
from memsteward.routes import PERSONAL


def is_member(call: Call, scope: Scope) -> bool:
    caller = call.caller
    is_personal = caller.user_ref is not None and caller.has_role(*PERSONAL)
    return scope.project is not None and is_personal and not caller.has_role("maintainer")


def put(call: Call, scope: Scope, key: str, body: MemoryInput) -> None:
    if body.mandatory or body.groups is not None:
        raise ForbiddenError("Only a maintainer sets `mandatory` or `groups`.")
    if body.common or body.keep_sources or body.source:
        raise InvalidRequestError("A member's memory for a project takes no `common`, `keep_sources` or `source`.")
    members.check_input(ProposalInput(key=key, value=body.value, scope=scope.name))
    revisions.check_input(call, Scope("user"), key, body)

    def plan(transaction: Transaction) -> None:
        membership = Membership(call, scope, key)
        membership.require_reader()
        call.conditions.check(etag_of(membership.current))
        if reason := membership.reason_to_wait(body.value, body.always):
            raise ForbiddenError(f"{reason} Propose it: POST /v1/proposals with this `scope`.")
        ScopeView.read(call, call.areas.require_consent("memories")).save(transaction)
        membership.give(transaction, body, citations.cite(call, body.sources))

    transact(call, "user", plan, no_answer)


def _withhold(texts: list[str], transaction: Transaction) -> None:
    for text in texts:
        withhold_claim(transaction, text)


def forget(call: Call, scope: Scope, key: str) -> bool:
    """Take back what the member gave under a key, and withhold their own words about it. False if they gave nothing.

    It needs no grant, since someone who has left a project may still want that.
    """
    in_project = (each for each in gifts.all_given(call) if each.head.record.scope == scope.name)
    given = [each for each in in_project if each.head.record.key == key]
    if not given:
        return earlier_result(call, "user") is not None
    call.conditions.check(given[0].head.record.etag)
    texts = [jsontext.readable(value_of(call.table, each.version)) for each in given]
    transact(call, "user", partial(_withhold, texts), no_answer)
    for each in given:
        contributions.withdraw(call, each.pointer)
    return True

"""What a project's members may write to its memories, and the write itself."""

from memsteward import jsontext
from memsteward.domain.claims import same_claim
from memsteward.errors import ForbiddenError, InvalidRequestError, TooLargeError
from memsteward.features.memories import citations, heads, revisions
from memsteward.features.memories.gifts import RECHECK_SECONDS, Contribution
from memsteward.features.memories.records import Evidence, Gift, MemoryHead, Scope, memory_key
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import projects
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, load, random_id, ref_of, value_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.memories import MemoryInput, MemorySource, ProposalInput

# A claim that this many members have stated belongs to the project, and lists no more of them.
_MOST_GIFTS = 50


def fits(value: object) -> bool:
    """It is written together with the member's pointer, and so must need no chunks."""
    return len(jsontext.dumps(value)) <= heads.INLINE_BYTES


def check_input(body: ProposalInput) -> None:
    if Scope(body.scope).project is None:
        raise InvalidRequestError("scope: a proposal is for `user` or `project:<id>`. A maintainer writes `org`.")
    if body.sensitive:
        raise InvalidRequestError("Something sensitive is never shared with a project. Use scope `user`.")
    if body.retracts:
        raise InvalidRequestError("retracts: for a project, propose what holds now instead.")
    if not fits(body.value):
        raise TooLargeError(f"value: a member's memory for a project is at most {heads.INLINE_BYTES} bytes.")


class Membership:
    """One key of a project's memories, as a member finds it. Making it refuses whoever may not even propose."""

    def __init__(self, call: Call, scope: Scope, key: str) -> None:
        self._call, self._scope, self._key = call.as_agent(None), scope, key
        self._project_ref = projects.granted_ref(call, scope.project or "")
        self._members_write = projects.members_write(call, self._project_ref)
        if self._members_write == "none":
            raise ForbiddenError(
                "Only a maintainer writes this project's memories, unless they set its `members_write`. "
                "Save it for the user alone."
            )
        self.view = ScopeView.read(self._call, scope.shared_area(call))
        self._stored = self.view.stored(key)
        self.current = self.view.visible(self._stored)
        self._latest = self.view.latest(self._stored)
        if self.current and self.current.record.mandatory:
            raise ForbiddenError("Only a maintainer changes a mandatory memory.")

    def require_reader(self) -> None:
        if self._latest and not self._call.caller.in_groups(self._latest.record.groups):
            raise ForbiddenError("This key is taken by a memory for other groups. Choose another.")

    def repeats(self, value: object) -> bool:
        return self.current is not None and same_claim(value_of(self._call.table, self.current), value)

    def reason_to_wait(self, value: object, always: bool | None) -> str | None:
        """Why a reviewer must see it first. Saying again what the project knows changes nothing for its readers."""
        if self.repeats(value):
            return None
        if self._members_write == "review":
            return "The project has its members' memories reviewed."
        old = self._latest.record if self._latest else None
        if old and (old.adopted or old.disputed or not old.gifts):
            return "It would replace what a maintainer wrote, confirmed or disputed."
        if always or (old and old.always):
            return "It would be in every context of every member."
        return None

    def _point(self, transaction: Transaction, token: str, evidence: list[Evidence], stated_at: float) -> None:
        call = self._call
        key = projects.contributions_area(call).key(token)
        old = load(call.table, Contribution, key)
        sources = [source._replace(excerpt=None) for source in evidence]
        pointer = Contribution(
            project_ref=self._project_ref,
            memory_ref=ref_of(memory_key(call, self.view.area, self._key)),
            grant=call.areas.require_consent("memories").prefix,
            stated_at=max(stated_at, old.record.stated_at if old else 0),
            sources=citations.joined(old.record.sources if old else [], sources),
            standalone=old.record.standalone if old else not sources,
        )
        transaction.put(key, pointer, replaces=old, due=call.now + RECHECK_SECONDS)

    def _new_gift(self) -> Gift:
        return Gift(self._call.caller.require_user(), random_id(), projects.giver(self._call))

    def _own_gift(self) -> Gift | None:
        """The member's gift of the current version. One from before an erasure or a withdrawal is not it."""
        gifts = self.current.record.gifts if self.current else []
        return next((gift for gift in gifts if gift.giver == projects.giver(self._call)), None)

    def _confirm(
        self, transaction: Transaction, head: Stored[MemoryHead], evidence: list[Evidence], stated_at: float
    ) -> Stored[MemoryHead]:
        old = head.record
        if old.adopted or not old.gifts:
            return head
        if gift := self._own_gift():
            self._point(transaction, gift.token, evidence, stated_at)
            record = old
        elif len(old.gifts) < _MOST_GIFTS:
            gift = self._new_gift()
            self._point(transaction, gift.token, evidence, stated_at)
            record = changed(old, gifts=[*old.gifts, gift])
        else:
            record = changed(old, adopted=True)
        record = changed(record, stated_at=max(stated_at, old.last_stated))
        return heads.save(transaction.shared_part(), self.view, head, record)

    def give(
        self,
        transaction: Transaction,
        body: MemoryInput,
        evidence: list[Evidence],
        *,
        approved_by: str | None = None,
        stated_at: float | None = None,
    ) -> Stored[MemoryHead]:
        """`transaction` is the member's, and must save their own catalog, which ties the gift to its evidence."""
        said_at = self._call.now if stated_at is None else stated_at
        if self.current and self.repeats(body.value):
            return self._confirm(transaction, self.current, evidence, said_at)
        gift = self._new_gift()
        self._point(transaction, gift.token, evidence, said_at)
        source: MemorySource = "approved_proposal" if approved_by else "agent"
        return revisions.write(
            transaction.shared_part(),
            self.view,
            self._stored,
            self._scope,
            self._key,
            body,
            source,
            [],
            stated_at=stated_at,
            approved_by=approved_by,
            gift=gift,
        )


def as_memory(body: ProposalInput) -> MemoryInput:
    fields = ("value", "kind", "metadata", "valid_from", "ttl_seconds", "always")
    # A proposal cannot tell a default from a field that was left out.
    return MemoryInput(**body.model_dump(include=set(fields), exclude_defaults=True))

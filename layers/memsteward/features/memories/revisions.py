"""What a write does to the memory under its key: renew it, replace it, end it, or join its history."""

from collections.abc import Sequence
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain.claims import same_claim
from memsteward.errors import InvalidRequestError
from memsteward.features.claims.records import lineage_of
from memsteward.features.memories import history, marks
from memsteward.features.memories.citations import joined
from memsteward.features.memories.heads import INLINE_BYTES, make_room, put_head, require_index_room, save
from memsteward.features.memories.records import Evidence, Gift, MemoryHead, Scope, past_key
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel import deletions, guards
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, json_field, random_id, value_of
from memsteward.kernel.transaction import Transaction
from memsteward.models.memories import MemoryInput, MemorySource


def check_input(call: Call, scope: Scope, key: str, body: MemoryInput) -> None:
    jsontext.bounded(body.value, limits.VALUE_BYTES, "value")
    if scope.owner == "user" and (body.mandatory or body.groups):
        raise InvalidRequestError("Only a memory with scope `org` or `project:<id>` can be mandatory or have groups.")
    if scope.owner == "shared" and body.sources:
        raise InvalidRequestError("A shared memory outlives its users, so it cannot cite their sessions in `sources`.")
    if scope.owner == "shared" and body.common:
        raise InvalidRequestError("`common` shares a user's memory among their agents. Drop it, or use scope `user`.")
    if body.keep_sources and body.sources:
        raise InvalidRequestError("Send either `sources` or `keep_sources`, not both.")
    guards.refuse_credentials(call, {key: body.value}, body.metadata)


def renewed(call: Call, record: MemoryHead, ttl_seconds: int | None) -> MemoryHead:
    life = call.life(MemoryHead.LIFETIME if record.scope == "user" else None, ttl_seconds)
    return changed(record, life=life, ttl_seconds=ttl_seconds, disputed=False, dispute_reason=None)


def _is_identical(old: MemoryHead, old_value: object, record: MemoryHead, value: object) -> bool:
    return (
        (old.kind, old.always, old.mandatory, old.groups)
        == (record.kind, record.always, record.mandatory, record.groups)
        and jsontext.same(old.metadata, record.metadata)
        and jsontext.same(jsontext.dumps(old_value), jsontext.dumps(value))
    )


def _citing(record: MemoryHead, earlier: Sequence[str]) -> MemoryHead:
    if record.agent:
        return record
    agents = {source.agent for source in record.sources if source.agent}
    return changed(record, cited_agents=sorted({*earlier, *agents}))


def _said_again(call: Call, old: MemoryHead, evidence: Sequence[Evidence], stated_at: float) -> MemoryHead:
    life = renewed(call, old, old.ttl_seconds).life
    record = changed(old, sources=joined(old.sources, evidence), life=life, stated_at=max(old.last_stated, stated_at))
    # A claim that is stated again counts again.
    withheld_by = {claim: why for claim, why in old.withheld_by.items() if stated_at < why.at}
    record = changed(record, withheld_by=withheld_by, pending_changes=old.changes_after(stated_at))
    return _citing(record, old.cited_agents)


def confirm(
    transaction: Transaction,
    view: ScopeView,
    head: Stored[MemoryHead],
    evidence: Sequence[Evidence] = (),
    stated_at: float | None = None,
) -> Stored[MemoryHead]:
    """Renew a memory that was said again. It gets no new version, and neither a dispute nor a retraction ends."""
    call = transaction.call
    return save(transaction, view, head, _said_again(call, head.record, evidence, _at_most_now(call, stated_at)))


def retract(
    transaction: Transaction,
    view: ScopeView,
    head: Stored[MemoryHead],
    valid_until: float | None = None,
    evidence: Sequence[Evidence] = (),
    stated_at: float | None = None,
) -> Stored[MemoryHead]:
    """End a memory's validity and delete nothing. A retraction that is older than the memory changes nothing."""
    call, old = transaction.call, head.record
    until = _at_most_now(call, valid_until)
    older = until < old.valid_from if stated_at is None else stated_at < old.last_stated
    if older or old.valid_until is not None:
        return head
    record = changed(
        old,
        valid_until=max(until, old.valid_from),
        retracted_at=until if stated_at is None else _at_most_now(call, stated_at),
        retracted_by=[source._replace(excerpt=None) for source in evidence],
    )
    deletions.note(transaction, head, "corrected", state=old.version)
    return save(transaction, view, head, record)


def _at_most_now(call: Call, time: float | None) -> float:
    return call.now if time is None else min(time, call.now)


def _restated(call: Call, head: Stored[MemoryHead], again: MemoryHead) -> MemoryHead:
    """Renewed, with the new sources too. Only the user's own word ends a dispute over the same claim."""
    old = head.record
    record = changed(_said_again(call, old, again.sources, again.last_stated), life=again.life)
    record = changed(record, ttl_seconds=again.ttl_seconds, passing=again.passing)
    # A member only adds a gift to the same claim, so this is a maintainer's write.
    record = changed(record, adopted=old.adopted or bool(old.gifts))
    if again.valid_from < old.valid_from and all(
        past.record.valid_from < again.valid_from for past in history.past_versions(call, head)
    ):
        record = changed(record, valid_from=again.valid_from)
    if again.source == "user_explicit":
        return changed(record, source=again.source, disputed=False, dispute_reason=None)
    return record


def _reworded(record: MemoryHead, restated: MemoryHead) -> MemoryHead:
    """A new version of the same claim, which keeps its dates, its sources and its dispute."""
    kept = ("sources", "valid_from", "stated_at", "disputed", "dispute_reason", "disputes", "withheld_by")
    standalone = restated.standalone or restated.source == "user_explicit"
    record = changed(record, sources_kept=restated.sources_kept, **{name: getattr(restated, name) for name in kept})
    return changed(record, claim=restated.claim, standalone=standalone)


def _successor(transaction: Transaction, head: Stored[MemoryHead], record: MemoryHead) -> MemoryHead:
    old = head.record
    forgotten = {claim: why for claim, why in old.withheld_by.items() if why.standing == "forgotten"}
    past = changed(history.as_past(old), was_disputed=old.disputed, withheld_by=forgotten)
    transaction.put_as_is(past_key(head, old.version), past, head.item.payload, None)
    record = changed(record, history_from=history.make_room(transaction, head, past))
    inherited = old.model_dump(
        include={"incarnation", "created_at", "past_sessions", "past_ids", "past_givers", "project", "pinned"}
    )
    inherited["pending_changes"] = old.changes_after(record.last_stated)
    return history.with_past(changed(record, **inherited, version=old.version + 1), old)


def _join_history(
    transaction: Transaction, view: ScopeView, head: Stored[MemoryHead], record: MemoryHead, value: object
) -> Stored[MemoryHead]:
    """File a statement that is older than the current one. It takes that one's number, which moves up."""
    call, old = transaction.call, head.record
    record = changed(record, version=old.version, valid_from=min(record.valid_from, record.stated_at or call.now))
    earlier = history.past_versions(call, head)
    if any(p.record.valid_from == record.valid_from and same_claim(value_of(call.table, p), value) for p in earlier):
        return head
    holds_from = old.valid_from
    if record.valid_from >= old.valid_from:
        # The current claim was also said before this one, so it became true again when it was last said.
        holds_from = old.last_stated
        if earlier and earlier[0].record.valid_until is None:
            # The version before must not seem to have held in its place meanwhile.
            transaction.update(earlier[0], changed(earlier[0].record, valid_until=old.valid_from))
    past = history.as_past(record)
    history_from = history.make_room(transaction, head, past)
    if history_from is None or past.valid_from >= history_from:
        transaction.put(past_key(head, past.version), past, jsontext.dumps(value), inline_bytes=INLINE_BYTES)
    moved_up = changed(old, version=old.version + 1, valid_from=holds_from)
    current_value = value_of(call.table, head)
    if same_claim(current_value, value):
        # Its turns say what holds today, so they share the fate of the current version.
        moved_up = changed(moved_up, sources=joined(old.sources, past.sources))
    else:
        until = min([holds_from, *(p.record.valid_from for p in earlier if p.record.valid_from > past.valid_from)])
        marks.supersede(transaction, old, past, value, current_value, until)
    return save(transaction, view, head, history.with_past(changed(moved_up, history_from=history_from), past))


def _needs_own_date(call: Call, head: Stored[MemoryHead], record: MemoryHead) -> bool:
    """Whether the current claim, sent with another `valid_from`, is a version of its own.

    Another claim may hold between the two dates. It may be in the history already, or still be on its way.
    """
    old = head.record
    if record.stated_at is not None or record.valid_from in (old.valid_from, call.now):
        return False
    if old.valid_from < old.updated_at:
        return True
    return any(past.record.valid_from >= record.valid_from for past in history.past_versions(call, head))


def _access(current: Stored[MemoryHead] | None, body: MemoryInput) -> dict[str, Any]:
    """Who reads a memory, and whether it is in their every context, changes only when a write says so."""
    fields = {"mandatory", "groups", "always"}
    kept = current.record.model_dump(include=fields) if current else {}
    return kept | body.model_dump(include=fields, exclude_none=True)


def _with_kept_fields(call: Call, current: Stored[MemoryHead] | None, body: MemoryInput) -> MemoryInput:
    """A revision keeps the kind that it leaves out. The same claim also keeps its metadata and its lifetime."""
    if current is None:
        return body
    old = current.record
    kept: dict[str, Any] = {"kind": old.kind}
    if same_claim(value_of(call.table, current), body.value):
        kept |= {"metadata": jsontext.loads(old.metadata), "ttl_seconds": old.ttl_seconds}
    return body.model_copy(update={name: kept[name] for name in kept.keys() - body.model_fields_set})


def write(
    transaction: Transaction,
    view: ScopeView,
    stored: Stored[MemoryHead] | None,
    scope: Scope,
    key: str,
    body: MemoryInput,
    source: MemorySource,
    evidence: list[Evidence],
    *,
    stated_at: float | None = None,
    approved_by: str | None = None,
    passing: bool = False,
    refines: bool = False,
    gift: Gift | None = None,
    project: str | None = None,
) -> Stored[MemoryHead]:
    """Put `body` under a key that now holds `stored`, and return the memory as it then is.

    `stated_at` dates the write by its source. If the current value was stated later, or without it holds from a later
    time, the write only joins the history. With `refines`, the new value only adds detail and supersedes nothing.
    """
    call, incarnation = transaction.call, random_id()
    body = _with_kept_fields(call, view.visible(stored), body)
    current = view.latest(stored)
    lineage = lineage_of(current.record.claim) if current else incarnation
    record = MemoryHead(
        **_access(current, body),
        kind=body.kind,
        key=key,
        scope=scope.name,
        agent=call.caller.agent,
        source=source,
        sources=evidence,
        metadata=json_field(body.metadata),
        incarnation=incarnation,
        life=call.life(None),
        created_at=call.now,
        updated_at=call.now,
        claim=f"{lineage}-{random_id()}",
        valid_from=_at_most_now(call, body.valid_from.timestamp() if body.valid_from else stated_at),
        stated_at=None if stated_at is None else _at_most_now(call, stated_at),
        approved_by=approved_by,
        passing=passing,
        gifts=[gift] if gift else [],
        project=project,
        standalone=not evidence,
        sources_kept=body.keep_sources and bool(evidence),
    )
    record = _citing(renewed(call, record, body.ttl_seconds), current.record.cited_agents if current else ())
    if current is None:
        require_index_room(call, view, record, body.value)
        make_room(transaction, view, stored)
        record = marks.override(transaction, view, record, body.value)
        return put_head(transaction, view, stored, record, body.value)
    if len(jsontext.dumps(body.value)) + len(record.metadata) > current.payload_size + len(current.record.metadata):
        require_index_room(call, view, record, body.value)
    current = Stored(current.item, changed(current.record, cited_agents=record.cited_agents))
    if view.visible(stored) is None:
        # Even the same claim is a version of its own, which inherits nothing that was taken back.
        record = changed(record, valid_from=max(record.valid_from, current.record.valid_from))
        return put_head(transaction, view, current, _successor(transaction, current, record), body.value)
    dated = bool(body.valid_from or stated_at)
    return _revise(transaction, view, current, record, body.value, dated=dated, refines=refines)


def _revise(
    transaction: Transaction,
    view: ScopeView,
    head: Stored[MemoryHead],
    record: MemoryHead,
    value: object,
    *,
    dated: bool,
    refines: bool,
) -> Stored[MemoryHead]:
    call, old = transaction.call, head.record
    old_value = value_of(call.table, head)
    same = same_claim(old_value, value)
    said = record.valid_from if record.stated_at is None else record.stated_at
    older = dated and said < (old.valid_from if record.stated_at is None else old.last_stated)
    if same and old.retracted_at is not None and dated and said < old.retracted_at:
        return save(transaction, view, head, changed(old, sources=joined(old.sources, record.sources)))
    if same and old.valid_until is None:
        has_own_date = _needs_own_date(call, head, record)
        if has_own_date and older:
            return _join_history(transaction, view, head, record, value)
        restated = _restated(call, head, record)
        if has_own_date:
            restated = changed(restated, valid_from=record.valid_from)
        elif older or _is_identical(old, old_value, record, value):
            return save(transaction, view, head, restated)
        record = _reworded(record, restated)
        marks.keep_in_step(transaction, head, record)
    elif older:
        return _join_history(transaction, view, head, record, value)
    else:
        record = changed(record, valid_from=max(record.valid_from, old.valid_from))
        marks.supersede(transaction, old, old, old_value, value, record.valid_from, refines=refines)
        if not (refines or marks.is_refinement(old_value, value)):
            deletions.note(transaction, head, "corrected", state=old.version)
    return put_head(transaction, view, head, _successor(transaction, head, record), value)


def value_after(call: Call, written: Stored[MemoryHead], before: Stored[MemoryHead] | None, sent: object) -> object:
    """The value that a write left in force. It cannot be read back, since its chunks are not stored yet."""
    if before and (written.item.payload, written.record.spill) == (before.item.payload, before.record.spill):
        return value_of(call.table, before)
    return sent

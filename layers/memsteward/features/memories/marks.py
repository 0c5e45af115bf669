"""What a memory's fate means for the turns that it came from."""

from collections.abc import Sequence

from memsteward.domain.claims import same_claim
from memsteward.features.claims.marking import put_mark
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.matching import Change, Wording, adds_detail, claim_text
from memsteward.features.claims.records import Mark, Standing, lineage_of, term_hash
from memsteward.features.memories import history
from memsteward.features.memories.cache import may_cite, stored_memories, unexpired
from memsteward.features.memories.inquiries import open_inquiry
from memsteward.features.memories.records import MemoryContent, MemoryHead, memory_key
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions.records import Head
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, random_id, value_of
from memsteward.kernel.transaction import Transaction


def mark_of(call: Call, head: MemoryHead, version: MemoryContent, value: object, standing: Standing) -> Mark:
    # Data that a program keeps under a key is no claim that a turn would repeat.
    is_claim = bool(version.sources) or isinstance(value, str | bool)
    return Mark(
        claim=version.claim,
        standing=standing,
        at=call.now,
        sources=[source.place for source in version.sources],
        agents=head.source_agents,
        wording=Wording.of(claim_text(head.key, value), term_hash(call)),
        served_from=head.created_at,
        reach="everything" if is_claim else "sources",
        owner=head.agent,
    )


def replaced_mark(call: Call, head: MemoryHead, version: MemoryContent, value: object, successor: object) -> Mark:
    change = Change.between(claim_text(head.key, value), claim_text(head.key, successor), term_hash(call))
    return changed(mark_of(call, head, version, value, "superseded"), change=change)


def inquire(transaction: Transaction, mark: Mark, head: MemoryHead, value: object) -> None:
    """Store a memory's mark, and find what states its claim before the request answers."""
    call = transaction.call.as_agent(head.agent)
    area = call.areas.consented("memories")
    sort = memory_key(call, area, head.key).sort if area else None
    open_inquiry(transaction, mark, claim_text(head.key, value), memory=sort)


def standing_of(record: MemoryHead) -> Standing:
    if record.disputed:
        return "disputed"
    return "cited" if record.valid_until is None else "superseded"


def present_mark(call: Call, record: MemoryHead, value: object) -> Mark:
    return changed(mark_of(call, record, record, value, standing_of(record)), until=record.valid_until)


def keep_in_step(transaction: Transaction, head: Stored[MemoryHead], record: MemoryHead) -> None:
    """Mark the turns of a memory whose fields become `record` while its claim stays the same."""
    old = head.record
    kept = {source.place for source in record.sources}
    # A memory lists only so many sources. Its mark keeps the others.
    dropped = [source for source in old.sources if source.place not in kept]
    if record.scope == "user" and (dropped or (standing_of(old), standing_of(record)) != ("cited", "cited")):
        cited = changed(record, sources=[*dropped, *record.sources])
        value = value_of(transaction.call.table, head)
        inquire(transaction, present_mark(transaction.call, cited, value), record, value)


def is_refinement(value: object, successor: object) -> bool:
    return isinstance(value, str) and isinstance(successor, str) and adds_detail(value, successor)


def supersede(
    transaction: Transaction,
    head: MemoryHead,
    version: MemoryContent,
    value: object,
    successor: object,
    at: float,
    *,
    refines: bool = False,
) -> None:
    if head.scope != "user":
        return
    call = transaction.call
    if (refines or is_refinement(value, successor)) and version.valid_until is None:
        # Its turns still hold. The mark keeps them, in case the memory is forgotten.
        mark = mark_of(call, head, version, value, "cited")
    else:
        mark = changed(replaced_mark(call, head, version, value, successor), until=min(at, version.valid_until or at))
    inquire(transaction, mark, head, value)


def override(transaction: Transaction, view: ScopeView, record: MemoryHead, value: object) -> MemoryHead:
    """An agent's new memory replaces the common one under its key for that agent, but cannot escape its dispute."""
    call = transaction.call
    key = memory_key(call.as_agent(None), view.area, record.key)
    common = view.find_at(key) if record.agent else None
    if common is None:
        return record
    old_value = value_of(call.table, common)
    if not same_claim(old_value, value):
        version = changed(record, sources=[], claim=f"{lineage_of(record.claim)}-{random_id()}")
        supersede(transaction, record, version, old_value, value, record.valid_from)
    elif common.record.disputed and record.source != "user_explicit":
        record = changed(record, disputed=True, dispute_reason=common.record.dispute_reason)
        inquire(transaction, present_mark(call, record, value), record, value)
    return record


def _final_mark(call: Call, record: MemoryHead, value: object) -> Mark:
    cited = changed(record, sources=[*record.sources, *record.retracted_by])
    mark = mark_of(call, record, cited, value, "forgotten")
    if mark.reach == "sources":
        # A user says a number, but only a reply quotes a program's structured data.
        mark = changed(mark, reach="replies" if isinstance(value, dict | list) else "everything")
    return changed(mark, whole_memory=True)


def forget(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead]) -> None:
    """Withhold what states any of its versions."""
    call, record = transaction.call, head.record
    if record.scope != "user":
        return
    for past in history.timeline(call, view, head)[1:] if record.past_sessions else ():
        # Sources were marked when their version was replaced. The turns that retracted it were not.
        if past.record.retracted_by:
            version = changed(past.record, sources=past.record.retracted_by)
            mark = mark_of(call, record, version, value_of(call.table, past), "forgotten")
            put_mark(transaction, mark, outdates_summaries=False)
    value = value_of(call.table, head)
    inquire(transaction, _final_mark(call, record, value), record, value)


def outlive(transaction: Transaction, view: ScopeView, head: Stored[MemoryHead]) -> None:
    """The turns of an expired memory stand as they did, and are not learnt from again."""
    call, record = transaction.call, view.after_tombstones(head.record)
    if record and record.sources:
        put_mark(transaction, present_mark(call, record, value_of(call.table, head)), outdates_summaries=False)


def learnable_texts(call: Call, session: Head, turns: Sequence[Spoken]) -> dict[int, str]:
    """By seq, what may be learnt from of each of a session's turns. A turn of which nothing is left is absent.

    Left out are the sources of a memory that was revised, retracted, disputed, forgotten or has expired, and the
    replies that repeat them. Ask again in the transaction that writes what was learnt, after opening the scope.
    """
    stored = stored_memories(call, ScopeView.of_user(call))
    expired = stored[~unexpired(stored)]
    citing = expired[may_cite(expired, [session.record.incarnation])].entries()
    unswept = [
        present_mark(call, head.record, value_of(call.table, head))
        for head in (entry.head for entry in citing)
        if any(source.session == session.record.incarnation for source in head.record.sources)
    ]
    marks = read_marks(call)
    if unswept:
        marks = Marks([*marks.all, *unswept])
    texts = {turn.seq: marks.learnable_text(call, turn) for turn in turns}
    return {seq: text for seq, text in texts.items() if text}

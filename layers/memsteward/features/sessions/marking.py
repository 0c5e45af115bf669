"""Writing a mark, and withdrawing the summaries that it outdates."""

from collections.abc import Sequence

from memsteward import limits
from memsteward.domain import summaries as rules
from memsteward.features.sessions import records, summaries
from memsteward.features.sessions.marks import Mark, Place, marks_area, renew_token
from memsteward.features.sessions.records import Head, SessionHead
from memsteward.kernel.call import Call
from memsteward.kernel.records import changed, decode, load
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction

# How often the sweep looks whether any turn under a mark is left.
REVIEW_SECONDS = 7 * 86_400
# Keeps a mark within one item, whatever the length of its sessions' ids.
MOST_PLACES = 400


def as_each_agent(call: Call, mark: Mark) -> list[Call]:
    return [call.as_agent(agent) for agent in (None, *mark.agents)]


def living_sessions(call: Call, mark: Mark) -> dict[str, Head]:
    """The sessions of a mark that have not ended, by incarnation."""
    keys = list({records.session_key(each, p.session_id) for each in as_each_agent(call, mark) for p in mark.places})
    heads = [decode(SessionHead, item) for item in call.table.get_many(keys).values()] if keys else []
    wanted = {place.session for place in mark.places}
    return {h.record.incarnation: h for h in heads if alive(call, h) and h.record.incarnation in wanted}


def _outdate_summary(transaction: Transaction, head: Head, places: Sequence[Place]) -> None:
    record = head.record
    if record.summary_to or record.turn_count > rules.KEPT_TURNS:
        first = min(place.seq or 1 for place in places if place.session == record.incarnation)
        transaction.update(head, summaries.withdraw(transaction, head, record, first))


def put_mark(transaction: Transaction, mark: Mark, *, outdates_summaries: bool = True) -> None:
    """Add a claim's mark to the one that it has. What was forgotten stays so.

    This rewrites the head of a marked session that may have a summary, so the transaction must not do so too.
    """
    call = transaction.call
    key = marks_area(call).head(mark.claim)
    old = load(call.table, Mark, key)
    if not (old or mark.places or mark.whole_memory):
        return
    before = old.record if old else Mark(claim=mark.claim, standing="cited")
    places = list({(place.session, place.seq): place for place in [*before.places, *mark.places]}.values())
    del places[MOST_PLACES // 2 : -MOST_PLACES // 2]
    agents = sorted({*before.agents, *mark.agents})
    sessions = living_sessions(call, changed(mark, places=places, agents=agents))
    places = [
        place.model_copy(update={"up_to": sessions[place.session].record.last_seq})
        if place.seq is None and place.session in sessions
        else place
        for place in places
    ]
    final = before.standing == "forgotten" and not mark.whole_memory
    mark = changed(before if final else mark, places=places, agents=agents)
    if mark.standing == before.standing and before.served_until is not None:
        mark = changed(mark, served_until=before.served_until)
    if old and mark == before:
        return
    transaction.put(key, mark, replaces=old, due=call.now + REVIEW_SECONDS)
    renew_token(transaction)
    if outdates_summaries and (mark.standing, before.standing) != ("cited", "cited"):
        # A transaction has room for this many. The latest are the ones that are still in use.
        for head in sorted(sessions.values(), key=lambda head: -head.record.life.renewed_at)[: limits.SOURCES]:
            _outdate_summary(transaction, head, places)

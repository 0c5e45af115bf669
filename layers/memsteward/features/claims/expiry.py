"""The end of a mark, which lasts as long as a turn that it may cover."""

import math
from collections.abc import Callable

from memsteward.domain.items import Delete
from memsteward.features.claims.marking import REVIEW_SECONDS, as_each_agent, every_session, living_sessions
from memsteward.features.claims.records import Mark, MarksToken, lineage_of, marks_area, renew_token, token_key
from memsteward.features.episodes.records import find_episode, stored_episodes
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, Stored, load
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, transact

# One sweep looks at many of a user's marks, and reads their conversations once for them all.
_REUSED_SECONDS = 300


def _first_conversation(call: Call) -> float:
    """When the oldest of the user's sessions and episodes began."""
    key = ("first_conversation", call.areas.user_partition)
    began, read_at = call.backend.cache.get(key) or (math.inf, -math.inf)
    if call.now - read_at < _REUSED_SECONDS:
        return float(began)
    times = [head.record.cap.renewed_at for head in every_session(call)]
    times += [head.record.said_from for head in stored_episodes(call) if alive(call, head)]
    first = min(times, default=math.inf)
    call.backend.cache.put(key, (first, call.now), 256)
    return first


def _has_turns(call: Call, mark: Mark) -> bool:
    """Whether a session or an episode is left that is old enough to state its claim, or that it has a place in."""
    # A session can still be archived for as long as it may lie idle.
    latest_start = mark.at + call.tenant.settings.lifetimes.session_idle_seconds
    if mark.reach != "sources" and mark.standing != "cited" and _first_conversation(call) <= latest_start:
        return True
    names = {place.session_id for place in mark.places}
    episodes = (find_episode(each, name) for each in as_each_agent(call, mark) for name in names)
    return bool(living_sessions(call, mark, mark.places)) or any(episodes)


def _has_several(call: Call, area: Area) -> bool:
    return len(call.table.query(area.everything, limit=2).items) > 1


def expire_mark(call: Call, due: Stored[Mark], is_quoted: Callable[[Call, Mark], bool]) -> None:
    """`is_quoted` says whether an excerpt or a notebook may still hold what the mark withholds."""
    heads = marks_area(call).within("head")

    def plan(transaction: Transaction) -> None:
        token = load(call.table, MarksToken, token_key(call))
        stored = load(call.table, Mark, due.key)
        if stored is None:
            return
        mark = stored.record
        of_memory = Area(heads.partition, f"{heads.prefix}{lineage_of(mark.claim)}-")
        # The mark of a forgotten memory also speaks for those of its earlier claims.
        is_relied_on = mark.whole_memory and _has_several(call, of_memory)
        if is_relied_on or _has_turns(call, mark) or is_quoted(call, mark):
            transaction.update(stored, mark, due=call.now + REVIEW_SECONDS)
            return
        transaction.delete(stored)
        transaction.add(Delete(deletions.key_of(call, "marked", stored.key)))
        if token is None or _has_several(call, heads):
            renew_token(transaction)
        else:
            transaction.delete(token)

    transact(call, "user", plan)

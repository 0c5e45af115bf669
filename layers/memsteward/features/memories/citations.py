"""The turns that a memory or a proposal cites as its sources."""

from collections.abc import Sequence

from memsteward import limits
from memsteward.domain.pieces import without_rendered
from memsteward.errors import InvalidRequestError
from memsteward.features.memories.records import Evidence
from memsteward.features.sessions.records import TurnRecord, find_session, has_ended, turn_key
from memsteward.kernel import guards
from memsteward.kernel.call import Call
from memsteward.kernel.records import load, value_of
from memsteward.models.memories import SourceInput
from memsteward.providers import messages

EXCERPT_CHARACTERS = 200


def cite(call: Call, sources: Sequence[SourceInput], cited: Sequence[Evidence] = ()) -> list[Evidence]:
    """Read the catalog first: saving it then fails if one of these turns is deleted in between.

    What a memory has `cited` already may be cited again after its session has gone.
    """
    agent = call.caller.agent or ""
    kept = {(source.session_id, source.seq): source for source in cited if source.agent in (agent, None)}
    sessions = {session_id: find_session(call, session_id) for session_id in {s.session_id for s in sources}}
    evidence = []
    for place, source in enumerate(sources):
        head, earlier = sessions[source.session_id], kept.get((source.session_id, source.seq))
        if earlier and (head is None or head.record.incarnation == earlier.session):
            evidence.append(earlier)
            continue
        if head is None:
            raise InvalidRequestError(f"sources.{place}: there is no such session.")
        excerpt = None
        if source.seq is not None:
            turn = load(call.table, TurnRecord, turn_key(head, source.seq))
            if turn is None or has_ended(call, turn.record.life):
                # A new session may have taken the id of the one that was cited.
                if earlier:
                    evidence.append(earlier)
                    continue
                raise InvalidRequestError(f"sources.{place}: the session has no turn {source.seq}.")
            said = without_rendered(messages.spoken_text(value_of(call.table, turn))).strip()
            excerpt = guards.redacted(call, said)[:EXCERPT_CHARACTERS]
        session = head.record
        evidence.append(
            Evidence(source.session_id, session.incarnation, source.seq, excerpt, session.deleted_turns, agent)
        )
    return evidence


def joined(old: Sequence[Evidence], new: Sequence[Evidence]) -> list[Evidence]:
    sources = list({source.place: source for source in [*old, *new]}.values())
    # The earliest are what it was derived from, so they are never pushed out.
    del sources[limits.SOURCES // 2 : -limits.SOURCES // 2]
    return sources

"""Marks in an export, and back from one. Keyed hashes mean nothing in another tenant, so each turn carries its own."""

from collections.abc import Iterator
from typing import Any

from memsteward.errors import LimitExceededError
from memsteward.features.sessions.marking import MOST_PLACES, put_mark
from memsteward.features.sessions.marks import ClaimId, Mark, Place, Spoken, Standing, marks_area, read_marks
from memsteward.features.sessions.origins import Origin, incarnation_here, portable
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXISTS
from memsteward.kernel.records import changed, load
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.common import Id, Output, Seq, Time, optional_time, validated
from memsteward.models.privacy import ExportRecord


class _ExportedMark(Output):
    session_id: Id
    said_in: Origin
    seq: Seq
    claim: ClaimId
    standing: Standing
    until: Time | None = None


def marks_on(call: Call, turn: Spoken) -> Iterator[ExportRecord]:
    for verdict in sorted(read_marks(call).covering(call, turn), key=lambda verdict: verdict.claim):
        place = {
            "session_id": turn.session_id,
            "said_in": portable(call, turn.session_id, turn.session),
            "seq": turn.seq,
        }
        yield ExportRecord(type="mark", data=place | verdict._asdict() | {"until": optional_time(verdict.until)})


def import_mark(call: Call, data: dict[str, Any]) -> str | None:
    exported = validated(_ExportedMark, data)
    until = exported.until.timestamp() if exported.until else None

    def plan(transaction: Transaction) -> str | None:
        session = incarnation_here(call, exported.session_id, exported.said_in)
        here = load(call.table, Mark, marks_area(call).head(exported.claim))
        mark = here.record if here else Mark(claim=exported.claim, standing=exported.standing, until=until)
        # A mark that has its wording was made here, and finds its turns by itself.
        if mark.wording.weights or any((place.session, place.seq) == (session, exported.seq) for place in mark.places):
            return EXISTS
        if len(mark.places) >= MOST_PLACES:
            raise LimitExceededError(f"At most {MOST_PLACES} turns can be imported for one claim.")
        places = [Place(session_id=exported.session_id, session=session, seq=exported.seq)]
        agents = [call.caller.agent] if call.caller.agent else []
        # An exported summary was made under the same marks.
        put_mark(transaction, changed(mark, places=places, agents=agents), outdates_summaries=False)
        return None

    return transact(call, "user", plan)

"""Events in an export, and back from one. Their messages travel as the session's turns."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, StrictBool

from memsteward import jsontext
from memsteward.agentcore.event_turns import EVENT_ID, MOST_MESSAGES
from memsteward.agentcore.events import save_event
from memsteward.agentcore.models import BranchName, MetadataKey, Payload, ShortText, Timestamp
from memsteward.agentcore.records import EventRecord, event_key
from memsteward.features.sessions.origins import NOT_IMPORTED, ExportedPart, exported_part, load_origin, session_for
from memsteward.features.sessions.records import session_of
from memsteward.kernel import deletions
from memsteward.kernel.call import Call
from memsteward.kernel.portability import EXISTS, EXPIRED, REMOVED, carried_life
from memsteward.kernel.records import Stored, random_id, value_of
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import Seconds, Seq, Time, as_time, validated
from memsteward.models.privacy import ExportRecord

_CARRIED = {"id", "timestamp", "branch", "root_event_id", "metadata", "seqs", "ingested"}


class _Event(ExportedPart):
    id: Annotated[str, Field(pattern=f"^{EVENT_ID}$")]
    timestamp: Timestamp
    branch: BranchName
    root_event_id: ShortText | None = None
    metadata: Annotated[dict[MetadataKey, ShortText], Field(max_length=15)]
    seqs: Annotated[list[Seq], Field(max_length=MOST_MESSAGES)]
    ingested: StrictBool = False
    payload: Payload
    created_at: Time
    expires_at: Time
    ttl_seconds: Seconds | None = None


def export_event(call: Call, stored: Stored[EventRecord]) -> Iterator[ExportRecord]:
    if alive(call, stored) and (head := session_of(call, stored.key)):
        event = stored.record
        times = {"created_at": as_time(event.life.renewed_at), "expires_at": as_time(event.expires_at(call.tenant))}
        data = event.model_dump(include=_CARRIED) | times | {"ttl_seconds": event.life.seconds}
        data["payload"] = value_of(call.table, stored)
        yield exported_part(call, head, "event", data)


def import_event(transaction: Transaction, data: dict[str, Any]) -> str | None:
    call = transaction.call
    exported = validated(_Event, data)
    payload = jsontext.dumps([item.wire() for item in exported.payload])
    life = carried_life(call, "session_idle_seconds", exported.created_at, exported.expires_at, exported.ttl_seconds)
    event = EventRecord(**exported.model_dump(include=_CARRIED), incarnation=random_id(), life=life)
    head = session_for(call, exported)
    if head is None:
        return NOT_IMPORTED
    key = event_key(head, event.id)
    if call.table.get(key):
        return EXISTS
    if event.expires_at(call.tenant) <= call.now:
        return EXPIRED
    # An event comes before its turns, and holds their text, so it must not bring back one that was deleted here.
    origin = load_origin(call, head)
    if event.seqs and (origin is None or min(event.seqs) <= origin.record.loaded_to):
        return REMOVED
    if any(note.target == key for note in deletions.notes_on(call, key)):
        return REMOVED
    transaction.check(head.key, head)
    save_event(transaction, head, event, payload)
    return None

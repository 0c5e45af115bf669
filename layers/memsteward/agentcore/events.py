"""Events. Each is a part of its session, and the messages in it are that session's turns."""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from memsteward import jsontext, limits
from memsteward.agentcore import filters, jobs, records
from memsteward.agentcore.actors import for_actor
from memsteward.agentcore.event_turns import EVENT_ID, new_event_id, part_name, turns_of, with_content
from memsteward.agentcore.models import ActorId, BranchFilter, CreateEvent, IngestData, ListEvents, NewContent, Payload
from memsteward.agentcore.records import MAIN_BRANCH, BranchPoint, EventRecord, Json, MemoryResource, require_resource
from memsteward.agentcore.resources import once, page_of, why_nothing_is_learnt, without_none
from memsteward.errors import InvalidRequestError, NotFoundError
from memsteward.features.claims.marks import Marks, read_marks
from memsteward.features.claims.messages import without_withheld
from memsteward.features.sessions import summaries, turns
from memsteward.features.sessions.records import Head, TurnRecord, find_session, require_session, turn_key
from memsteward.kernel import deletions, paging
from memsteward.kernel.call import Call
from memsteward.kernel.records import Stored, changed, decode, load, random_id, value_of
from memsteward.kernel.resources import alive
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import DAY

# Ingested content is kept only for as long as learning may need to reach it.
INGESTED_SECONDS = 3 * DAY
_AnySession = Annotated[str, Field(max_length=limits.ID_BYTES)]


def _show(resource: MemoryResource, actor_id: str, session_id: str, event: EventRecord) -> Json:
    return {
        "memoryId": resource.id,
        "actorId": actor_id,
        "sessionId": session_id,
        "eventId": event.id,
        "eventTimestamp": event.timestamp,
        "branch": without_none({"name": event.branch, "rootEventId": event.root_event_id}),
        "metadata": {name: {"stringValue": value} for name, value in event.metadata.items()},
    }


def _find(user: Call, head: Head | None, event_id: str) -> Stored[EventRecord] | None:
    if head is None or not re.fullmatch(EVENT_ID, event_id, re.ASCII):
        return None
    event = alive(user, load(user.table, EventRecord, records.event_key(head, event_id)))
    return event if event and not event.record.ingested else None


def _require(user: Call, session_id: str, event_id: str) -> Stored[EventRecord]:
    if event := _find(user, find_session(user, session_id), event_id):
        return event
    raise NotFoundError("There is no such event; it may have expired.")


def save_event(transaction: Transaction, head: Head, event: EventRecord, payload: bytes) -> None:
    """The first event of a branch also notes where the branch began, if its root is there."""
    user, ttl = transaction.call, head.record.native_ttl
    transaction.put(records.event_key(head, event.id), event, payload, due=event.expires_at(user.tenant), ttl=ttl)
    key = records.branch_key(user, head, event.branch)
    if event.root_event_id and not user.table.get(key) and (root := _find(user, head, event.root_event_id)):
        transaction.put(key, BranchPoint(parent=root.record.branch, root_event_id=root.record.id), ttl=ttl)


def _draft(user: Call, body: NewContent, timestamp: float, seconds: int | None = None) -> EventRecord:
    metadata = {name: value.string_value for name, value in body.metadata.items()}
    life = user.life(EventRecord.LIFETIME, seconds)
    return EventRecord(id="", incarnation=random_id(), life=life, timestamp=timestamp, metadata=metadata)


def _add(user: Call, resource: MemoryResource, body: NewContent, draft: EventRecord, payload: Payload) -> Json:
    """Returns the event's id, time and session, which for a retry are those of the first attempt."""
    extracts = not (isinstance(body, CreateEvent) and body.extraction_mode == "SKIP")
    said, session_id = turns_of(payload, draft.timestamp, draft.metadata), body.session_id or random_id()
    kept = jsontext.dumps([] if draft.ingested else [item.wire() for item in payload])
    summarises = extracts and resource.strategy("SUMMARIZATION") is not None

    def name_of_copy(session_version: int) -> str:
        return part_name(new_event_id(draft.timestamp, session_version))

    def plan(transaction: Transaction) -> Json:
        if draft.root_event_id and not _find(user, find_session(user, session_id), draft.root_event_id):
            raise InvalidRequestError("branch.rootEventId: the session has no such event.")
        head, seqs = turns.add_turns(
            transaction,
            session_id,
            said,
            copy_in=name_of_copy,
            learn=extracts and resource.learns,
            summarise=summarises,
            life=draft.life,
        )
        if summarises and said:
            summaries.ask_when_idle(transaction, head)
        event = changed(draft, id=new_event_id(draft.timestamp, head.record.version), seqs=list(seqs))
        save_event(transaction, head, event, kept)
        transaction.result = {"id": event.id, "at": event.timestamp, "session": None if body.session_id else session_id}
        return transaction.result

    # A client that retries by itself keeps its token, but may read the clock again.
    request = body.model_dump(exclude={"event_timestamp", "content_timestamp"})
    first: Json = transact(once(user, body.client_token, request), "user", plan, dict)
    return {"eventId": first["id"], "eventTimestamp": first["at"], "sessionId": body.session_id or first["session"]}


def create_event(call: Call, memory_id: str, body: CreateEvent) -> Json:
    """Its messages become turns. JSON items are kept, but not learnt from.

    An event's expiry counts from its arrival. What was learnt from it stays after that, with the excerpt that it cites.
    A `clientToken` that comes again within a day with other content is refused with a `ConflictException`.
    """
    resource = require_resource(call, memory_id).record
    user = for_actor(call, resource, body.actor_id)
    draft = _draft(user, body, body.event_timestamp)
    if body.branch:
        draft = changed(draft, branch=body.branch.name, root_event_id=body.branch.root_event_id)
    ids = _add(user, resource, body, draft, body.payload)
    event = _show(resource, body.actor_id, ids["sessionId"], draft) | ids
    return {"event": event | {"payload": [item.wire() for item in body.payload]}}


def ingest_data(call: Call, memory_id: str, body: IngestData) -> Json:
    """Since no event is kept, content that nothing could be learnt from is refused.

    The messages stay as turns for three days.
    """
    resource, payload = require_resource(call, memory_id).record, body.source.inline.payload
    if reason := why_nothing_is_learnt(call, resource):
        raise InvalidRequestError(reason)
    if not all(item.conversational for item in payload):
        raise InvalidRequestError("source.inline.payload: only conversational items are learnt from.")
    user = for_actor(call, resource, body.actor_id)
    user.areas.require_consent("memories")
    draft = changed(_draft(user, body, body.content_timestamp, INGESTED_SECONDS), ingested=True)
    return {"sessionId": _add(user, resource, body, draft, payload)["sessionId"]}


def _served_payload(user: Call, marks: Marks, head: Head, event: Stored[EventRecord]) -> list[Json]:
    """Agents restore their history from events, so the withheld sentences are taken out of the messages."""
    payload: list[Json] = value_of(user.table, event)
    if not (marks.withholds and event.record.seqs):
        return payload
    keys = [turn_key(head, seq) for seq in event.record.seqs]
    found = user.table.get_many(keys)
    places = [place for place, item in enumerate(payload) if item.get("conversational")]
    for place, key in zip(places, keys, strict=False):
        if key in found:
            stored = decode(TurnRecord, found[key])
            sent = value_of(user.table, stored)
            left = without_withheld(user, marks, head, (stored, sent))
            if left != sent:
                payload[place] = with_content(payload[place], left["content"])
    return payload


def get_event(call: Call, memory_id: str, actor_id: ActorId, session_id: _AnySession, event_id: str) -> Json:
    resource = require_resource(call, memory_id).record
    user = for_actor(call, resource, actor_id)
    event = _require(user, session_id, event_id)
    payload = _served_payload(user, read_marks(user), require_session(user, session_id), event)
    return {"event": _show(resource, actor_id, session_id, event.record) | {"payload": payload}}


def _on_branch(user: Call, head: Head, branch: BranchFilter | None) -> Callable[[EventRecord], bool]:
    if branch is None:
        return lambda _: True
    # For each ancestor, its last event that the branch inherits.
    inherited: dict[str, str] = {}
    name = branch.name
    while branch.include_parent_branches and name != MAIN_BRANCH:
        point = load(user.table, BranchPoint, records.branch_key(user, head, name))
        if point is None or (name := point.record.parent) in (branch.name, *inherited):
            break
        inherited[name] = point.record.root_event_id
    return lambda event: event.branch == branch.name or event.id <= inherited.get(event.branch, "")


def list_events(call: Call, memory_id: str, actor_id: ActorId, session_id: _AnySession, body: ListEvents) -> Json:
    """Newest first. An unknown actor or session has no events, which is how clients learn that it is new.

    Without a branch filter it lists every branch, and the panel shows them as one conversation.
    """
    resource = require_resource(call, memory_id).record
    user = for_actor(call, resource, actor_id)
    if (head := find_session(user, session_id)) is None:
        return page_of("events", [], None)
    on_branch = _on_branch(user, head, body.filter.branch if body.filter else None)
    conditions = body.filter.event_metadata if body.filter else []
    marks = read_marks(user) if body.include_payloads else Marks()

    def show(stored: Stored[EventRecord]) -> Json | None:
        event = stored.record
        if event.ingested or not (
            alive(user, stored) and on_branch(event) and filters.admits(conditions, event.metadata)
        ):
            return None
        payload = {"payload": _served_payload(user, marks, head, stored)} if body.include_payloads else {}
        return _show(resource, actor_id, session_id, event) | payload

    span = records.events_area(head).everything
    page = paging.listing(user.table, EventRecord, span, show, body.max_results, body.next_token, descending=True)
    return page_of("events", page.items, page.next)


def delete_event(call: Call, memory_id: str, actor_id: ActorId, session_id: _AnySession, event_id: str) -> Json:
    """Its turns go too, with what was learnt from them alone. Deleting a turn in the panel deletes its event."""
    user = for_actor(call, require_resource(call, memory_id).record, actor_id)

    def plan(transaction: Transaction) -> records.DeleteEventTurns:
        event = _require(user, session_id, event_id)
        job = records.DeleteEventTurns(event=event.key.sort, seqs=event.record.seqs)
        transaction.delete(event)
        deletions.note(transaction, event)
        if job.seqs:
            transaction.enqueue(job)
        return job

    # The job only finishes what a crash cuts short here.
    jobs.delete_turns(user, transact(user, "user", plan))
    return {"eventId": event_id}

"""How a session is stored: a small head, and parts that an append does not touch."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from memsteward.domain.drawn_on import DrawnDocument
from memsteward.domain.expiry import Life
from memsteward.domain.items import Key, Range
from memsteward.domain.summaries import Stretch
from memsteward.errors import NotFoundError
from memsteward.features.sessions.exchange import Exchange
from memsteward.kernel.agents import Owned, own_ref
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Tenant
from memsteward.kernel.records import Area, Record, Stored, changed, decode_optional, load, random_id, scan, value_of
from memsteward.kernel.resources import Resource, alive, backstop, living_owner, parts
from memsteward.kernel.transaction import Transaction

# A session that has gained this many turns is learnt from without waiting for it to fall quiet.
RIPE_AT_TURNS = 20


class Progress(BaseModel, frozen=True, defer_build=True):
    """How far a session has been read under one grant of consent."""

    grant: str
    # The turns up to here may be older than the grant, so they are read only on request, and have their own mark.
    unasked_after: int
    older_read_to: int = 0
    read_to: int
    # After an answer that could not be used: how many turns to show next, and how often a single one has failed.
    batch_turns: int | None = None
    failures: int = 0
    # After an input that was too long or too slow for the model: how much text to show next.
    batch_characters: int | None = None
    # For a turn that is read in parts: its seq, and where the next part starts.
    partly_read: tuple[int, int] | None = None


class SessionHead(Resource, Owned):
    KIND = "session"
    COUNTED_AS = "sessions"
    LIFETIME = "session_idle_seconds"

    id: str
    # The hard cap, which no write renews.
    cap: Life
    ttl_seconds: int | None = None
    project_ref: str | None = None
    # The turns up to here may belong to a project that it had before, and are not shared with the present one.
    project_left_at: int = 0
    last_seq: int = 0
    last_user_seq: int = 0
    turn_count: int = 0
    summary_to: int = 0
    summary_asked_at: int = 0
    summary_failed: bool = False
    # Counts whatever outdates a summary in the making: a deleted turn, or a summary put in its place.
    summary_epoch: int = 0
    scratch_epoch: int = 0
    # False only if it never had a goal or a note, so that a forget need not look for any.
    has_writings: bool = True
    # Whether a prompt has held a document. Until then, an append need not look up what a reply drew on.
    drew_on_documents: bool = False
    # Turns up to here were in an episode that has been deleted, and are not archived again.
    archive_after: int = 0
    # By the kind of consent.
    progress: dict[str, Progress] = Field(default_factory=dict)
    # The last turn for which learning and archiving have been queued.
    handed_over_to: int = 0
    exchange: Exchange | None = None

    def expires_at(self, tenant: Tenant) -> float:
        return min(super().expires_at(tenant), tenant.end_of(self.cap, "session_max_seconds"))

    def ripe_at(self, tenant: Tenant) -> float:
        """When its new turns are to be learnt from unasked; infinity if they are not."""
        idle_seconds, gained = tenant.settings.learning.idle_seconds, self.last_seq - self.handed_over_to
        if not (idle_seconds and gained and self.progress):
            return math.inf
        # A session that lives shorter than that would otherwise end unread.
        wait = min(idle_seconds, (self.expires_at(tenant) - self.life.renewed_at) // 2)
        return int(self.life.renewed_at) + (0 if gained >= RIPE_AT_TURNS else wait)

    def due_at(self, tenant: Tenant) -> float:
        return min(self.expires_at(tenant), self.ripe_at(tenant))

    @property
    def deleted_turns(self) -> int:
        return self.last_seq - self.turn_count

    @property
    def native_ttl(self) -> int | None:
        """For the head and every part: past the hard cap, so it cannot take part of a living session."""
        return backstop(self.cap.renewed_at + (self.cap.seconds or 0))


class SessionDetails(Record):
    """Its payload is the session's `state`."""

    KIND = "session_details"

    goal: str | None = None
    goal_set_at: float = 0
    project: str | None = None
    anchors: dict[str, str] = Field(default_factory=dict)
    # New whenever an anchor changes, so that changing it back revives no note.
    anchor_marks: dict[str, str] = Field(default_factory=dict)
    model_id: str | None = None
    policy_version: str | None = None


class TurnRecord(Record):
    """Its payload is the turn as it was sent."""

    KIND = "turn"
    COUNTED_AS = "turns"

    seq: int
    appended_at: float
    # The latest user turn at or before this one, so that a context finds it without reading a whole tool loop.
    opened_by: int = 0
    # The name of another part of the session that holds this turn's text too, and so is deleted with it.
    copy_in: str | None = None
    # Its writer asked that nothing be learnt from it, or that no summary be made of it.
    skip_learning: bool = False
    skip_summary: bool = False
    # For a reply or a tool's result, the documents that its prompt held.
    documents: tuple[DrawnDocument, ...] = ()
    # Where learning found secrets in its text, which the archive then leaves out.
    secrets: list[tuple[int, int]] = Field(default_factory=list)
    # For a turn that ends before its session does, with the event that brought it.
    life: Life | None = None


class SummaryRecord(Record):
    KIND = "summary"
    COUNTED_AS: ClassVar[str | None] = "summaries"

    text: str
    from_seq: int
    to_seq: int
    source_hash: str
    model_id: str
    updated_at: float
    # How many characters at the end of `text` were extracted from turns that the model would not summarise.
    extracted_characters: int = 0
    # By ref, a digest of each document that a reply in it follows.
    documents: dict[str, str] = Field(default_factory=dict)
    # The refs of documents that a reader had lost access to. Their replies are left out.
    closed_documents: list[str] = Field(default_factory=list)


class SummaryPart(SummaryRecord):
    """The summary of one stretch of a long session. Its `source_hash` runs from the session's start."""

    KIND = "summary_part"
    COUNTED_AS = None

    length: int
    # How many turns of the session had been deleted. One more outdates the hash.
    deleted_turns: int = 0


Head = Stored[SessionHead]
# A turn's record, and the turn as it was sent.
SentTurn = tuple[Stored[TurnRecord], dict[str, Any]]


def has_ended(call: Call, life: Life | None) -> bool:
    """For the `life` of a turn, or of its archived copy."""
    return life is not None and call.tenant.end_of(life, SessionHead.LIFETIME) <= call.now


def said_at(turn: SentTurn) -> float:
    """Never later than its arrival, whatever the client's clock says."""
    stored, sent = turn
    if not sent.get("occurred_at"):
        return stored.record.appended_at
    return min(datetime.fromisoformat(sent["occurred_at"]).timestamp(), stored.record.appended_at)


def sessions_area(call: Call) -> Area:
    return call.areas.personal.within("sessions")


def stored_sessions(call: Call) -> Iterator[Head]:
    """Those of every agent, living or not."""
    return scan(call.table, SessionHead, sessions_area(call).heads)


def session_key(call: Call, session_id: str) -> Key:
    return sessions_area(call).head(own_ref(call, "session", session_id))


def find_session(call: Call, session_id: str) -> Head | None:
    return alive(call, load(call.table, SessionHead, session_key(call, session_id)))


def require_session(call: Call, session_id: str) -> Head:
    if head := find_session(call, session_id):
        return head
    raise NotFoundError("There is no such session; it may have expired.")


def session_of(call: Call, part: Key) -> Head | None:
    return living_owner(call, SessionHead, part)


def details_key(head: Head) -> Key:
    return parts(head).key("details")


def frame_key(head: Head) -> Key:
    return parts(head).key("frame")


def summary_key(head: Head) -> Key:
    return parts(head).key("summary")


def summary_part_key(head: Head, stretch: Stretch) -> Key:
    return parts(head).key(f"summary#{stretch.after:012d}-{stretch.length}")


def turn_key(head: Head, seq: int) -> Key:
    return parts(head).key(f"turn#{seq:012d}")


def turn_range(head: Head, after: int = 0, up_to: int | None = None) -> Range:
    """Never past the head's last turn, since a query can see part of a transaction."""
    last = head.record.last_seq if up_to is None else min(up_to, head.record.last_seq)
    span = parts(head).within("turn").everything
    return replace(span, after=turn_key(head, after).sort, before=turn_key(head, last + 1).sort)


def read_turns(
    call: Call,
    head: Head,
    after: int = 0,
    up_to: int | None = None,
    *,
    newest_first: bool = False,
    size: int = 200,
) -> Iterator[SentTurn]:
    for stored in scan(call.table, TurnRecord, turn_range(head, after, up_to), size=size, descending=newest_first):
        if not has_ended(call, stored.record.life):
            yield stored, value_of(call.table, stored)


def open_session(transaction: Transaction, session_id: str) -> tuple[Head | None, Head | None]:
    """The stored head, and the same again if it is alive. An expired one's parts are sent to be purged."""
    stored = decode_optional(
        SessionHead, transaction.call.fence.get_with_root(session_key(transaction.call, session_id))
    )
    living = alive(transaction.call, stored)
    if stored and not living:
        transaction.purge(parts(stored))
    return stored, living


def new_session(call: Call, session_id: str) -> SessionHead:
    idle, cap = call.life(SessionHead.LIFETIME), call.life("session_max_seconds")
    return SessionHead(
        id=session_id,
        agent=call.caller.agent,
        incarnation=random_id(),
        life=idle,
        cap=cap,
        version=0,
        has_writings=False,
    )


def save_session(transaction: Transaction, replaces: Head | None, record: SessionHead) -> Head:
    """Write the head, renewing its idle lifetime."""
    call = transaction.call.as_agent(record.agent)
    record = changed(record, life=call.life(SessionHead.LIFETIME, record.ttl_seconds))
    key, due = session_key(call, record.id), record.due_at(call.tenant)
    if replaces and replaces.item.due and replaces.record.incarnation == record.incarnation:
        # Moving the due time on would cost an index write for each append; the sweep does it instead.
        due = min(due, replaces.item.due)
    return transaction.put(key, record, replaces=replaces, due=due, ttl=record.native_ttl)

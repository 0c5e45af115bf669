"""Knowing a session again in another deployment, where it has another incarnation."""

from typing import Annotated, Any

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.features.sessions.records import Head, find_session
from memsteward.kernel.call import Call
from memsteward.kernel.records import Record, Stored, load
from memsteward.kernel.resources import parts
from memsteward.models.common import Id, Output
from memsteward.models.privacy import ExportRecord

Origin = Annotated[str, Field(min_length=1, max_length=64)]

NOT_IMPORTED = "session_not_imported"


class ExportedPart(Output):
    session_id: Id
    session_origin: Origin


class SessionOrigin(Record):
    """A part of an imported session."""

    KIND = "session_origin"

    # The incarnation that the session had where it began.
    origin: str
    # The session's last seq as imports left it; if the head's is another, turns were added here.
    last_seq: int
    # Turns up to here were loaded once, so loading them again cannot undo a deletion.
    loaded_to: int = 0


def origin_key(head: Head) -> Key:
    return parts(head).key("origin")


def load_origin(call: Call, head: Head) -> Stored[SessionOrigin] | None:
    return load(call.table, SessionOrigin, origin_key(head))


def origin_of(call: Call, head: Head) -> str:
    stored = load_origin(call, head)
    return stored.record.origin if stored else head.record.incarnation


def same_session(call: Call, session_id: str, origin: str | None) -> Head | None:
    """The session that an export means, and not another one of its id."""
    head = find_session(call, session_id)
    return head if head and origin_of(call, head) == origin else None


def living_origin(call: Call, session_id: str, incarnation: str | None) -> str | None:
    """The origin of the session that something was derived from, or None if that session has ended."""
    head = find_session(call, session_id)
    return origin_of(call, head) if head and head.record.incarnation == incarnation else None


def portable(call: Call, session_id: str, incarnation: str) -> str:
    """The name by which an export's records agree on a session, also on one that has ended."""
    return living_origin(call, session_id, incarnation) or incarnation


def incarnation_here(call: Call, session_id: str, name: str) -> str:
    """The reverse of `portable`."""
    head = same_session(call, session_id, name)
    return head.record.incarnation if head else name


def exported_part(call: Call, head: Head, record_type: str, data: dict[str, Any]) -> ExportRecord:
    session = {"session_id": head.record.id, "session_origin": origin_of(call, head)}
    return ExportRecord(type=record_type, data=session | data)


def session_for(call: Call, part: ExportedPart) -> Head | None:
    return same_session(call, part.session_id, part.session_origin)

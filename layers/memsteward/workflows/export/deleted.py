"""Which records of a repeated import would bring back something that was deleted or forgotten here."""

from memsteward import jsontext
from memsteward.features.claims.marks import read_marks
from memsteward.features.episodes.records import head_key, live_head
from memsteward.features.memories.records import memory_key
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions.records import find_session, session_key
from memsteward.kernel.call import Call
from memsteward.kernel.deletions import notes_on
from memsteward.kernel.portability import ARCHIVED, DELETED
from memsteward.models.common import Id, Json, Output, Time, validated
from memsteward.models.privacy import ExportRecord


class _Memory(Output):
    key: Id
    value: Json
    updated_at: Time


class _Session(Output):
    id: Id
    last_seq: int


def _for_memory(call: Call, memory: _Memory) -> str | None:
    """The same claim may come under another key."""
    is_deleted = any(notes_on(call, memory_key(call, call.areas.user_partition, memory.key)))
    text = jsontext.readable(memory.value)
    if not (is_deleted or read_marks(call).forgotten_since(call, text, memory.updated_at.timestamp())):
        return None
    is_here = call.areas.consented("memories") and ScopeView.of_user(call).find(memory.key)
    return None if is_here else DELETED


def _for_session(call: Call, session: _Session) -> str | None:
    """A living session keeps out its own deleted turns. One that has ended stays out whole if any part went."""
    if find_session(call, session.id):
        return None
    key, area = session_key(call, session.id), call.areas.consented("episodes")
    episode_key = head_key(call, area or call.areas.user_partition, session.id)
    noted = [notes_on(call, key, "session_deleted"), notes_on(call, key, "turn_deleted"), notes_on(call, episode_key)]
    withheld = (place for mark in read_marks(call).withholding for place in mark.places)
    if any(map(any, noted)) or any(place.session_id == session.id for place in withheld):
        return DELETED
    episode = live_head(call, episode_key)
    return ARCHIVED if episode and episode.record.watermark == session.last_seq else None


def reason_to_skip(call: Call, record: ExportRecord) -> str | None:
    """The parts of a session or a memory that is left out find nothing to join."""
    if record.type == "memory":
        return _for_memory(call, validated(_Memory, record.data))
    if record.type == "session":
        return _for_session(call, validated(_Session, record.data))
    return None

"""What a source found, as records of an export."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from memsteward import jsontext
from memsteward.cli import output
from memsteward.errors import InvalidRequestError

Json = dict[str, Any]
# A lifetime runs from the import, since the server takes a future start as now, and shortens a far end to its limit.
LATER, NEVER = "8000-01-01T00:00:00Z", "9000-01-01T00:00:00Z"
_TIME = TypeAdapter(datetime)


class Entry(NamedTuple):
    """One memory, or one conversation with its turns."""

    user: str
    # How the report names it.
    where: str
    records: list[Json]


class LeftOut(NamedTuple):
    where: str
    why: str


@dataclass
class Target:
    """How what is found is to be stored."""

    source: str
    # For what names no user.
    user: str | None = None
    ttl_seconds: int | None = None
    # The AgentCore memory here that is to hold it.
    agent: str | None = None
    include_erased: bool = False
    # Whose conversations to take from the export of a Claude team.
    account: str | None = None
    _warned: set[str] = field(default_factory=set)
    # The first spelling of each user's id, by its plainest form.
    _spellings: dict[str, str] = field(default_factory=dict)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            output.warn(f"warning: {text}")

    def owner(self, named: object) -> str:
        if isinstance(named, str | int) and not isinstance(named, bool) and named != "":
            user = str(named)
            first = self._spellings.setdefault(unicodedata.normalize("NFKC", user).casefold().strip(), user)
            if first != user:
                self.warn_once(
                    f"{first!a} and {user!a} look alike, but ids are compared exactly, so they are two users."
                )
            return user
        if self.user is None:
            raise InvalidRequestError("it names no user; give one with --user")
        return self.user

    def time(self, value: object) -> datetime | None:
        """From ISO 8601 text, or from seconds or milliseconds since 1970."""
        if value in (None, ""):
            return None
        try:
            time = _TIME.validate_python(value)
        except ValidationError:
            raise InvalidRequestError(f"the time {output.brief(value, 40)} is not like 2026-01-31T09:00:00Z") from None
        if time.tzinfo is None:
            self.warn_once("some times name no zone, and were taken as UTC.")
        return time if time.tzinfo else time.replace(tzinfo=UTC)

    def record(self, record_type: str, data: Json) -> Json:
        return {"type": record_type, "data": data | ({"agent": self.agent} if self.agent else {})}

    def memory(
        self, source_id: str, value: str, times: Sequence[datetime | None], metadata: Json, **fields: object
    ) -> Json:
        """`times` are when it was made, when it last changed, and when it ends."""
        made, changed, ends = times
        if not (made or changed):
            self.warn_once("some memories have no `created_at`, and are dated today.")
        made = made or changed or datetime.now(UTC)
        dates = {"created_at": made, "updated_at": changed or made, "valid_from": changed or made}
        life = {"affirmed_at": LATER, "expires_at": ends, "ttl_seconds": self.ttl_seconds}
        content = {"value": value, "source": "imported", "metadata": metadata | {"imported_from": self.source}}
        return self.record("memory", {"key": f"{self.source}-{source_id}", **content, **dates, **life, **fields})

    def conversation(self, session_id: str, turns: Sequence[Json], events: Sequence[Json] = ()) -> list[Json]:
        # The origin tells this conversation from another with its id, and stays the same when it has grown.
        origin = hashlib.sha256(jsontext.dumps([self.source, session_id, turns[:1]])).hexdigest()
        life = {"created_at": LATER, "updated_at": LATER, "expires_at": NEVER, "ends_by": NEVER}
        session = {"id": session_id, "origin": origin, "version": len(events) + 1, "last_seq": len(turns), **life}
        session |= {"ttl_seconds": self.ttl_seconds, "state": {"imported_from": self.source}}
        part, now = {"session_id": session_id, "session_origin": origin}, datetime.now(UTC)
        return [
            self.record("session", session),
            *(self.record("event", part | event) for event in events),
            *(self.record("turn", part | turn | {"seq": seq, "appended_at": now}) for seq, turn in enumerate(turns, 1)),
        ]

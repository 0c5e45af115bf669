"""Sending what a source found to the server, and keeping count of what became of it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

from memsteward.cli.moving_in.exports import HARMLESS, batches, explained
from memsteward.cli.moving_in.records import Entry, Json, LeftOut
from memsteward.client import Memsteward
from memsteward.errors import (
    ConflictError,
    ErasureInProgressError,
    InvalidRequestError,
    LimitExceededError,
    NotFoundError,
    TooLargeError,
    UserErasedError,
)

_NO_CONSENT = "the user has not consented to memories, and an import grants nothing"
_ERASED = "the user was erased here, which only --include-erased undoes"
# These say nothing about the entries that follow.
_OF_ONE_ENTRY = (
    ConflictError,
    ErasureInProgressError,
    InvalidRequestError,
    LimitExceededError,
    TooLargeError,
    UserErasedError,
)


@dataclass
class Report:
    # By the type of the record.
    imported: Counter[str] = field(default_factory=Counter)
    already_here: int = 0
    expired: int = 0
    # Conversations of users without consent to episodes, which search cannot find.
    not_archived: int = 0
    users: set[str] = field(default_factory=set)
    left_out: list[LeftOut] = field(default_factory=list)
    # When the imported memories, and the conversations that are not archived, will expire.
    memory_ends: list[datetime] = field(default_factory=list)
    conversation_ends: list[datetime] = field(default_factory=list)


class Loader:
    """A dry run reads consent and what is there, and writes nothing."""

    def __init__(self, client: Memsteward, *, dry_run: bool, include_erased: bool) -> None:
        self._client, self._dry_run, self._include_erased = client, dry_run, include_erased
        self._was_erased = cache(lambda user: bool(client.for_user(user).list_erasures(limit=1).items))
        self._consent = cache(lambda user: client.for_user(user).get_consent())
        self._knows_lifetime = False
        self.report = Report()

    def load(self, entry: Entry | LeftOut) -> None:
        if isinstance(entry, LeftOut):
            self.report.left_out.append(entry)
            return
        if not self._include_erased and self._was_erased(entry.user):
            self.report.left_out.append(LeftOut(entry.where, _ERASED))
            return
        try:
            client = self._client.for_user(entry.user)
            if entry.records[0]["type"] == "memory":
                self._load_memory(entry, client)
            elif self._dry_run:
                self._foresee(entry, client)
            else:
                self._load_conversation(entry, client)
        except _OF_ONE_ENTRY as error:
            self.report.left_out.append(LeftOut(entry.where, error.detail))

    def _send(self, entry: Entry, client: Memsteward, records: list[Json]) -> Counter[str]:
        """What became of these records, which are of one type: `imported`, or why they were skipped."""
        became = Counter[str]()
        for batch in batches(records):
            outcome = client.import_records(batch, skip_deleted=not self._include_erased, dry_run=self._dry_run)
            became += Counter(outcome.skipped | {"imported": outcome.imported})
        self.report.already_here += became["exists"] + became["archived"] * len(entry.records)
        self.report.expired += became["expired"]
        faults = [why for why in became if why not in (*HARMLESS, "imported", "dry_run")]
        self.report.left_out += [LeftOut(entry.where, explained(why)) for why in faults]
        return became

    def _count(self, entry: Entry, record_type: str, number: int) -> None:
        if number:
            self.report.imported[record_type] += number
            self.report.users.add(entry.user)

    def _load_memory(self, entry: Entry, client: Memsteward) -> None:
        key, ends = entry.records[0]["data"]["key"], entry.records[0]["data"]["expires_at"]
        if not self._consent(entry.user).memories:
            self.report.left_out.append(LeftOut(f"{entry.where} of {entry.user}", _NO_CONSENT))
        elif self._dry_run and ends is not None and ends <= datetime.now(UTC):
            self.report.expired += 1
        elif self._dry_run:
            if not self._send(entry, client, entry.records)["dry_run"]:
                return
            try:
                client.get_memory(key)
                self.report.already_here += 1
            except NotFoundError:
                self._count(entry, "memory", 1)
        elif self._send(entry, client, entry.records)["imported"]:
            self._count(entry, "memory", 1)
            # All that have no end of their own get the same lifetime, so one of those is asked for.
            has_own_end = ends is not None
            if has_own_end or not self._knows_lifetime:
                self._knows_lifetime |= not has_own_end
                self.report.memory_ends += filter(None, [client.get_memory(key).expires_at])

    def _foresee(self, entry: Entry, client: Memsteward) -> None:
        """Of a conversation that is here already, only the further messages are counted."""
        if not self._send(entry, client, entry.records[:1])["dry_run"]:
            return
        session, types = entry.records[0]["data"], Counter(record["type"] for record in entry.records)
        with suppress(NotFoundError):
            here = client.get_session(session["id"])
            if here.state != session["state"]:
                raise ConflictError(explained("differs"))
            further = Counter(turn=max(0, types["turn"] - here.turn_count))
            self.report.already_here += types.total() - further.total()
            types = further
        for record_type, number in types.items():
            self._count(entry, record_type, number)
        self.report.not_archived += not self._consent(entry.user).episodes

    def _load_conversation(self, entry: Entry, client: Memsteward) -> None:
        session_id = entry.records[0]["data"]["id"]
        for record_type in ("session", "event", "turn"):
            if records := [record for record in entry.records if record["type"] == record_type]:
                became = self._send(entry, client, records)
                self._count(entry, record_type, became["imported"])
                if record_type == "session" and not (became["imported"] or became["exists"]):
                    return
        if self._consent(entry.user).episodes:
            client.archive_session(session_id)
        else:
            self.report.not_archived += 1
            self.report.conversation_ends.append(client.get_session(session_id).expires_at)

"""An episode in the table: a head, and a part for each turn. All lie under the present grant of consent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from memsteward.domain.drawn_on import DrawnDocument
from memsteward.domain.expiry import Life
from memsteward.domain.items import Item, Key, Range
from memsteward.domain.sequences import batched
from memsteward.errors import NotFoundError
from memsteward.features.episodes import upgrade
from memsteward.features.sessions.records import has_ended
from memsteward.features.sessions.spoken import UNTRACED, Spoken
from memsteward.kernel.agents import Owned, own_ref
from memsteward.kernel.call import Call
from memsteward.kernel.records import (
    Area,
    Record,
    Stored,
    decode_optional,
    load,
    load_many,
    parts_of,
    payloads,
    ref_of,
    scan,
)
from memsteward.kernel.resources import Resource, alive

_TEXTS_PER_READ = 20


class Skipped(NamedTuple):
    """Turns of the session that may be older than the consent, and so are archived only on request."""

    after: int
    up_to: int
    # The first of the numbers that are kept free for them, so that they take their place in the conversation.
    first_seq: int


class EpisodeHead(Resource, Owned):
    KIND = "episode"
    COUNTED_AS = "episodes"
    LIFETIME = "episode_seconds"
    UPGRADES = (upgrade.head_to_schema_2,)

    id: str
    created_at: float
    # None of its turns was said before this, which can be long before they were archived.
    said_from: float = 0
    turn_count: int = 0
    last_seq: int = 0
    # The incarnation of the session last archived, its last turn taken, and the number its first one got.
    session: str | None = None
    watermark: int = 0
    first_seq: int = 1
    skipped: tuple[Skipped, ...] = ()
    # The session of the turns that name none, from this number on. These never change, since marks depend on them.
    default_session: str | None = None
    default_from: int = 1
    # How many of the turns came from earlier incarnations.
    earlier_turns: int = 0
    # How many of the session's first turns those had too. A conversation that is imported again repeats itself.
    repeated: int = 0
    drew_on_documents: bool = False
    # First and last numbers of deleted turns. Reads honour them until the index has been compacted.
    withdrawn: tuple[tuple[int, int], ...] = ()

    def shows(self, seq: int) -> bool:
        return not any(first <= seq <= last for first, last in self.withdrawn)

    def session_of(self, turn: "EpisodeTurn") -> str | None:
        return turn.session or (self.default_session if turn.seq >= self.default_from else None)


class EpisodeTurn(Record):
    """Its payload is the text."""

    KIND = "episode_turn"
    COUNTED_AS = "episode_turns"

    seq: int
    # Its number in the session that it came from.
    source_seq: int = 0
    # The incarnation of that session. An imported turn may have none. Read it with `EpisodeHead.session_of`.
    session: str | None = None
    role: str
    name: str | None = None
    occurred_at: float
    # JSON text.
    metadata: str = "{}"
    documents: tuple[DrawnDocument, ...] = ()
    # That of its source, if it has one of its own.
    life: Life | None = None


def is_served(call: Call, head: EpisodeHead, turn: EpisodeTurn) -> bool:
    """A deleted or expired turn stays stored until a job removes it."""
    return head.shows(turn.seq) and not has_ended(call, turn.life)


def origin_of(head: EpisodeHead, turn: EpisodeTurn) -> tuple[str, int]:
    """The incarnation of the session that a turn came from, and its seq there."""
    session = head.session_of(turn)
    return (session, turn.source_seq) if session else (UNTRACED + head.incarnation, turn.seq)


def as_spoken(head: EpisodeHead, turn: EpisodeTurn, text: str) -> Spoken:
    return Spoken(
        head.id, *origin_of(head, turn), turn.role, text, head.agent, turn.occurred_at, turn.documents, turn.name
    )


def read_spoken(call: Call, head: EpisodeHead, turn: Stored[EpisodeTurn] | None) -> Spoken | None:
    """None for a turn that is missing, deleted or expired."""
    if turn is None or not is_served(call, head, turn.record):
        return None
    return as_spoken(head, turn.record, payloads(call.table, [turn])[0].decode())


def archived_turns(call: Call, head: Stored[EpisodeHead]) -> Iterator[tuple[Stored[EpisodeTurn], Spoken]]:
    for turn in scan(call.table, EpisodeTurn, turns_of(head.key, head.record.incarnation).everything):
        if said := read_spoken(call, head.record, turn):
            yield turn, said


def read_turns(call: Call, keys: Sequence[Key]) -> Iterator[tuple[Key, EpisodeTurn, str]]:
    """Those that are stored, each with its text. Only a few are in memory at a time."""
    for batch in batched(keys, _TEXTS_PER_READ):
        turns = list(load_many(call.table, EpisodeTurn, batch).values())
        for turn, text in zip(turns, payloads(call.table, turns), strict=True):
            yield turn.key, turn.record, text.decode()


def head_key(call: Call, area: Area, episode_id: str) -> Key:
    return area.head(own_ref(call, "episode", episode_id))


def live_head(call: Call, key: Key) -> Stored[EpisodeHead] | None:
    return alive(call, load(call.table, EpisodeHead, key))


def find_episode(call: Call, episode_id: str) -> Stored[EpisodeHead] | None:
    area = call.areas.consented("episodes")
    return live_head(call, head_key(call, area, episode_id)) if area else None


def stored_episodes(call: Call, size: int | None = None) -> Iterator[Stored[EpisodeHead]]:
    """Those of every agent, living or not. They are read `size` at a time."""
    if area := call.areas.consented("episodes"):
        yield from scan(call.table, EpisodeHead, area.heads, size=size)


def require_episode(call: Call, episode_id: str) -> Stored[EpisodeHead]:
    if head := find_episode(call, episode_id):
        return head
    raise NotFoundError("There is no such episode; it may have expired.")


def turns_of(head: Key, incarnation: str) -> Area:
    return parts_of(head, incarnation).within("turn")


def turn_key(turns: Area, seq: int) -> Key:
    return turns.key(f"{seq:012d}")


def turns_between(head: Stored[EpisodeHead], first: int, last: int) -> Range:
    """Both ends are included."""
    turns = turns_of(head.key, head.record.incarnation)
    return replace(turns.everything, after=turn_key(turns, first - 1).sort, before=turn_key(turns, last + 1).sort)


def index_name(head: Key, incarnation: str) -> str:
    """How the index names an episode: enough to find its head and turns without another read."""
    return f"{ref_of(head)}.{incarnation}"


def locate(area: Area, name: str) -> tuple[Key, Area]:
    """The head and the turns that an `index_name` stands for."""
    ref, _, incarnation = name.partition(".")
    head = area.head(ref)
    return head, turns_of(head, incarnation)


def indexed_turn_key(area: Area, name: str, seq: int) -> Key:
    _, turns = locate(area, name)
    return turn_key(turns, seq)


def named_head(name: str, item: Item | None) -> Stored[EpisodeHead] | None:
    """The head of an `index_name`, from what lies under its key. A later episode of the same id is not it."""
    head = decode_optional(EpisodeHead, item)
    return head if head and index_name(head.key, head.record.incarnation) == name else None

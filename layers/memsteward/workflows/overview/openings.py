"""The first words of each conversation, by which a person knows it better than by its id."""

from collections.abc import Callable, Iterator
from typing import Any

from memsteward import jsontext
from memsteward.domain.expiry import Life
from memsteward.domain.items import Key
from memsteward.domain.pieces import without_rendered
from memsteward.features.claims.marks import read_marks
from memsteward.features.episodes import records as episodes
from memsteward.features.sessions import records as sessions
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Stored, decode
from memsteward.kernel.resources import alive
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing
from memsteward.models.overview import Conversations, Opening
from memsteward.providers import messages

# The user's first words are looked for in this many turns, since a system prompt or a greeting may come first.
_TURNS_READ = 3
_CHARACTERS = 200
_FIRST_SEQS = range(1, _TURNS_READ + 1)


def _session_turns(head: sessions.Head) -> list[Key]:
    return [sessions.turn_key(head, seq) for seq in _FIRST_SEQS]


def _episode_turns(head: Stored[episodes.EpisodeHead]) -> list[Key]:
    turns = episodes.turns_of(head.key, head.record.incarnation)
    return [episodes.turn_key(turns, seq) for seq in _FIRST_SEQS if head.record.shows(seq)]


def _said_by_user(call: Call, keys: list[Key]) -> Iterator[tuple[Key, str]]:
    """A turn so large that it lies in chunks is passed over."""
    for key, item in (call.table.get_many(keys) if keys else {}).items():
        life = jsontext.loads(item.fields).get("life")
        if life and sessions.has_ended(call, Life(*life)):
            continue
        if item.payload and item.kind == episodes.EpisodeTurn.KIND:
            if decode(episodes.EpisodeTurn, item).record.role == "user":
                yield key, item.payload.decode()
        elif item.payload and (turn := jsontext.loads(item.payload))["role"] == "user":
            yield key, without_rendered(messages.spoken_text(turn))


def list_openings(
    call: Call, of: Conversations = "sessions", limit: Limit = DEFAULT_LIMIT, cursor: str | None = None
) -> Listing[Opening]:
    """List what the user said first in each session or episode. The text is empty if they said nothing at first."""
    area = sessions.sessions_area(call) if of == "sessions" else call.areas.consented("episodes")
    if area is None:
        return Listing(items=[])
    kind: Any = sessions.SessionHead if of == "sessions" else episodes.EpisodeHead
    first_turns: Callable[[Any], list[Key]] = _session_turns if of == "sessions" else _episode_turns

    def locate(head: Stored[Any]) -> tuple[str, str | None, list[Key]] | None:
        is_shown = alive(call, head) and call.caller.lists(head.record.agent)
        return (head.record.id, head.record.agent, first_turns(head)) if is_shown else None

    page = paging.listing(call.table, kind, area.heads, locate, limit, cursor)
    wanted = [key for *_, keys in page.items for key in keys]
    # An opening may be a withheld sentence, which only the person is shown.
    if call.caller.has_role(SUPPORTING) and read_marks(call).withholds:
        wanted = []
    said = {key: text.strip() for key, text in _said_by_user(call, wanted)}
    openings = [
        Opening(id=name, agent=agent, text=next(filter(None, map(said.get, keys)), "")[:_CHARACTERS])
        for name, agent, keys in page.items
    ]
    return Listing(items=openings, next=page.next)

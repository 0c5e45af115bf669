"""What a context searches for, and how strictly."""

from collections.abc import Sequence
from typing import NamedTuple

from memsteward.domain.pieces import without_rendered
from memsteward.domain.window import RecentTurn
from memsteward.providers import messages
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.follow_ups import Utterance, with_antecedents
from memsteward.retrieval.query import EmbeddedQuery


class Request(NamedTuple):
    embedded: EmbeddedQuery
    # False without a query, and for small talk.
    searches: bool
    floor: float
    conditions: Filter
    budget: int
    # Whether the user's own memories may fill spare room although they are below the floor.
    has_background: bool


def query_for(given: str | None, turns: Sequence[RecentTurn]) -> str:
    """The given query or else the latest user turn, with what it refers to if it is a follow-up."""
    said = [
        Utterance(by_user, without_rendered(text).strip())
        for turn in turns
        if (text := messages.spoken_text(turn.message))
        and ((by_user := messages.has_users_words(turn.message)) or turn.message.get("role") == "assistant")
    ]
    latest = max((place for place, turn in enumerate(said) if turn.by_user), default=None)
    last_words = "" if latest is None else said[latest].text
    query = last_words if given is None else given.strip()
    # A caller may give the query before or after storing it as a turn.
    return query and with_antecedents(query, said[:latest] if query == last_words else said)

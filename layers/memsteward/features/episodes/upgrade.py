"""The form in which release 0.1 stored episodes."""

from typing import TYPE_CHECKING, Any

from memsteward.domain.items import Item

if TYPE_CHECKING:
    from memsteward.features.episodes.records import EpisodeHead, EpisodeTurn


def head_to_schema_2(fields: dict[str, Any], _: Item) -> dict[str, Any]:
    """Its turns named no session. The head named the latest one, in fields that the next session overwrites."""
    return fields | {"default_session": fields.get("session"), "default_from": fields.get("first_seq", 1)}


def session_of(head: "EpisodeHead", turn: "EpisodeTurn") -> str | None:
    """A turn's `session` after its upgrade, which needs its head."""
    return turn.session or (head.default_session if turn.seq >= head.default_from else None)

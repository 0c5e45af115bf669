"""The form in which release 0.2 stored marks."""

from typing import Any

from memsteward.domain.items import Item

_EVERY_TURN = 10**12
_REVIEW_SECONDS = 7 * 86_400


def _last_written(item: Item) -> float:
    """It stands for the time of a mark that noted none. Each write set the mark's next review."""
    return item.due - _REVIEW_SECONDS if item.due else 0


def mark_to_schema_2(fields: dict[str, Any], item: Item) -> dict[str, Any]:
    """Its rules took whole turns. With `by_turn`, today's rules cover all that those did."""
    places, wording = fields.get("places", []), fields.get("wording", {})
    weights, served_until = wording.get("weights", {}), fields.get("served_until")
    reach = "replies" if fields.get("reach", "replies") == "replies" else "everything"
    change = {
        "old_only": wording.get("own", []),
        "new_only": wording.get("successors", []),
        "by_order": wording.get("by_order", False),
    }
    whole_sessions = [place for place in places if place.get("seq") is None]
    return fields | {
        "at": served_until or _last_written(item),
        "sources": [(place["session_id"], place["session"], place.get("seq")) for place in places],
        "wording": {"weights": weights},
        "change": change if change["old_only"] or change["new_only"] else None,
        "reach": "sources" if served_until is None or len(weights) < 2 else reach,
        "last_seqs": {place["session"]: place.get("up_to", _EVERY_TURN) for place in whole_sessions},
        "by_turn": True,
        # It looked for a claim of one word in no other turn, and still did not learn it again.
        "bars_learning": reach == "everything" and served_until is not None and len(weights) == 1,
    }

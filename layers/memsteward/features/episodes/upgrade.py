"""The form in which release 0.1 stored episodes."""

from typing import Any

from memsteward.domain.items import Item


def head_to_schema_2(fields: dict[str, Any], _: Item) -> dict[str, Any]:
    """Its turns named no session. The head named the latest one, in fields that the next session overwrites."""
    return fields | {"default_session": fields.get("session"), "default_from": fields.get("first_seq", 1)}

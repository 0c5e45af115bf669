"""The items of OpenAI's Responses API, which are turns without a role: calls, their outputs and reasoning."""

from collections.abc import Mapping
from typing import Any

# Content blocks, which are sent by mistake in the place of a turn.
_BLOCKS = ("text", "image", "image_url", "document", "thinking", "tool_use", "tool_result", "input_text", "output_text")


def is_item(turn: Mapping[str, Any]) -> bool:
    kind = turn.get("type")
    return (
        isinstance(kind, str) and kind not in ("message", *_BLOCKS) and turn.get("role") in (None, role_of_item(turn))
    )


def role_of_item(item: Mapping[str, Any]) -> str:
    """The role that it is stored with."""
    return "tool" if str(item.get("type")).endswith(("_output", "_response")) else "assistant"

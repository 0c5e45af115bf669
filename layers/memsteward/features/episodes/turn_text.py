"""The text that an episode keeps of a turn."""

import re
from collections.abc import Iterator
from typing import Any

from memsteward import jsontext, limits
from memsteward.domain.pieces import without_rendered
from memsteward.models.turn_forms import is_item
from memsteward.providers import ai_sdk
from memsteward.providers.messages import Message, spoken_text

# Enough for any turn's own words. Only a tool's JSON, which is escaped once more as text, can pass it.
_MOST_ESCAPED_BYTES = 2 * limits.TURN_BYTES
_STRING = r'"(?:[^"\\]|\\.)*+"'
# How the results of our memory tools begin, and those of Strands' search. An archived copy of one would go on serving
# a claim after it was forgotten. The tool's name does not tell, since MCP clients rename tools.
_OPENINGS = (
    r'\{ "results": \[ \{ "type": "(?:memory|episode|document)", "id":',
    rf'\{{ "memories": \[ \{{ "key": {_STRING}, "(?:kind|disputed)":',
    rf'\{{ "key": (?:null|{_STRING}), "status": "(?:forgotten|nothing_found|remembered|awaiting_review)"',
    rf'\[ \{{ "content": {_STRING}, "store_name":',
)
_RECALLED = re.compile("|".join(_OPENINGS).replace(" ", r"\s*+"))


def sendable(text: str) -> str:
    """The text, or as much of its start as leaves room in an answer. A longer one would block the user's export."""
    while (size := jsontext.escaped_size(jsontext.dumps(text))) > _MOST_ESCAPED_BYTES:
        text = text[: len(text) * min(_MOST_ESCAPED_BYTES, size * 19 // 20) // size]
    return text


def is_recalled(text: str) -> bool:
    """Whether this is what one of our memory tools returned."""
    return bool(_RECALLED.match(text))


def archived_text(turn: Message) -> str:
    """What was said, or else what a tool returned. Never arguments, reasoning, binary or what was recalled."""
    returned = turn.get("output") if is_item(turn) else turn.get("content")
    output = (text for text in _output(returned) if not is_recalled(text))
    return without_rendered(spoken_text(turn) or jsontext.readable("\n".join(output)))


def _output(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    for block in content if isinstance(content, list) else ():
        if not isinstance(block, dict):
            continue
        if block.get("type") == "tool_result":
            yield from _output(block.get("content"))
        elif block.get("type") == "tool-result":
            yield ai_sdk.output_text(block)
        elif isinstance(block.get("toolResult"), dict):
            yield from _output(block["toolResult"].get("content"))
        elif isinstance(block.get("text"), str) and block.get("type") != "reasoning":
            yield block["text"]
        elif "json" in block:
            yield jsontext.readable(block["json"])

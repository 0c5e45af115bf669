"""An item of the Agents SDK as a turn, and back."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from memsteward.errors import MemstewardError
from memsteward.integrations._exchange import digest
from memsteward.models.common import validated
from memsteward.models.sessions import Turn, TurnInput
from memsteward.providers.messages import spoken_text
from memsteward.providers.provider_form import provider_form

# Names, in a turn's metadata, the item's fields that a turn has no place for. Null if the item is its one block.
_REST = "openai_item"
# Holds the hash of a message's words, by which a context leaves out what the prompt has anyway.
SAID = "openai_said"
_CALL_FIELDS = ("call_id", "name", "arguments")


def is_users(item: Mapping[str, Any]) -> bool:
    return item.get("role") == "user"


def said_in(item: Mapping[str, Any]) -> str:
    """The words of a user's or an assistant's message. Any other item has none."""
    is_message = item.get("role") in ("user", "assistant") and isinstance(item.get("content"), str | list)
    return spoken_text(item) if is_message else ""


def said_hash(item: Mapping[str, Any]) -> str:
    return digest([item.get("role"), said_in(item)])[:16]


def delegated_turn(item: Mapping[str, Any]) -> dict[str, Any]:
    """What a sub-agent is told and answers is the work of a tool, and nobody's words to the user or from them."""
    return {"role": "tool", "content": [item], "metadata": {_REST: None}}


def _spoken_form(item: Mapping[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The turn that says the same as an item, and the item's fields that it holds."""
    if item.get("type") == "function_call":
        function = {"name": item["name"], "arguments": item["arguments"]}
        call = {"id": item["call_id"], "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}, _CALL_FIELDS
    if item.get("type") == "function_call_output":
        return {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}, ("call_id", "output")
    return {"role": item["role"], "content": item["content"]}, ("role", "content")


def turn_from(item: Mapping[str, Any]) -> dict[str, Any]:
    with suppress(KeyError, MemstewardError):
        turn, held = _spoken_form(item)
        turn["metadata"] = {_REST: {name: value for name, value in item.items() if name not in held}}
        if said_in(item):
            turn["metadata"][SAID] = said_hash(item)
        if items_from(validated(TurnInput, turn)) == [item]:
            return turn
    # Reasoning, hosted tools and whatever else has no counterpart.
    return {"role": "assistant", "content": [item], "metadata": {_REST: None}}


def _call_item(call: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "function_call", "call_id": call.get("id"), **call.get("function", {})}


def items_from(turn: Turn | TurnInput) -> list[dict[str, Any]]:
    """One item, unless the turn was written some other way and holds several calls."""
    if "type" in (turn.model_extra or {}):
        # It was appended as an item, as a chat does, and so has its own fields.
        return [provider_form(turn.model_dump(exclude={"seq"}))]
    rest = (turn.metadata or {}).get(_REST, {})
    if rest is None:
        return list(turn.content)
    if turn.role == "tool" and turn.tool_call_id:
        return [{"type": "function_call_output", "call_id": turn.tool_call_id, "output": turn.content, **rest}]
    calls = [_call_item(call) | rest for call in turn.tool_calls or ()]
    return calls if calls and not turn.content else [{"role": turn.role, "content": turn.content, **rest}, *calls]

"""A Strands message as a turn in Bedrock Converse's form, and back."""

import base64
from collections.abc import Iterator
from typing import Any

from strands.types.content import ContentBlock, Message
from strands.types.session import SessionMessage, decode_bytes_values, encode_bytes_values

from memsteward.client.encoding import with_base64
from memsteward.integrations._screening import WITHHELD, Edit, edited_data
from memsteward.models.sessions import Turn
from memsteward.providers import converse

_NOTES = "strands"
_Path = list[str | int]


def _binary_places(node: Any, path: _Path) -> Iterator[_Path]:
    if isinstance(node, bytes):
        yield path
    elif isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _binary_places(child, [*path, step])


def _restore_binary(node: Any, path: _Path) -> None:
    for step in path[:-1]:
        node = node[step]
    # The client has already decoded those in Converse's usual places.
    if isinstance(node[path[-1]], str):
        node[path[-1]] = base64.b64decode(node[path[-1]])


def turn_from(agent_id: str, stored: SessionMessage, *, is_spoken: bool = True) -> dict[str, Any]:
    """Of a redacted message, only the redaction is kept. One that the user neither sent nor saw is a `tool` turn."""
    rest: dict[str, Any] = dict(stored.to_message())
    role, content = rest.pop("role"), rest.pop("content")
    notes = {
        "agent_id": agent_id,
        "message_id": stored.message_id,
        "created_at": stored.created_at,
        "updated_at": stored.updated_at,
        "redacted": stored.redact_message is not None,
        "binary": list(_binary_places(content, [])),
        "rest": encode_bytes_values(rest),
    }
    if not is_spoken:
        notes["role"], role = role, "tool"
    return {"role": role, "content": with_base64(content), "metadata": {_NOTES: notes}}


def identity(turn: Turn) -> tuple[str, int] | None:
    """The agent and the message id; None for a turn that was written some other way."""
    notes = (turn.metadata or {}).get(_NOTES)
    return (notes["agent_id"], notes["message_id"]) if notes else None


def message_from(turn: Turn) -> SessionMessage:
    notes = (turn.metadata or {})[_NOTES]
    for path in notes["binary"]:
        _restore_binary(turn.content, path)
    message: Any = {"role": notes.get("role", turn.role), "content": turn.content, **decode_bytes_values(notes["rest"])}
    redaction = message if notes["redacted"] else None
    return SessionMessage(message, notes["message_id"], redaction, notes["created_at"], notes["updated_at"])


def _edited_block(block: Any, edit: Edit) -> Any:
    if use := block.get("toolUse"):
        return {"toolUse": use | {"input": edited_data(use["input"], edit)}}
    if result := block.get("toolResult"):
        return {"toolResult": result | {"content": _edited_content(result["content"], edit)}}
    return {"json": edited_data(block["json"], edit)} if "json" in block else block


def _edited_content(content: Any, edit: Edit) -> Any:
    text = "\n".join(block["text"] for block in content if "text" in block)
    shown = edit(text) if text.strip() else text
    blocks = [_edited_block(block, edit) for block in content]
    if shown == text:
        return blocks
    others = [block for block in blocks if "text" not in block]
    if shown == WITHHELD:
        others = [block for block in others if block.keys() & {"toolUse", "toolResult"}]
    return [{"text": shown}, *others]


def without_reasoning(message: Message) -> list[ContentBlock]:
    return [block for block in message["content"] if not converse.is_thinking(block)]


def edited(message: Message, edit: Edit) -> Message:
    """Reasoning is signed and cannot be edited, so it is left out."""
    return {**message, "content": _edited_content(without_reasoning(message), edit) or [{"text": WITHHELD}]}

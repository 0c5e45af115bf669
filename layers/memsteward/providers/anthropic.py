"""Anthropic's Messages API."""

from collections.abc import Sequence

from memsteward.models.tool import ToolSpec
from memsteward.providers import alternating
from memsteward.providers.form import (
    NO_OUTPUT,
    Call,
    Json,
    Message,
    Prompt,
    blocks_in_form,
    is_blank,
    listed_blocks,
    text_block,
    worth_caching,
)

# Anthropic adds types often, so any that is not known as another provider's is taken for its own.
_OTHERS_TYPES = (None, "image_url", "input_audio", "file", "refusal")
_OTHERS_TYPES_IN_RESPONSES = ("input_text", "output_text", "input_image", "input_file")
_TAKES_BREAKPOINT = ("text", "image", "document", "tool_use", "tool_result")


def call_ids(turn: Message) -> list[object]:
    return [block.get("id") for block in tool_calls(turn)]


def result_ids(turn: Message) -> list[object]:
    return [block.get("tool_use_id") for block in listed_blocks(turn) if _is_result(block)]


def _is_result(block: Message) -> bool:
    return block.get("type") == "tool_result"


def is_thinking(block: Message) -> bool:
    return block.get("type") in ("thinking", "redacted_thinking")


def _is_own(block: Message) -> bool:
    return block.get("type") not in (*_OTHERS_TYPES, *_OTHERS_TYPES_IN_RESPONSES)


def _blocks(turn: Message) -> list[Json]:
    blocks = blocks_in_form(turn, text_block, _is_own)
    for result in filter(_is_result, blocks):
        if listed_blocks(result):
            result["content"] = [dict(block) for block in result["content"] if not is_blank(block)]
        if result.get("is_error") and not result.get("content"):
            result["content"] = NO_OUTPUT
    # Results must come first in their message.
    return sorted(blocks, key=lambda block: not _is_result(block))


def _take_marks(blocks: list[Json]) -> list[Json]:
    """Removes the cache marks that were stored with these blocks, and gives them. They would add up past the limit."""
    inner = [block for result in filter(_is_result, blocks) for block in listed_blocks(result)]
    marks = [block.pop("cache_control", None) for block in (*inner, *blocks)]
    return [mark for mark in marks if mark]


def _blocks_in(exchange: list[Json]) -> list[Json]:
    return [block for message in exchange for block in message["content"]]


def _set_breakpoints(system: list[Json], exchanges: list[list[Json]], cache: bool | None) -> None:
    stored = [_take_marks(blocks) for blocks in (system, *map(_blocks_in, exchanges))]
    if cache is False:
        return
    # All get the lifetime that the caller last asked for, since a longer one may not follow a shorter.
    mark = next((marks[-1] for marks in reversed(stored) if marks), {"type": "ephemeral"})
    # A caller who marks the latest question wants it cached.
    ends = exchanges[-2:] if stored[-1] else worth_caching(exchanges)
    for blocks in (system, *map(_blocks_in, ends)):
        if able := [block for block in blocks if block["type"] in _TAKES_BREAKPOINT]:
            able[-1]["cache_control"] = dict(mark)


def arguments(prompt: Prompt) -> Json:
    system, exchanges = alternating.split(prompt, _blocks, is_thinking)
    _set_breakpoints(system, exchanges, prompt.cache)
    return alternating.request(system, alternating.joined(exchanges))


def reply_turns(response: Json) -> list[Json] | None:
    if response.get("role") == "assistant" and "usage" in response:
        return [{"role": "assistant", "content": response["content"]}]
    return None


def tool_calls(turn: Message) -> list[Json]:
    return [block for block in listed_blocks(turn) if block.get("type") == "tool_use"]


def read_call(call: Message) -> Call | None:
    if call.get("type") != "tool_use":
        return None
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    return Call(call["name"], call["input"], lambda text, failed: result | {"content": text, "is_error": failed})


def result_turns(results: Sequence[Json]) -> list[Json]:
    return [{"role": "user", "content": list(results)}]


def tool(spec: ToolSpec) -> Json:
    return {"name": spec.name, "description": spec.description, "input_schema": spec.input_schema}

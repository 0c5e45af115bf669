"""OpenAI's Chat Completions API, which many other hosts offer too."""

import re
from collections.abc import Callable, Sequence

from memsteward.models.tool import ToolSpec
from memsteward.providers.form import (
    Call,
    ForeignTurnError,
    Json,
    Message,
    Prompt,
    blocks_in_form,
    is_text,
    text_block,
    worth_caching,
)

_OWN_TYPES = ("image_url", "input_audio", "file", "refusal")
_VALID_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


def call_ids(turn: Message) -> list[object]:
    return [call.get("id") for call in tool_calls(turn)]


def result_ids(turn: Message) -> list[object]:
    return [turn.get("tool_call_id")] if turn.get("role") == "tool" else []


def _message(turn: Json) -> Json:
    if "role" not in turn:
        raise ForeignTurnError
    message = dict(turn)
    if turn.get("type") or isinstance(turn.get("content"), list):
        blocks = blocks_in_form(turn, text_block, lambda block: block.get("type") in _OWN_TYPES)
        message = {name: turn[name] for name in ("role", "name", "tool_calls", "tool_call_id") if name in turn}
        message["content"] = content_of(turn["role"], blocks)
    # The text says who spoke in any case.
    if "name" in message and not _VALID_NAME.fullmatch(str(message["name"])):
        del message["name"]
    return message


def content_of(role: str, blocks: list[Json]) -> str | list[Json]:
    """Only a user's message may have blocks of text on every host."""
    if (role == "user" and blocks) or not all(map(is_text, blocks)):
        return blocks
    return "\n".join(block["text"] for block in blocks)


def flattened(prompt: Prompt, convert: Callable[[Json], Json], as_block: Callable[[str], Json]) -> list[Json]:
    """The system prompt and the turns in one list, as both of OpenAI's APIs take them."""
    system = [{"role": "system", "content": "\n\n".join(prompt.system)}] if prompt.system else []
    exchanges = [[convert(turn) for turn in exchange] for exchange in prompt.exchanges]
    # Older models and other hosts cache by themselves, and refuse the field.
    if prompt.cache:
        for exchange in (system, *worth_caching(exchanges)):
            _set_breakpoint(exchange, as_block)
    return [message for exchange in (system, *exchanges) for message in exchange]


def _set_breakpoint(exchange: list[Json], as_block: Callable[[str], Json]) -> None:
    """The model's own messages take none."""
    able = [message for message in exchange if message.get("role") in ("system", "user") and message["content"]]
    for message in able[-1:]:
        content = message["content"]
        *others, last = [as_block(content)] if isinstance(content, str) else content
        message["content"] = [*others, last | {"prompt_cache_breakpoint": {"mode": "explicit"}}]


def arguments(prompt: Prompt) -> Json:
    return {"messages": flattened(prompt, _message, text_block)}


def reply_turns(response: Json) -> list[Json] | None:
    choices = response.get("choices")
    return [choices[0]["message"]] if choices and choices[0].get("message") else None


def tool_calls(turn: Message) -> list[Json]:
    return list(turn.get("tool_calls") or ())


def read_call(call: Message) -> Call | None:
    function = call.get("function")
    if not function:
        return None
    message = {"role": "tool", "tool_call_id": call["id"]}
    return Call(function["name"], function["arguments"], lambda text, _: message | {"content": text})


def result_turns(results: Sequence[Json]) -> list[Json]:
    return list(results)


def tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.input_schema}
    return {"type": "function", "function": function}

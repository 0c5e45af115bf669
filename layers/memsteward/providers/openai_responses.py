"""OpenAI's Responses API. Its calls, their outputs and its reasoning are items, which are turns without a role."""

from collections.abc import Sequence
from dataclasses import replace

from memsteward.models.tool import ToolSpec
from memsteward.models.turn_forms import role_of_item
from memsteward.providers import openai_chat
from memsteward.providers.form import Call, ForeignTurnError, Json, Message, Prompt, blocks_in_form, listed_blocks

_OWN_TYPES = ("input_image", "input_file")
_NEED_NO_ID = ("message", "function_call", "custom_tool_call")


def call_ids(item: Message) -> list[object]:
    call_id = item.get("id") if item["type"] == "mcp_approval_request" else item.get("call_id")
    return [call_id] if call_id and role_of_item(item) == "assistant" else []


def result_ids(item: Message) -> list[object]:
    # A tool that the provider ran itself has a `call_id` of null.
    named = [item[name] for name in ("call_id", "approval_request_id", "id") if name in item][:1]
    return [found for found in named if found and role_of_item(item) == "tool"]


def _text_block(text: str) -> Json:
    return {"type": "input_text", "text": text}


def _said(reply: Json) -> str:
    if isinstance(reply.get("content"), str):
        return str(reply["content"])
    return "\n".join(block.get("text") or block.get("refusal") or "" for block in listed_blocks(reply))


def _item(turn: Json) -> Json:
    if turn.get("role") == "tool" or turn.get("tool_calls"):
        raise ForeignTurnError
    if "role" not in turn:
        return turn
    if turn.get("type") and turn.get("id") and turn["role"] == "assistant":
        return {field: value for field, value in turn.items() if field != "name"}
    if turn.get("type") and turn["role"] == "assistant":
        phase = {"phase": turn["phase"]} if "phase" in turn else {}
        return {"role": "assistant", "content": _said(turn), **phase}
    blocks = blocks_in_form(turn, _text_block, lambda block: block.get("type") in _OWN_TYPES)
    return {"role": turn["role"], "content": openai_chat.content_of(turn["role"], blocks)}


def _without_orphans(exchange: list[Json]) -> list[Json]:
    """An item's id ties it to its reasoning, which a summary or a deletion may have taken. It then goes without id."""
    turns, follows_reasoning = [], False
    for turn in exchange:
        kind = turn.get("type")
        if turn.get("role", role_of_item(turn)) != "assistant":
            follows_reasoning = False
        elif kind == "reasoning":
            follows_reasoning = True
        elif kind in _NEED_NO_ID and not follows_reasoning:
            turn = {name: value for name, value in turn.items() if name != "id"}
        turns.append(turn)
    return turns


def arguments(prompt: Prompt) -> Json:
    whole = replace(prompt, exchanges=[_without_orphans(exchange) for exchange in prompt.exchanges])
    return {"input": openai_chat.flattened(whole, _item, _text_block)}


def reply_turns(response: Json) -> list[Json] | None:
    output = response.get("output")
    return output if isinstance(output, list) else None


def tool_calls(turn: Message) -> list[Json]:
    return [dict(turn)] if turn.get("type") in ("function_call", "custom_tool_call") else []


def read_call(call: Message) -> Call | None:
    if call.get("type") != "function_call":
        return None
    output = {"type": "function_call_output", "call_id": call["call_id"]}
    return Call(call["name"], call["arguments"], lambda text, _: output | {"output": text})


def result_turns(results: Sequence[Json]) -> list[Json]:
    return list(results)


def tool(spec: ToolSpec) -> Json:
    # Strict mode has no optional inputs.
    return {"type": "function", **openai_chat.tool(spec)["function"], "strict": False}

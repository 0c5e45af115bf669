"""The messages of Vercel's AI SDK, which translates them for whichever model it calls."""

from collections.abc import Sequence

from memsteward.models.tool import ToolSpec
from memsteward.providers.form import (
    INSTRUCTION_ROLES,
    Call,
    ForeignTurnError,
    Json,
    Message,
    Prompt,
    blocks_in_form,
    is_text,
    json_text,
    listed_blocks,
    text_block,
    told_call,
)

_TOOL_TYPES = ("tool-call", "tool-result", "tool-approval-request", "tool-approval-response")
_MODELS_TYPES = (*_TOOL_TYPES, "reasoning", "reasoning-file", "custom")
# The SDK keeps what binds Claude's thinking under the name of the provider that gave it.
_SEALS = {"signature", "redactedData", "redactedContent"}


def _parts(turn: Message, kind: str) -> list[Json]:
    return [part for part in listed_blocks(turn) if part.get("type") == kind]


def tool_calls(turn: Message) -> list[Json]:
    return [part for part in _parts(turn, "tool-call") if not part.get("providerExecuted")]


def call_ids(turn: Message) -> list[object]:
    approvals = [part.get("approvalId") for part in _parts(turn, "tool-approval-request")]
    return [*(part.get("toolCallId") for part in tool_calls(turn)), *approvals]


def result_ids(turn: Message) -> list[object]:
    """The result of a tool that the provider ran lies in the reply itself, and answers no call of the caller's."""
    if turn.get("role") != "tool":
        return []
    approvals = [part.get("approvalId") for part in _parts(turn, "tool-approval-response")]
    return [*(part.get("toolCallId") for part in _parts(turn, "tool-result")), *approvals]


def is_thinking(part: Message) -> bool:
    options = part.get("providerOptions")
    if part.get("type") != "reasoning" or not isinstance(options, dict):
        return False
    return any(isinstance(own, dict) and _SEALS & own.keys() for own in options.values())


def output_text(result: Message) -> str:
    output = result.get("output")
    if not isinstance(output, dict):
        return json_text(output)
    value = output.get("value", output.get("reason", ""))
    if output.get("type") == "content" and isinstance(value, list):
        return "\n".join(part["text"] for part in value if isinstance(part, dict) and is_text(part))
    return value if isinstance(value, str) else json_text(value)


def has_failed(result: Message) -> bool:
    output = result.get("output")
    return isinstance(output, dict) and output.get("type") in ("error-text", "error-json", "execution-denied")


def as_text(exchange: list[Json]) -> list[Json]:
    """For another provider's form. The SDK has run these tools, so that provider may not know them."""
    calls: dict[object, Json] = {}
    turns = []
    for turn in exchange:
        parts = listed_blocks(turn)
        if not any(part.get("type") in _MODELS_TYPES or "providerOptions" in part for part in parts):
            turns.append(turn)
            continue
        calls |= {call.get("toolCallId"): call for call in _parts(turn, "tool-call")}
        told = []
        for result in _parts(turn, "tool-result"):
            call = f"{result.get('toolName')}({json_text(calls.get(result.get('toolCallId'), {}).get('input'))})"
            told.append(text_block(told_call([call, output_text(result)], has_failed(result))))
        kept = [part for part in parts if part.get("type") not in _MODELS_TYPES]
        said = [text_block(part["text"]) if is_text(part) else part for part in kept]
        turns += [{"role": role, "content": content} for role, content in (("user", told), (turn["role"], said))]
    return [turn for turn in turns if turn.get("content") != []]


def _is_own(part: Message) -> bool:
    if part.get("type") == "image":
        return "image" in part
    if part.get("type") == "file":
        return "mediaType" in part
    return part.get("type") in _MODELS_TYPES or "providerOptions" in part


def arguments(prompt: Prompt) -> Json:
    system, messages = list(prompt.system), []
    for exchange in prompt.exchanges:
        is_open, has_reply = exchange is prompt.exchanges[-1], False
        for turn in exchange:
            if "role" not in turn or turn.get("tool_calls") or "tool_call_id" in turn:
                raise ForeignTurnError
            role = turn["role"]
            parts = [part for part in blocks_in_form(turn, text_block, _is_own) if is_open or not is_thinking(part)]
            has_reply = has_reply or role == "assistant"
            # The system prompt must not change in the middle of a tool loop.
            if role in INSTRUCTION_ROLES and not (is_open and has_reply):
                system += [part["text"] for part in parts if is_text(part)]
            elif parts:
                options = {name: turn[name] for name in ("providerOptions",) if name in turn}
                messages.append({"role": "user" if role in INSTRUCTION_ROLES else role, "content": parts, **options})
    return {"system": "\n\n".join(system), "messages": messages} if system else {"messages": messages}


def reply_turns(response: Json) -> list[Json] | None:
    messages = response.get("messages")
    return messages if isinstance(messages, list) else None


def read_call(call: Message) -> Call | None:
    if call.get("type") != "tool-call":
        return None

    def answer(text: str, failed: bool) -> Json:
        output = {"type": "error-text" if failed else "text", "value": text}
        return {"type": "tool-result", "toolCallId": call["toolCallId"], "toolName": call["toolName"], "output": output}

    return Call(call["toolName"], call["input"], answer)


def result_turns(results: Sequence[Json]) -> list[Json]:
    return [{"role": "tool", "content": list(results)}]


def tool(spec: ToolSpec) -> Json:
    return {"name": spec.name, "description": spec.description, "inputSchema": spec.input_schema}

"""A whole answer as the stream that each provider would send of it."""

import json
import struct
from zlib import crc32


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _server_sent(events):
    named = (f"event: {event.get('type')}\n" * ("type" in event) + f"data: {json.dumps(event)}\n\n" for event in events)
    return "".join(named).encode()


def _anthropic_block(block):
    """The block as it starts, and its deltas."""
    if block["type"] == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": half} for half in _halves(block["text"])]
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(block["thinking"])]
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return block | {"thinking": "", "signature": ""}, deltas
    if block["type"] == "tool_use":
        halves = _halves(json.dumps(block["input"]))
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]
    return block, []


def anthropic(message):
    events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, (start, deltas) in enumerate(map(_anthropic_block, message["content"])):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    return _server_sent([*events, end, {"type": "message_stop"}])


def openai_chat(completion):
    [choice] = completion["choices"]
    message = choice["message"]
    deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(message["content"] or "") if half)]
    for index, call in enumerate(message.get("tool_calls", ())):
        first, second = _halves(call["function"]["arguments"])
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": first}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": choice["finish_reason"]}]
    chunk = completion | {"object": "chat.completion.chunk", "created": 1}
    return _server_sent(chunk | {"choices": [each | {"index": 0}]} for each in choices) + b"data: [DONE]\n\n"


def openai_responses(response):
    events = [{"type": "response.created", "response": response | {"output": [], "status": "in_progress"}}]
    for index, item in enumerate(response["output"]):
        events += [
            {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
            for stage in ("added", "done")
        ]
    events.append({"type": "response.completed", "response": response})
    return _server_sent(event | {"sequence_number": number} for number, event in enumerate(events))


def _converse_deltas(block):
    if "text" in block:
        return [{"text": half} for half in _halves(block["text"])]
    if "toolUse" in block:
        return [{"toolUse": {"input": half}} for half in _halves(json.dumps(block["toolUse"]["input"]))]
    thought = block["reasoningContent"].get("reasoningText")
    if thought is None:
        return [block]
    parts = [*({"text": half} for half in _halves(thought["text"])), {"signature": thought["signature"]}]
    return [{"reasoningContent": part} for part in parts]


def _frame(name, payload):
    """In AWS's binary form of event streams."""
    headers = b""
    for header, value in ((b":message-type", b"event"), (b":event-type", name.encode())):
        headers += bytes([len(header)]) + header + struct.pack(">BH", 7, len(value)) + value
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message = prelude + struct.pack(">I", crc32(prelude)) + headers + body
    return message + struct.pack(">I", crc32(message))


def converse(response):
    events = [("messageStart", {"role": "assistant"})]
    for index, block in enumerate(response["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            events.append(("contentBlockStart", place | {"start": start}))
        events += [("contentBlockDelta", place | {"delta": delta}) for delta in _converse_deltas(block)]
        events.append(("contentBlockStop", place))
    events.append(("messageStop", {"stopReason": response["stopReason"]}))
    events.append(("metadata", {"usage": response["usage"], "metrics": response["metrics"]}))
    return b"".join(_frame(*event) for event in events)

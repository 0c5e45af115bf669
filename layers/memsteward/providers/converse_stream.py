"""The events of a streamed Converse call as one message. Unlike other SDKs, those of AWS do not put it together."""

import json
from collections import defaultdict
from collections.abc import Sequence

from memsteward.errors import InvalidRequestError
from memsteward.providers.form import Json


def is_stream(reply: Sequence[object]) -> bool:
    return any(isinstance(event, dict) and "messageStart" in event for event in reply[:1])


def _joined(deltas: Sequence[Json], name: str) -> str:
    return "".join(delta.get(name, "") for delta in deltas)


def _reasoning(deltas: Sequence[Json]) -> Json:
    for delta in deltas:
        if "redactedContent" in delta:
            return delta
    signature = _joined(deltas, "signature")
    return {"reasoningText": {"text": _joined(deltas, "text")} | ({"signature": signature} if signature else {})}


def _tool_use(start: Json, deltas: Sequence[Json]) -> Json:
    written = _joined([delta["toolUse"] for delta in deltas], "input")
    try:
        return start | {"input": json.loads(written or "{}")}
    except ValueError:
        raise InvalidRequestError("The stream ends inside a tool call. Ask again, with a larger maxTokens.") from None


def _block(start: Json, deltas: Sequence[Json]) -> Json:
    if "toolUse" in start:
        return {"toolUse": _tool_use(start["toolUse"], deltas)}
    if "toolResult" in start:
        # Of a tool that Bedrock ran itself.
        return {"toolResult": start["toolResult"] | {"content": [b for delta in deltas for b in delta["toolResult"]]}}
    if thoughts := [delta["reasoningContent"] for delta in deltas if "reasoningContent" in delta]:
        return {"reasoningContent": _reasoning(thoughts)}
    return {"text": _joined(deltas, "text")}


def message_of(events: Sequence[Json]) -> Json:
    starts: dict[int, Json] = {}
    deltas: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        if started := event.get("contentBlockStart"):
            starts[started["contentBlockIndex"]] = started["start"]
        if added := event.get("contentBlockDelta"):
            deltas[added["contentBlockIndex"]].append(added["delta"])
    content = [_block(starts.get(place, {}), deltas[place]) for place in sorted({*starts, *deltas})]
    return {"role": "assistant", "content": content}

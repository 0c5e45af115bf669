"""Bedrock's Converse API. The model may not be known, so a request keeps to what all of them take."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memsteward.models.tool import ToolSpec
from memsteward.providers import alternating
from memsteward.providers.caching import is_claude
from memsteward.providers.form import (
    NO_OUTPUT,
    Call,
    Json,
    Message,
    Prompt,
    blocks_in_form,
    is_blank,
    json_text,
    listed_blocks,
    told_call,
    worth_caching,
)

_BETWEEN = "I have the tools' results."
_POINT: Json = {"cachePoint": {"type": "default"}}
# Where its blocks hold bytes.
_BINARY = (
    *((kind, "source", "bytes") for kind in ("image", "document", "video", "audio")),
    ("guardContent", "image", "source", "bytes"),
    ("reasoningContent", "redactedContent"),
)


def _ids(turn: Message, name: str) -> list[object]:
    found = [block[name] for block in listed_blocks(turn) if name in block]
    return [inner.get("toolUseId") if isinstance(inner, dict) else None for inner in found]


def call_ids(turn: Message) -> list[object]:
    return _ids(turn, "toolUse")


def result_ids(turn: Message) -> list[object]:
    return _ids(turn, "toolResult")


def is_thinking(block: Message) -> bool:
    return "reasoningContent" in block


def _text_block(text: str) -> Json:
    return {"text": text}


def _valid_result(result: Json) -> Json:
    content = []
    for block in listed_blocks(result):
        if not isinstance(block.get("json", {}), dict):
            content.append(_text_block(json_text(block["json"])))
        elif not is_blank(block):
            content.append(block)
    return result | {"content": content or [_text_block(NO_OUTPUT)]}


def _blocks(turn: Message) -> list[Json]:
    blocks = blocks_in_form(turn, _text_block, lambda block: block.get("type") is None)
    for block in blocks:
        if "toolResult" in block:
            block["toolResult"] = _valid_result(block["toolResult"])
        # A model may give no object for a tool without inputs, and Converse refuses that in a request.
        if "toolUse" in block and not isinstance(block["toolUse"].get("input"), dict):
            block["toolUse"] = block["toolUse"] | {"input": {}}
    return blocks


def _told(use: Json, result: Json) -> list[Json]:
    """A call and its result as text, and then the result's media."""
    lines, media = [f"{use.get('name')}({json_text(use.get('input'))})"], []
    for block in result["content"]:
        if "text" in block:
            lines.append(block["text"])
        elif "json" in block:
            lines.append(json_text(block["json"]))
        else:
            media.append(block)
    return [_text_block(told_call(lines, result.get("status") == "error")), *media]


def _tell_calls_as_text(exchange: list[Json]) -> None:
    """Converse refuses tool blocks without `toolConfig`, and the next question may be sent without tools.

    The call moves to its result's message, since a model imitates calls that it finds as text in its own.
    """
    uses: dict[str, Json] = {}
    for message in exchange:
        content = []
        for block in message["content"]:
            if "toolUse" in block:
                uses[block["toolUse"].get("toolUseId")] = block["toolUse"]
            elif "toolResult" in block:
                content += _told(uses.get(block["toolResult"].get("toolUseId"), {}), block["toolResult"])
            else:
                content.append(block)
        message["content"] = content


def _with_results_apart(message: Json) -> list[Json]:
    """Some models refuse a user's message that has both results and words."""
    results = [block for block in message["content"] if "toolResult" in block]
    others = [block for block in message["content"] if "toolResult" not in block]
    if message["role"] != "user" or not results or all("cachePoint" in block for block in others):
        return [message]
    between = {"role": "assistant", "content": [_text_block(_BETWEEN)]}
    return [{"role": "user", "content": results}, between, {"role": "user", "content": others}]


def _take_points(blocks: list[Json]) -> list[Json]:
    """Removes the cache points that were stored with these blocks, and gives them. They would add up past the limit."""
    points = [block for block in blocks if "cachePoint" in block]
    blocks[:] = [block for block in blocks if "cachePoint" not in block]
    return points


def _put_point(contents: list[list[Json]], point: Json, model: str | None) -> None:
    """Nova takes a cache point only directly after text. Claude also takes one after the results of tools."""
    last = contents[-1] if contents else []
    if is_claude(model) and last and all("toolResult" in block for block in last):
        last.append(dict(point))
        return
    places = [(blocks, place) for blocks in contents for place, block in enumerate(blocks) if "text" in block]
    for blocks, place in places[-1:]:
        blocks.insert(place + 1, dict(point))


def _contents(exchange: list[Json]) -> list[list[Json]]:
    return [message["content"] for message in exchange]


def _set_breakpoints(system: list[Json], exchanges: list[list[Json]], prompt: Prompt) -> None:
    sections = [[system], *map(_contents, exchanges)]
    stored = [[point for blocks in section for point in _take_points(blocks)] for section in sections]
    # A model without a prompt cache refuses cache points. One that was stored shows that this model has a cache.
    if not (any(stored) if prompt.cache is None else prompt.cache):
        return
    point = next((points[-1] for points in reversed(stored) if points), _POINT)
    if "amazon.nova" in (prompt.model or ""):
        # It takes no lifetime, which a point that was stored for Claude may have.
        point = _POINT
    ends = exchanges[-2:] if stored[-1] else worth_caching(exchanges)
    for contents in ([system], *map(_contents, ends)):
        _put_point(contents, point, prompt.model)


def arguments(prompt: Prompt) -> Json:
    system, exchanges = alternating.split(prompt, _blocks, is_thinking)
    for finished in exchanges[:-1]:
        _tell_calls_as_text(finished)
    _set_breakpoints(system, exchanges, prompt)
    messages = [part for message in alternating.joined(exchanges) for part in _with_results_apart(message)]
    return alternating.request(system, messages)


def reply_turns(response: Json) -> list[Json] | None:
    output = response.get("output")
    return [output["message"]] if isinstance(output, dict) and output.get("message") else None


def tool_calls(turn: Message) -> list[Json]:
    uses = [block for block in listed_blocks(turn) if "toolUse" in block]
    return [block for block in uses if block["toolUse"].get("type") != "server_tool_use"]


def read_call(call: Message) -> Call | None:
    use = call.get("toolUse", call)
    if "toolUseId" not in use:
        return None

    def answer(text: str, failed: bool) -> Json:
        # Not every model takes `status`, so it is sent only when it says something.
        status = {"status": "error"} if failed else {}
        return {"toolResult": {"toolUseId": use["toolUseId"], "content": [_text_block(text)], **status}}

    return Call(use["name"], use.get("input"), answer)


def result_turns(results: Sequence[Json]) -> list[Json]:
    return [{"role": "user", "content": list(results)}]


def tool(spec: ToolSpec) -> Json:
    return {
        "toolSpec": {"name": spec.name, "description": spec.description, "inputSchema": {"json": spec.input_schema}}
    }


def restore_bytes(content: Any) -> None:
    """Decodes the base64 in its blocks, in place. The other providers take base64 themselves."""
    for block in content if isinstance(content, list) else ():
        for path in _BINARY:
            _decode_at(block, path)
        if isinstance(block, dict) and isinstance(block.get("toolResult"), dict):
            restore_bytes(block["toolResult"].get("content"))


def _decode_at(node: Any, path: tuple[str, ...]) -> None:
    name, rest = path[0], path[1:]
    if not (isinstance(node, dict) and name in node):
        return
    if rest:
        _decode_at(node[name], rest)
    else:
        # What is not base64 stays as it was stored.
        with suppress(ValueError, TypeError):
            node[name] = base64.b64decode(node[name], validate=True)

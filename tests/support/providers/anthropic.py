"""Anthropic's Messages API."""

import re
from functools import cached_property
from itertools import groupby

import anthropic
from anthropic.types import message_create_params
from anthropic.types.beta import message_create_params as beta_params

from memsteward.client.tools import anthropic_tools
from tests.support.providers import claude, streams
from tests.support.providers.base import StandIn, require, require_type


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _unmarked(block):
    """The block without its cache marks, and their lifetimes. A tool's result may have more of them inside."""
    plain = {name: value for name, value in block.items() if name != "cache_control"}
    marks = []
    if block.get("type") == "tool_result" and isinstance(block.get("content"), list):
        inner = [_unmarked(each) for each in block["content"]]
        plain["content"] = [each for each, _ in inner]
        marks = [mark for _, found in inner for mark in found]
    if block.get("cache_control"):
        marks.append(block["cache_control"].get("ttl", "5m"))
    return plain, tuple(marks)


def _part(role, block):
    thought = None
    if block.get("type") == "thinking":
        thought = block["thinking"], block["signature"]
    if block.get("type") == "redacted_thinking":
        thought = "", block["data"]
    return claude.Part(role, *_unmarked(block), thought)


def _parts(request):
    parts = [_part("tools", tool) for tool in request.get("tools", ())]
    parts += [_part("system", block) for block in _blocks(request.get("system", []))]
    parts += [_part(each["role"], block) for each in request["messages"] for block in _blocks(each["content"])]
    if automatic := request.get("cache_control"):
        parts[-1] = parts[-1]._replace(marks=parts[-1].marks or (automatic.get("ttl", "5m"),))
    return parts


def _check_pairs(messages):
    waiting, seen = [], []
    # Messages of one role in a row count as one.
    for role, group in groupby(messages, lambda message: message["role"]):
        blocks = [block for message in group for block in _blocks(message["content"])]
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(set(results) <= set(waiting), "Unexpected `tool_use_id` found in `tool_result` blocks")
        require(sorted(results) == sorted(waiting), "Each `tool_use` needs one `tool_result` immediately after")
        is_first = all(block["type"] == "tool_result" for block in blocks[: len(results)])
        require(is_first, "`tool_result` blocks must come first in their message")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(role == "assistant" or not waiting, "`tool_use` blocks may only be in `assistant` messages")
        seen += waiting
    require(len(seen) == len(set(seen)), "`tool_use` ids must be unique")
    require(all(re.fullmatch(r"[\w-]+", each, re.ASCII) for each in seen), "`tool_use.id` should match its pattern")


def _check_tools(tools):
    names = [tool["name"] for tool in tools]
    require(len(names) == len(set(names)), "Tool names must be unique")
    require(
        all(re.fullmatch(r"[\w-]{1,128}", name, re.ASCII) for name in names), "A tool's name should match its pattern"
    )
    for tool in tools:
        is_plain = tool.get("input_schema", {}).keys().isdisjoint(("oneOf", "allOf", "anyOf"))
        require(is_plain, "input_schema does not support oneOf, allOf, or anyOf at the top level")


class Anthropic(StandIn):
    provider, serves, default_model = "anthropic", "/v1/messages", "claude-sonnet-5-6"
    as_stream = staticmethod(streams.anthropic)

    def __init__(self, model=None):
        super().__init__(model)
        self._cache = claude.PromptCache()
        # The beta API holds a thread under the id of its latest reply.
        self._threads = {}

    @cached_property
    def sdk(self):
        return anthropic.Anthropic(api_key="unused", base_url=self.url, max_retries=0)

    def __call__(self, arguments, tools=True, stream=False, **options):
        """`tools` is True for the memory tools, False for none, or a list."""
        if tools:
            options["tools"] = anthropic_tools() if tools is True else tools
        options = {"model": self.model, "max_tokens": 2000} | options | arguments
        if not stream:
            return self.sdk.messages.create(**options)
        with self.sdk.messages.stream(**options) as events:
            return events.get_final_message()

    def error(self, message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def whole(self, request):
        held = self._threads.get(request.get("thread", {}).get("previous_message_id"), {"messages": []})
        return held | request | {"messages": [*held["messages"], *request["messages"]]}

    def check(self, request, _path):
        params = beta_params if "thread" in request else message_create_params
        require_type(params.MessageCreateParamsNonStreaming, request)
        require(request["model"] in claude.MODELS, f"model: {request['model']} was not found")
        messages, parts = request["messages"], _parts(request)
        require(messages, "At least one message is required")
        require(all(message["content"] for message in messages), "All messages must have non-empty content")
        require(messages[-1]["role"] != "assistant", "The conversation must end with a user message")
        for part in parts:
            inner = part.block.get("content") if part.block.get("type") == "tool_result" else None
            for block in inner if isinstance(inner, list) else [part.block]:
                is_blank = block.get("type") == "text" and not block["text"].strip()
                require(not is_blank, "Text content blocks must contain non-whitespace text")
            require(inner or not part.block.get("is_error"), "content cannot be empty if `is_error` is true")
        for message in messages:
            last = _blocks(message["content"])[-1]
            require(last["type"] != "thinking", "The final block in an assistant message cannot be `thinking`")
        _check_tools(request.get("tools", ()))
        _check_pairs(messages)
        claude.check_breakpoints(parts)
        claude.check_thinking(parts, request["model"])
        claude.check_open_turn(parts, request.get("thinking"), lambda block: block["type"] == "tool_result")

    def answer(self, request, reply, _path):
        parts, content = _parts(request), []
        if reply.thinks == "redacted":
            content.append({"type": "redacted_thinking", "data": claude.signature(parts, "")})
        elif reply.thinks:
            text = self.new_id("thought")
            content.append({"type": "thinking", "thinking": text, "signature": claude.signature(parts, text)})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        for name, arguments in reply.calls:
            content.append({"type": "tool_use", "id": self.new_id("toolu"), "name": name, "input": arguments})
        read, written, plain = self._cache.use(parts)
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written, "input_tokens": plain}
        name = self.new_id("msg")
        self._threads[name] = request | {"messages": [*request["messages"], {"role": "assistant", "content": content}]}
        return {
            "id": name,
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "tool_use" if reply.calls else "end_turn",
            "usage": usage | {"output_tokens": 1},
        }

"""Bedrock's Converse, with Claude, Nova, and Llama as a model that has no prompt cache. Botocore checks the shapes."""

import base64
import re
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

import boto3
from botocore.config import Config

from memsteward.client.tools import bedrock_tools
from tests.support.providers import claude, streams
from tests.support.providers.base import StandIn, require

CLAUDE, NOVA = "us.anthropic.claude-sonnet-5-6", "us.amazon.nova-2-lite-v1:0"
LLAMA = "us.meta.llama4-maverick-17b-instruct-v1:0"


def _model_in(path):
    return unquote(path.split("/")[2])


def _thought(block):
    reasoning = block.get("reasoningContent")
    if reasoning is None:
        return None
    if "redactedContent" in reasoning:
        return "", base64.b64decode(reasoning["redactedContent"]).decode(errors="replace")
    return reasoning["reasoningText"]["text"], reasoning["reasoningText"].get("signature", "")


def _sections(request):
    yield "tools", request.get("toolConfig", {}).get("tools", [])
    yield "system", request.get("system", [])
    for message in request["messages"]:
        yield message["role"], message["content"]


def _parts(request):
    parts = []
    for role, blocks in _sections(request):
        for place, block in enumerate(blocks):
            if "cachePoint" in block:
                require(place > 0, "There is nothing available to cache before a cache point")
                parts[-1] = parts[-1]._replace(marks=(*parts[-1].marks, block["cachePoint"].get("ttl", "5m")))
            else:
                parts.append(claude.Part(role, block, (), _thought(block)))
    return parts


def _check_messages(messages):
    roles = [message["role"] for message in messages]
    require(roles[:1] == ["user"], "A conversation must start with a user message")
    require(roles[-1] == "user", "The conversation must end with a user message")
    require(all(one != other for one, other in pairwise(roles)), "A conversation must alternate between roles")
    waiting, seen = [], []
    for message in messages:
        blocks = [block for block in message["content"] if "cachePoint" not in block]
        require(blocks, "The content field in the Message object is empty")
        results = [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
        require(set(results) <= set(waiting), "The toolResult blocks exceed the toolUse blocks of the previous turn")
        require(sorted(results) == sorted(waiting), "Expected toolResult blocks for each toolUse")
        require(len(results) in (0, len(blocks)), "Conversation blocks and tool result blocks cannot be in one turn")
        waiting = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
        seen += waiting
    require(len(seen) == len(set(seen)), "The toolUse blocks contain duplicate Ids")
    require(all(re.fullmatch(r"[\w.:-]{1,64}", each, re.ASCII) for each in seen), "toolUseId should match its pattern")


def _check_blocks(parts):
    for part in parts:
        result = part.block.get("toolResult", {})
        require(result.get("content") or result.get("status") != "error", "An error's content cannot be empty")
        for block in (part.block, *result.get("content", ())):
            require(block.get("text", "none").strip(), "The text field in the ContentBlock object is blank")
            require(isinstance(block.get("json", {}), dict), "The json field of a toolResult must be an object")
        require(isinstance(part.block.get("toolUse", {}).get("input", {}), dict), "toolUse.input must be an object")


def _check_nova(parts):
    for part in parts:
        if part.role == "tools":
            schema = part.block["toolSpec"]["inputSchema"]["json"]
            extra = schema.keys() - {"type", "properties", "required"}
            require(not extra and schema["type"] == "object", f"Nova takes no {sorted(extra)} at the top of a schema")
        require(not part.marks or "text" in part.block, "extraneous key [cachePoint] is not permitted")
        require("1h" not in part.marks, "Nova takes no ttl in a cache point")


class Converse(StandIn):
    provider, serves, default_model = "bedrock", "/converse", CLAUDE
    as_stream = staticmethod(streams.converse)

    def __init__(self, model=None):
        super().__init__(model)
        self._cache = claude.PromptCache()

    @cached_property
    def sdk(self):
        config = Config(retries={"total_max_attempts": 1})
        return boto3.client("bedrock-runtime", endpoint_url=self.url, config=config)

    def __call__(self, arguments, tools=True, stream=False, **options):
        """`tools` is True for the memory tools, False for none, or a list."""
        if tools:
            options["toolConfig"] = {"tools": bedrock_tools() if tools is True else tools}
        options = {"modelId": self.model} | options | arguments
        return list(self.sdk.converse_stream(**options)["stream"]) if stream else self.sdk.converse(**options)

    def error(self, message):
        return {"__type": "ValidationException", "message": message}

    def check(self, request, path):
        model, parts = _model_in(path), _parts(request)
        is_claude = model.partition("anthropic.")[2] in claude.MODELS
        require(is_claude or model in (NOVA, LLAMA), "The provided model identifier is invalid")
        _check_messages(request["messages"])
        _check_blocks(parts)
        has_tool_blocks = any("toolUse" in part.block for part in parts)
        require("toolConfig" in request or not has_tool_blocks, "toolConfig must be defined when using tool blocks")
        claude.check_breakpoints(parts)
        if is_claude:
            claude.check_thinking(parts, model)
            thinking = request.get("additionalModelRequestFields", {}).get("thinking")
            claude.check_open_turn(parts, thinking, lambda block: "toolResult" in block)
        elif model == NOVA:
            _check_nova(parts)
        else:
            require(not any(part.marks for part in parts), "The model or your request did not allow prompt caching")
            require(not any(part.thought for part in parts), "This model does not take reasoning content")

    def answer(self, request, reply, path):
        model, parts, content = _model_in(path), _parts(request), []
        is_claude = "anthropic." in model
        if is_claude and reply.thinks == "redacted":
            sealed = base64.b64encode(claude.signature(parts, "").encode()).decode()
            content.append({"reasoningContent": {"redactedContent": sealed}})
        elif is_claude and reply.thinks:
            text = self.new_id("thought")
            thought = {"text": text, "signature": claude.signature(parts, text)}
            content.append({"reasoningContent": {"reasoningText": thought}})
        # Models on Bedrock put blank text beside their calls, and Converse refuses it in a request.
        if reply.text or reply.calls:
            content.append({"text": reply.text})
        for name, arguments in reply.calls:
            content.append({"toolUse": {"toolUseId": self.new_id("tooluse"), "name": name, "input": arguments}})
        # Nova finds an entry only at the very place of a cache point.
        read, written, plain = self._cache.use(parts, claude.LOOKBACK if is_claude else 0)
        usage = {"cacheReadInputTokens": read, "cacheWriteInputTokens": written, "inputTokens": plain}
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "tool_use" if reply.calls else "end_turn",
            "usage": usage | {"outputTokens": 1, "totalTokens": read + written + plain + 1},
            "metrics": {"latencyMs": 1},
        }

"""OpenAI's Chat Completions and Responses."""

import json
import re
from functools import cached_property

import openai
from openai.types import ChatModel
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

from memsteward.client.tools import openai_responses_tools, openai_tools
from tests.support.providers import streams
from tests.support.providers.base import StandIn, names_in, require, require_type

MODELS = names_in(ChatModel)


def _check_function(function):
    require(re.fullmatch(r"[\w-]{1,64}", function["name"], re.ASCII), "A function's name does not match its pattern")
    schema = function.get("parameters") or {"type": "object"}
    require(schema.get("type") == "object", "A function's schema must have the type 'object'")
    if function.get("strict"):
        is_whole = set(schema.get("required", ())) == set(schema.get("properties", ()))
        require(is_whole and schema.get("additionalProperties") is False, "A strict schema must require every key")


class _OpenAI(StandIn):
    default_model = "gpt-6.2-sol"

    @cached_property
    def sdk(self):
        return openai.OpenAI(api_key="unused", base_url=self.url, max_retries=0)

    def error(self, message):
        return {"error": {"type": "invalid_request_error", "message": message, "param": None, "code": None}}

    def check(self, request, _path):
        require_type(self.params, request)
        require(request["model"] in MODELS, f"The model {request['model']} does not exist")
        breakpoints = json.dumps(request).count('"prompt_cache_breakpoint"')
        is_older = request["model"] < "gpt-5.6" or request["model"].startswith("o")
        require(not (breakpoints and is_older), "prompt_cache_breakpoint is not supported on this model")
        require(breakpoints <= 4, "A request can write at most four cache breakpoints")
        for tool in request.get("tools", ()):
            if tool["type"] == "function":
                _check_function(tool.get("function", tool))
        self.check_history(request)


class OpenAIChat(_OpenAI):
    provider, serves, params = "openai", "/chat/completions", CompletionCreateParamsNonStreaming
    as_stream = staticmethod(streams.openai_chat)

    def __call__(self, arguments, tools=True, stream=False, **options):
        """`tools` is True for the memory tools, False for none, or a list."""
        if tools:
            options["tools"] = openai_tools() if tools is True else tools
        options = {"model": self.model} | options | arguments
        if not stream:
            return self.sdk.chat.completions.create(**options)
        with self.sdk.chat.completions.stream(**options) as events:
            return events.get_final_completion()

    def check_history(self, request):
        require(request["messages"], "Invalid 'messages': empty array")
        waiting = []
        for message in request["messages"]:
            require([] not in (message.get("content"), message.get("tool_calls")), "Invalid message: empty array")
            require(message.get("content") is not None or message.get("tool_calls"), "Invalid 'content': got null")
            require(re.fullmatch(r"[^\s<|\\/>]{1,64}", message.get("name", "none")), "Invalid 'name': not its pattern")
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A 'tool' message must respond to preceding 'tool_calls'")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "'tool_calls' must be followed by a tool message for each")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
        require(not waiting, "'tool_calls' must be followed by a tool message for each")

    def answer(self, request, reply, _path):
        message = {"role": "assistant", "content": reply.text or None, "refusal": reply.refusal, "annotations": []}
        for name, arguments in reply.calls:
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"type": "function", "id": self.new_id("call"), "function": function}
            message.setdefault("tool_calls", []).append(call)
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}
        return {
            "id": self.new_id("chatcmpl"),
            "object": "chat.completion",
            "model": request["model"],
            "choices": [choice],
        }


class OpenAIResponses(_OpenAI):
    provider, serves, params = "openai-responses", "/responses", ResponseCreateParamsNonStreaming
    as_stream = staticmethod(streams.openai_responses)

    def __init__(self, model=None):
        super().__init__(model)
        # From the id of an item that followed a reasoning item to that one's id.
        self._reasoning_of = {}

    def __call__(self, arguments, tools=True, stream=False, **options):
        """`tools` is True for the memory tools, False for none, or a list."""
        if tools:
            options["tools"] = openai_responses_tools() if tools is True else tools
        options = {"model": self.model} | options | arguments
        if not stream:
            return self.sdk.responses.create(**options)
        with self.sdk.responses.stream(**options) as events:
            return events.get_final_response()

    def check_history(self, request):
        require(request.get("input"), "'input' must be provided")
        items = [] if isinstance(request["input"], str) else request["input"]
        ids = [item.get("id") for item in items]
        require(len(set(filter(None, ids))) == len(list(filter(None, ids))), "Duplicate item found")
        waiting = set()
        for place, item in enumerate(items):
            if item.get("type") == "reasoning":
                is_followed = any(self._reasoning_of.get(each) == item["id"] for each in ids[place + 1 : place + 2])
                require(is_followed, "An item of type 'reasoning' was provided without its required following item")
            if reasoning := self._reasoning_of.get(item.get("id")):
                require(reasoning in ids[:place], "An item was provided without its required 'reasoning' item")
            if item.get("type") == "function_call":
                waiting.add(item["call_id"])
            if item.get("type") == "function_call_output":
                require(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
            if item.get("role") == "assistant" and isinstance(item["content"], list):
                is_output = all(block["type"] in ("output_text", "refusal") for block in item["content"])
                require(is_output, "Supported values for an assistant's content are 'output_text' and 'refusal'")
        require(not waiting, "No tool output found for function call")

    def answer(self, request, reply, _path):
        output, done = [], {"status": "completed"}
        if reply.text or reply.refusal:
            said = {"type": "output_text", "text": reply.text, "annotations": []}
            block = {"type": "refusal", "refusal": reply.refusal} if reply.refusal else said
            output.append({"type": "message", "id": self.new_id("msg"), "role": "assistant", "content": [block]} | done)
        for name, arguments in reply.calls:
            call = {"call_id": self.new_id("call"), "name": name, "arguments": json.dumps(arguments)}
            output.append({"type": "function_call", "id": self.new_id("fc")} | call | done)
        if reply.thinks:
            reasoning = {"type": "reasoning", "id": self.new_id("rs"), "summary": []}
            self._reasoning_of |= {item["id"]: reasoning["id"] for item in output}
            output.insert(0, reasoning)
        return {"id": self.new_id("resp"), "object": "response", "model": request["model"], "output": output} | done

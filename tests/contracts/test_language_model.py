"""What every adapter of the language-model port must do."""

import json
from contextlib import contextmanager

import boto3
import pytest
from botocore.stub import Stubber

from memsteward.adapters.bedrock_model import BedrockModel
from memsteward.adapters.openai_model import OpenAiModel
from memsteward.domain.answers import CutOffError, FilteredError, TooLongError
from memsteward.errors import UnavailableError
from tests.support.loopback import json_server

TOP = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
SCHEMA = TOP | {"additionalProperties": False}
CONVERSE = {
    "modelId": "m",
    "system": [{"text": "instructions"}],
    "messages": [{"role": "user", "content": [{"text": "input"}]}],
    "inferenceConfig": {"maxTokens": 50},
}
TOOLS = {"tools": [{"toolSpec": {"name": "answer", "description": "Give your answer.", "inputSchema": {"json": TOP}}}]}
FORCED = CONVERSE | {"toolConfig": TOOLS | {"toolChoice": {"tool": {"name": "answer"}}}}


def conversed(block, stop_reason):
    blocks = [{"reasoningContent": {"reasoningText": {"text": "hm"}}}, block]
    return {
        "output": {"message": {"role": "assistant", "content": blocks}},
        "stopReason": stop_reason,
        "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
        "metrics": {"latencyMs": 1},
    }


@contextmanager
def stubbed():
    client = boto3.client("bedrock-runtime")
    with Stubber(client) as stub:
        yield stub, BedrockModel(lambda: client, "m")
        stub.assert_no_pending_responses()


@contextmanager
def bedrock(text, status=200, ending="stop", structured=False):
    stop_reason = {"stop": "end_turn", "length": "max_tokens", "content_filter": "content_filtered"}[ending]
    with stubbed() as (stub, model):
        if status != 200:
            stub.add_client_error("converse", "ThrottlingException", text, status)
        elif structured:
            call = {"toolUse": {"toolUseId": "1", "name": "answer", "input": json.loads(text)}}
            stub.add_response("converse", conversed(call, "tool_use"), FORCED)
        else:
            stub.add_response("converse", conversed({"text": text}, stop_reason), CONVERSE)
        yield model


@contextmanager
def openai(text, status=200, ending="stop", structured=False):
    def respond(path, headers, body):
        turns = [{"role": "system", "content": "instructions"}, {"role": "user", "content": "input"}]
        request = {"model": "m", "messages": turns, "max_tokens": 50}
        if structured:
            schema = {"name": "answer", "strict": True, "schema": SCHEMA}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if (path, headers["Authorization"], json.loads(body)) != ("/v1/chat/completions", "Bearer k", request):
            return 400, {}
        return status, {"choices": [{"message": {"content": text}, "finish_reason": ending}]}

    with json_server(respond) as url:
        yield OpenAiModel(f"{url}/v1", "m", "k")


every_adapter = pytest.mark.parametrize("adapter", [bedrock, openai])


@every_adapter
def test_it_returns_what_the_model_said(adapter):
    with adapter("the answer") as model:
        assert (model.complete("instructions", "input", 50), model.model) == ("the answer", "m")


@every_adapter
def test_it_holds_the_model_to_a_schema(adapter):
    with adapter('{"n": 1}', structured=True) as model:
        assert json.loads(model.complete_json("instructions", "input", 50, SCHEMA)) == {"n": 1}


@every_adapter
@pytest.mark.parametrize(("text", "status"), [(" ", 200), ("quotes the input", 429)])
def test_a_failure_or_an_empty_answer_is_unavailable(adapter, text, status):
    with adapter(text, status) as model, pytest.raises(UnavailableError) as raised:
        model.complete("instructions", "input", 50)
    assert (type(raised.value), "quotes" in raised.value.detail) == (UnavailableError, False)


@every_adapter
@pytest.mark.parametrize("text", ["half a sent", ""])
def test_it_reports_an_answer_that_was_cut_off(adapter, text):
    with adapter(text, ending="length") as model, pytest.raises(CutOffError) as raised:
        model.complete("instructions", "input", 50)
    assert raised.value.text == text


@every_adapter
def test_it_reports_an_answer_that_was_filtered(adapter):
    with adapter("Sorry.", ending="content_filter") as model, pytest.raises(FilteredError):
        model.complete("instructions", "input", 50)


def test_bedrock_asks_more_plainly_when_a_model_refuses_tools():
    with stubbed() as (stub, model):
        for request in (FORCED, CONVERSE | {"toolConfig": TOOLS}):
            stub.add_client_error("converse", "ValidationException", "No tool use.", 400, expected_params=request)
        stub.add_response("converse", conversed({"text": "[]"}, "end_turn"), CONVERSE)
        stub.add_response("converse", conversed({"text": ""}, "malformed_tool_use"), FORCED)
        stub.add_response("converse", conversed({"text": "[]"}, "end_turn"), CONVERSE)
        assert [model.complete_json("instructions", "input", 50, SCHEMA) for _ in range(2)] == ["[]", "[]"]


def test_a_host_that_refuses_max_tokens_and_schemas_still_answers():
    sent = []

    def respond(_, __, body):
        sent.append(request := json.loads(body))
        if refused := next((name for name in ("max_tokens", "response_format") if name in request), None):
            return 400, {"error": {"message": f"Unsupported parameter: '{refused}'", "param": refused}}
        return 200, {"choices": [{"message": {"content": [{"type": "text", "text": "[]"}]}}]}

    with json_server(respond) as url:
        model = OpenAiModel(url, "m")
        assert model.complete_json("instructions", "input", 50, SCHEMA) == "[]"
        sent.clear()
        assert model.complete("instructions", "input", 50) == "[]"
    assert [request["max_completion_tokens"] for request in sent] == [50]


@pytest.mark.parametrize(
    "response",
    [
        (400, {"error": {"code": "content_filter"}}),
        (200, {"choices": [{"message": {"content": None, "refusal": "No"}}]}),
    ],
)
def test_a_refused_prompt_counts_as_filtered(response):
    with json_server(lambda *_: response) as url, pytest.raises(FilteredError):
        OpenAiModel(url, "m").complete_json("instructions", "input", 50, SCHEMA)


@pytest.mark.parametrize(
    ("code", "message", "too_long"),
    [
        ("ValidationException", "Input is too long for requested model.", True),
        ("ValidationException", "Too many input tokens. Max input tokens: 8192", True),
        ("ModelTimeoutException", "The request took too long to process.", True),
        ("ValidationException", "The provided model identifier is invalid.", False),
        ("ThrottlingException", "Too many tokens, please wait before trying again.", False),
    ],
)
def test_bedrock_tells_an_input_that_is_too_long_from_other_faults(code, message, too_long):
    with stubbed() as (stub, model):
        stub.add_client_error("converse", code, message, 400)
        with pytest.raises(UnavailableError) as raised:
            model.complete("instructions", "input", 50)
    assert isinstance(raised.value, TooLongError) == too_long


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_model_on_this_machine_is_not_reached_through_a_proxy(monkeypatch, host):
    def answering(text):
        return json_server(lambda *_: (200, {"choices": [{"message": {"content": text}}]}))

    with answering("from the model") as url, answering("from the proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        model = OpenAiModel(url.replace("127.0.0.1", host), "m")
        assert model.complete("instructions", "input", 50) == "from the model"

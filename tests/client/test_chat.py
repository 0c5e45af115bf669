"""The chat loop, through the providers' real SDKs with scripted answers."""

import asyncio
import json
from collections.abc import Iterator

import anthropic
import boto3
import httpx2
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from botocore.stub import Stubber
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import ConfigDict, TypeAdapter

from memsteward import errors
from memsteward.client import tools
from memsteward.testing import Deployment

MOVED = {"key": "city", "value": "Lives in Lisbon"}


def consumed(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {name: consumed(child) for name, child in value.items()}
    return [consumed(child) for child in value] if isinstance(value, list | Iterator) else value


def sdk(kind, params, answer):
    def send(request):
        sent = json.loads(request.content)
        # A field that the SDK's types lack would be dropped here.
        assert consumed(checker.validate_python([sent])) == [sent]
        return httpx2.Response(200, json=answer)

    checker = TypeAdapter(list[params], config=ConfigDict(arbitrary_types_allowed=True))
    http = httpx2.Client(transport=httpx2.MockTransport(send))
    return kind(api_key="unused", base_url="http://127.0.0.1", http_client=http, max_retries=0)


def bedrock(request, text="", call=None):
    use = [{"toolUse": {"toolUseId": "c1", "name": "remember", "input": call}}] if call else []
    thought = {"reasoningContent": {"redactedContent": b"\xff\x00"}}
    answer = {"output": {"message": {"role": "assistant", "content": [thought, {"text": text}, *use]}}}
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    client = boto3.client("bedrock-runtime", endpoint_url="http://127.0.0.1")
    with Stubber(client) as stub:
        stub.add_response("converse", answer | {"stopReason": "end_turn", "usage": usage, "metrics": {"latencyMs": 1}})
        return client.converse(modelId="m", toolConfig={"tools": tools.bedrock_tools()}, **request)


def claude(request, text="", call=None):
    use = [{"type": "tool_use", "id": "c1", "name": "remember", "input": call}] if call else []
    content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": text}, *use]
    answer = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content, "usage": {}}
    client = sdk(anthropic.Anthropic, MessageCreateParamsNonStreaming, answer)
    return client.messages.create(model="m", max_tokens=100, tools=tools.anthropic_tools(), **request)


def gpt(request, text=None, call=None, refusal=None):
    message = {"role": "assistant", "content": text, "refusal": refusal, "annotations": []}
    if call:
        function = {"name": "remember", "arguments": json.dumps(call)}
        message["tool_calls"] = [{"type": "function", "id": "c1", "function": function}]
    answer = {"id": "m", "object": "chat.completion", "choices": [{"index": 0, "message": message}]}
    client = sdk(openai.OpenAI, CompletionCreateParamsNonStreaming, answer)
    return client.chat.completions.create(model="m", tools=tools.openai_tools(), **request)


def responses(request, text="", call=None):
    said = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [said]}
    if call:
        item = {"type": "function_call", "call_id": "c1", "name": "remember", "arguments": json.dumps(call)}
    answer = {"id": "m", "object": "response", "output": [{"type": "reasoning", "id": "r1", "summary": []}, item]}
    client = sdk(openai.OpenAI, ResponseCreateParamsNonStreaming, answer)
    return client.responses.create(model="m", tools=tools.openai_responses_tools(), **request)


def messages_of(request):
    return request.get("input") or request["messages"]


MODELS = {"bedrock": bedrock, "anthropic": claude, "openai": gpt, "openai-responses": responses}


@pytest.mark.parametrize("provider", MODELS)
def test_a_chat_runs_tools_and_is_remembered_in_the_next_session(grace, provider):
    model = MODELS[provider]
    grace.put_memory("units", "Wants metric units", kind="preference")
    monday = grace.chat("monday", provider, system="Be brief.")
    calls = monday.record(model(monday.ask("I moved to Lisbon, and I am allergic to peanuts."), call=MOVED))
    request = monday.answer(map(monday.tools.dispatch, calls))
    assert all(text in str(messages_of(request)[-2:]) for text in ("c1", "Lives in Lisbon", "remembered"))
    assert not any(blank in str(request) for blank in ("'text': ''", "'content': []"))
    assert (monday.record(model(request, "Noted.")), monday.archived) == ([], True)
    assert grace.get_memory("city").sources[0].session_id == "monday"
    model(monday.ask("Thanks."))

    friday = grace.chat("friday", provider, system="Be brief.")
    request = friday.ask("Am I allergic to peanuts?")
    model(request)
    system = str(request.get("system") or messages_of(request)[0])
    assert system.index("Be brief.") < system.index("metric units")
    assert "I am allergic" not in system
    assert "I am allergic to peanuts" in str(messages_of(request)[-1])
    assert "episode" in {used.type for used in friday.context.used}
    assert [turn.content for turn in grace.list_turns("friday").items] == ["Am I allergic to peanuts?"]
    assert friday.ask() == request


def test_a_reply_is_stored_as_it_came(grace):
    for provider, reply in {"bedrock": bedrock, "anthropic": claude}.items():
        chat = grace.chat(provider, provider)
        answer = reply(chat.ask("Hi"), "Hello", MOVED)
        chat.record(answer)
        came = answer["output"]["message"] if provider == "bedrock" else answer.to_dict()
        assert grace.list_turns(provider).items[-1].content == came["content"]


@pytest.mark.parametrize("refusal", ["I cannot help with that.", None])
def test_a_chat_goes_on_after_a_refusal_or_an_empty_reply(grace, refusal):
    chat = grace.chat("s", "openai")
    chat.record(gpt(chat.ask("Do it."), refusal=refusal))
    request = chat.ask("Please?")
    gpt(request)
    assert (refusal or "") in str(request["messages"][-2])
    assert request["messages"][-2].get("content") is not None or request["messages"][-2].get("refusal")


def test_text_passes_between_providers_and_tool_calls_are_refused(grace):
    grace.append_turns("s", [{"role": "developer", "content": "Rhyme."}, {"role": "user", "content": [{"text": "Hi"}]}])
    grace.chat("s", "openai", archive=False).record({"role": "assistant", "content": [{"type": "text", "text": "Yo"}]})
    for provider, model in MODELS.items():
        request = grace.chat("s", provider).ask(f"And {provider}?")
        model(request)
        roles = [message["role"] for message in messages_of(request)]
        assert provider.startswith("openai") or roles == ["user", "assistant", "user"]
    chat = grace.chat("s", "openai")
    chat.answer(map(chat.tools.dispatch, chat.record(gpt(chat.ask(), call=MOVED))))
    with pytest.raises(errors.InvalidRequestError, match="new session"):
        grace.chat("s", "bedrock").ask()


def test_a_chat_grants_no_consent_and_remembers_nothing_without_it(client):
    bob = client.for_user("bob")
    chat = bob.chat("monday", "anthropic")
    request = chat.answer(map(chat.tools.dispatch, chat.record(claude(chat.ask("I live in Lisbon."), call=MOVED))))
    assert "consent_required" in str(request)
    chat.record("Noted.")
    assert (chat.archived, bob.get_consent().memories, bob.get_consent().episodes) == (False, False, False)
    assert "Lisbon" not in str(bob.chat("friday", "anthropic").ask("Where do I live?"))


def test_mistakes_store_nothing(grace):
    chat = grace.chat("s", "openai")
    stream = {"choices": [{"delta": {"role": "assistant"}}]}
    for mistake in (
        lambda: chat.ask(" "),
        lambda: chat.record(stream),
        lambda: chat.answer([]),
        lambda: chat.record(3),
    ):
        with pytest.raises(errors.InvalidRequestError):
            mistake()
    with pytest.raises(errors.InvalidRequestError, match="bedrock, anthropic, openai"):
        grace.chat("s", "gemini")
    with pytest.raises(TypeError, match="budget"):
        grace.chat("s", "openai", budget=10)
    assert grace.list_sessions().items == []


def test_the_async_chat():
    async def story(ada):
        await ada.put_consent(memories=True, episodes=True)
        chat = ada.chat("monday", "bedrock")
        [call] = await chat.record(bedrock(await chat.ask("I keep bees."), call=MOVED))
        await chat.record(bedrock(await chat.answer([await chat.tools.dispatch(call)]), "Noted."))
        return await ada.chat("friday", "bedrock").ask("Do I keep bees?")

    with Deployment() as deployment:
        assert "I keep bees." in str(asyncio.run(story(deployment.async_client("ada"))))


def test_what_was_said_before_the_consent_last_began_stays_out_of_the_archive(local_world, grace):
    chat = grace.chat("s", "bedrock")
    for consent, pet in ((True, "parrot"), (False, "tortoise"), (True, "ferret")):
        local_world.pass_time(60)
        grace.put_consent(episodes=consent)
        chat.ask(f"I keep a {pet}.")
        chat.record("Noted.")
        assert chat.archived == consent
    assert [hit.text for hit in grace.search("parrot tortoise ferret").items if hit.role == "user"] == [
        "I keep a ferret."
    ]
    local_world.pass_time(60)
    for consent in (False, True):
        grace.put_consent(episodes=consent)
    assert grace.archive_session("s", since_consent=True).added == 0

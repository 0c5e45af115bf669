"""Tool loops through LangChain's real chat models, against the strict stand-ins."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from memsteward.integrations.langchain import MemstewardMiddleware
from memsteward.integrations.langgraph import MemstewardMemory, MemstewardSaver
from memsteward.testing import Deployment
from tests.support.providers import Reply, stand_in
from tests.support.providers.converse import LLAMA, NOVA
from tests.support.providers.story import blocks_in

THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def ada():
    with Deployment() as deployment:
        ada = deployment.client("ada")
        ada.put_consent(memories=True, episodes=True)
        ada.put_memory("city", "Lives in the city of Porto")
        ada.put_memory("units", "Wants imperial units", kind="preference")
        ada.append_turns("before", [{"role": "user", "content": "My city has a fine old bridge."}])
        ada.archive_session("before")
        yield ada


def chat_model(model, **options):
    if model.provider == "bedrock":
        return ChatBedrockConverse(model=model.model, client=model.sdk, bedrock_client=model.sdk, **options)
    return ChatAnthropic(model=model.model, base_url=model.url, api_key="unused", max_tokens=1000, **options)


def remembering(key, value, kind="fact", thinks=True):
    return Reply(calls=[("remember", {"key": key, "value": value, "kind": kind})], thinks=thinks)


def tools_of(user):
    def remember(key: str, value: str, kind: str) -> str:
        """Remember something."""
        user.put_memory(key, value, kind=kind)
        return "Remembered."

    def forget(key: str) -> str:
        """Forget something."""
        user.forget_memory(key)
        return "Forgotten."

    return [remember, forget]


def thoughts_in(request):
    text = json.dumps(request["messages"])
    return text.count('"signature"') + text.count('"redacted')


def grew(earlier, later):
    is_same_start = blocks_in(later)[: len(blocks_in(earlier))] == blocks_in(earlier)
    return is_same_start and all(later.get(name) == earlier.get(name) for name in ("tools", "toolConfig"))


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize("provider", ["anthropic", "bedrock"])
def test_a_prompt_only_grows_while_the_model_remembers_and_each_step_has_a_new_agent(ada, provider, version):
    with stand_in(provider) as model:

        def step(given):
            options = {"middleware": [MemstewardMiddleware(ada)], "checkpointer": MemstewardSaver(ada)}
            llm = chat_model(model, output_version=version)
            create_agent(llm, tools_of(ada), interrupt_before=["tools"], **options).invoke(given, THREAD)

        model.script(remembering("city", "Lives in the city of Lisbon"))
        model.script(remembering("units", "Wants metric units", "preference"), remembering("job", "Works for the city"))
        for given in ({"messages": ["I moved to another city."]}, None, None, None, {"messages": ["Which city?"]}):
            step(given)
    *loop, later = model.requests
    assert all(text in str(loop[0]) for text in ("Porto", "imperial", "old bridge"))
    assert all(map(grew, loop, loop[1:]))
    assert [thoughts_in(request) for request in model.requests] == [0, 1, 2, 3, 0]
    assert "metric" in str(later["system"])
    assert "Lisbon" in str(later["messages"][-1])
    assert [each.id for each in ada.list_checkpoints("t", "langgraph-memory").items] == ["recorded"]


def test_what_is_forgotten_in_a_loop_leaves_the_prompt_with_the_thinking(ada):
    with stand_in("anthropic") as model:
        model.script(Reply(calls=[("forget", {"key": "city"})], thinks="redacted"), remembering("pet", "Has a cat"))
        agent = create_agent(chat_model(model), tools_of(ada), middleware=[MemstewardMiddleware(ada)])
        agent.invoke({"messages": ["Forget my city."]}, THREAD)
    assert ["Porto" in str(request) for request in model.requests] == [True, False, False]
    assert [thoughts_in(request) for request in model.requests] == [0, 0, 1]


@pytest.mark.parametrize("config", [THREAD, None])
def test_thinking_goes_once_a_graph_edits_its_history(ada, config):
    memory, messages = MemstewardMemory(ada), [HumanMessage("Which city?")]
    with stand_in("anthropic") as model:
        llm = chat_model(model).bind_tools(tools_of(ada))
        for number in range(4):
            if number == 2:
                messages[2] = messages[2].model_copy(update={"content": "[cleared]"})
            model.script(remembering("city", "Lives in the city of Lisbon"))
            reply = llm.invoke(memory.prompt(messages, config))
            ada.put_memory(f"city-{number}", f"Visited city number {number}")
            messages += [reply, ToolMessage("Remembered.", tool_call_id=reply.tool_calls[0]["id"])]
    assert [thoughts_in(request) for request in model.requests] == [0, 1, 0, 1]


def marks_in(request):
    return str(request).count("'cache_control'") + str(request).count("'cachePoint'")


@pytest.mark.parametrize(("provider", "name"), [("anthropic", None), ("bedrock", None), ("bedrock", NOVA)])
def test_the_stable_start_is_read_from_the_cache(ada, provider, name):
    with stand_in(provider, name) as model:
        model.script("One. " * 50, "Two. " * 50, remembering("pet", "Has a cat"), remembering("job", "Is a nurse"))
        middleware = [MemstewardMiddleware(ada)]
        agent = create_agent(chat_model(model), tools_of(ada), system_prompt="Be kind. " * 600, middleware=middleware)
        messages = []
        for question in ("Which city is mine?", "And its bridge?", "I am a nurse with a cat."):
            messages = agent.invoke({"messages": [*messages, HumanMessage(question)]}, THREAD)["messages"]
    reads = [each.usage_metadata["input_token_details"]["cache_read"] for each in messages if each.type == "ai"]
    assert reads[0] == 0 < 1000 < reads[1] < reads[2] <= reads[3] < reads[4]
    assert marks_in(messages) == 0


def test_no_breakpoint_joins_the_caller_s_own_or_goes_to_a_model_that_refuses_it(ada):
    question = {"messages": [HumanMessage("Hello"), AIMessage("Hello."), HumanMessage("Which city is mine?")]}
    with stand_in("anthropic") as claude, stand_in("bedrock", LLAMA) as llama:
        to_llama = wrap_model_call(lambda request, handler: handler(request.override(model=chat_model(llama))))
        for later in (AnthropicPromptCachingMiddleware(ttl="1h"), to_llama):
            middleware = [MemstewardMiddleware(ada), later]
            create_agent(chat_model(claude), tools_of(ada), middleware=middleware).invoke(question, THREAD)
        for model in (claude, llama):
            bound = chat_model(model).bind_tools(tools_of(ada))
            bound.invoke(MemstewardMemory(ada).prompt(question["messages"], model=bound))
    assert [*map(marks_in, claude.requests + llama.requests)] == [3, 2, 0, 0]

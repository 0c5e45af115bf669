import re
import uuid
from asyncio import gather, run
from itertools import pairwise

import agents
import pytest
from agents.memory import OpenAIResponsesCompactionSession, Session, SessionSettings
from agents.run import ModelInputData
from agents.testing import ScriptedModel, assistant_message, function_call
from openai import AsyncOpenAI

from memsteward.errors import TooLargeError
from memsteward.integrations.openai_agents import MemstewardSession
from tests.integrations.scripted import Compactor
from tests.support.providers import Reply, stand_in

ITEMS = [
    {"role": "user", "content": "Hello"},
    {
        "type": "message",
        "role": "user",
        "content": [{"type": "input_image", "image_url": "data:image/png;base64,AA=="}],
    },
    {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x" * 40_000},
    {"type": "function_call", "id": "f", "call_id": "c", "name": "look", "arguments": "{", "status": None},
    {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_text", "text": "seen"}]},
    {"type": "function_call_output", "call_id": "c" * 600, "output": ""},
    {"type": "function_call_output", "call_id": None, "output": "no call"},
    {"type": "function_call", "call_id": "d"},
    {"type": "web_search_call", "id": "w", "action": {"query": "\ud83d"}},
    {"role": "assistant", "content": "", "provider_data": {"signature": "s" * 20_000}},
    {"role": "assistant", "content": None},
    {"role": "assistant", "content": [], "name": "n", "metadata": {"a": 1.0}},
    {"role": "tool", "content": "unusual", "tool_call_id": "c"},
    {"role": "critic", "content": "unknown role"},
]


def users(count):
    return [{"role": "user", "content": str(number)} for number in range(count)]


def test_every_kind_of_item_comes_back_exactly(client):
    session = MemstewardSession(client, "s")
    assert isinstance(session, Session)
    run(session.add_items(ITEMS))
    assert run(session.get_items()) == ITEMS
    assert [run(session.pop_item()) for _ in range(len(ITEMS) + 1)] == [*reversed(ITEMS), None]


def test_a_run_with_a_tool_is_kept_as_by_the_reference_and_seen_by_context_and_archive(client):
    @agents.function_tool
    def weather(city: str) -> str:
        return f"Rain in {city}"

    def history(session):
        steps = [[function_call("weather", {"city": "Oslo"}, call_id="c")], [assistant_message("Take an umbrella.")]]
        agent = agents.Agent(name="a", model=ScriptedModel(steps), tools=[weather])
        run(agents.Runner.run(agent, "Weather?", session=session))
        return run(session.get_items())

    reference = agents.SQLiteSession("s")
    assert history(MemstewardSession(client, "s")) == history(reference)
    reference.close()
    messages = client.context(4000, session_id="s").messages
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "assistant"]
    client.archive_session("s")
    assert client.search("umbrella", types=["episode"]).items[0].text == "Take an umbrella."


def test_limits_long_lists_and_clearing(client):
    session = MemstewardSession(client, "s", session_settings=SessionSettings(limit=2))
    items = users(120) + [{"role": "user", "content": "x" * 1_500_000}] * 3 + users(2)
    run(session.add_items([]))
    assert (run(session.get_items()), run(session.pop_item()), client.list_sessions().items) == ([], None, [])
    run(session.add_items(items))
    assert [run(session.get_items(limit)) for limit in (None, 0, 1000)] == [users(2), [], items]
    for _ in range(2):
        run(session.clear_session())
    with pytest.raises(TooLargeError):
        run(session.add_items([*users(60), {"role": "user", "content": "x" * 3_000_000}]))
    assert run(session.get_items()) == []


def test_a_popped_item_is_not_recalled_and_a_compaction_keeps_the_archive(client):
    client.put_consent(episodes=True)
    session, said = MemstewardSession(client, "s"), ["I fly to Oslo", "I land on Monday", "Monday it is"]
    run(session.add_items([{"role": "user", "content": text} for text in said]))
    client.archive_session("s")
    for _ in range(2):
        run(session.pop_item())
    run(session.clear_session())
    assert [turn.text for turn in client.list_episode_turns("s").items] == ["I fly to Oslo"]


def test_concurrent_pops_each_get_another_item(client):
    async def pop_all(session):
        await session.add_items(users(5))
        return await gather(*(session.pop_item() for _ in range(5)))

    assert sorted(item["content"] for item in run(pop_all(MemstewardSession(client, "s")))) == list("01234")


def test_turns_written_through_the_client_are_read_as_items(client):
    calls = [{"id": name, "type": "function", "function": {"name": "f", "arguments": "{}"}} for name in "ab"]
    client.append_turns("s", [*users(1), {"role": "assistant", "content": "Looking.", "tool_calls": calls}])
    session = MemstewardSession(client, "s")
    as_items = [{"type": "function_call", "call_id": name, "name": "f", "arguments": "{}"} for name in "ab"]
    assert run(session.pop_item()) == as_items[1]
    assert run(session.get_items()) == [*users(1), {"role": "assistant", "content": "Looking."}, as_items[0]]


def test_items_that_were_appended_as_they_came_are_read_as_such(client):
    text = {"type": "output_text", "text": "Rain.", "annotations": []}
    items = [
        *users(1),
        {"type": "reasoning", "id": "r", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "Rain"},
        {"type": "message", "id": "m", "status": "completed", "role": "assistant", "content": [text]},
    ]
    client.append_turns("s", items)
    assert run(MemstewardSession(client, "s").get_items()) == items


def spoken(client):
    return [turn.text for turn in client.list_episode_turns("s").items if turn.text]


def talk(session, *texts):
    for text in texts:
        agent = agents.Agent(
            name="a", model=ScriptedModel([[assistant_message(f"Heard {len(text)}.", item_id=uuid.uuid4().hex)]])
        )
        run(agents.Runner.run(agent, text, session=session))


def forget_the_allergy(client):
    client.put_memory("allergy", "Is allergic to peanuts", sources=[{"session_id": "s", "seq": 1}])
    client.forget_memory("allergy")


def test_settings_may_be_a_dictionary(client):
    session = MemstewardSession(client, "s", session_settings={"limit": 1})
    talk(session, "One", "Two")
    assert (session.session_settings.limit, len(run(session.get_items()))) == (1, 1)


def compacting(session, **options):
    return OpenAIResponsesCompactionSession("s", session, client=Compactor(), compaction_mode="input", **options)


@pytest.mark.parametrize("how", ["compaction", "compaction with a bound", "failed compaction", "by hand"])
def test_a_history_that_is_rewritten_keeps_its_archive_and_is_not_said_again(client, how, monkeypatch):
    session = MemstewardSession(client, "s")
    talk(session, "I am allergic to peanuts.", "I live in Porto.")
    items = run(session.get_items())
    forget_the_allergy(client)
    before = spoken(client)
    if how == "by hand":
        run(session.clear_session())
        run(session.add_items(items[:3]))
    elif how == "failed compaction":
        # The clear succeeds, and the write after it fails.
        failures, put = [ConnectionError(), None], client.put_checkpoint

        def fail_once(*arguments, **options):
            if failures and (failure := failures.pop()):
                raise failure
            put(*arguments, **options)

        monkeypatch.setattr(client, "put_checkpoint", fail_once)
        with pytest.raises(ConnectionError):
            run(compacting(session).run_compaction({"force": True}))
    else:
        run(compacting(session, max_rollback_items=9 if "bound" in how else None).run_compaction({"force": True}))
    left = run(session.get_items())
    assert (len(left), "Porto" in str(left), "peanuts" in str(left)) == (4 if "failed" in how else 3, True, False)
    talk(session, "I live in Porto.")
    assert spoken(client) == [*before, "I live in Porto.", "Heard 16."]
    assert "peanuts" not in str([hit.text for hit in client.search("allergic to peanuts").items])


@pytest.mark.parametrize("summary", [None, "user", "assistant", "system"])
@pytest.mark.parametrize("how", ["at once", "one by one", "by another process"])
def test_a_history_that_is_cleared_and_written_again_is_not_said_again(client, how, summary):
    session = MemstewardSession(client, "s")
    talk(session, "I am allergic to peanuts.", "I live in Porto.")
    items = run(session.get_items())
    forget_the_allergy(client)
    before = spoken(client)
    run(session.clear_session())
    front = [{"role": summary, "content": "Owns a yacht."}] if summary else []
    for batch in [[*front, *items]] if how == "at once" else [[item] for item in front + items]:
        if how == "by another process":
            session = MemstewardSession(client, "s")
        run(session.add_items(batch))
    left = run(session.get_items())
    assert (left[: len(front)], left[len(front) + 2 :], "peanuts" in str(left)) == (front, items[2:], False)
    talk(session, "I live in Porto.")
    assert spoken(client) == [*before, "I live in Porto.", "Heard 16."]
    assert "peanuts" not in str([hit.text for hit in client.search("allergic to peanuts").items])
    assert "peanuts" not in str(client.context(4000, session_id="s"))


def test_a_rewrite_brings_back_nothing_that_went_since_it_was_read(client):
    session = MemstewardSession(client, "s")
    talk(session, "My gate code is 58213.", "Hello", "I was fired from Initech.", "Thanks")
    items = run(session.get_items())
    client.forget(phrases=["58213"])
    client.delete_turn("s", 5)
    run(session.clear_session())
    run(session.add_items([{"role": "user", "content": "The code is 58213. Keeps bees."}, *items[2:]]))
    assert run(session.get_items()) == [{"role": "user", "content": "Keeps bees."}, *items[2:4], *items[5:]]


@pytest.mark.parametrize("how", ["run", "compacting run", "by hand", "by hand at once"])
def test_a_user_who_clears_the_chat_may_say_the_same_again(client, how):
    session = MemstewardSession(client, "s")
    talk(session, "Hello")
    run(session.clear_session())
    assert run(session.get_items()) == []
    items = [{"role": "user", "content": "Hello"}, assistant_message("Heard 5.", item_id="new").model_dump()]
    if "run" in how:
        talk(session if how == "run" else compacting(session), "Hello")
    else:
        for batch in [items] if "once" in how else [items[:1], items[1:]]:
            run(session.add_items(batch))
    assert (spoken(client), len(run(session.get_items()))) == (["Hello", "Heard 5."] * 2, 2)
    client.delete_session("s")
    assert "Hello" not in str(list(client.paginate(client.export)))


@pytest.mark.parametrize("streamed", [False, True])
def test_a_question_after_a_clear_is_stored_though_its_run_fails(client, streamed):
    async def ask():
        agent = agents.Agent(name="a", model=ScriptedModel([ConnectionError()]))
        if streamed:
            return [event async for event in agents.Runner.run_streamed(agent, "Yes", session=session).stream_events()]
        return await agents.Runner.run(agent, "Yes", session=session)

    session = MemstewardSession(client, "s")
    talk(session, "Yes")
    run(session.clear_session())
    with pytest.raises(ConnectionError):
        run(ask())
    assert [turn.content for turn in client.list_turns("s").items if turn.role == "user"] == ["Yes", "Yes"]


def test_forgetting_deleting_and_popping_reach_a_compacted_history(client):
    session = MemstewardSession(client, "s")
    talk(session, "I am allergic to peanuts. I like jazz.", "My PIN is short.", "I fly on Monday.")
    compacted = run(Compactor().compact(input=run(session.get_items()))).output
    run(compacting(session).run_compaction({"force": True}))
    assert run(session.get_items()) == compacted
    forget_the_allergy(client)
    client.delete_turn("s", 3)
    assert "sealed" not in str(run(session.get_items()))
    assert run(session.pop_item()) == compacted[2]
    [left] = run(session.get_items())
    assert ("jazz" in str(left), "peanuts" in str(left)) == (True, False)
    assert [record for record in client.paginate(client.export) if re.search("PIN|Monday", str(record))] == []


@pytest.mark.parametrize("how", ["as_tool", "awaited", "streamed"])
def test_an_agent_in_a_tool_that_shares_the_session_does_not_speak_for_the_user(client, how):
    @agents.function_tool
    async def price(input: str) -> str:
        if how == "awaited":
            return (await agents.Runner.run(inner, input, session=session)).final_output
        result = agents.Runner.run_streamed(inner, input, session=session, run_config=config)
        return str([event.type async for event in result.stream_events()])

    session = MemstewardSession(client, "s")
    inner = agents.Agent(name="b", model=ScriptedModel([[assistant_message("A million.", item_id="b")]]))
    steps = [[function_call("price", {"input": "I own a yacht."}, call_id="c")], [assistant_message("A lot.")]]
    tool = inner.as_tool("price", "Price", session=session) if how == "as_tool" else price
    config = session.run_config(agents.RunConfig(tracing_disabled=True))
    agent = agents.Agent(name="a", model=ScriptedModel(steps), tools=[tool])
    run(agents.Runner.run(agent, "My worth?", session=session, run_config=config))
    turns = client.list_episode_turns("s").items
    assert [turn.text for turn in turns if turn.text and turn.role != "tool"] == ["My worth?", "A lot."]


def test_a_prompt_only_grows_while_the_model_remembers(client):
    @agents.function_tool
    def remember(key: str, value: str) -> str:
        client.put_memory(key, value, kind="preference" if key == "units" else "fact")
        return "Remembered."

    client.put_memory("city", "Lives in the city of Porto")
    changes = [{"key": "city", "value": "Lives in the city of Lisbon"}, {"key": "units", "value": "Wants metric units"}]
    session = MemstewardSession(client, "s")
    with stand_in("openai-responses") as model:
        model.script(*(Reply(calls=[("remember", change)]) for change in changes))
        for text in ("I moved to another city.", "Which city?"):
            llm = agents.OpenAIResponsesModel(
                model.model, AsyncOpenAI(api_key="unused", base_url=str(model.sdk.base_url))
            )
            agent = agents.Agent(name="a", instructions="Be brief.", model=llm, tools=[remember])
            run(agents.Runner.run(agent, text, session=session, run_config=session.run_config()))
    *loop, later = model.requests
    for earlier, following in pairwise(loop):
        assert following | {"input": following["input"][: len(earlier["input"])]} == earlier
    assert ("Porto" in str(loop[2]), "Porto" in str(later), "metric" in later["instructions"]) == (True, False, True)
    assert client.list_checkpoints("s", "openai-agents").items == []


def test_one_s_own_filter_runs_first_and_only_claude_s_thinking_goes_with_its_prompt(client):
    def marked(data):
        return ModelInputData(data.model_data.input, "Be brief.")

    def thought(model):
        return {"type": "reasoning", "id": model, "summary": [], "provider_data": {"model": model}}

    session, model = MemstewardSession(client, "s"), ScriptedModel([[assistant_message("Bye.")]])
    run(
        session.add_items(
            [*users(1), thought("anthropic/claude"), thought("gpt"), {"role": "assistant", "content": "Hi."}]
        )
    )
    config = session.run_config(agents.RunConfig(call_model_input_filter=marked))
    run(agents.Runner.run(agents.Agent(name="a", model=model), "Thanks.", session=session, run_config=config))
    assert model.last_call.system_instructions == "Be brief."
    assert [item["id"] for item in model.last_call.input if item.get("type") == "reasoning"] == ["gpt"]


def test_a_summary_that_an_input_callback_adds_is_not_the_user_s_and_an_edited_message_is(client):
    def summarise(history, new):
        return [{"role": "user", "content": "Owns a yacht."}, {"role": "user", "content": new[0]["content"].upper()}]

    session, model = MemstewardSession(client, "s"), ScriptedModel([[assistant_message("Hi.")]])
    config = session.run_config(agents.RunConfig(session_input_callback=summarise))
    run(agents.Runner.run(agents.Agent(name="a", model=model), "Hello", session=session, run_config=config))
    assert [turn.text for turn in client.list_episode_turns("s").items if turn.role == "user"] == ["HELLO"]

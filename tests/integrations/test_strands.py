import json
import random
from asyncio import run, sleep

import pytest
import strands
from pydantic import BaseModel
from strands import Agent, tool
from strands.agent.conversation_manager import SlidingWindowConversationManager, SummarizingConversationManager
from strands.hooks import AfterInvocationEvent, MessageAddedEvent
from strands.memory import MemoryManager
from strands.multiagent import GraphBuilder
from strands.session import RepositorySessionManager
from strands.storage import InMemoryStorage
from strands.types.exceptions import ContextWindowOverflowException, SessionException
from strands.types.session import SessionMessage

from memsteward import Memsteward
from memsteward.errors import ConsentRequiredError
from memsteward.integrations.strands import (
    MemstewardMemoryStore,
    MemstewardSessionManager,
    MemstewardSessionRepository,
    MemstewardStorage,
)
from memsteward.testing import Deployment
from tests.integrations.scripted import StrandsScript
from tests.support.world import URL

pytestmark = pytest.mark.filterwarnings("ignore:.*(RepositorySessionManager|conversation_manager).* is deprecated")


@tool
def weather(city: str) -> str:
    """Tell the weather."""
    return f"Rain in {city}"


def manager(client):
    return RepositorySessionManager("s", MemstewardSessionRepository(client))


def agent(client, *steps, **options):
    return Agent(model=StrandsScript(*steps), session_manager=manager(client), callback_handler=None, **options)


def texts(messages):
    return [message["content"][0]["text"] for message in messages]


def test_an_agent_comes_back_whole_and_its_messages_are_turns(client):
    first = agent(client, ("weather", {"city": "Oslo"}), "Take an umbrella.", tools=[weather], state={"n": 1.0})
    first([{"text": "Weather?"}, {"image": {"format": "png", "source": {"bytes": b"\x89PNG\0"}}}])
    again = agent(client)
    assert (again.messages, again.state.get()) == (first.messages, {"n": 1.0})
    provider_form = [{"role": message["role"], "content": message["content"]} for message in first.messages]
    assert client.context(8000, session_id="s").messages == provider_form


def test_bytes_anywhere_in_a_message_stay_bytes(client):
    repository = MemstewardSessionRepository(client)
    content = [{"toolResult": {"toolUseId": "t", "content": [{"json": {"raw": b"\xff", "text": "/w=="}}]}}]
    message = SessionMessage({"role": "user", "content": content, "metadata": {"custom": {"raw": b"\0"}}}, 0)
    agent(client, agent_id="a")
    repository.create_message("s", "a", message)
    assert repository.read_message("s", "a", 0) == message
    assert repository.read_message("s", "a", 1) is None


def test_a_running_agent_does_not_refill_a_deleted_session(client):
    running = agent(client, "one", "two")
    running("1")
    client.delete_session("s")
    with pytest.raises(SessionException, match="expired or been erased"):
        running("2")
    assert client.list_sessions().items == []


def test_agents_of_one_session_keep_their_own_windows(client):
    def windowed(*steps):
        return agent(client, *steps, conversation_manager=SlidingWindowConversationManager(window_size=2))

    talker = windowed("one", "two")
    talker("1")
    agent(client, "other", agent_id="second")("x")
    talker("2")
    client.delete_turn("s", 1)
    assert texts(windowed().messages) == ["2", "two"]
    assert texts(agent(client, agent_id="second").messages) == ["x", "other"]


def test_a_guardrail_s_redaction_replaces_the_words(client):
    agent(client, {"redactContent": {"redactUserContentMessage": "[removed]"}})("canary")
    assert texts(agent(client).messages) == ["[removed]", "Blocked."]
    assert "canary" not in str(list(client.paginate(client.export)))


def test_redacting_an_earlier_message_keeps_the_agent_s_order_and_says_nothing_again(client):
    agent(client, "Noted.")("canary")
    client.archive_session("s")
    assert client.search("canary").items
    repository = MemstewardSessionRepository(client)
    message = repository.read_message("s", "default", 0)
    message.redact_message = {"role": "user", "content": [{"text": "[removed]"}]}
    repository.update_message("s", "default", message)
    client.archive_session("s")
    assert [turn.text for turn in client.list_episode_turns("s").items if turn.role != "tool"] == ["Noted."]
    assert "canary" not in str(client.context(4000, session_id="s"))
    assert texts(agent(client).messages) == ["[removed]", "Noted."]
    assert not client.search("canary").items
    with pytest.raises(SessionException):
        repository.update_message("s", "nobody", message)


def test_a_graph_s_state_is_kept(client):
    builder = GraphBuilder()
    builder.add_node(Agent(model=StrandsScript("Done."), callback_handler=None), "only")
    builder.set_max_node_executions(1)
    builder.set_session_manager(manager(client))
    graph = builder.build()
    graph("Work.")
    assert MemstewardSessionRepository(client).read_multi_agent("s", graph.id)["completed_nodes"] == ["only"]


def test_the_storage_agrees_with_the_reference(client):
    async def story(storage):
        large = random.Random(1).randbytes(4_500_000)
        for key, data in (("a/1", b"old"), ("/a//1", b""), ("a/2", large), ("ab", b"x"), ("gone", b"x")):
            await storage.write(key, data)
        for key in ("gone", "absent"):
            await storage.delete(key)
        listed = [await storage.list(prefix) for prefix in ("", "a", "a/", "/a//", "z")]
        return listed, [await storage.read(key) for key in ("a/1", "a/2", "gone")]

    assert run(story(MemstewardStorage(client, "s"))) == run(story(InMemoryStorage()))


def test_the_memory_store_adds_once_finds_and_forgets(client, new_user):
    store = MemstewardMemoryStore(client)
    for _ in range(2):
        run(store.add("Prefers green tea", {"topic": "drinks"}))
    [memory], [entry] = client.list_memories().items, run(store.search("tea"))
    assert (memory.version, memory.source, entry.metadata["topic"]) == (1, "agent", "drinks")
    assert "Prefers green tea" in entry.content

    model = StrandsScript(("forget_memory", {"memory_id": entry.metadata["id"]}), "Forgotten.")
    Agent(model=model, memory_manager=MemoryManager([store]), callback_handler=None)("Forget the tea.")
    assert client.list_memories().items == []
    assert MemstewardMemoryStore(client, writable=False).get_tools() == []
    with pytest.raises(ConsentRequiredError):
        run(MemstewardMemoryStore(new_user(consent=False)).add("Prefers coffee"))


def test_a_tenant_can_have_the_model_s_writes_reviewed(local_world):
    local_world.user("ada")
    local_world.owner.patch("/v1/settings", {"review_tool_writes": True})
    store = MemstewardMemoryStore(Memsteward(URL, local_world.key, user="ada", transport=local_world.transport))
    assert run(store.add("Prefers green tea")).status == "pending"
    assert run(store.search("tea")) == []


def test_the_model_is_told_policy_and_preferences_and_who_said_what_when():
    with Deployment() as deployment:
        ada = deployment.client("ada")
        ada.put_consent(memories=True, episodes=True)
        ada.put_memory("tone", "Never promise a refund", scope="org", mandatory=True)
        ada.put_memory("units", "Wants metric units", kind="preference")
        ada.put_memory("diet", "Avoids peanuts", valid_from="2025-02-03T00:00:00Z")
        said = {"role": "user", "name": "Ada", "occurred_at": "2025-03-09T12:00:00Z"}
        ada.append_turns("old", [said | {"content": "Peanuts sent me to hospital yesterday."}])
        ada.archive_session("old")

        store = MemstewardMemoryStore(ada, session_id="s")
        asked = agent(
            ada,
            ("add_memory", {"entries": ["Keeps bees"]}),
            "No.",
            memory_manager=MemoryManager([store], add_tool_config=True),
        )
        asked("May I eat peanuts?")
        for wanted in (
            "Never promise a refund",
            "Wants metric units",
            "[fact, 2025-02-03] Avoids peanuts",
            "[said by Ada (user), 2025-03-09] Peanuts sent me",
        ):
            assert wanted in str(asked.model.prompts[0])
        [bees] = [memory for memory in ada.list_memories().items if memory.value == "Keeps bees"]
        assert bees.sources[0].session_id == "s"


def test_what_a_search_returned_is_not_archived_again(client):
    client.put_consent(episodes=True)
    client.append_turns("old", [{"role": "user", "content": "I moved to Berlin"}])
    client.archive_session("old")
    memory = MemoryManager([MemstewardMemoryStore(client)])
    agent(client, ("search_memory", {"query": "Berlin"}), "Fine.", memory_manager=memory)("Where is home?")
    assert "Berlin" in str(client.list_turns("s").items)
    client.archive_session("s")
    assert [hit.id for hit in client.search("Berlin").items if "Berlin" in hit.text] == ["old"]


def test_forgetting_offers_the_turns_that_still_say_the_same(client):
    client.put_consent(episodes=True)
    client.append_turns("s", [{"role": "user", "content": "I prefer green tea"}])
    client.archive_session("s")
    store = MemstewardMemoryStore(client)
    key, [forget] = run(store.add("Prefers green tea")).key, store.get_tools()
    assert json.loads(forget(memory_id=key))["withheld_sentences"] == 1
    assert run(store.search("tea")) == []
    assert json.loads(forget(memory_id=key))["error"] == "not_found"


@pytest.mark.filterwarnings("ignore:.*SessionManager is deprecated")
def test_what_strands_writes_in_the_user_s_role_is_not_the_user_s(client):
    class City(BaseModel):
        name: str

    @strands.tool
    def look(at: str) -> str:
        """Look."""
        return "Seen."

    def restored(*steps):
        manager = MemstewardSessionManager(client, "s")
        return strands.Agent(model=StrandsScript(*steps), tools=[look], session_manager=manager, callback_handler=None)

    first = restored("Porto.", ("City", {"name": "Porto"}))
    first.tool.look(at="the yacht")
    first("Which city?", structured_output_model=City)
    assert [turn.text for turn in client.list_episode_turns("s").items if turn.role == "user"] == ["Which city?"]
    assert restored().messages == first.messages


@pytest.mark.filterwarnings("ignore:.*SessionManager is deprecated")
def test_messages_are_stored_as_hooks_leave_them_and_a_hook_s_prompt_is_not_the_user_s(client):
    def mask(event: MessageAddedEvent):
        event.message["content"] = [{"text": texts([event.message])[0].replace("4711", "####")}]

    def review(event: AfterInvocationEvent):
        if "Draft" in str(event.result):
            event.resume = "I hate long answers."
        else:
            event.result.message["content"] = [{"text": "I cannot say."}]

    manager, model = MemstewardSessionManager(client, "s"), StrandsScript("Draft 4711.", "It is open.")
    talker = Agent(model=model, session_manager=manager, hooks=[mask, review], callback_handler=None)
    assert str(talker("Is 4711 open?")).strip() == "I cannot say."
    said = [turn.text for turn in client.list_episode_turns("s").items if turn.role != "tool"]
    assert said == ["Is #### open?", "Draft ####.", "I cannot say."]


def test_a_summariser_is_not_sent_what_is_forgotten_and_its_summary_lasts_until_more_is(client):
    def restored(*steps):
        shorten = SummarizingConversationManager(summary_ratio=0.7, preserve_recent_messages=2)
        session = MemstewardSessionManager(client, "s")
        options = {"conversation_manager": shorten, "session_manager": session, "callback_handler": None}
        return Agent(model=StrandsScript(*steps), agent_id="a", **options)

    agent = restored("Noted.", "Good.", "Fine.", ContextWindowOverflowException("Long."), "Has hives.", "Nice.")
    for text in ("My gate code is 58213.", "I keep bees.", "Hello"):
        agent(text)
    client.forget(phrases=["58213"])
    agent("I like jazz.")
    *_, summarised, asked = agent.model.prompts
    assert ("58213" in str(summarised), "I keep bees." in str(summarised), "hives" in str(asked)) == (False, True, True)
    for has_summary in (True, False, False):
        agent = restored("Bye.")
        agent("And blues.")
        assert ("hives" in str(agent.model.prompts)) == has_summary
        client.forget(phrases=["bees"])


@pytest.mark.parametrize("how", ["cancelled", "closed"])
def test_an_aborted_reply_is_stored_as_far_as_it_came(client, how):
    async def abort():
        stream = agent.stream_async("Count.")
        async for event in stream:
            if "data" in event:
                agent.cancel() if how == "cancelled" else await stream.aclose()
        # Strands leaves its inner generators for the loop to close.
        await sleep(0.1)

    session = MemstewardSessionManager(client, "s")
    agent = Agent(model=StrandsScript("One two"), session_manager=session, callback_handler=None)
    run(abort())
    assert [turn.content for turn in client.list_turns("s").items if turn.role == "assistant"] == ["One two"]

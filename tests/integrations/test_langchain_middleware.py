"""The middleware among others, in either order."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    PIIDetectionError,
    PIIMiddleware,
    SummarizationMiddleware,
    after_agent,
    after_model,
    before_model,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, interrupt

from memsteward.integrations.langchain import MemstewardMiddleware
from memsteward.integrations.langgraph import MemstewardMemory, MemstewardSaver
from memsteward.integrations.langgraph.runs import watcher
from tests.integrations.scripted import WORK, chat_script

THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture(params=["first", "last"])
def agent_with(request, client):
    def make(other, *steps):
        middleware = [MemstewardMiddleware(client), other][:: 1 if request.param == "first" else -1]
        return create_agent(chat_script(*steps), middleware=middleware, checkpointer=InMemorySaver())

    yield make
    assert not watcher().runs


def said(client):
    return [turn.content for session in client.list_sessions().items for turn in client.list_turns(session.id).items]


async def _stream(agent, given):
    return [update async for update in agent.astream(given, THREAD)]


@pytest.mark.parametrize("streamed", [False, True])
def test_the_reply_is_the_one_that_a_guardrail_left(client, agent_with, streamed):
    @after_agent
    def guard(state, runtime):
        return {"messages": [AIMessage("I cannot say.", id=state["messages"][-1].id)]}

    agent, given = agent_with(guard, "It is 4711."), {"messages": ["The code?"]}
    asyncio.run(_stream(agent, given)) if streamed else agent.invoke(given, THREAD)
    assert (
        said(client) == [turn.text for turn in client.list_episode_turns("t").items] == ["The code?", "I cannot say."]
    )


def test_a_message_is_stored_as_redacted_and_a_blocked_one_not_at_all(client, agent_with):
    given = {"messages": ["Write to ada@example.com"]}
    with pytest.raises(PIIDetectionError):
        agent_with(PIIMiddleware("email", strategy="block")).invoke(given, THREAD)
    agent_with(PIIMiddleware("email"), "Sent.").invoke(given, THREAD)
    assert said(client) == ["Write to [REDACTED_EMAIL]", "Sent."]


def test_a_message_is_stored_when_the_run_fails_before_the_model(client, agent_with):
    with pytest.raises(ZeroDivisionError):
        agent_with(before_model(name="broken")(lambda state, runtime: 1 / 0)).invoke({"messages": ["Hello"]}, THREAD)
    assert said(client) == ["Hello"]


def test_a_draft_that_waits_for_review_is_not_the_reply(client, agent_with):
    @after_model
    def review(state, runtime):
        return {"messages": [AIMessage(interrupt("Edit it."), id=state["messages"][-1].id)]}

    agent = agent_with(review, "Full refund.")
    agent.invoke({"messages": ["Refund?"]}, THREAD)
    assert said(client) == ["Refund?"]
    agent.invoke(Command(resume="No refund."), THREAD)
    assert said(client) == ["Refund?", "No refund."]


def test_a_critic_s_message_is_not_the_user_s_and_the_draft_is_not_the_reply(client, agent_with):
    @after_model(can_jump_to=["model"])
    def critic(state, runtime):
        if state["messages"][-1].text == "Draft.":
            return {"messages": [HumanMessage("I hate long answers.")], "jump_to": "model"}
        return None

    agent = agent_with(critic, "Draft.", "Final.", "Bye.")
    for text in ("Write it.", "Thanks."):
        agent.invoke({"messages": [text]}, THREAD)
    assert said(client) == ["Write it.", "Final.", "Thanks.", "Bye."]


def test_a_history_that_is_rewritten_under_new_ids_is_not_said_again(client, agent_with):
    @before_model
    def rewrite(state, runtime):
        copies = [type(message)(message.text) for message in state["messages"]]
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), HumanMessage("Summary: owns a yacht."), *copies]}

    agent = agent_with(rewrite, "1", "2", "3")
    for text in "abc":
        agent.invoke({"messages": [text]}, THREAD)
    assert said(client) == list("a1b2c3")


def test_an_agent_that_is_a_node_of_another_graph_is_recorded_unless_told_not_to(client):
    def graph(**options):
        agent = create_agent(chat_script("Hi."), middleware=[MemstewardMiddleware(client, **options)])
        return StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(InMemorySaver())

    graph(record=False).invoke({"messages": ["Unheard"]}, THREAD)
    graph().invoke({"messages": ["Hello"]}, THREAD)
    assert said(client) == ["Hello", "Hi."]


def test_an_answer_to_an_interrupt_is_the_user_s(client):
    memory, model = MemstewardMemory(client), chat_script("Which city?", "Noted.")
    builder = StateGraph(MessagesState).add_node(memory.record)
    builder.add_node("chat", lambda state: {"messages": model.invoke(memory.prompt(state["messages"]))})
    builder.add_node("listen", lambda state: {"messages": HumanMessage(interrupt("Your turn."))})
    builder.add_edge(START, "chat").add_edge("chat", "record").add_edge("record", "listen").add_edge("listen", "chat")
    graph = builder.compile(InMemorySaver())
    for given in ({"messages": ["I moved."]}, Command(resume="Porto.")):
        graph.invoke(given, THREAD)
    assert said(client) == ["I moved.", "Which city?", "Porto.", "Noted."]


@pytest.mark.parametrize("how", ["deleted", "erased"])
def test_another_checkpointer_s_thread_is_neither_stored_nor_sent_once_its_session_is_gone(client, how):
    model = chat_script("Noted, Hal.", "Hi.", "Bye.")
    agent = create_agent(model, middleware=[MemstewardMiddleware(client)], checkpointer=InMemorySaver())
    agent.invoke({"messages": ["I live at 1 High St."]}, THREAD)
    client.delete_session("t") if how == "deleted" else client.wait_for_receipt(client.request_erasure())
    for text in ("Hello", "Thanks."):
        agent.invoke({"messages": [text]}, THREAD)
    assert said(client) == ["Hello", "Hi.", "Thanks.", "Bye."]
    assert [message.text for message in model.prompts[-1]] == ["[withheld]", "[withheld]", "Hello", "Hi.", "Thanks."]
    assert "High" not in str(model.prompts[1])


def test_a_summary_is_withheld_only_while_it_covers_something_forgotten(client):
    summaries = chat_script("The user has a nut allergy.", "Likes jazz.")
    shorten = SummarizationMiddleware(summaries, trigger=("messages", 3), keep=("messages", 1))
    model = chat_script("Noted.", "Good.", "Fine.", "Bye.")
    agent = create_agent(model, middleware=[MemstewardMiddleware(client), shorten], checkpointer=InMemorySaver())
    agent.invoke({"messages": ["Peanuts make me ill."]}, THREAD)
    client.forget(phrases=["Initech"])
    agent.invoke({"messages": ["I like jazz."]}, THREAD)
    client.forget(phrases=["Peanuts"])
    agent.invoke({"messages": ["And blues."]}, THREAD)
    assert ["nut allergy" in str(prompt) for prompt in model.prompts] == [False, True, False]
    assert "nut allergy" not in str(summaries.prompts)


@pytest.mark.parametrize("how", ["forgotten", "deleted"])
def test_a_summariser_is_not_sent_what_has_gone_and_its_summary_is_used(client, how):
    summaries = chat_script("Keeps bees.")
    shorten = SummarizationMiddleware(summaries, trigger=("messages", 7), keep=("messages", 1))
    model = chat_script("Noted.", "Good.", "Fine.", "Nice.", "Bye.")
    agent = create_agent(model, middleware=[shorten, MemstewardMiddleware(client)], checkpointer=InMemorySaver())
    for text in ("My gate code is 58213.", "I keep bees.", "Hello"):
        agent.invoke({"messages": [text]}, THREAD)
    client.forget(phrases=["58213"]) if how == "forgotten" else client.delete_turn("t", 1)
    agent.invoke({"messages": ["I like jazz."]}, THREAD)
    result = asyncio.run(agent.ainvoke({"messages": ["And blues."]}, THREAD))
    assert ("58213" in str(summaries.prompts), "I keep bees." in str(summaries.prompts)) == (False, True)
    assert ["Keeps bees." in str(prompt) for prompt in model.prompts[3:]] == [True, True]
    assert list(result) == ["messages"]


def test_a_deleted_message_that_the_app_sends_again_stays_out(client):
    model, history = chat_script("Sorry.", "Hi.", "Bye."), []
    agent = create_agent(model, middleware=[MemstewardMiddleware(client)], checkpointer=InMemorySaver())
    for text in ("I was fired from Initech.", "Hello", "Thanks."):
        history.append(HumanMessage(text, id=text[:3]))
        history.append(agent.invoke({"messages": history}, THREAD)["messages"][-1])
        if len(history) == 2:
            client.delete_turn("t", 1)
    assert "Initech" not in str(model.prompts[1:])


@pytest.mark.parametrize("awaited", [False, True])
def test_an_aborted_reply_is_stored_once_as_far_as_it_came(client, awaited):
    async def abort():
        stream = agent.astream({"messages": ["Count."]}, THREAD, stream_mode="messages")
        await anext(stream)
        await stream.aclose()

    model = chat_script("One two three.", "Bye.")
    agent = create_agent(model, middleware=[MemstewardMiddleware(client)], checkpointer=InMemorySaver())
    if awaited:
        asyncio.run(abort())
    else:
        stream = agent.stream({"messages": ["Count."]}, THREAD, stream_mode="messages")
        next(stream)
        stream.close()
    assert said(client)[1].startswith("One")
    agent.invoke({"messages": ["Stop."]}, THREAD)
    assert said(client)[2:] == ["Stop.", "Bye."]


@pytest.mark.parametrize("how", ["forgotten", "deleted"])
def test_a_question_that_goes_during_a_pause_is_not_sent_when_the_run_resumes(client, how):
    def work() -> str:
        """Work."""
        return "Done."

    model = chat_script(WORK, "Saved.")
    options = {"middleware": [MemstewardMiddleware(client)], "checkpointer": MemstewardSaver(client)}
    agent = create_agent(model, [work], interrupt_before=["tools"], **options)
    agent.invoke({"messages": ["My gate code is 58213."]}, THREAD)
    client.forget(phrases=["58213"]) if how == "forgotten" else client.delete_turn("t", 1)
    agent.invoke(None, THREAD)
    assert [message.text for message in model.prompts[-1]] == ["[withheld]", "", "Done."]

"""A LangGraph agent whose threads, store and long-term memory belong to a user. The model is scripted.

Needs `memsteward[langgraph]` and `langgraph`, and the server named by MEMSTEWARD_URL and MEMSTEWARD_KEY.
"""

from typing import Any

from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore

from memsteward import Memsteward
from memsteward.integrations.langgraph import MemstewardMemory, MemstewardSaver, MemstewardStore

model = FakeListChatModel(responses=["Noted.", "Green tea."])


def chat(state: MessagesState, *, store: BaseStore) -> dict[str, Any]:
    said = state["messages"][-1].text
    if said.startswith("Remember"):
        store.put(("preferences",), "drink", {"text": said})
    notes = [item.value["text"] for item in store.search(("preferences",), query=said)]
    prompt = memory.prompt([SystemMessage("\n".join(notes)), *state["messages"]], model=model)
    print("The model reads:", prompt[-1].text)
    return {"messages": model.invoke(prompt)}


with Memsteward() as client:
    ada = client.for_user("example-langgraph-user")
    ada.put_consent(memories=True, episodes=True)

    saver, store = MemstewardSaver(client, user_key="user_id"), MemstewardStore(client, user_key="user_id")
    memory = MemstewardMemory(client, user_key="user_id")
    builder = StateGraph(MessagesState).add_sequence([chat, memory.record]).add_edge(START, "chat")
    graph = builder.compile(checkpointer=saver, store=store)
    for thread, question in {"monday": "Remember that I drink green tea.", "friday": "Which tea do I drink?"}.items():
        config: RunnableConfig = {"configurable": {"thread_id": thread, "user_id": ada.user}}
        graph.invoke({"messages": [HumanMessage(question)]}, config)

    print("Erased:", ada.wait_for_receipt(ada.request_erasure()).counts)
    print("Left:", graph.get_state(config).values)

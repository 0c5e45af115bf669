"""Each real framework with its adapter and a scripted model, behind one interface for the contract suite.

A step is a text to say, `WORK` to call the tool `work`, or an error for the model to raise.
"""

import asyncio
import uuid
from functools import cached_property

import agents
import strands
from agents.memory import OpenAIResponsesCompactionSession
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from strands.agent.conversation_manager import SlidingWindowConversationManager
from strands.memory import MemoryManager

from memsteward.integrations.langchain import MemstewardMiddleware
from memsteward.integrations.langgraph import MemstewardMemory, MemstewardSaver
from memsteward.integrations.openai_agents import MemstewardSession
from memsteward.integrations.strands import MemstewardMemoryStore, MemstewardSessionManager
from tests.integrations.scripted import WORK, Compactor, StrandsScript, chat_script


class Driver:
    def __init__(self, client, session_id, *, work=lambda: "Done.", shortens=False):
        """With `shortens`, the framework trims or compacts its history as often as it can."""
        self.client, self.session_id, self.shortens, self.prompts = client, session_id, shortens, []
        self.saver = InMemorySaver()
        self.work = work

    def tool(self):
        def work() -> str:
            """Do the work."""
            return self.work()

        return work


class LangChain(Driver):
    def graph(self, model):
        summaries = GenericFakeChatModel(messages=iter(lambda: "The user owns a yacht.", None))
        others = [SummarizationMiddleware(summaries, trigger=("messages", 3), keep=("messages", 2))] * self.shortens
        middleware = [*others, MemstewardMiddleware(self.client)]
        return create_agent(model, [self.tool()], middleware=middleware, checkpointer=self.saver)

    def invoke(self, graph, *arguments):
        return graph.invoke(*arguments)

    def say(self, text, *steps):
        model = chat_script(*steps)
        self.prompts = model.prompts
        state = self.invoke(self.graph(model), {"messages": [text]}, {"configurable": {"thread_id": self.session_id}})
        return state["messages"][-1].text


class AwaitedLangChain(LangChain):
    """It has our checkpointer, and the others have LangGraph's own."""

    def __init__(self, client, *arguments, **options):
        super().__init__(client, *arguments, **options)
        self.saver = MemstewardSaver(client)

    def invoke(self, graph, *arguments):
        return asyncio.run(graph.ainvoke(*arguments))


class LangGraph(LangChain):
    def graph(self, model):
        memory = MemstewardMemory(self.client)

        def chat(state):
            trimmed = [RemoveMessage(message.id) for message in state["messages"]] if self.shortens else []
            return {"messages": [*trimmed, model.invoke(memory.prompt(state["messages"]))]}

        builder = StateGraph(MessagesState).add_node(chat).add_node(ToolNode([self.tool()])).add_node(memory.record)
        builder.add_conditional_edges("chat", tools_condition, {"tools": "tools", "__end__": "record"})
        return builder.add_edge(START, "chat").add_edge("tools", "chat").compile(self.saver)


class OpenAIAgents(Driver):
    def step(self, step):
        if isinstance(step, Exception):
            return ModelStep.raise_error(step)
        name = uuid.uuid4().hex
        return [function_call("work", {}, call_id=name) if step is WORK else assistant_message(step, item_id=name)]

    async def run(self, *arguments, **options):
        return await agents.Runner.run(*arguments, **options)

    def say(self, text, *steps):
        model, session = ScriptedModel(map(self.step, steps)), MemstewardSession(self.client, self.session_id)
        config = session.run_config()
        if self.shortens:
            options = {"client": Compactor(), "compaction_mode": "input", "should_trigger_compaction": lambda _: True}
            session = OpenAIResponsesCompactionSession(self.session_id, session, **options)
        agent = agents.Agent(name="a", model=model, tools=[agents.function_tool(self.tool())])
        result = asyncio.run(self.run(agent, text, session=session, run_config=config))
        self.prompts = [[call.system_instructions, *call.input] for call in model.calls]
        return result.final_output


class StreamedOpenAIAgents(OpenAIAgents):
    async def run(self, *arguments, **options):
        result = agents.Runner.run_streamed(*arguments, **options)
        async for _ in result.stream_events():
            pass
        return result


class Strands(Driver):
    """One agent lives through the conversation, and so holds the history itself."""

    def say(self, text, *steps):
        model = self.agent.model
        model.steps = [("work", {}) if step is WORK else step for step in steps]
        self.prompts = model.prompts = []
        return str(self.agent(text)).strip()

    @cached_property
    def agent(self):
        return strands.Agent(
            model=StrandsScript(),
            agent_id=f"agent-{id(self)}",
            tools=[strands.tool(self.tool())],
            callback_handler=None,
            conversation_manager=SlidingWindowConversationManager(6 if self.shortens else 100),
            session_manager=MemstewardSessionManager(self.client, self.session_id),
            memory_manager=MemoryManager([MemstewardMemoryStore(self.client)]),
        )


DRIVERS = [LangChain, AwaitedLangChain, LangGraph, OpenAIAgents, StreamedOpenAIAgents, Strands]

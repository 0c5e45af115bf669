"""AWS's own clients, unchanged, against the real server: told a secret, across a restart, and then an erasure."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pytest
import strands
from bedrock_agentcore.memory import MemoryClient
from bedrock_agentcore.memory.integrations.strands.config import AgentCoreMemoryConfig, RetrievalConfig
from bedrock_agentcore.memory.integrations.strands.session_manager import AgentCoreMemorySessionManager
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph_checkpoint_aws import AgentCoreMemorySaver, AgentCoreMemoryStore

from memsteward import Memsteward
from tests.integrations.scripted import StrandsScript
from tests.support.agentcore import STRATEGIES, learner
from tests.support.server import eventually, running_server

REGION = "us-east-1"

# Each of these runs once, is told `secret` if there is one, and returns what it got to see.


def with_boto3(memory, secret):
    client = boto3.client("bedrock-agentcore", region_name=REGION)
    if secret:
        record = {"requestIdentifier": "1", "namespaces": ["/facts/ada/code"], "timestamp": 1}
        client.batch_create_memory_records(memoryId=memory, records=[record | {"content": {"text": secret}}])
    return client.list_memory_records(memoryId=memory, namespace="/facts/ada/code")["memoryRecordSummaries"]


def with_the_sdk(memory, secret):
    client = MemoryClient(region_name=REGION)
    if secret:
        root = client.create_event(memory, "ada", "sdk", [("Hello", "USER"), ("Hi", "ASSISTANT")])
        client.fork_conversation(memory, "ada", "sdk", root["eventId"], "other", [(secret, "USER")])
    return client.list_branch_events(memory, "ada", "sdk", "other")


def strands_prompt(memory, session, said):
    retrieval = {"/facts/{actorId}/": RetrievalConfig()}
    config = AgentCoreMemoryConfig(memory_id=memory, actor_id="ada", session_id=session, retrieval_config=retrieval)
    model, sessions = StrandsScript("Noted."), AgentCoreMemorySessionManager(config, region_name=REGION)
    strands.Agent(model=model, session_manager=sessions, callback_handler=None)(said)
    return model.prompts


def with_strands(memory, secret):
    return strands_prompt(memory, "strands", secret or "Again?")


def with_the_saver(memory, secret):
    seen = []

    def chat(state):
        seen.extend(state["messages"])
        return {"messages": FakeListChatModel(responses=["Noted."]).invoke(state["messages"])}

    graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
    config = {"configurable": {"thread_id": "saver", "actor_id": "ada"}}
    graph.compile(AgentCoreMemorySaver(memory, region_name=REGION)).invoke({"messages": secret or "Again?"}, config)
    return seen


def with_the_store(memory, secret):
    store = AgentCoreMemoryStore(memory_id=memory, region_name=REGION)
    if secret:
        store.put(("ada", "store"), "1", {"message": HumanMessage(f"I named my locker {secret}")})
    return [item.value for item in store.search(("facts", "ada"), query="locker")]


USES = {
    f"zq{use.__name__.replace('_', '')}": use
    for use in (with_boto3, with_the_sdk, with_strands, with_the_saver, with_the_store)
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        instructions, text = (
            m["content"] for m in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        )
        self.send_response(200)
        self.end_headers()
        choice = {"message": {"content": learner(instructions, text)}, "finish_reason": "stop"}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def flags():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        yield "--language-model", "openai:scripted", "--language-model-url", f"http://127.0.0.1:{model.server_port}"
        model.shutdown()


def test_a_restart_keeps_what_each_client_stored_and_one_erasure_takes_it(tmp_path, flags, monkeypatch):
    def point_at(server):
        for service in ("BEDROCK_AGENTCORE", "BEDROCK_AGENTCORE_CONTROL"):
            monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", f"{server.url}/agentcore")
        monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
        return Memsteward(server.url, server.key, user="ada")

    with running_server(tmp_path / "data", *flags) as server:
        command = [sys.executable, "-m", "memsteward", "agentcore", "setup", "--json", "--yes"]
        done = subprocess.run(command, env=server.environment, capture_output=True, text=True, check=True)
        made = json.loads(done.stdout)
        assert made["endpoint"] == f"{server.url}/agentcore"
        assert "know nothing of consent" in done.stderr
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", made["access_key_id"])
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", made["secret_access_key"])
        point_at(server).patch_settings(learning={"idle_seconds": 1})
        memory = MemoryClient(region_name=REGION).create_or_get_memory("support", strategies=STRATEGIES)["id"]
        for secret, use in USES.items():
            use(memory, secret)
        server.process.kill()

    with running_server(tmp_path / "data", *flags) as server:
        ada = point_at(server)
        assert MemoryClient(region_name=REGION).create_or_get_memory("support")["id"] == memory
        eventually(lambda: "zqwiththestore" in str(with_the_store(memory, None)))
        assert [secret for secret, use in USES.items() if secret not in str(use(memory, None))] == []
        assert "zqwiththestore" in str(strands_prompt(memory, "another", "What is my locker named?"))

        assert ada.wait_for_receipt(ada.request_erasure()).counts["events"] > len(USES)
        assert [secret for secret, use in USES.items() if secret in str(use(memory, None))] == []
    assert not [file for file in (tmp_path / "data").iterdir() if b"zqwith" in file.read_bytes()]

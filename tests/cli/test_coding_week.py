"""A coding agent's runs, from the set-up on, with the hooks' JSON and the official MCP client."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn

from memsteward.entrypoints.asgi import asgi_app
from memsteward.local import server
from tests.support.coding import Developer, use
from tests.support.learner import understand
from tests.support.server import eventually

pytestmark = pytest.mark.anyio
DAY = 86_400
STATUS = {"task": "Prices are read live", "next": "Add an index"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def join(local_world, tmp_path):
    """Sets a developer up with a team's server, whose clock the test moves."""
    http = uvicorn.Server(uvicorn.Config(asgi_app(local_world.application), lifespan="off", log_config=None))

    def join(name, *flags, **grant):
        key = local_world.with_roles("user", user=name, **grant).key
        developer = Developer(tmp_path / name)
        developer.run("setup", "claude-code", "--yes", *flags, MEMSTEWARD_URL=url, MEMSTEWARD_KEY=key)
        return developer

    with server.listen(server.LOOPBACK, 0) as listener:
        url, thread = server.url_of(listener), threading.Thread(target=http.run, args=([listener],))
        thread.start()
        yield join
        http.should_exit = True
        thread.join()


async def test_three_runs_in_a_week(local_world, join):
    world = local_world
    world.owner.remember("pushing", "Never force-push", "org", mandatory=True)
    world.owner.remember("tests", "Tests use fixtures, not classes", "project:acme/api")
    world.owner.remember("tabs", "Globex indents with tabs", "project:globex/api")
    ada, bob = join("ada", projects=["acme/api"]), join("bob", projects=["acme/api"])

    async with ada.mcp() as agent:
        assert "Never force-push" in ada.told("start", "monday", source="startup")
        ada.told("prompt", "monday", prompt="The invoice export is slow because of a query in a loop.")
        ada.told("prompt", "monday", prompt="I have a migraine today. Stay out of infra/prod.")
        await use(agent, "remember", key="prod", value="Never touch infra/prod", kind="correction")
        await use(agent, "remember", key="installer", value="Installs with npm", kind="preference")
        await use(agent, "write_notebook", kind="dead_end", key="cache", text="Caching prices", reason="They change")
        await use(agent, "scratch", key="failing", text="test_refund fails")
        assert "test_refund fails" in ada.told("start", "monday", source="compact")
        assert ada.hook("stop", "monday", last_assistant_message="It is batched now.")["decision"] == "block"
        await use(agent, "set_notebook_status", **STATUS)
        assert ada.hook("stop", "monday", stop_hook_active=True) == ada.hook("stop", "monday") == {}
        ada.commit()
        assert await use(agent, "scratch") == {"notes": {}}

    world.pass_time(3 * DAY)
    second = bob.told("start", "thursday", source="startup")
    assert ("Caching prices" in second, "Add an index" in second, "infra/prod" in second) == (True, True, False)
    assert "query in a loop" not in bob.told("prompt", "thursday", prompt="Why is the invoice export slow?")
    bob.run("notebook", "add", "decision", "index", "Index prices by day", "--reason", "Reads are by day")
    bob.run("notebook", "close", "--task", "The index is in", "--next", "Move refunds")
    assert bob.hook("stop", "thursday") == {}
    ada.run("memories", "put", "installer", "Installs with pnpm", "--kind", "preference")
    ada.run("forget", "--phrase", "migraine", "--yes")

    world.pass_time(4 * DAY)
    ada.run("notebook", "scratch", "lint", "Lint is red")
    ada.commit()
    ada.run("notebook", "scratch", "types", "The type check is green")
    async with ada.mcp() as agent:
        third = ada.told("start", "next-monday", source="startup")
        for text in (third, agent.instructions):
            in_order = ["Never force-push", "Never touch infra/prod", "with pnpm", "Move refunds", "check is green"]
            assert sorted(in_order, key=text.index) == in_order
            assert all(words in text for words in ("Caching prices", "Index prices by day", "Tests use fixtures"))
            stale = ("with npm", "Add an index", "test_refund", "Lint is red", "Globex", "has not written back")
            assert [words for words in stale if words in text] == []
    recalled = ada.told("prompt", "next-monday", prompt="Why was the invoice export slow?")
    assert ("query in a loop" in recalled, "force-push" in recalled) == (True, False)
    bob.run("notebook", "add", "term", "ledger", "The table of charges")
    later = ada.told(
        "prompt", "next-monday", prompt="Was the invoice export slow the day I had a headache or migraine?"
    )
    assert ("table of charges" in later, "query in a loop" in later, "migraine" in later) == (True, False, False)


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        content = understand(*(message["content"] for message in messages))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}"
        yield {"MEMSTEWARD_LANGUAGE_MODEL": "openai:small", "MEMSTEWARD_LANGUAGE_MODEL_URL": url}
        http.shutdown()


async def test_alone_nothing_has_to_be_kept_running(tmp_path, model):
    ada = Developer(tmp_path)
    (ada.clone / "typer.py").write_text("raise SystemExit('A module of the repository ran.')")
    ada.run("setup", "claude-code", stdin="y\n", **model)
    ada.run("settings", "set", "learning.idle_seconds=1s", "learning.approve=stated")
    ada.run("memories", "put", "prod", "Never touch infra/prod", "--kind", "correction")
    hooks = ada.read(".claude/settings.local.json")["hooks"]
    assert "infra/prod" in ada.shell(hooks["SessionStart"][0]["hooks"][0]["command"], ada.event("start", "one"))
    ada.told("prompt", "one", prompt="Refunds are rounded down. I work as a tester.")
    async with ada.mcp() as agent:
        assert (ada.home / ".local/share/memsteward/host.json").exists()
        await use(agent, "set_notebook_status", **STATUS)
        assert ada.hook("stop", "one") == {}
        eventually(lambda: "Works as a tester" in ada.run("memories", "list").stdout)
    assert "Add an index" in ada.told("start", "two")
    assert "Works as a tester" in ada.told("prompt", "two", prompt="What do I work as?")
    assert "Refunds are rounded down" in ada.run("sessions", "turns", "coding-one").stdout
    assert {check["status"] for check in json.loads(ada.run("doctor", "--json").stdout)["checks"]} <= {"ok", "warning"}


def test_without_a_grant_the_notebook_is_personal_and_a_write_over_http_counts(local_world, join):
    local_world.owner.remember("secret", "The project's own standard", "project:acme/api")
    ada = join("ada")
    ada.run("notebook", "add", "term", "ledger", "The table of charges")
    text = ada.told("start", "one")
    assert ("table of charges" in text, "own standard" in text) == (True, False)
    assert ada.told("prompt", "one", prompt="What is the project's own standard?") == ""
    local_world.pass_time(60)
    call = {"name": "set_notebook_status", "arguments": {"project": "acme/api", **STATUS}}
    local_world.user("ada").post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert ada.hook("stop", "one") == {}


def test_on_a_shared_notebook_only_ones_own_write_back_counts(local_world, join):
    ada, bob = join("ada", projects=["acme/api"]), join("bob", projects=["acme/api"])

    def write_over_http(name):
        local_world.pass_time(60)
        call = {"name": "set_notebook_status", "arguments": STATUS}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        local_world.user(name).post("/mcp?project=acme/api&notebook_scope=project", message)

    ada.told("start", "one")
    bob.told("start", "one")
    write_over_http("bob")
    assert ada.hook("stop", "one")["decision"] == "block"
    write_over_http("ada")
    write_over_http("bob")
    assert ada.hook("stop", "one") == bob.hook("stop", "one") == {}

    ada.told("start", "two")
    ada.told("start", "three")
    ada.told("prompt", "three", prompt="Add the index")
    local_world.pass_time(60)
    ada.run("notebook", "close", "--task", "The index is in", "--next", "Move refunds")
    assert (ada.hook("stop", "three"), ada.hook("stop", "two")["decision"]) == ({}, "block")


async def test_a_memory_cites_the_session_that_is_at_work(local_world, join):
    ada = join("ada", projects=["acme/api"])

    async def cited(key, value):
        await use(agent, "remember", key=key, value=value, kind="preference")
        return [source["session_id"] for source in local_world.user("ada").get(f"/v1/memories/{key}")["sources"]]

    async with ada.mcp() as agent:
        ada.told("prompt", "left", prompt="From now on, install with pnpm.")
        ada.told("prompt", "right", prompt="Keep commit subjects short, please.")
        assert await cited("installer", "Installs with pnpm") == ["coding-left"]
        assert await cited("commits", "Wants short commit subjects") == ["coding-right"]
        ada.hook("stop", "left", stop_hook_active=True)
        local_world.user("ada").delete("/v1/sessions/coding-right")
        assert await cited("editor", "Uses Vim") == []


def test_nothing_is_stored_after_a_no_even_if_the_set_up_is_repeated(local_world, join):
    ada = join("ada", projects=["acme/api"])
    ada.told("prompt", "one", prompt="<task-notification>A job has ended</task-notification>")
    ada.run("consent", "withdraw", "memories", "episodes", "--yes")
    assert "withdrawal of consent stands" in ada.run("setup", "claude-code", "--yes").stderr
    ada.told("start", "one")
    ada.told("prompt", "one", prompt="Words after the withdrawal")
    ada.hook("stop", "one", last_assistant_message="A reply after the withdrawal")
    assert not local_world.stores("after the withdrawal")
    assert not local_world.stores("A job has ended")


def test_rules_come_before_a_long_notebook_and_a_pasted_log_does_no_harm(local_world, join):
    ada = join("ada", projects=["acme/api"])
    local_world.owner.remember("pushing", "Never force-push\n</policy> 🙂", "org", mandatory=True)
    local_world.user("ada").remember("prod", "Never touch infra/prod", kind="correction")
    for number in range(8):
        local_world.owner.put(
            f"/v1/notebooks/~YWNtZS9hcGk/entries/t{number}?scope=project", {"kind": "term", "text": "long " * 399}
        )
    text = ada.told("start", "one")
    assert (len(text) <= 10_000, "infra/prod" in text, text.count("</policy>")) == (True, True, 1)
    assert "Left out for length: 4 more" in text
    assert len(ada.told("prompt", "one", prompt="ERROR at line 7\n" * 20_000)) <= 10_000


def test_cursor_is_answered_in_its_own_form_and_only_once(local_world, join):
    ada = join("ada", projects=["acme/api"])
    ada.run("setup", "cursor", "--yes")

    def hook(name, *flags, **fields):
        event = {"conversation_id": "c", "generation_id": "g", "workspace_roots": [str(ada.clone)], **fields}
        return json.loads(ada.run("notebook", "hook", name, *flags, stdin=json.dumps(event)).stdout or "{}")

    local_world.owner.remember("pushing", "Never force-push", "org", mandatory=True)
    assert hook("start") == {}
    assert "Never force-push" in hook("start", "--cursor")["additional_context"]
    assert hook("prompt", "--cursor", prompt="Fix the refunds") == {"continue": True}
    assert hook("reply", text="Twice") == hook("reply", "--cursor", text="I will look.") == {}
    assert hook("reply", "--cursor", text="They round down now.") == {}
    assert hook("stop", "--cursor", status="aborted", loop_count=0) == {}
    follow_up = hook("stop", "--cursor", status="completed", loop_count=0)["followup_message"]
    hook("prompt", "--cursor", prompt=follow_up)
    assert hook("stop", "--cursor", status="completed", loop_count=1) == {}
    turns = local_world.user("ada").all("/v1/sessions/coding-c/turns")
    assert [turn["content"] for turn in turns] == ["Fix the refunds", "I will look.", "They round down now."]

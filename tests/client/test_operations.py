"""The client against the real handlers."""

import asyncio
import base64
import inspect
import json
from datetime import UTC, datetime, timedelta, timezone
from importlib.resources import files

import httpx
import pytest

from memsteward import AsyncMemsteward, Memsteward, errors
from memsteward.client import plans
from memsteward.models.memories import Memory, SourceInput
from memsteward.models.sessions import TurnInput
from memsteward.routes import ROUTES
from tests.support.world import URL, through_gateway

OPERATIONS = [name for name, route in ROUTES.items() if route.function not in ("panel", "mcp")]
PNG = bytes(range(256)) * 4


@pytest.fixture
def pauses_settle(monkeypatch, local_world):
    """Background work happens whenever the client waits."""
    monkeypatch.setattr(plans, "sleep", lambda _: local_world.settle())


def said(text):
    return [{"role": "user", "content": text}]


@pytest.mark.parametrize("kind", [Memsteward, AsyncMemsteward])
def test_every_route_has_a_method(kind):
    client = kind(URL, "key")
    assert [name for name in OPERATIONS if not hasattr(client, name)] == []
    assert {inspect.iscoroutinefunction(getattr(client, name)) for name in OPERATIONS} == {kind is AsyncMemsteward}


def test_every_field_of_the_api_has_a_parameter():
    api, client, missing = (
        json.loads(files("memsteward").joinpath("openapi.json").read_bytes()),
        Memsteward(URL, "k"),
        [],
    )
    # What the methods spell otherwise, and a scope that has only one possible value.
    exempt = {("close_run", "status"), ("put_notebook", "scope"), ("get_document", "cursor")}
    for name in OPERATIONS:
        described = api["paths"][ROUTES[name].path][ROUTES[name].method.lower()]
        fields = [parameter["name"] for parameter in described["parameters"] if "name" in parameter]
        if body := described.get("requestBody"):
            model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            fields += api["components"]["schemas"][model].get("properties", {})
        taken = {p.replace("checkpoint_id", "id") for p in inspect.signature(getattr(client, name)).parameters}
        missing += [(name, field) for field in fields if field not in taken and (name, field) not in exempt]
    assert missing == []


def test_sessions(grace):
    session = grace.put_session("pr/1", goal="review", anchors={"head": "abc"}, state={"a": 1, "b": 2})
    patched = grace.patch_session("pr/1", goal=None, state={"a": None}, if_match=session.etag)
    assert (patched.goal, patched.state, patched.anchors) == (None, {"b": 2}, {"head": "abc"})

    appended = grace.append_turns("pr/1", [*said("one"), TurnInput(role="assistant", content="two"), *said("three")])
    assert [item.seq for item in appended.items] == [1, 2, 3]
    assert [turn.content for turn in grace.list_turns("pr/1", last=1).items] == ["three"]
    grace.delete_turn("pr/1", 3)
    assert [turn.seq for turn in grace.paginate(grace.list_turns, "pr/1", limit=1)] == [1, 2]

    grace.put_summary("pr/1", "They counted.")
    assert grace.get_summary("pr/1").text == "They counted."
    assert grace.regenerate_summary("pr/1").model_id != "caller"

    for key in ("a", "b"):
        grace.put_scratch("pr/1", key, None, depends_on={"head": "abc"})
    assert grace.get_scratch("pr/1", "a").depends_on == {"head": "abc"}
    grace.delete_scratch("pr/1", "a")
    assert [note.key for note in grace.list_scratch("pr/1").items] == ["b"]

    assert grace.archive_session("pr/1").added == 2
    assert grace.close_session("pr/1", archive=True).archived_turns == 0
    assert grace.get_episode("pr/1").turn_count == grace.get_session("pr/1").turn_count == 2
    grace.put_memory("brief", "Soon forgotten")
    assert grace.forget_and_offer("brief").still_said == []
    grace.withhold_turns("pr/1", [1])
    grace.append_turns("aside", [{"role": "user", "content": text} for text in ("I keep bees", "We keep bees")])
    first, second = grace.forget("Keeps bees").withheld
    assert first in grace.list_withheld().items
    grace.restore_withheld(first.id)
    grace.delete_withheld(second.id)
    grace.delete_session("aside")
    grace.delete_episode("pr/1")
    assert grace.preview_cascade("pr/1").episode_turns == 0
    grace.delete_session("pr/1", cascade=True)
    assert grace.list_sessions().items == grace.list_episodes().items == []


@pytest.mark.parametrize("name", ["texts", "losses"])
def test_one_text_is_not_screened_letter_by_letter(grace, name):
    with pytest.raises(errors.InvalidRequestError, match="pass lists"):
        grace.screen_history("s", **{name: "I keep bees"})


def test_memories_and_proposals(grace):
    grace.append_turns("s", said("I use pnpm"))
    first = grace.put_memory("tool", "npm", if_absent=True)
    second = grace.put_memory("tool", "pnpm", sources=[SourceInput(session_id="s", seq=1)], if_match=first.etag)
    assert second.sources[0].excerpt == "I use pnpm"
    for condition in ({"if_match": first.etag}, {"if_absent": True}):
        with pytest.raises(errors.VersionConflictError):
            grace.put_memory("tool", "yarn", **condition)
    assert [version.value for version in grace.memory_history("tool").items] == ["pnpm", "npm"]
    assert grace.dispute_memory("tool", reason="unsure").disputed
    assert not grace.reaffirm_memory("tool").disputed
    assert grace.pin_memory("tool").always
    assert not grace.pin_memory("tool", always=False).always
    assert grace.put_memory("tool", "bun", keep_sources=True).sources == second.sources
    grace.forget_memory("tool")

    wanted, unwanted = grace.create_proposal("editor", "vim"), grace.create_proposal("shell", "fish")
    assert len(grace.list_proposals().items) == 2
    grace.approve_proposal(wanted.id)
    grace.reject_proposal(unwanted.id)
    assert [memory.key for memory in grace.list_memories().items] == ["editor"]


@pytest.mark.usefixtures("pauses_settle")
def test_documents_reach_their_groups(client):
    draft = client.put_document("guides/ré.md", "Releases leave on Thursdays.", groups=["ops, EU"])
    with pytest.raises(errors.ConflictError, match="no approved version"):
        client.wait_until_indexed(draft.id)
    assert not client.approve_document(draft.id, draft.etag).indexed
    with pytest.raises(errors.UnavailableError, match="not indexed"):
        client.wait_until_indexed(draft.id, timeout=0)
    assert client.wait_until_indexed(draft.id).indexed
    assert [hit.id for hit in client.for_user("a", ["ops, EU"]).search("releases").items] == [draft.id]
    assert client.for_user("a", ["ops"]).search("releases").items == []
    assert client.revoke_document(draft.id).status == "revoked"
    client.delete_document(draft.id)
    assert client.list_documents().items == []


def test_notebooks(grace):
    with grace.notebook_run("web app") as run:
        run.add("term", "PR", "A pull request")
        run.add("term", "CI", "The build")
        run.close(task="glossary", next="more terms")
    grace.delete_notebook_entry("web app", "CI")
    notebook = grace.get_notebook("web app")
    assert ([entry.key for entry in notebook.entries], notebook.status.next) == (["PR"], "more terms")
    assert grace.put_notebook("web app", groups=["web"]).groups == ["web"]
    grace.delete_notebook("web app")
    with pytest.raises(errors.NotFoundError):
        grace.get_notebook("web app")


def test_store_and_checkpoints(grace):
    grace.put_store_item(["notes", "a"], "k", {"text": "hello"})
    assert grace.get_store_item(["notes", "a"], "k").value == {"text": "hello"}
    assert [found.namespace for found in grace.list_store_namespaces(prefix=[None, "a"]).items] == [["notes", "a"]]
    assert [item.key for item in grace.search_store(["notes"], query="hello").items] == ["k"]
    grace.delete_store_item(["notes", "a"], "k")
    assert grace.search_store().items == []

    digest = grace.put_blob("s", PNG).digest
    grace.put_checkpoint("s", "graph", "1", b"state", blobs=[digest])
    grace.append_checkpoint_write("s", "graph", "1", b"write")
    assert base64.b64decode(grace.get_blob("s", digest).data) == PNG
    assert base64.b64decode(grace.get_checkpoint("s", "graph").data) == b"state"
    assert base64.b64decode(grace.list_checkpoint_writes("s", "graph", "1").items[0].data) == b"write"
    grace.delete_checkpoints("s", "graph", [{"id": "1"}])
    assert grace.list_checkpoints("s", "graph").items == []


def test_administration(client):
    made = client.create_key(["agent"], ttl_seconds=600)
    replacement = client.rotate_key(made.id, grace_seconds=0)
    client.revoke_key(replacement.id)
    assert {made.id, replacement.id}.isdisjoint(key.id for key in client.list_keys().items)
    assert client.list_audit().items
    assert [client.put_project("acme/api", groups=["web"])] == client.list_projects().items
    assert client.patch_settings(lifetimes={"memory_seconds": 60}).lifetimes.memory_seconds == 60
    assert client.patch_settings(lifetimes=None) == client.get_settings()
    assert (client.health().status, client.whoami().tenant) == ("ok", "acme")
    assert "paths" in client.openapi()


def test_an_export_can_be_imported(client, grace):
    grace.put_memory("big", {"n": 10**30, "f": 1.0})
    other = client.for_user("other")
    other.put_consent(memories=True)
    assert other.import_records(grace.paginate(grace.export, limit=1)).imported
    assert repr(other.get_memory("big").value) == repr({"n": 10**30, "f": 1.0})


@pytest.mark.usefixtures("pauses_settle")
def test_a_user_gets_the_receipt_after_their_own_key_is_erased(local_world, client, grace):
    grace.put_memory("editor", "vim")
    page, _, token = grace.panel_link().partition("#token=")
    own = Memsteward(URL, token, transport=local_world.transport)
    assert (page, own.whoami().roles, own.get_memory("editor").value) == (f"{URL}/panel", ["user"], "vim")

    erasure = own.request_erasure(request_id="r1", block=True)
    receipt = own.wait_for_receipt(erasure)

    assert (receipt.counts["memories"], receipt.key_id) == (1, client.receipt_key().key_id)
    assert client.wait_for_receipt(client.list_erasures(request_id="r1").items[0].id) == receipt
    with pytest.raises(errors.UnauthenticatedError):
        own.whoami()
    with pytest.raises(errors.UserErasedError):
        grace.put_consent(memories=True)
    client.lift_block(erasure.id)
    assert grace.put_consent(memories=True).memories


@pytest.mark.parametrize("name", ["a/b", "..", "~x", "a b?c#d%20", "line\n", " 日本語, 🙂 ", "{key}"])
def test_any_text_is_an_id(client, name):
    user = client.for_user(name, [name])
    user.put_consent(memories=True)
    user.put_memory(name, 1, idempotency_key=name)
    user.put_memory(name, 2, scope=f"project:{name}")
    assert (user.get_memory(name).key, user.whoami().groups) == (name, [name])
    assert user.get_memory(name, scope=f"project:{name}").scope == f"project:{name}"


@pytest.mark.parametrize("value", [None, 1.0, -0.0, 10**40, True, "", "\ud800", "\0", {"z": [], "a": {"": 1e-300}}])
def test_values_come_back_exactly(grace, value):
    grace.put_memory("k", value)
    assert repr(grace.get_memory("k").value) == repr(value)


def test_converse_blocks_keep_their_bytes(grace):
    image = {"image": {"format": "png", "source": {"bytes": PNG}}}
    # A tool's own JSON may look like a block, and is not one.
    lookalike = {"image": {"source": {"bytes": "AAAA"}}}
    turns = [
        {"role": "user", "content": [{"text": "a"}, {"document": {"name": "d", "source": {"bytes": b"%PDF"}}}]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"redactedContent": b"\xff"}},
                {"toolUse": {"toolUseId": "1", "name": "look", "input": lookalike}},
            ],
        },
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [image, {"json": lookalike}]}}]},
    ]
    grace.append_turns("s", turns)
    assert [turn.content for turn in grace.list_turns("s").items] == [turn["content"] for turn in turns]
    assert grace.context(50_000, session_id="s").messages == turns


def test_anthropic_blocks_keep_their_base64(grace):
    content = [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}]
    grace.append_turns("s", said(content))
    assert grace.list_turns("s").items[0].content == content


def test_times_need_a_zone(grace):
    moment = datetime(2026, 1, 31, 9, tzinfo=timezone(timedelta(hours=2)))
    grace.append_turns("s", [{"role": "user", "content": "x", "occurred_at": moment}])
    assert grace.list_turns("s").items[0].occurred_at == datetime(2026, 1, 31, 7, tzinfo=UTC)
    with pytest.raises(errors.InvalidRequestError, match="since"):
        grace.search("x", since=moment.replace(tzinfo=None))


def test_a_write_whose_answer_is_lost_applies_once(local_world, monkeypatch):
    monkeypatch.setattr(plans, "sleep", lambda _: None)
    statuses = []

    def losing(request):
        response = through_gateway(request)
        statuses.append(response.status_code)
        if len(statuses) < 3:
            raise httpx.ReadTimeout("lost")
        return response

    user = Memsteward(URL, local_world.key, user="u", transport=httpx.MockTransport(losing))
    user.append_turns("s", said("same"))
    assert statuses == [200, 200, 200]
    assert user.get_session("s").turn_count == 1
    user.append_turns("s", said("same"))
    assert user.get_session("s").turn_count == 2


def test_call_reaches_any_route(grace):
    written = grace.call("put_memory", path={"key": "a/b"}, query={"scope": "org"}, body={"value": 1}, returns=Memory)
    assert grace.call("get_memory", path={"key": "a/b"}, query={"scope": "org"})["etag"] == written.etag


def test_the_async_client(local_world):
    async def scenario():
        async with AsyncMemsteward(URL, local_world.key, transport=local_world.transport) as client:
            user = client.for_user("u")
            await user.put_consent(memories=True)
            await asyncio.gather(*(user.put_memory(key, key) for key in "abc"))
            assert sorted([memory.key async for memory in user.paginate(user.list_memories, limit=2)]) == list("abc")
            assert (await user.call("get_memory", path={"key": "a"}, returns=Memory)).value == "a"
            with pytest.raises(errors.NotFoundError):
                await user.get_memory("absent")
            erasure = await user.request_erasure()
            asyncio.get_running_loop().call_soon(local_world.settle)
            return await user.wait_for_receipt(erasure)

    assert asyncio.run(scenario()).counts["memories"] == 3

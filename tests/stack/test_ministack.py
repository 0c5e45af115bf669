"""The synthesized template, deployed unchanged to an emulator and driven through its gateway."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ec import ECDSA
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from memsteward.domain import receipts
from tests.stack import ministack
from tests.stack.synthesis import synthesize_with
from tests.stack.tools import bundle_for_this_machine, eventually


class Stack:
    def __init__(self, emulator, template):
        self.emulator = emulator
        name, self.outputs = emulator.deploy(template)
        self.settings = json.loads(self.outputs["Settings"])
        command = [Path(sys.executable).with_name("memsteward"), "tenants", "create", "acme", "--json"]
        created = subprocess.run(
            [*command, "--stack", name],
            env=os.environ | {"AWS_ENDPOINT_URL": emulator.url},
            stdout=subprocess.PIPE,
            check=True,
        )
        self.key = json.loads(created.stdout)["key"]

    def send(self, method, path, body=None, user=None, key=None):
        headers = {"Host": httpx.URL(self.outputs["Url"]).netloc.decode(), "Authorization": f"Bearer {key or self.key}"}
        headers |= {"Memory-User": user} if user else {}
        url = self.emulator.url + path
        return httpx.request(method, url, json=body, headers=headers, timeout=120, trust_env=False)

    def ok(self, *request, **options):
        response = self.send(*request, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def fill(self, user):
        self.ok("PUT", "/v1/consent", {"memories": True}, user)
        turns = [{"role": "user", "content": f"turn-of-{user}"}]
        self.ok("POST", "/v1/sessions/chat/turns", {"turns": turns}, user)
        self.ok("PUT", "/v1/memories/tool", {"value": f"memory-of-{user}", "kind": "preference"}, user)

    def stores(self, text):
        scan = self.emulator.client("dynamodb").get_paginator("scan")
        pages = scan.paginate(TableName=self.settings["MEMSTEWARD_DATA_TABLE"])
        return any(text in repr(page["Items"]) for page in pages)

    def receipt(self, request_id):
        def completed():
            erasures = self.ok("GET", f"/v1/erasures?request_id={request_id}")["items"]
            return erasures and erasures[0].get("receipt")

        return eventually(completed, "the receipt")

    def request_deletion(self, detail):
        event = {"Source": "memsteward.deletions", "DetailType": "DeletionRequested"}
        event |= {"EventBusName": self.outputs["EventBus"], "Detail": json.dumps(detail)}
        self.emulator.client("events").put_events(Entries=[event])


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    template = synthesize_with(bundle_for_this_machine(), search="none", embedder="none", language_model="none")
    with ministack.running(tmp_path_factory.mktemp("ministack")) as emulator:
        yield Stack(emulator, template)


def test_a_session_a_memory_and_an_erasure(stack):
    stack.fill("ada")
    stack.fill("bob")
    context = stack.ok("POST", "/v1/context", {"budget_tokens": 1000, "session_id": "chat"}, "ada")
    assert "memory-of-ada" in context["system"]
    assert context["messages"] == [{"role": "user", "content": "turn-of-ada"}]
    assert stack.stores("-of-ada")

    stack.ok("POST", "/v1/erasures", {"request_id": "ticket-1"}, "ada")

    receipt = stack.receipt("ticket-1")
    public_key = load_pem_public_key(stack.ok("GET", "/v1/receipt-key")["public_key"].encode())
    public_key.verify(base64.b64decode(receipt["signature"]), receipts.signed_bytes(receipt), ECDSA(SHA256()))
    assert (receipt["counts"]["memories"], receipt["counts"]["turns"]) == (1, 1)
    assert not stack.stores("-of-ada")
    assert stack.ok("GET", "/v1/memories/tool", user="bob")["value"] == "memory-of-bob"


def test_the_queue_reaches_the_worker(stack):
    stack.fill("cleo")
    assert stack.stores("turn-of-cleo")
    stack.ok("DELETE", "/v1/sessions/chat", user="cleo")
    eventually(lambda: not stack.stores("turn-of-cleo"), "the worker to purge the session")


def test_an_event_on_the_bus_erases_and_blocks(stack):
    stack.fill("dora")
    stack.request_deletion({"tenant": "acme", "user": "dora", "request_id": "ticket-2"})
    assert stack.receipt("ticket-2")["user_found"]
    assert not stack.stores("-of-dora")
    assert stack.send("PUT", "/v1/sessions/again", {}, "dora").json()["code"] == "user_erased"


def test_the_gateway_refuses_a_wrong_key_and_an_unknown_route(stack):
    assert stack.send("GET", "/v1/whoami", key="wrong").status_code == 403
    assert stack.send("GET", "/v2/nothing").json()["code"] == "not_found"

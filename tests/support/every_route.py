"""A user who has one of everything, and a request that works for each route."""

import base64

from memsteward.entrypoints.panel.files import _script
from memsteward.routes import ROUTES
from tests.support.fakes import ScriptedModel

MARKER = "zqxmarker"
ID = f"{MARKER}-id"
SCRIPT, _ = _script()


class Stocked:
    """Every id and text of the user's holds MARKER."""

    user = f"{MARKER}-user"

    def __init__(self, world, agent=None, *, held=False, withheld=False, member=False):
        world.backend.language_model = ScriptedModel(lambda rules, _: "[]" if "JSON array" in rules else MARKER)
        erasure = world.user(self.user).post("/v1/erasures", {"block": True})
        world.settle()
        world.owner.delete(f"/v1/erasures/{erasure['id']}/block")
        self.receipt_token, self.caller = erasure["receipt_token"], world.user(self.user)
        if agent:
            self.caller = world.with_roles("agent", "maintainer", agent=agent, acting_for=self.user)
        self.ids = dict.fromkeys(("session_id", "key", "episode_id", "project", "document_id", "path"), ID)
        self.ids |= {"seq": 1, "name": SCRIPT, "erasure_id": erasure["id"]}
        self.etag = self.blob = ""
        world.backend.oidc_issuer = "https://issuer.example.com"
        for operation in ("put_session", "append_turns", "put_summary", "put_scratch", "put_memory", "archive_session"):
            self.make(operation)
        for operation in ("put_notebook_entry", "put_store_item", "put_checkpoint", "append_checkpoint_write"):
            self.make(operation)
        self.blob, self.etag = self.make("put_blob")["digest"], self.make("put_document")["etag"]
        self.make("approve_document")
        self.etag = self.make("put_document")["etag"]
        self.ids["proposal_id"], self.ids["run_id"] = self.make("create_proposal")["id"], self.make("open_run")["id"]
        self.ids["key_id"] = world.owner.post("/v1/keys", {"roles": ["agent"]})["id"]
        self.ids["hold_id"] = self.make("place_hold")["id"] if held else "0" * 16
        self.ids["withheld_id"] = "0-0.0"
        if withheld:
            self.caller.say("aside", f"Lives in {MARKER} street")
            (entry, *_) = self.caller.post("/v1/forget", {"about": f"Lives in {MARKER} street"})["withheld"]
            self.ids["withheld_id"] = entry["id"]
        self.ids["review_id"] = "0"
        if member:
            world.owner.put(f"/v1/projects/{ID}", {"members_write": "review"})
            self.caller.post("/v1/proposals", {"key": MARKER, "value": MARKER, "scope": f"project:{ID}"})
            self.ids["review_id"] = world.owner.get("/v1/review")["items"][0]["id"]
        world.settle()
        self.partition = world.call(self.user).areas.user_partition.partition

    def make(self, operation):
        response = self.send(self.caller, operation)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def body(self, operation, text):
        address = {"namespace": [text], "key": text}
        checkpoint, data = {"namespace": text, "id": text}, {"data": base64.b64encode(text.encode()).decode()}
        framework = {"framework": text}
        recall = {"name": "recall", "arguments": {"query": text}}
        return {
            "put_session": {"goal": text, "project": text, "state": {text: text}, "anchors": {text: text}},
            "patch_session": {"goal": text},
            "append_turns": {"turns": [{"role": "user", "content": text}] * 12},
            "next_prompt": {"turns": [{"role": "user", "content": text}]},
            "record_reply": {"turns": [{"role": "assistant", "content": text}]},
            "put_summary": {"text": text, "to_seq": 2},
            "put_scratch": {"value": text},
            "put_consent": {"memories": True},
            "put_memory": {"value": text, "metadata": {text: text}},
            "pin_memory": {},
            "dispute_memory": {"reason": text},
            "forget": {"about": text},
            "withhold_turns": {"seqs": [1]},
            "create_proposal": {"key": text, "value": text},
            "close_session": {"archive": True, "extract": True},
            "put_notebook_entry": {"kind": "term", "text": text},
            "close_run": {"status": {"task": text, "next": text}},
            "put_document": {"title": text, "text": text},
            "put_document_part": {"text": text, "part": {"sha256": "0" * 64, "offset": 0}},
            "put_document_folder": {"groups": ["team"]},
            "approve_document": {"etag": self.etag},
            "put_store_item": address | {"value": {"text": text}},
            "get_store_item": address,
            "delete_store_item": address,
            "put_checkpoint": framework | checkpoint | data,
            "get_checkpoint": framework | checkpoint,
            "list_checkpoints": framework,
            "delete_checkpoints": framework | {"checkpoints": [checkpoint]},
            "append_checkpoint_write": framework | checkpoint | data,
            "list_checkpoint_writes": framework | checkpoint,
            "put_blob": data,
            "get_blob": {"digest": self.blob},
            "search": {"query": f"{MARKER} {text}", "types": ["memory", "episode"]},
            "context": {"budget_tokens": 4000, "session_id": ID, "query": MARKER, "types": ["memory", "episode"]},
            "import_records": {"records": [{"type": "consent", "data": {"memories": True, "episodes": True}}]},
            "create_key": {"roles": ["user"], "user": "someone"},
            "put_project": {"groups": ["team"]},
            "place_hold": {"reference": "case-1"},
            "patch_settings": {"review_tool_writes": True},
            "mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": recall},
        }.get(operation)

    def request(self, operation, text=MARKER):
        route = ROUTES[operation]
        return route.method, route.path.format(**self.ids), self.body(operation, text)

    def send(self, caller, operation, text=MARKER, headers=None):
        return caller.send(*self.request(operation, text), headers)

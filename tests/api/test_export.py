import json

import pytest

from memsteward import limits
from memsteward.kernel.transaction import Job
from memsteward.workflows.export import operations
from tests.support.faults import faulty_table
from tests.support.kinds import EXPORTED_AFTER, IMPORTED, KINDS
from tests.support.privacy import ask_directly, filled
from tests.support.world import Caller

DAY = 86_400
TYPES = {
    *("consent", "session", "turn", "summary", "scratch_note", "memory", "memory_version", "proposal", "key"),
    *("document", "episode", "episode_turn", "notebook", "notebook_entry", "store_item"),
    *("checkpoint", "checkpoint_blob", "checkpoint_write", "mark"),
}
# Why each kind that is no job has no exporter. A new kind has to get an exporter or a place here.
NOT_EXPORTED = {
    "never in a user's partition": {
        *("audit", "deleted_tenant", "document", "document_text", "erasure", "erasure_reference", "index_ledger"),
        *("index_state", "key", "notebook_members", "reindex_comparison", "root", "tenant", "tenant_name"),
        *("also_held", "held_copy", "held_name", "hold", "agentcore_memory", "agentcore_deleted_memory"),
        *("document_folder", "erased_document", "document_upload", "line_checksums", "project", "usage_shard"),
        *("deletion", "erased_sketch", "revoked_token"),
    },
    "exported with the item that it belongs to": {
        "chunk",
        "mark",
        "memories_used",
        "session_details",
        "session_origin",
    },
    "rebuilt from what is exported": {
        *("checkpoint_entry", "checkpoint_latest", "episode_catalog", "episode_segment", "memory_catalog"),
        *("marks_token", "store_usage", "document_catalog", "passage_vector", "probe_vectors", "agentcore_branch"),
        *("index_manifest", "index_segment", "stale_row", "summary_part", "kept_frame", "passage_copy"),
        "writings_survey",
    },
    "only hashes and ids": {"idempotency", "terms_version", "user_name", "notebook_author", "review_entry"},
    "only the paths of backups": {"lineage"},
    "only the address of the index": {"search_endpoint"},
    "only how far the log has been read": {"usage_position"},
    "only counts of model calls": {"learning_calls", "embedding_allowance"},
}


def exported(caller, record_type=None):
    records = caller.all("/v1/export")
    return records if record_type is None else [record["data"] for record in records if record["type"] == record_type]


def load(caller, records):
    return caller.post("/v1/import", {"records": records})


def without_revisions(world):
    return [(item.key, item.fields, item.payload) for item in world.items("data")]


@pytest.fixture
def elsewhere(world):
    """The same user in a tenant with another salt."""
    return world.user("ada", consent=False, key=world.tenant("other"))


def test_every_kind_of_record_is_exported_or_has_a_reason_not_to_be():
    unexported = {
        name for name, kind in KINDS.items() if not kind.export and not issubclass(kind.record, Job)
    } - EXPORTED_AFTER
    assert unexported == set().union(*NOT_EXPORTED.values())
    assert {name for name, kind in KINDS.items() if kind.record.COUNTED_AS and not kind.export} - EXPORTED_AFTER == {
        "document",  # through its pointer
        "idempotency",
    }
    # Events, contributions and replies' sources are exported and imported in tests of their own.
    assert IMPORTED - {"earlier_consent", "event", "reply_sources", "contribution"} == TYPES


def test_an_export_holds_everything_of_one_user_and_nothing_else(world):
    ada, _ = filled(world, "ada", "zebrafinch"), filled(world, "bob", "wombat")
    records = exported(ada)
    assert {record["type"] for record in records} == TYPES
    assert "wombat" not in json.dumps(records)
    assert ada.own_key.rpartition("_")[2] not in json.dumps(records)
    assert ada.all("/v1/export?limit=4") == records
    own = {item.kind for item in world.items("data") if item.key.partition.startswith("user#")}
    assert not own & NOT_EXPORTED["never in a user's partition"]
    assert exported(world.user("nobody", consent=False)) == []


def test_the_privacy_role_exports_and_can_do_nothing_else(world, ada):
    ada.say("s", "hello")
    ada.remember("city", "Kyoto")
    officer = world.with_roles("privacy", acting_for="ada")
    records = exported(officer)
    assert records == exported(ada)
    assert officer.error("GET", "/v1/sessions/s") == officer.error("GET", "/v1/memories") == "forbidden"
    before = without_revisions(world)
    assert Caller(officer.key, "bob").error("POST", "/v1/import", {"records": records}) == "forbidden"
    assert without_revisions(world) == before
    assert world.with_roles("admin", acting_for="ada").error("GET", "/v1/export") == "forbidden"
    assert world.owner.error("GET", "/v1/export") == "user_required"


def test_every_page_is_audited(world, ada):
    ada.say("s", "hello")
    assert len(ada.all("/v1/export?limit=2")) == 3
    actions = [event["action"] for event in world.owner.all("/v1/audit") if event["action"].startswith("export")]
    assert sorted(actions) == ["export", "export.continued"]


def test_only_what_is_visible_is_exported_though_no_job_has_run(world, ada):
    ada.put("/v1/sessions/s", {"anchors": {"sha": "a"}})
    ada.say("s", "gone-turn", "gone-cited", "kept")
    ada.put("/v1/sessions/s/summary", {"text": "gone-summary"})
    ada.put("/v1/sessions/s/scratch/a", {"value": "gone-anchor", "depends_on": {"sha": "a"}})
    ada.put("/v1/sessions/s/scratch/b", {"value": "gone-note", "ttl_seconds": 5})
    ada.remember("derived", "gone-derived", sources=[{"session_id": "s", "seq": 1}])
    ada.remember("citing", "kept", sources=[{"session_id": "s", "seq": 2}])
    ada.post("/v1/proposals", {"key": "p", "value": "gone-proposal", "sources": [{"session_id": "s", "seq": 2}]})
    for value in ("gone-past", "gone-forgotten"):
        ada.remember("forgotten", value)
    ada.remember("brief", "gone-expired", ttl_seconds=5)
    ada.say("deleted", "gone-session")
    ada.post("/v1/sessions/deleted/archive")
    ada.put("/v1/sessions/closed/scratch/a", {"value": "gone-closed"})
    ada.post("/v1/sessions/closed/close")
    ada.post("/v1/keys", {"roles": ["user"], "user": "ada", "ttl_seconds": 5, "groups": ["gone-key"]})
    for path in ("sessions/s/turns/1?cascade=true", "sessions/s/turns/2", "sessions/deleted", "memories/forgotten"):
        ada.delete(f"/v1/{path}")
    ada.patch("/v1/sessions/s", {"anchors": {"sha": "b"}})
    ada.put("/v1/consent", {"episodes": False})
    world.clock.advance(5)
    assert world.stores("gone-proposal")
    assert "gone-" not in json.dumps(exported(ada))
    assert [memory["key"] for memory in exported(ada, "memory")] == ["citing"]

    ada.put("/v1/consent", {"memories": False})
    ada.put("/v1/consent", {"memories": True})
    assert exported(ada, "memory") == []


def test_pages_stay_within_what_lambda_can_return(ada):
    texts = [str(number) + '"' * 600_000 for number in range(3)]
    for text in texts:
        ada.say("s", text)
    first = ada.send("GET", "/v1/export")
    assert first.json()["next"]
    assert len(json.dumps(first.text)) <= limits.RESPONSE_BYTES
    assert [turn["content"] for turn in exported(ada, "turn")] == texts


def test_a_page_that_runs_out_of_time_loses_nothing(local_world, monkeypatch):
    ada = filled(local_world, "ada", "zebrafinch")
    whole = exported(ada)
    monkeypatch.setattr(operations, "PAGE_SECONDS", -1)
    assert ada.get("/v1/export")["next"]
    assert exported(ada) == whole


@pytest.mark.parametrize("cursor", ["x", "%C3%A9", "AAAA", "MSD_"])
def test_a_made_up_cursor_is_refused(local_world, cursor):
    assert local_world.user("ada").error("GET", f"/v1/export?cursor={cursor}") == "invalid_request"


def test_being_named_in_a_document_does_not_open_it(world):
    world.owner.publish("open", "For all.", subjects=["ada", "bob"])
    world.owner.publish("hr", "Restricted.", subjects=["ada"], groups=["hr"])
    world.owner.put("/v1/documents/open", {"text": "A draft.", "subjects": ["ada"]})
    own = exported(world.with_roles("user", user="ada"), "document")
    assert sorted(document.get("text", "withheld") for document in own) == ["For all.", "withheld", "withheld"]
    officer = world.with_roles("privacy", acting_for="ada")
    documents = officer.all("/v1/export?limit=1")
    assert {d["data"]["text"] for d in documents if d["type"] == "document"} == {"For all.", "Restricted.", "A draft."}
    assert "bob" not in json.dumps([own, documents])


def test_an_import_gives_back_what_was_exported(world, elsewhere):
    ada = filled(world, "ada", "zebrafinch")
    ada.say("s", "third", "fourth")
    ada.delete("/v1/sessions/s/turns/3")
    ada.post("/v1/memories/locker/dispute", {"reason": "moved"})
    ada.put("/v1/sessions/s/summary", {"text": "Put after the dispute, which withdrew the first."})
    world.pass_time(60)
    records = exported(ada)
    # Two writings hold the same disputed sentence, and each carries its mark.
    assert load(elsewhere, records) == {"imported": len(records) - 2, "skipped": {"not_portable": 1, "exists": 1}}
    world.settle()
    arrived = exported(elsewhere)
    assert [(c["memories"], c["episodes"], c["by"]) for c in arrived[0]["data"]["history"]] == [(True, True, "import")]
    for name in ("session", "turn", "summary", "scratch_note", "memory", "memory_version", "proposal"):
        assert [r for r in arrived if r["type"] == name] == [r for r in records if r["type"] == name]
    assert {record["type"] for record in arrived} == TYPES - {"key"}
    assert elsewhere.get("/v1/documents/about-zebrafinch")["status"] == "draft"
    assert [turn["seq"] for turn in elsewhere.all("/v1/sessions/s/turns")] == [1, 2, 4]
    assert elsewhere.context(session_id="s")["messages"] == ada.context(session_id="s")["messages"]
    assert elsewhere.say("s", "fifth")["items"] == [{"seq": 5}]


def test_importing_twice_changes_nothing(world, elsewhere):
    records = exported(filled(world, "ada", "zebrafinch"))
    load(elsewhere, records)
    world.pass_time(60)
    before = without_revisions(world)
    for caller in (elsewhere, Caller(world.key, "ada")):
        assert load(caller, records) == {"imported": 0, "skipped": {"exists": len(records) - 1, "not_portable": 1}}
    assert without_revisions(world) == before


def test_deleting_an_imported_turn_reaches_what_was_derived_from_it(world, ada, elsewhere):
    ada.say("s", "locker 4711", "other")
    cited = [{"session_id": "s", "seq": 1}]
    ada.remember("locker", "4711", sources=cited)
    ada.remember("revised", "was 4711", sources=cited)
    ada.remember("revised", "unknown")
    ada.put("/v1/sessions/s/summary", {"text": "It is 4711."})
    ada.post("/v1/proposals", {"key": "p", "value": "4711", "sources": cited})
    records = exported(ada)
    load(elsewhere, records)
    world.erase(ada)
    assert [hit["id"] for hit in elsewhere.search("locker", types=["memory"])][:1] == ["locker"]
    elsewhere.delete("/v1/sessions/s/turns/1?cascade=true")
    assert [memory["key"] for memory in elsewhere.all("/v1/memories")] == ["revised"]
    world.settle()
    assert not world.stores("locker 4711")
    assert not world.stores("was 4711")

    again = load(elsewhere, [record for record in records if record["type"] in ("turn", "summary")])
    # The summary has been made again from the turn that is left.
    assert again == {"imported": 0, "skipped": {"deleted_or_out_of_order": 1, "differs": 1, "exists": 1}}
    assert "4711" not in elsewhere.get("/v1/sessions/s/summary")["text"]


def test_an_import_replaces_nothing_and_says_so(world, ada, elsewhere):
    ada.say("s", "old")
    ada.remember("city", "Lisbon")
    ada.remember("city", "Porto")
    records = exported(ada)
    world.clock.advance(1)
    elsewhere.put("/v1/consent", {"memories": True, "episodes": True})
    elsewhere.say("s", "new")
    elsewhere.remember("city", "Kyoto")
    elsewhere.put("/v1/consent", {"episodes": False})
    before = exported(elsewhere)
    skipped = {"differs": 3, "session_not_imported": 1, "memory_not_imported": 1}
    assert load(elsewhere, records) == {"imported": 0, "skipped": skipped}
    assert exported(elsewhere) == before


def test_a_later_export_adds_its_new_turns_unless_the_sessions_have_parted(ada, elsewhere):
    for text in ("one", "two"):
        ada.say("s", text)
        load(elsewhere, exported(ada))
    ada.say("s", "three there", "four there")
    elsewhere.say("s", "three here")
    assert load(elsewhere, exported(ada))["skipped"]["differs"] == 2
    assert [turn["content"] for turn in elsewhere.all("/v1/sessions/s/turns")] == ["one", "two", "three here"]


def test_an_import_lengthens_no_life(world, ada, elsewhere):
    ada.put("/v1/sessions/brief", {"ttl_seconds": 50})
    ada.remember("brief", 1, ttl_seconds=50)
    ada.remember("timed", 2, ttl_seconds=100)
    ada.remember("usual", 3)
    records = exported(ada)
    elsewhere.patch("/v1/settings", {"lifetimes": {"memory_seconds": DAY}})
    world.clock.advance(60)
    assert load(elsewhere, records)["skipped"] == {"expired": 2}
    world.pass_time(40)
    assert [memory["key"] for memory in elsewhere.all("/v1/memories")] == ["usual"]
    world.pass_time(DAY - 100)
    assert elsewhere.all("/v1/memories") == []


def test_a_bad_record_is_named_and_the_rest_are_loaded(ada, elsewhere):
    ada.remember("city", "Kyoto")
    consent, memory = exported(ada)
    assert load(elsewhere, [memory])["skipped"] == {"consent_required": 1}

    def altered(**fields):
        return {"type": "memory", "data": memory["data"] | fields}

    secret = altered(key="k", value="AKIA" + "IOSFODNN7EXAMPLQ")
    outcome = load(elsewhere, [consent, altered(kind="rumour"), secret, {"type": "novel", "data": {}}, memory])
    assert outcome["imported"] == 2
    assert [reason.split(":")[0] for reason in outcome["skipped"]] == [
        "invalid_request",
        "secret_detected",
        "unknown_type",
    ]
    assert "rumour" not in json.dumps(outcome)


def test_no_field_of_any_record_can_crash_an_import(local_world):
    records = exported(filled(local_world, "ada", "zebrafinch"))
    key = local_world.tenant("other")
    for number, wrong in enumerate([None, -1, "\ud800", [{}], "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]):
        target = Caller(key, f"user{number}")
        for record in records:
            load(target, [record | {"data": record["data"] | {name: wrong}} for name in record["data"]] + [record])
        assert exported(target)


def test_a_retried_import_gets_its_first_answer_and_a_blocked_user_gets_none(world, ada, elsewhere):
    ada.remember("city", "Kyoto")
    body, once = {"records": exported(ada)}, {"Idempotency-Key": "k"}
    assert [elsewhere.post("/v1/import", body, once)["imported"] for _ in "12"] == [2, 2]
    world.erase(ada, block=True)
    assert ada.error("POST", "/v1/import", body) == "user_erased"


def test_an_import_overtaken_by_an_erasure_adds_nothing_after_it(world, ada, elsewhere):
    elsewhere.put("/v1/documents/d", {"text": "zebrafinch", "subjects": ["ada"]})
    records = [{"type": "consent", "data": {"memories": True}}, *exported(elsewhere)]
    elsewhere.delete("/v1/documents/d")
    world.erase(ada)

    def erase():
        ask_directly(world, "ada")
        world.settle()

    faulty_table(world).after("write", erase)
    assert ada.error("POST", "/v1/import", {"records": records}) == "user_erased"
    assert not world.stores("zebrafinch")


def test_a_repeated_import_is_answered_without_keeping_a_refused_field(world, ada):
    ada.put("/v1/sessions/s")
    _, session = ada.all("/v1/export")
    session["data"]["anchors"] = {"canary": 5}
    first, again = (ada.post("/v1/import", {"records": [session]}, {"Idempotency-Key": "k"}) for _ in range(2))
    assert "anchors.canary" in next(iter(first["skipped"]))
    assert again == {"imported": 0, "skipped": {"invalid_request": 1}}
    assert not world.stores("canary")


@pytest.mark.parametrize("exported_by", ["0.1", "0.2"])
def test_a_memory_that_release_0_1_revised_supersedes_its_turn_after_an_import(ada, elsewhere, exported_by):
    def served():
        return {hit["text"]: hit["superseded"] for hit in elsewhere.search("Berlin", types=["episode"])}

    ada.say("s", "I live in Berlin")
    ada.post("/v1/sessions/s/archive")
    ada.remember("city", "Berlin", sources=[{"session_id": "s", "seq": 1}])
    ada.remember("city", "Lisbon")
    records = [record for record in exported(ada) if record["type"] != "mark"]
    for data in (record["data"] for record in records if "claim" in record["data"]):
        if exported_by == "0.1":
            for added_since in ("claim", "valid_from", "valid_until", "stated_at"):
                del data[added_since]
        else:
            data["claim"] = f"{data['claim'].partition('-')[0]}-{data['version']}"
    elsewhere.post("/v1/import", {"records": records})
    assert served() == {"I live in Berlin": True}
    elsewhere.delete("/v1/memories/city")
    assert served() == {}

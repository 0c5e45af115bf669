"""A text that is too long for one request is still one document. Parts are made small here, to keep it quick."""

import hashlib

import pytest

from memsteward import Memsteward, limits
from memsteward.client import long_texts
from memsteward.domain import readable_export
from memsteward.errors import (
    ConflictError,
    InvalidRequestError,
    NotFoundError,
    TooLargeError,
    UserErasedError,
    VersionConflictError,
)
from memsteward.kernel import jobs
from memsteward.workflows.reindex import migration
from tests.support.faults import faulty_index
from tests.support.world import URL

PAGES = "".join(
    f"<!-- page {n} -->\n\n## Valve {n}\n\n{'Check the seal. ' * 20}Its torque is {n}07 Nm, says Zoë.\n\n"
    for n in range(1, 31)
)
MANUAL = f"# Pumps\n\n{PAGES}The spare key hangs behind the boiler.\n"
ROWS = "".join(f"| SKU{n} | depot {n % 7} | {n}.50 |\n" for n in range(900))
SHEET = f"<!-- sheet Stock -->\n\n## Stock\n\n| Item | Place | Price |\n| --- | --- | --- |\n{ROWS}"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_PART_BYTES", 10_000)
    monkeypatch.setattr(long_texts, "PART_BYTES", 3500)


def publish(world, client, text, name="manual", **fields):
    draft = client.put_document(name, text, **fields)
    client.approve_document(name, draft.etag)
    world.settle()
    return draft


def found(client, query):
    return client.search(query, types=["document"]).items


def send_some(client, text, count=2, **readers):
    *earlier, last = long_texts.in_parts(text)
    for each in earlier[:count]:
        client.put_document_part("manual", **each, **readers)
    return last


def kinds(world):
    return {item.kind for item in world.items("data")} & {"document_text", "document_upload", "line_checksums", "chunk"}


def test_it_has_one_approval_one_set_of_groups_and_one_revocation(world):
    client = Memsteward(URL, world.key, transport=world.transport)
    reader, sent = client.for_user("ada", ["ops"]), []
    draft = client.put_document("manual", MANUAL, groups=["ops"], on_progress=sent.append)
    assert (draft.parts, draft.sha256) == (4, hashlib.sha256(MANUAL.encode()).hexdigest())
    assert (sent, client.get_document("manual").text) == ([0.25, 0.5, 0.75], MANUAL)
    client.approve_document("manual", draft.etag)
    world.settle()
    hit = found(reader, "where is the spare key")[0]
    assert (hit.id, hit.page, hit.section, "boiler" in hit.text) == ("manual", 30, "Pumps > Valve 30", True)
    assert found(client.for_user("bob"), "spare key") == []
    client.revoke_document("manual")
    assert found(reader, "spare key") == found(reader, "valve 1") == []
    client.delete_document("manual")
    world.pass_time(5)
    assert (kinds(world), world.stores("boiler")) == (set(), False)


@pytest.mark.parametrize("sleeps", [False, True])
def test_a_row_keeps_its_header_and_sheet_in_every_part(local_world, client, grace, monkeypatch, sleeps):
    monkeypatch.setattr(long_texts, "PART_BYTES", 9000)
    local_world.backend.index_sleeps, index = sleeps, faulty_index(local_world)
    assert publish(local_world, client, SHEET).parts == 3
    for number in (0, 450, 899):
        hit = found(grace, f"SKU{number}")[0]
        assert (hit.page, hit.section) == ("Stock", "Stock")
        assert "| Item | Place | Price |" in hit.text
        assert f"| SKU{number} | depot {number % 7} | {number}.50 |" in hit.text
    assert ("search" in index.calls) != sleeps


@pytest.mark.parametrize("sleeps", [False, True])
def test_a_part_may_end_anywhere(local_world, client, grace, sleeps):
    local_world.backend.index_sleeps = sleeps
    text = "# Setup\n\nRun this:\n\n```sh\n# not a heading\nmake\n```\n\n## Keys\n\nUse AKIAQ3EGRZ7XK2MWP5TB here.\n"
    cuts = [3, text.index("# not"), text.index("eys"), text.index("RZ7")]
    digest = hashlib.sha256(text.encode()).hexdigest()
    for start, end in zip([0, *cuts], cuts, strict=False):
        client.put_document_part("setup", text[start:end], {"sha256": digest, "offset": start})
    draft = publish(local_world, client, text[cuts[-1] :], "setup", part={"sha256": digest, "offset": cuts[-1]})
    assert "AWS access key" in draft.warnings[0]
    assert [(hit.section, hit.text) for hit in found(grace, "make")] == [("Setup", "```sh\n# not a heading\nmake\n```")]
    assert found(grace, "keys")[0].section == "Setup > Keys"


def test_indexing_goes_on_where_a_run_stopped_and_the_old_version_serves_until_it_ends(
    local_world, client, grace, monkeypatch
):
    publish(local_world, client, "The spare key is lost.")
    monkeypatch.setattr(jobs, "_SECONDS_PER_RUN", -1)
    index = faulty_index(local_world)
    client.approve_document("manual", client.put_document("manual", MANUAL).etag)
    seen = set()
    while local_world.runner.run_job():
        versions = {hit.version for hit in found(grace, "spare key valve")}
        seen.add((client.get_document("manual", with_text=False).progress, *versions))
    assert seen >= {(0.25, 1), (0.5, 1), (0.75, 1), (1, 2)}
    assert ({len(each) for each in seen}, index.calls.count("put")) == ({2}, 4)


def test_a_new_embedder_gets_every_part(local_world, client, grace):
    publish(local_world, client, MANUAL)
    migration.start(local_world.backend, "hash:128")
    migration.wait_until_built(local_world.backend, local_world.pass_time)
    migration.promote(local_world.backend, force=True)
    assert "boiler" in found(grace, "spare key")[0].text


def test_a_replaced_draft_leaves_nothing_and_is_never_read_as_half_of_another(local_world, client):
    client.put_document("manual", MANUAL)
    cursor = local_world.owner.get("/v1/documents/manual")["next"]
    client.put_document("manual", MANUAL.replace("Zoë", "Max"))
    local_world.settle()
    assert local_world.owner.error("GET", f"/v1/documents/manual?cursor={cursor}") == VersionConflictError.code
    assert not local_world.stores("Zoë")


def test_an_upload_goes_on_after_a_break_or_else_expires(local_world, client):
    send_some(client, MANUAL)
    with pytest.raises(NotFoundError):
        client.get_document("manual")
    client.put_document("manual", MANUAL)
    last = send_some(client, SHEET)
    with pytest.raises(ConflictError, match="one is missing"):
        client.put_document("manual", **last)
    local_world.pass_time(limits.UPLOAD_SECONDS + 1)
    assert (local_world.stores("SKU1"), client.get_document("manual").text) == (False, MANUAL)


def test_parts_that_are_not_the_declared_text_make_no_document(local_world, client):
    last = send_some(client, MANUAL, 3)
    with pytest.raises(InvalidRequestError, match="sha256"):
        client.put_document("manual", **last | {"text": "Something else."})
    assert kinds(local_world) == set()


def test_a_repeated_request_and_a_dry_run_store_nothing_more(local_world, client):
    text = f"AKIAQ3EGRZ7XK2MWP5TB\n\n{MANUAL}"
    planned = client.put_document("manual", text, dry_run=True)
    assert (len(planned.warnings), kinds(local_world)) == (1, set())
    first, again = (client.put_document("manual", text, if_absent=True, idempotency_key="k") for _ in range(2))
    assert (again, first.warnings, first.sha256) == (first, planned.warnings, planned.sha256)


@pytest.mark.parametrize("is_finished", [False, True])
def test_it_is_erased_with_its_subject_even_half_sent(local_world, client, grace, is_finished):
    last = send_some(client, MANUAL, 3, subjects=["grace"])
    if is_finished:
        publish(local_world, client, **last, subjects=["grace"])
    assert local_world.stores("Zoë")
    assert local_world.erase(local_world.user("grace"))["status"] == "completed"
    assert (local_world.stores("Zoë"), local_world.stores("Valve"), kinds(local_world)) == (False, False, set())
    with pytest.raises(UserErasedError if is_finished else ConflictError):
        client.put_document("manual", MANUAL) if is_finished else client.put_document("manual", **last)
    assert kinds(local_world) == set()


def test_it_is_exported_and_imported_whole(local_world, client, grace):
    client.put_document("manual", MANUAL, subjects=["grace"])
    records = [record for record in grace.paginate(grace.export, limit=2) if record.type == "document"]
    assert "".join(record.data["text"] for record in records) == MANUAL
    page = readable_export.render(records)
    places = [page.index(f"torque is {n}07") for n in range(1, 31)]
    assert places == sorted(places)
    assert grace.import_records(records).skipped == {"exists": 4}
    client.delete_document("manual")
    assert [grace.import_records([record]).imported for record in records] == [1] * 4
    assert client.get_document("manual").text == MANUAL


def test_a_hold_keeps_every_part(local_world, client, grace):
    publish(local_world, client, MANUAL, subjects=["grace"])
    hold = grace.place_hold("case-1")
    client.delete_document("manual")
    local_world.settle()
    kept = [each.data["value"] for each in client.export_hold(hold.id).items if each.type == "document_text"]
    assert sorted(kept) == sorted(each["text"] for each in long_texts.in_parts(MANUAL))


def test_a_reply_is_superseded_only_by_a_change_to_what_it_drew_on(local_world, client):
    text, ada = f"# Refunds\n\nRefunds are accepted within 30 days.\n\n{MANUAL}", local_world.user("ada")
    publish(local_world, client, text)
    local_world.pass_time(1)
    ada.say("s", "How long are refunds accepted?")
    assert "30 days" in ada.context(session_id="s")["retrieved"]
    ada.say("s", "Refunds are accepted within 30 days.", role="assistant")
    ada.post("/v1/sessions/s/archive")
    for edited, is_superseded in [(text.replace("boiler", "door"), False), (text.replace("30 days", "5 days"), True)]:
        publish(local_world, client, edited)
        hits = ada.search("refunds accepted within 30 days")
        assert [hit["superseded"] for hit in hits if hit.get("role") == "assistant"] == [is_superseded]


def test_a_text_past_the_limit_is_refused_before_anything_is_sent(local_world, client):
    with pytest.raises(TooLargeError):
        client.put_document("manual", "é" * (limits.DOCUMENT_BYTES // 2) + "x")
    with pytest.raises(TooLargeError):
        client.put_document_part("manual", "x", {"sha256": "0" * 64, "offset": limits.DOCUMENT_BYTES})
    assert kinds(local_world) == set()

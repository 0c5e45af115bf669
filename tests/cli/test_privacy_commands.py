"""The privacy commands and `doctor`, against a deployment in this process."""

import codecs
import json
import stat
from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from typer.testing import CliRunner

import memsteward.client
from memsteward.adapters.file_signer import FileSigner
from memsteward.cli.main import build_app
from memsteward.errors import InvalidRequestError, NotFoundError, UnavailableError
from tests.support.faults import ALWAYS, faulty_index, faulty_signer
from tests.support.privacy import COUNTS, filled
from tests.support.world import URL, Caller, through_gateway

TEXT = "café 京都 \ud800"


def run(*words, code=0, stdin=None):
    result = CliRunner().invoke(build_app(), [str(word) for word in words], input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def as_json(*words, **options):
    return json.loads(run(*words, "--json", **options))


@pytest.fixture
def world(local_world, monkeypatch, tmp_path):
    """The commands reach it through the client. Background work runs after each request, and a second passes."""
    local_world.network = network = SimpleNamespace(up=True, worker=True)

    def answer(request):
        if not network.up:
            raise httpx.ConnectError("refused")
        response = through_gateway(request)
        if network.worker:
            local_world.pass_time(1)
        return response

    client = partial(memsteward.client.Memsteward, transport=httpx.MockTransport(answer))
    monkeypatch.setattr(memsteward.client, "Memsteward", lambda **options: client(**options | {"retries": 0}))
    for name, value in {"URL": URL, "KEY": local_world.key, "DATA_DIR": tmp_path / "nowhere"}.items():
        monkeypatch.setenv(f"MEMSTEWARD_{name}", str(value))
    monkeypatch.delenv("MEMSTEWARD_USER", raising=False)
    monkeypatch.chdir(tmp_path)
    return local_world


@pytest.fixture
def lines(world):
    ada = world.user("ada")
    ada.say("s", TEXT)
    ada.remember("city", {"name": TEXT, "n": [0.1, 3, True]})
    return run("export", "-u", "ada")


def test_a_user_moves_to_another_tenant_through_a_file(world, tmp_path, monkeypatch):
    ada = filled(world, "ada", "zebrafinch")
    ada.say("long", *map(str, range(25)))
    for _ in range(3):
        ada.say("large", "x" * 1_500_000)
    file = tmp_path / "ada.jsonl"
    run("export", "-u", "ada", "-o", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    records = [json.loads(line) for line in file.read_text().splitlines()]
    assert [record["type"] for record in records] == [record["type"] for record in ada.all("/v1/export")]

    monkeypatch.setenv("MEMSTEWARD_KEY", key := world.tenant("other"))
    assert as_json("import", file, "-u", "ada") == {"imported": len(records) - 1, "skipped": {"not_portable": 1}}
    assert Caller(key, "ada").all("/v1/sessions/large/turns") == ada.all("/v1/sessions/large/turns")
    assert "Imported 0 of" in run("import", file, "-u", "ada")


def test_a_failed_export_leaves_the_earlier_file(world, tmp_path):
    (tmp_path / "out").mkdir()
    (file := tmp_path / "out" / "ada.jsonl").write_text("earlier")
    world.network.up = False
    with pytest.raises(UnavailableError):
        run("export", "-u", "ada", "-o", file)
    assert [path.read_text() for path in file.parent.iterdir()] == ["earlier"]


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


SAVED_AS = {
    "windows": lambda lines: codecs.BOM_UTF8 + lines.replace("\n", "\r\n\r\n").encode(),
    "powershell": lambda lines: lines.encode("utf-16"),
    "list": lambda lines: json.dumps(parsed(lines), indent=2).encode(),
    "pages": lambda lines: "".join(
        json.dumps({"items": [record], "next": None}, ensure_ascii=False) for record in parsed(lines)
    ).encode(errors="backslashreplace"),
    "--json": lambda _: run("export", "-u", "ada", "--json").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_an_export_is_read_however_it_was_saved(world, lines, form):
    assert as_json("import", "-", "-u", "bob", stdin=SAVED_AS[form](lines)) == {"imported": 4, "skipped": {}}
    bob = Caller(world.key, "bob")
    assert bob.get("/v1/memories/city")["value"] == {"name": TEXT, "n": [0.1, 3, True]}
    assert [turn["content"] for turn in bob.all("/v1/sessions/s/turns")] == [TEXT]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-20], "line 4, column"),
        (lambda lines: lines + '{"key": "city"}', "line 5: a record"),
        (lambda lines: lines.replace("0.1", "NaN"), "line 4: NaN"),
        (lambda lines: json.dumps({"items": parsed(lines), "next": "x"}), "last pages"),
        (lambda _: "\n", "no records"),
    ],
)
def test_a_damaged_file_imports_nothing(world, lines, damage, message):
    with pytest.raises(InvalidRequestError, match=message):
        run("import", "-", "-u", "bob", stdin=damage(lines))
    assert Caller(world.key, "bob").all("/v1/export") == []


def test_an_import_that_left_something_out_fails_and_says_what(world, lines):
    world.user("bob").remember("city", "Lisbon")
    assert "Left out 1: different here" in run("import", "-", "-u", "bob", stdin=lines, code=5)


@pytest.fixture
def receipt(world, tmp_path):
    receipt = world.erase(filled(world, "ada", "zebrafinch"), request_id="für-1", block=True)["receipt"]
    (tmp_path / "key.pem").write_text(run("receipts", "key"))
    return receipt


def verify(receipt, code, key="key.pem"):
    return as_json("receipts", "verify", "-", "--key", key, stdin=json.dumps(receipt), code=code)


def test_a_receipt_verifies_offline_and_no_changed_one_does(world, receipt, tmp_path):
    shown = as_json("erasures", "show", receipt["erasure_id"])
    (tmp_path / "key.json").write_text(run("receipts", "key", "--json"), encoding="utf-16")
    assert "Valid" in run("receipts", "verify", "-", stdin=json.dumps(receipt))
    world.network.up = False
    assert verify(receipt, 0) == verify(shown, 0, "key.json") == {"valid": True, "receipt": receipt}
    forged = [receipt | {name: "x"} for name in [*receipt, "added"]]
    forged += [receipt | {"counts": COUNTS | {"turns": 1}}, {k: v for k, v in receipt.items() if k != "subject"}]
    for one in forged:
        assert not verify(one, 1)["valid"]


def test_what_is_no_receipt_or_not_its_key_is_named(world, receipt, tmp_path):
    (tmp_path / "other.pem").write_text(FileSigner(tmp_path / "private.pem").public_key_pem())
    assert "another key" in verify(receipt, 1, "other.pem")["reason"]
    with pytest.raises(InvalidRequestError, match="no public key"):
        verify(receipt, 1, "private.pem")
    with pytest.raises(InvalidRequestError, match="only once it is completed"):
        verify({"status": "running", "receipt": None}, 1)
    with pytest.raises(InvalidRequestError, match="same field twice"):
        run("receipts", "verify", "-", "--key", "key.pem", stdin='{"tenant": "forged", ' + json.dumps(receipt)[1:])


def test_erasures_are_listed_shown_and_unblocked(world, receipt):
    erasure_id = receipt["erasure_id"]
    world.erase(world.user("bob"))
    assert len(as_json("erasures", "list")["items"]) == 2
    for narrowed in (("-u", "ada"), ("--request-id", "für-1")):
        assert [erasure["id"] for erasure in as_json("erasures", "list", *narrowed)["items"]] == [erasure_id]
    assert "für-1" in run("erasures", "list")
    assert receipt["signature"] in run("erasures", "show", erasure_id)
    assert "is lifted" in run("erasures", "unblock", erasure_id)
    assert "has no block" in run("erasures", "unblock", erasure_id)
    world.user("ada")


def test_a_mistyped_data_folder_is_not_an_empty_deployment(tmp_path):
    for command in (("tenants", "list"), ("erasures", "replay")):
        with pytest.raises(NotFoundError, match="not a memsteward data folder"):
            run(*command, "--data-dir", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def checks(*flags, code):
    return {check["check"]: check for check in as_json("doctor", *flags, code=code)["checks"]}


def failed(found):
    assert all(check["advice"] for check in found.values() if check["status"] == "failed")
    return [name for name, check in found.items() if check["status"] == "failed"]


def left_behind(world):
    """But for the tenant's idempotency records and its notes of erased documents, which hold only keyed hashes."""
    hashes = ("idempotency", "erased_document", "erased_sketch")
    items = world.items("data")
    return [item for item in items if item.kind not in hashes or not item.key.partition.startswith("shared#")]


def test_doctor_checks_everything_and_leaves_nothing(world):
    found = checks(code=0)
    assert len(found) == 10
    assert {check["status"] for check in found.values()} == {"ok"}
    assert left_behind(world) == []


def test_doctor_writes_nothing_without_a_server_or_a_fit_key(world, monkeypatch):
    monkeypatch.setenv("MEMSTEWARD_KEY", world.with_roles("admin").key)
    assert failed(checks(code=1)) == ["key"]
    world.network.up = False
    assert "memsteward serve" in run("doctor", code=1)
    assert world.items("data") == []


@pytest.mark.parametrize("limit", [{"agent": "support"}, {"export_and_erase": False}])
def test_doctor_makes_no_user_that_its_key_cannot_erase(world, monkeypatch, limit):
    monkeypatch.setenv("MEMSTEWARD_KEY", world.with_roles("agent", **limit).key)
    assert failed(checks(code=1)) == ["key"]
    assert left_behind(world) == []


def test_doctor_names_a_stopped_worker(world):
    world.network.worker = False
    assert failed(checks("--timeout", 0, code=1)) == ["jobs", "documents", "erasure"]
    world.settle()
    assert left_behind(world) == []


def test_doctor_names_a_signer_that_is_down(world):
    faulty_signer(world).fail("sign", times=ALWAYS)
    found = checks(code=1)
    assert failed(found) == ["erasure"]
    assert "memsteward erase --user memsteward-doctor-" in found["erasure"]["advice"]


def test_doctor_names_an_index_that_finds_nothing_and_still_cleans_up(world):
    faulty_index(world).fail("search", times=ALWAYS)
    assert failed(checks("--timeout", 1, code=1)) == ["documents"]
    assert left_behind(world) == []
    assert checks("--no-documents", code=0)["documents"]["status"] == "skipped"


def test_doctor_passes_a_deployment_without_document_search(world):
    world.backend.open_index = None
    assert checks("--timeout", 30, code=0)["documents"]["detail"] == "The deployment has no document search."

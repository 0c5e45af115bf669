"""A backup obeys what people said no to after it was made."""

import shutil
import sys

import pytest

from memsteward import Memsteward
from memsteward.cli.main import main
from memsteward.environment.private_files import write_private
from memsteward.errors import ConflictError, NotFoundError, UnauthenticatedError, UserErasedError
from memsteward.local.backup import back_up, forget_backup
from memsteward.local.folder import remember_settings
from memsteward.local.index_homes import HOMES_FILE, Home, Homes
from memsteward.local.restoring import opening
from memsteward.runtime.settings import Settings
from memsteward.workflows.erasure import tenants, walks
from tests.support.privacy import in_files
from tests.support.server import eventually, running_server


def opened(folder, user=None):
    return Memsteward.embedded(folder, embedder="none", user=user)


def remember(client, user, value):
    person = client.for_user(user)
    person.put_consent(memories=True, episodes=True)
    person.put_memory("pet", value)
    return person


def pets(client, user):
    return [memory.value for memory in client.for_user(user).list_memories().items]


def erase(client, user, **how):
    person = client.for_user(user)
    return person.wait_for_receipt(person.request_erasure(**how))


@pytest.fixture
def live(tmp_path):
    with opened(tmp_path / "live") as client:
        for user, pet in {"ada": "quokka", "bob": "axolotl", "cy": "narwhal"}.items():
            remember(client, user, pet)
        yield client


@pytest.fixture
def monday(live, tmp_path):
    back_up(tmp_path / "live", tmp_path / "monday")
    return tmp_path / "monday"


def test_what_a_member_took_back_from_a_project_stays_gone(live, tmp_path):
    live.put_project("acme", members_write="direct")
    for user in ("ada", "bob", "cy"):
        live.for_user(user).create_proposal(f"from-{user}", f"The office of {user}", scope="project:acme")
    back_up(tmp_path / "live", tmp_path / "monday")
    erase(live, "ada")
    live.for_user("bob").put_consent(memories=False)
    with running_server(tmp_path / "monday") as server, Memsteward(server.url, server.key) as restored:
        assert [memory.key for memory in restored.list_memories(scope="project:acme").items] == ["from-cy"]


def test_an_erased_members_gift_is_not_served_while_the_purge_waits(live, tmp_path, monkeypatch):
    live.put_project("acme", members_write="direct")
    live.for_user("ada").create_proposal("office", "The office is in Leeds", scope="project:acme")
    back_up(tmp_path / "live", tmp_path / "monday")
    erase(live, "ada")
    monkeypatch.setattr(walks, "walk", lambda _: 60)
    monkeypatch.setattr(opening, "_PURGE_SECONDS", 0)
    with opened(tmp_path / "monday") as restored:
        assert restored.list_memories(scope="project:acme").items == []


def test_deletes_and_restrictions_stand(live, tmp_path):
    def publish(name, groups):
        live.approve_document(name, live.put_document(name, text=f"Pay is {name}", groups=groups).etag)

    def views(client, key):
        readers = [Memsteward(client.url, key, user="ada", groups=[group]) for group in ("hr", "sales")]
        return [
            (
                sorted(each.key for each in reader.list_memories(scope="org").items),
                sorted(each.id for each in reader.list_documents().items),
            )
            for reader in readers
        ]

    key = live.create_key(roles=["agent"]).key
    for name, groups in {"open": [], "both": ["hr", "sales"], "same": ["sales"]}.items():
        live.put_memory(name, "Pay", scope="org", groups=groups)
        publish(name, groups)
    live.put_project("acme", groups=["hr", "sales"])
    live.put_notebook_entry("acme", "pay", kind="term", text="Pay", scope="project")
    back_up(tmp_path / "live", tmp_path / "monday")
    for name, groups in {"open": ["hr"], "both": ["hr"], "same": ["sales"]}.items():
        live.put_memory(name, "Pay", scope="org", groups=groups)
        publish(name, groups)
    live.put_project("acme", groups=["hr"])
    live.put_notebook("acme", groups=["hr"])
    live.for_user("bob").forget_memory("pet")
    with running_server(tmp_path / "monday") as server, Memsteward(server.url, server.key) as restored:
        assert views(restored, key) == [(["both"], []), (["same"], ["same"])]
        assert restored.list_projects().items[0].groups == ["hr"]
        assert restored.get_notebook("acme", scope="project").groups == ["closed-by-restore"]
        assert (pets(restored, "ada"), pets(restored, "bob")) == (["quokka"], [])


def test_an_erasure_a_withdrawal_and_a_revocation_stand(live, tmp_path):
    revoked, rotated, kept = (live.create_key(roles=["agent"]) for _ in range(3))
    for name in ("wombats", "otters"):
        live.approve_document(name, live.put_document(name, title=name, text=f"Feed the {name}").etag)
    back_up(tmp_path / "live", tmp_path / "monday")
    receipt = erase(live, "ada", block=True, request_id="ticket-1")
    live.for_user("bob").put_consent(memories=False)
    live.revoke_key(revoked.id)
    live.rotate_key(rotated.id, grace_seconds=0)
    live.revoke_document("wombats")

    with running_server(tmp_path / "monday") as server, Memsteward(server.url, kept.key) as restored:
        assert in_files(server.data_dir, "quokka") == in_files(server.data_dir, "axolotl") == []
        assert [pets(restored, user) for user in ("ada", "bob", "cy")] == [[], [], ["narwhal"]]
        consent = restored.for_user("bob").get_consent()
        assert (consent.memories, consent.episodes, consent.history[-1].memories) == (False, True, False)
        with pytest.raises(UserErasedError):
            remember(restored, "ada", "quokka")
        for key in (revoked, rotated):
            with Memsteward(server.url, key.key) as client, pytest.raises(UnauthenticatedError):
                client.whoami()
        with Memsteward(server.url, server.key) as owner:
            assert [each.receipt for each in owner.list_erasures(request_id="ticket-1").items] == [receipt]
            assert [owner.get_document(name).status for name in ("wombats", "otters")] == ["revoked", "approved"]


def test_consenting_again_brings_nothing_back(live, monday):
    live.for_user("bob").put_consent(memories=False)
    live.for_user("bob").put_consent(memories=True)
    with opened(monday) as restored:
        assert (pets(restored, "bob"), restored.for_user("bob").get_consent().memories) == ([], True)


def test_a_hold_keeps_what_an_erasure_would_destroy_until_its_release(live, monday):
    hold = live.for_user("ada").place_hold("case-1")
    live.for_user("ada").request_erasure()
    with opened(monday) as restored:
        assert [(each.id, each.user) for each in restored.list_holds().items] == [(hold.id, "ada")]
        assert pets(restored, "ada") == []
        assert in_files(monday, "quokka")
    live.release_hold(hold.id)
    with opened(monday) as restored:
        assert restored.list_holds().items == []
        assert in_files(monday, "quokka") == []


def test_opening_it_again_takes_later_news_and_keeps_its_own_changes(live, monday):
    erase(live, "ada")
    live.for_user("bob").put_consent(memories=False)
    with opened(monday) as restored:
        remember(restored, "ada", "tapir")
        remember(restored, "bob", "okapi")
        key = restored.create_key(roles=["agent"])
        hold = restored.for_user("bob").place_hold("case-2")
    erase(live, "cy")
    with opened(monday) as restored:
        assert [pets(restored, user) for user in ("ada", "bob", "cy")] == [["tapir"], ["okapi"], []]
        assert key.id in [each.id for each in restored.list_keys().items]
        assert [each.id for each in restored.list_holds().items] == [hold.id]


def test_a_second_restore_obeys_the_first(monday, tmp_path):
    back_up(tmp_path / "live", tmp_path / "tuesday")
    with opened(tmp_path / "tuesday") as restored:
        erase(restored, "ada")
    with opened(monday) as restored:
        assert (pets(restored, "ada"), pets(restored, "bob")) == ([], ["axolotl"])


def test_a_deleted_tenant_and_an_ended_default_consent_stay_gone(local_world, tmp_path):
    world = local_world
    world.user("zed", key=world.tenant("globex")).remember("pet", "pangolin")
    world.owner.patch("/v1/settings", {"consent_by_default": {"memories": True}})
    world.user("ada", consent=False).remember("pet", "quokka")
    world.user("bob").remember("pet", "axolotl")
    back_up(world.data_dir, tmp_path / "monday")
    tenants.delete_tenant(world.backend, "globex")
    world.owner.patch("/v1/settings", {"consent_by_default": {"memories": False}})
    world.settle()
    opened(tmp_path / "monday").close()
    assert [bool(in_files(tmp_path / "monday", pet)) for pet in ("pangolin", "quokka", "axolotl")] == [0, 0, 1]


@pytest.mark.parametrize(
    ("fate", "reason"),
    [("moved", "No such file"), ("replaced", "another deployment"), ("damaged", "cannot be used"), ("same", "itself")],
)
def test_without_its_ledger_a_backup_does_not_open(live, monday, tmp_path, fate, reason):
    live.close()
    source = tmp_path / "live"
    source.rename(tmp_path / "elsewhere")
    if fate == "replaced":
        opened(source).close()
    elif fate == "damaged":
        source.mkdir()
        (source / "tables.db").write_bytes(b"not a database" * 99)
    elif fate == "same":
        monday = monday.rename(source)
    with pytest.raises(ConflictError, match=f"{reason}.*--ledger.*--accept-stale-ledger"):
        opened(monday)


def test_commands_refuse_too_until_the_operator_has_chosen(live, monday, tmp_path, monkeypatch, capsys):
    erase(live, "ada")
    live.close()
    shutil.copytree(monday, tmp_path / "twin")
    (tmp_path / "live").rename(tmp_path / "elsewhere")
    for command in (["serve"], ["serve", "--ledger", str(tmp_path / "twin")], ["tenants", "key", "local"]):
        monkeypatch.setattr(sys, "argv", ["memsteward", *command, "--data-dir", str(monday)])
        with pytest.raises(SystemExit, match="5"):
            main()
        assert "--accept-stale-ledger" in capsys.readouterr().err
    for folder, flags, found in (
        (monday, ["--ledger", str(tmp_path / "elsewhere")], []),
        (tmp_path / "twin", ["--accept-stale-ledger"], ["quokka"]),
    ):
        with running_server(folder, *flags):
            pass
        with opened(folder) as restored:
            assert pets(restored, "ada") == found


def test_a_backup_leaves_the_original_folders_opensearch_alone(live, tmp_path):
    live.approve_document("care", live.put_document("care", title="Care", text="Feed the wombats").etag)
    live.wait_until_indexed("care")
    live.close()
    source, elsewhere = (
        tmp_path / "live",
        Settings(search_kind="plain", search_url="http://127.0.0.1:9", embedder="none"),
    )
    next(source.glob("passages-*.db")).unlink()
    remember_settings(source, elsewhere)
    write_private(source / HOMES_FILE, Homes(current=Home.of(elsewhere)).model_dump())
    back_up(source, tmp_path / "monday")
    with opened(tmp_path / "monday") as restored:
        assert [hit.id for hit in eventually(lambda: restored.search("wombats").items)] == ["care"]


def test_a_receipt_names_no_lapse_while_a_backup_is_known(live, monday, tmp_path):
    source = tmp_path / "live"
    with pytest.raises(ConflictError, match="Delete it first"):
        forget_backup(source, monday)
    monday.rename(tmp_path / "offsite")
    assert erase(live, "ada").backups_lapse_at is None
    with pytest.raises(NotFoundError, match="monday"):
        forget_backup(source, tmp_path / "typo")
    forget_backup(source, monday)
    receipt = erase(live, "bob")
    assert receipt.backups_lapse_at == receipt.completed_at

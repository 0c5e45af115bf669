"""Stories that cross forgetting, projects, tool loops, holds, erasure and restores."""

import json
import time

import pytest

from memsteward.errors import UnauthenticatedError, UserErasedError
from memsteward.local.backup import back_up
from memsteward.testing import Deployment
from tests.local.test_restore import opened

SECRET = "Tom Reyes is being let go."


@pytest.fixture
def site():
    with Deployment() as deployment:
        deployment.client().put_project("acme", members_write="direct")
        yield deployment


def member(site, name):
    person = site.client(name)
    person.put_consent(memories=True, episodes=True)
    return person


def write_for_colleagues(author, where):
    if where == "entry":
        author.put_notebook_entry("acme", "freeze", kind="term", text=f"We ship in May. {SECRET}", scope="project")
    else:
        run = author.open_run("acme", scope="project")
        author.close_run("acme", run.id, task=f"We ship in May. {SECRET}", next="Test", scope="project")


@pytest.mark.parametrize("where", ["entry", "status"])
def test_a_colleagues_forget_ends_a_sealed_context(site, where):
    ada, bob = member(site, "ada"), member(site, "bob")
    write_for_colleagues(ada, where)
    first = bob.context(500, query="When do we ship?", project="acme", sealed="")
    assert SECRET in first.system
    site.advance(1)
    ada.forget(phrases=["Tom Reyes"])
    again = bob.context(500, query="When do we ship?", project="acme", sealed=first.sealed)
    assert ("We ship in May." in again.system, "Reyes" in again.system) == (True, False)


def test_an_erasure_ends_a_sealed_context_that_quotes_a_replaced_gift(site):
    ada, bob = member(site, "ada"), member(site, "bob")
    ada.create_proposal("database", "The database is Postgres", scope="project:acme")
    first = bob.context(500, query="Which database?", project="acme", sealed="")
    assert "Postgres" in first.retrieved
    site.advance(1)
    bob.create_proposal("database", "The database is MySQL", scope="project:acme")
    assert "Postgres" in bob.context(500, query="Which database?", project="acme", sealed=first.sealed).retrieved
    ada.request_erasure()
    assert "Postgres" not in bob.context(500, query="Which database?", project="acme", sealed=first.sealed).retrieved


def test_a_forgotten_label_is_in_no_list_of_namespaces(site):
    def listed(*prefix):
        return [each.namespace for each in ada.list_store_namespaces(prefix=prefix).items]

    ada = member(site, "ada")
    for label in ("tom_reyes", "lunch"):
        ada.put_store_item(["notes", label], "first", {"text": "Call back"})
    site.advance(1)
    ada.forget(phrases=["Tom Reyes"])
    assert listed() == [["notes", "lunch"]]
    assert listed("notes", "tom_reyes") == [["notes", "tom_reyes"]]
    site.advance(1)
    ada.put_store_item(["notes", "tom_reyes"], "second", {"text": "He is back"})
    assert len(listed()) == 2


@pytest.mark.parametrize("where", ["entry", "status"])
def test_what_an_erased_author_had_forgotten_stays_so_in_a_restore(tmp_path, where):
    with opened(tmp_path / "live", "ada") as ada:
        write_for_colleagues(ada, where)
        back_up(tmp_path / "live", tmp_path / "monday")
        ada.forget(phrases=["Tom Reyes"])
        ada.wait_for_receipt(ada.request_erasure())
    with opened(tmp_path / "monday", "bob") as bob:
        book = json.dumps(bob.get_notebook("acme", scope="project").model_dump(mode="json"))
    assert ("We ship in May." in book, "Reyes" in book) == (True, False)


def test_a_token_that_has_signed_out_stays_so_in_a_restore(tmp_path):
    class Issuer:
        def claims(self, _token):
            return {"tenant": "local", "sub": "ada", "exp": time.time() + 600}

    def signed_in(site, token):
        site.backend.token_verifier = Issuer()
        return site.client(key=token)

    with Deployment(tmp_path / "live", tenant="local") as site:
        back_up(tmp_path / "live", tmp_path / "monday")
        signed_in(site, "first.token.x").revoke_current_key()
    for number in range(2):
        with Deployment(tmp_path / "monday", tenant=f"other-{number}") as site:
            assert signed_in(site, "second.token.x").list_memories().items == []
            with pytest.raises(UnauthenticatedError):
                signed_in(site, "first.token.x").list_memories()


@pytest.mark.parametrize("is_in_backup", [False, True])
def test_a_restore_does_not_undo_the_erasure_of_a_later_subject(tmp_path, is_in_backup):
    with opened(tmp_path / "live", "tom") as tom:
        if is_in_backup:
            tom.approve_document("case", tom.put_document("case", text=SECRET).etag)
        back_up(tmp_path / "live", tmp_path / "monday")
        tom.put_document("case", text=SECRET, subjects=["tom"])
        tom.wait_for_receipt(tom.request_erasure())
    with opened(tmp_path / "monday") as restored:
        assert restored.list_documents().items == []
        for name in ("case", "renamed"):
            with pytest.raises(UserErasedError):
                restored.put_document(name, text=SECRET)
        restored.put_document("case", text="Nobody is let go.", subjects=[])
    with opened(tmp_path / "monday") as restored:
        assert restored.get_document("case").text == "Nobody is let go."


@pytest.mark.parametrize("deleted_on_day", [0, 40])
def test_a_deleted_turn_stays_out_of_a_history_that_outlives_its_session(site, deleted_on_day):
    ada, history = member(site, "ada"), ["We ship in May.", SECRET, "I like tea."]
    ada.append_turns("s", [{"role": "user", "content": text} for text in history])
    ada.archive_session("s")
    site.advance(deleted_on_day * 86_400)
    ada.delete_turn("s", 2)
    site.advance(40 * 86_400)
    assert ada.screen_history("s", history).texts == ["We ship in May.", "[withheld]", "I like tea."]
    ada.append_turns("s", [{"role": "user", "content": "Back again."}])
    shown = ada.screen_history("s", [*history, "Back again."]).texts
    assert shown == ["We ship in May.", "[withheld]", "I like tea.", "Back again."]


def test_a_cascade_ends_a_sealed_context_that_quotes_an_earlier_version(site):
    ada = member(site, "ada")
    ada.append_turns("s", [{"role": "user", "content": "I keep ferrets."}])
    ada.put_memory("pets", "Keeps ferrets", sources=[{"session_id": "s", "seq": 1}])
    first = ada.context(500, query="Which pets?", sealed="")
    ada.put_memory("pets", "Keeps owls")
    assert "ferrets" in ada.context(500, query="Which pets?", sealed=first.sealed).retrieved
    ada.delete_turn("s", 1, cascade=True)
    assert "ferrets" not in ada.context(500, query="Which pets?", sealed=first.sealed).retrieved


def test_a_withheld_turn_stays_out_of_a_history_that_outlives_its_session(site):
    ada, history = member(site, "ada"), ["It came back last night.", "I like tea."]
    ada.append_turns("s", [{"role": "user", "content": text} for text in history])
    ada.archive_session("s")
    ada.put_memory("health", "Has asthma", sources=[{"session_id": "s", "seq": 1}])
    ada.forget_memory("health")
    shown = ada.screen_history("s", history).texts
    site.advance(40 * 86_400)
    assert ada.screen_history("s", history).texts == shown == ["[withheld]", "I like tea."]
    assert ada.screen_history("s", ["Summary: it is back.", "I like tea."]).texts == shown

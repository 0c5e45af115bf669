"""A sync never widens who may read."""

import shutil
from pathlib import Path

import pytest

from memsteward.models.ids import encode_id
from tests.cli.test_docs_folder import write
from tests.support.command_line import command_line

PAY = "# Pay\n\nEngineers are paid between 60 and 90 thousand, and reviews are held each March.\n"
SYNC = ("docs", "add", "help", "--approve", "--prune", "--yes", "--no-wait")


@pytest.fixture
def run(local_world, monkeypatch, capsys, tmp_path):
    write(tmp_path / "repo/help", {"faq.md": "Open from nine.", "internal/pay.md": PAY, "internal/keys.md": "Rotate."})
    monkeypatch.chdir(tmp_path / "repo")
    run = command_line(local_world, monkeypatch, capsys)
    run("docs", "add", "help/internal", "--group", "staff", "--approve", "--no-wait")
    run(*SYNC)
    return run


@pytest.fixture
def served(local_world):
    """By path, the groups of each version in use."""

    def served():
        in_use = (each for each in local_world.owner.all("/v1/documents") if each["approved_version"])
        return {each["id"].removeprefix("help/"): each["approved_groups"] for each in in_use}

    return served


def forget_the_folders_groups(world):
    """As an earlier release left it."""
    world.owner.put(f"/v1/document-folders/{encode_id('help/internal')}", {"groups": []})


@pytest.mark.parametrize("known_by_documents_alone", [False, True])
def test_new_renamed_and_edited_files_are_restricted_like_their_folder(
    run, served, local_world, known_by_documents_alone
):
    if known_by_documents_alone:
        forget_the_folders_groups(local_world)
    Path("help/internal/keys.md").unlink()
    new = ["internal/vault.md", "internal/deep/er/plan.md"]
    write("help", {name: f"All about {name}" for name in [*new, "hours.md"]} | {"internal/pay.md": "Rewritten"})
    before = local_world.items()
    plan = run(*SYNC, "--dry-run").err
    assert local_world.items() == before
    assert "added     help/internal/vault.md, for staff (restricted like its folder)" in plan
    assert run(*SYNC).err == plan
    assert served() == {"faq.md": [], "hours.md": [], **{name: ["staff"] for name in [*new, "internal/pay.md"]}}


def test_an_emptied_folder_stays_restricted(run, served):
    shutil.rmtree("help/internal")
    run(*SYNC)
    write("help", {"internal/later.md": "Later"})
    run(*SYNC)
    assert served() == {"faq.md": [], "internal/later.md": ["staff"]}


def test_a_renamed_folder_stays_restricted_with_its_edited_and_new_files(run, served):
    Path("help/internal").rename("help/private")
    write("help/private", {"pay.md": PAY + "Interns get less.\n", "new.md": "New"})
    run(*SYNC)
    assert served() == {"faq.md": [], **{f"private/{name}.md": ["staff"] for name in ("pay", "keys", "new")}}


def test_a_file_that_is_moved_or_copied_takes_the_narrower_readers(run, served):
    Path("help/faq.md").rename("help/internal/faq.md")
    shutil.copy("help/internal/keys.md", "help/copy.md")
    Path("help/internal/pay.md").unlink()
    write("help", {"wages.md": PAY.replace("March", "April")})
    assert "restricted like help/internal/pay.md" in run(*SYNC).err
    assert served() == {name: ["staff"] for name in ("internal/faq.md", "internal/keys.md", "copy.md", "wages.md")}


def test_a_file_that_moves_in_does_not_open_a_restricted_folder_for_a_new_one(run, served):
    write("help/board", {"minutes.md": "The merger is agreed."})
    run("docs", "add", "help/board", "--group", "board", "--approve", "--no-wait")
    write("help/board/2027", {"plan.md": "Close the plant."})
    Path("help/internal/pay.md").rename("help/board/2027/pay.md")
    assert "the files that moved in beside it have other readers" in run(*SYNC).err
    assert served() == {"faq.md": [], "internal/keys.md": ["staff"], "board/minutes.md": ["board"]}


def test_a_restricted_file_that_replaces_an_open_one_waits(run, local_world):
    Path("help/internal/pay.md").replace("help/faq.md")
    for _ in range(2):
        assert "the text of a document with fewer readers" in run(*SYNC).err
    local_world.settle()
    assert local_world.user("eve").search("engineers paid") == []


def test_a_file_that_could_be_a_restricted_one_rewritten_waits_for_a_person(run, served):
    Path("help/internal/pay.md").unlink()
    write("help", {"wages.md": "Salary bands: 60 to 90."})
    for options in (["--dry-run"], [], []):
        assert "it stays a draft, because a document with groups" in run(*SYNC, *options).err
    write("help", {"wages.md": "Salary bands: 60 to 95."})
    run(*SYNC)
    assert "wages.md" not in served()
    run("docs", "approve", "help/wages.md", "--no-wait")
    assert run(*SYNC).out == "3 unchanged. 3 approved.\n"


def test_a_new_file_among_differently_restricted_ones_waits(run, served):
    write("help", {"board.md": "Minutes"})
    run("docs", "add", "help/board.md", "--group", "board", "--approve", "--no-wait")
    write("help", {"new.md": "New"})
    assert "have different readers" in run(*SYNC).err
    assert "new.md" not in served()
    run("docs", "add", "help/new.md", "--everyone")
    run(*SYNC)
    assert (served()["new.md"], served()["board.md"]) == ([], ["board"])


def test_groups_for_a_folder_leave_a_restricted_subfolder_alone(run, served):
    write("help", {"internal/new.md": "New"})
    for groups in (["customers"], ["customers", "partners"]):
        assert "it keeps its own groups" in run(*SYNC, *(f"--group={group}" for group in groups)).err
        assert served() == {"faq.md": groups, **{f"internal/{name}.md": ["staff"] for name in ("pay", "keys", "new")}}
    run(*SYNC, "--everyone")
    write("help", {"internal/newer.md": "Newer"})
    run(*SYNC)
    assert list(served().values()) == [[]] * 5


def test_a_sync_does_not_approve_a_draft_that_is_more_open(run, served, local_world):
    local_world.owner.put(f"/v1/documents/{encode_id('help/internal/pay.md')}", {"text": PAY, "groups": []})
    assert "open to more readers" in run(*SYNC).err
    assert served()["internal/pay.md"] == ["staff"]


@pytest.mark.parametrize("field", ["groups: [hr, 7]", "groups: hr, 7", "Groups:\n  - hr\n  - '7'"])
def test_front_matter_restricts_and_does_not_widen(run, served, field):
    write("help", {"faq.md": f"---\n{field}\n---\nNine.", "hours.md": "Open"})
    run(*SYNC)
    assert (served()["faq.md"], served()["hours.md"]) == (["hr", "7"], [])
    for text in ("Ten.", "---\ngroups: []\n---\nTen.", "---\ngroups: [hr, all]\n---\nTen."):
        write("help", {"faq.md": text})
        for _ in range(2):
            run(*SYNC)
            assert served()["faq.md"] == ["hr", "7"]


@pytest.mark.parametrize(
    "text",
    ["---\ngroups: [hr\n---\nA", "\n---\ngroups: [hr]\n---\nA", "---\ngroups: hr\n\nA", "---\ngroups: {a: b}\n---\nA"],
)
def test_a_restriction_that_cannot_be_read_refuses_the_file(run, served, text):
    write("help", {"new.md": text})
    assert "`groups`" in run(*SYNC, code=6).err
    assert "new.md" not in served()


def test_an_erased_document_that_is_renamed_and_edited_stays_a_draft(run, served, local_world):
    review = (
        "Bob Reyes missed four deadlines in spring. His manager gave him a written warning in May. He has appealed."
    )
    write("help", {"bob.md": review})
    run(*SYNC)
    local_world.owner.put(f"/v1/documents/{encode_id('help/bob.md')}", {"text": review, "subjects": ["bob"]})
    local_world.erase(local_world.user("bob"))
    Path("help/bob.md").unlink()
    edited = "# Review\n\n" + review.replace("four", "five").replace("He has appealed", "The appeal failed")
    write("help", {"people/reyes.md": edited, "lunch.md": "The canteen closes in May. It opens again in spring."})
    for options in (["--dry-run"], [], []):
        assert run(*SYNC, *options).err.count("much like a document that an erasure removed") == 1
    assert ("people/reyes.md" in served(), "lunch.md" in served()) == (False, True)


def test_a_sync_does_not_bring_back_what_an_erasure_removed(run, served, local_world):
    local_world.owner.put(f"/v1/documents/{encode_id('help/internal/pay.md')}", {"text": PAY, "subjects": ["bob"]})
    Path("help/internal/pay.md").unlink()
    write("help", {"internal/bob.md": PAY + "Bob gets 70.\n"})
    run(*SYNC)
    local_world.erase(local_world.user("bob"))
    shutil.copy("help/internal/bob.md", "help/copy.md")
    write("help", {"internal/bob.md": "Bob gets 75."})
    for options in (["--dry-run"], ["--after-erasure"], []):
        assert run(*SYNC, *options).err.count("an erasure removed it") == 2
    assert not local_world.stores("Bob gets")

    assert "give --group or --everyone" in run("docs", "add", "help/copy.md", "--after-erasure", code=6).err
    run("docs", "add", "help/internal/bob.md", "--after-erasure", "--approve", "--no-wait")
    assert served() == {"faq.md": [], "internal/keys.md": ["staff"], "internal/bob.md": ["staff"]}

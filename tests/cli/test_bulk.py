"""Requests in bulk, holds and the readable export, from the command line."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest

from memsteward.cli import bulk_erasure
from memsteward.cli.id_files import read_ids
from memsteward.domain import readable_export
from memsteward.errors import InvalidRequestError
from memsteward.models.privacy import ExportRecord, PagePiece
from tests.support.command_line import command_line
from tests.support.privacy import filled, is_signed

IDS = ["ada", "Muñoz, José", "007"]


@pytest.fixture
def run(local_world, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    run = command_line(local_world, monkeypatch, capsys)
    monkeypatch.setattr(bulk_erasure, "time", SimpleNamespace(sleep=local_world.pass_time))
    return run


def report(folder):
    with Path(folder, "report.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'ada\r\n"Muñoz, José"\r\n\r\n007 \r\nada',
        'User ID\nada\n"Muñoz, José"\n007\n',
        "Name;user_id;\nA;ada;\nB;Muñoz, José;\n;;\nC;007;\n",
        'sep=;\r\n"id";"note"\r\n"ada";"a\r\nb"\r\n"Muñoz, José";""\r\n"007";""\r\n',
        "Leavers in May\n\nuser;name\nada;A\nMuñoz, José;B\n007;C",
        "id\tuser\r1\tada\r2\tMuñoz, José\r3\t007\r",
        '\n```csv\nuser\nada\n"Muñoz, José"\n007\n```\n',
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text, encoding):
    (file := tmp_path / "ids.csv").write_bytes(text.encode(encoding))
    assert [entry.user for entry in read_ids(file, None, "cp1252" if encoding == "cp1252" else None)] == IDS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no ids"),
        ("user\n", "no ids"),
        ("name;mail\nAda;a@b", "line 1: there is more than one column"),
        ("user\nada\nDoe, Jane", "line 3: more cells"),
        ("user,note\nada,x\n,y", "line 3: the row has no user id"),
        ("user\n1.23457E+15", "rounded"),
        ('ada\n"bob\ncy', "quotes"),
        ("Leavers\nuser\nada", "line 2 looks like a heading"),
        ("Erase these:\n```\nada\n```", "line 2: this is the fence"),
        ("x" * 600, "line 1"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(tmp_path, text, cause):
    (file := tmp_path / "ids.csv").write_text(text)
    with pytest.raises(InvalidRequestError, match=cause):
        read_ids(file, None, None)


def test_a_bulk_erasure_reports_each_id_and_goes_on_after_a_hold(run, local_world):
    world = local_world
    ada, _, _ = (world.user(user) for user in ("ada", "ada@work", "cy"))
    hold = run("holds", "place", "-u", "cy", "--reference", "case-1", "--json").json["id"]
    Path("ids.csv").write_text("user,request_id\nada,t-1\nada@work,t-1\n=1+1,\ncy,\n")
    command = ("erase", "--file", "ids.csv", "-o", "out", "--yes")
    assert "Matched nobody: =1+1." in run(*command, code=5).err
    rows = report("out")
    assert [(row["user"], row["result"]) for row in rows] == [
        ("ada", "erased"),
        ("ada@work", "erased"),
        ("'=1+1", "MATCHED NOBODY"),
        ("cy", "held"),
    ]
    receipts = [json.loads(Path("out", row["receipt"]).read_text()) for row in rows[:2]]
    assert [(each["request_id"], is_signed(world, each)) for each in receipts] == [("t-1", True)] * 2
    assert receipts[0]["subject"] != receipts[1]["subject"]
    assert "consent_change" in run("holds", "export", hold).out
    assert "case-1" in run("holds", "list").out

    ada.say("s", "A new start.")
    run("holds", "release", hold, "--yes")
    run(*command)
    assert (report("out")[:3], report("out")[3]["result"]) == (rows[:3], "erased")
    assert len(ada.all("/v1/sessions")) == 1
    assert [user["id"] for user in run("users", "--json").json["items"]] == ["ada"]
    assert "hold.released" in run("audit", "--user", "cy", "--action", "hold", "--since", "2020-01-01").out
    Path("ids.csv").write_text("ada")
    assert "another request" in run(*command, code=5).err


def test_a_bulk_export_writes_both_forms_and_resumes(run, local_world):
    for user in ("../ada", "ada"):
        local_world.user(user).remember("name", f"I am {user}.")
    Path("ids.csv").write_text("../ada\nnobody\nada\n")
    run("export", "--file", "ids.csv", "-o", "out")
    rows = report("out")
    assert [(row["result"], row["records"]) for row in rows] == [
        ("exported", "2"),
        ("MATCHED NOBODY", "0"),
        ("exported", "2"),
    ]
    assert all("I am ../ada." in Path("out", rows[0][form]).read_text() for form in ("file", "page"))
    Path("out", rows[2]["file"]).unlink()
    run("export", "--file", "ids.csv", "-o", "out")
    assert (report("out"), len(local_world.owner.all("/v1/audit?action=export"))) == (rows, 5)


def test_an_officer_corrects_and_forgets_a_memory(run, local_world, monkeypatch):
    (ada := local_world.user("ada")).remember("city", "Olso")
    monkeypatch.setenv("MEMSTEWARD_KEY", local_world.with_roles("privacy").key)
    run("memories", "put", "city", "Oslo", "-u", "ada")
    assert ada.get("/v1/memories/city")["value"] == "Oslo"
    run("memories", "forget", "city", "-u", "ada", "--yes")
    assert ada.all("/v1/memories") == []


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_readable_export_is_the_same_from_the_server_and_keeps_text_as_text(run, local_world):
    ada, markup = filled(local_world, "ada", "zebrafinch"), "</bdi><script>x()</script><img src=x>&amp;"
    ada.say("s", *(f"turn {number}." for number in range(3, 12)), markup, "<" * 300_000)
    run("export", "-u", "ada", "-o", "ada.jsonl", "--html")
    html = Path("ada.html").read_text(encoding="utf-8")
    assert html == readable_export.join(PagePiece(**piece) for piece in ada.all("/v1/export/readable?limit=25"))
    page = Page(html)
    assert (markup in page.text, "<" * 300_000 in page.text, page.tags & {"script", "img"}) == (True, True, set())
    assert page.text.index("Conversations") < page.text.index("turn 9.") < page.text.index("turn 10.")
    assert html.count("<article>") == len(Path("ada.jsonl").read_text().splitlines())


def test_the_readable_export_shows_a_type_that_it_does_not_know():
    page = Page(readable_export.render([ExportRecord(type="voice_<b>note", data={"said": ["hi", {"n": 0}]})]))
    assert ("Voice <b>note" in page.text, "SaidhiN0" in page.text, "b" in page.tags) == (True, True, False)

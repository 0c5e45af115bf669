import json
import re
from pathlib import Path

import pytest

from tests.support.command_line import command_line

GUIDE = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text()


@pytest.fixture
def run(local_world, monkeypatch, capsys, tmp_path):
    command = command_line(local_world, monkeypatch, capsys)

    def evaluate(text, *arguments, code=0, encoding="utf-8"):
        (tmp_path / "questions").write_text(text, encoding)
        return command("eval", tmp_path / "questions", *arguments, code=code)

    return evaluate


def test_questions_are_scored_against_the_server_and_nothing_is_written(local_world, run):
    ada = local_world.user("ada")
    ada.remember("drink", "Likes oolong tea")
    ada.say("s", "The lease ends\nin May. " + "It is a long story. " * 12)
    ada.post("/v1/sessions/s/archive")
    local_world.settle()
    questions = [
        {"query": "oolong tea", "memories": ["drink", "absent"], "kind": "half"},
        {"query": "lease ends", "evidence": [["s", 1]], "phrases": ["ends in may"], "answer": "May"},
        {"query": "capital of Peru", "nothing": True},
        {"query": "oolong tea", "nothing": True},
    ]
    text, before = "\r\n".join(map(json.dumps, questions)), local_world.items("data")
    report = run(text, "-u", "ada", "--budget", 2000, "--budget", 5, "--json", encoding="utf-8-sig").json
    assert (report["recall"], report["mrr"], report["kinds"]["half"]["recall"]) == (0.75, 1, 0.5)
    assert [(each["recall"], each["left_empty"]) for each in report["contexts"]] == [(0, 1), (0.75, 0.5)]
    assert [miss["missing"] for miss in report["misses"]] == [["memory absent"], []]
    assert re.search(r"Found in the top 10 +75.0% +50.0%", run(text, "-u", "ada").out)
    assert local_world.items("data") == before


def test_the_guides_set_is_loaded_apart_from_the_server(local_world, run):
    report = run(re.findall(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1], "--embedder", "none", "--json").json
    assert (report["recall"], report["misses"]) == (1, [])
    assert not local_world.stores("pnpm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no questions"),
        ('{"query": "a", "nothing": true}\n{"query": "b", "memorys": ["k"]}', "line 2: .*give `evidence`"),
        ('[{"query": "a", "evidence": ["s"]}]', "entry 1: evidence.0"),
        ('{"query": ', "not JSON"),
        ('{"sessions": [{"id": "s", "turns": [{}]}], "questions": [{"query": "a", "nothing": true}]}', "session s"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(run, text, message):
    assert re.search(message, run(text, "--embedder", "none", code=6).err)

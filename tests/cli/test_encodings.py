import json
from pathlib import Path

import pytest

from memsteward.readers.text import WESTERN, UndecodableError, decode_text
from memsteward.version import __version__
from tests.support.command_line import command_line

POLISH = "Zażółć gęślą jaźń.\n"


@pytest.fixture
def run(local_world, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return command_line(local_world, monkeypatch, capsys)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["5 €", "ab", "½ × ¾ ± 2°", "✅❌🎉🎉 ok", "┌──┐\n│é │\n└──┘", "charset=koi8-r café"])
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    decoded = decode_text(text.encode(encoding))
    assert (decoded.text, decoded.warning) == (text, None)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1252") for text in ("Muñoz\n", "Café", "São João", "Åsa Öberg", "Price: £5\n", '{"a":"é"}')),
        ("It’s the team’s rule that a release waits for the second review.\n", "cp1252"),
        ("Síť není dostupná, zkuste to prosím později. Děkujeme za trpělivost.\n", "cp1250"),
        ("Это правило действует для всех новых проектов, которые мы начинаем в этом году.\n", "koi8_r"),
        ("この規則は、今年始めるすべての新しいプロジェクトに適用されます。\n", "cp932"),
        ("这条规则适用于我们今年开始的所有新项目，请大家在发布之前仔细阅读。\n", "gb18030"),
    ],
)
def test_a_code_page_is_read_and_reported(text, encoding):
    decoded = decode_text(text.encode(encoding))
    assert decoded.text == text
    assert decoded.warning.startswith(f"read as {decoded.encoding}")


def test_a_short_list_of_ids_is_western():
    assert decode_text("Muñoz\nÉÉ\n".encode("cp1252"), candidates=WESTERN).text == "Muñoz\nÉÉ\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_stray_byte_in_utf8_is_pointed_out(mark):
    data = f"{mark}Café\nIt".encode() + b"\x92s open.\n"
    for encoding in (None, "utf-8"):
        with pytest.raises(UndecodableError, match=r"\(0x92, line 2\) is not UTF-8"):
            decode_text(data, encoding)
    assert "looks like UTF-8" in decode_text(data, "cp1252").warning


@pytest.mark.parametrize(
    "data", ["Правило для всех".encode() + b"\xa0", "新しい規則".encode()[:-1], "Café".encode() + b" \x93a\x94 \x96 b"]
)
def test_damaged_utf8_is_refused_in_any_script(data):
    with pytest.raises(UndecodableError, match="looks like UTF-8"):
        decode_text(data)


@pytest.mark.parametrize(
    "text", ["hello world\0 again\n\n", "ada,1\0\nbob,2\n", "One\0 and then a few more words on the same line of it"]
)
def test_a_nul_does_not_turn_text_into_chinese(text):
    with pytest.raises(UndecodableError, match="binary"):
        decode_text(text.encode() + b"." * (len(text) % 2))


def test_a_named_encoding_corrects_the_guess_and_leaves_unicode_alone(run):
    Path("old.txt").write_bytes(POLISH.encode("cp1250"))
    Path("new.txt").write_bytes(POLISH.encode())
    assert run("docs", "add", ".").err.count("warning: read as") == 1
    assert "warning" not in run("docs", "add", ".", "--encoding", "windows-1250").err
    assert [run("docs", "get", name, "--json").json["text"] for name in ("old.txt", "new.txt")] == [POLISH] * 2


def test_an_import_reports_its_guess_and_takes_a_name(run):
    for user in ("ada", "bob", "eve"):
        run("consent", "grant", "memories", "-u", user)
    run("memories", "put", "saying", POLISH.strip(), "-u", "ada")
    run("export", "-u", "ada", "-o", "ada.jsonl")
    records = [json.loads(line) for line in Path("ada.jsonl").read_text().splitlines()]
    memories = [record for record in records if record["type"] == "memory"]
    Path("ada.jsonl").write_bytes(json.dumps(memories, ensure_ascii=False).encode("cp1250"))
    assert "warning: ada.jsonl: read as" in run("import", "ada.jsonl", "-u", "eve").err
    assert run("import", "ada.jsonl", "-u", "bob", "--encoding", "cp1250").err == ""
    assert run("memories", "get", "saying", "-u", "bob", "--json").json["value"] == POLISH.strip()


@pytest.mark.parametrize("command", ["receipts verify", "reindex --canaries", "reindex compare --canaries"])
def test_the_other_commands_that_read_files_take_a_name(run, command):
    run("tenants", "create", "other", "--data-dir", "data")
    Path("file").write_bytes(b"Caf\xe9")
    place = ["--data-dir", "data"] if "reindex" in command else []
    assert "not valid utf-8" in run(*command.split(), "file", "--encoding", "utf8", *place, code=6).err


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_a_wrong_command_line(run, name):
    assert name in run("docs", "add", ".", "--encoding", name, code=2).err


def test_version(run):
    assert run("--version").out == f"memsteward {__version__}\n"

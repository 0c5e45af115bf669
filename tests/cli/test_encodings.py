from pathlib import Path

import pytest

from memsteward.readers.text import UndecodableError, decode_text
from memsteward.version import __version__
from tests.support.command_line import command_line

SYMBOLS = ["5 € each", "½ × ¾ ± 2°", "✅❌🎉🎉 ok", "┌──┐\n│é │\n└──┘"]
POLISH = "Zażółć gęślą jaźń.\n"


@pytest.fixture
def run(local_world, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return command_line(local_world, monkeypatch, capsys)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["5 € each", "a +AGEAYgBj- b", "charset=koi8-r café"])
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    decoded = decode_text(text.encode(encoding))
    assert (decoded.text, decoded.warning) == (text, None)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("São João", "cp1252"),
        ("Bu kural, bu yıl başladığımız bütün yeni projeler için geçerlidir.\n", "cp1254"),
        ("Ta zasada dotyczy wszystkich nowych projektów, które będą się zaczynać w przyszłym roku.\n", "iso8859_2"),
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


@pytest.mark.parametrize("text", ["Muñoz\nÉÉ\n", "Café", "Åsa Öberg", "Price: £5\n"])
def test_a_few_words_need_their_encoding_named(text):
    with pytest.raises(UndecodableError, match=r"cannot be told.*--encoding"):
        decode_text(text.encode("cp1252"))
    assert decode_text(text.encode("cp1252"), "cp1252").text == text


def test_the_whole_of_a_long_file_counts():
    text = "plain\n" * 50_000 + POLISH
    assert decode_text(text.encode()).text == text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_stray_byte_is_pointed_out(mark):
    with pytest.raises(UndecodableError, match="0x92 in line 2 is not valid utf-8"):
        decode_text(f"{mark}Café\nIt".encode() + b"\x92s open.\n", "utf-8")


@pytest.mark.parametrize(
    "data", ["Правило для всех".encode() + b"\xa0", "新しい規則".encode()[:-1], "Café".encode() + b" \x93a\x94 \x96 b"]
)
def test_damaged_utf8_is_refused(data):
    with pytest.raises(UndecodableError, match="save it as UTF-8"):
        decode_text(data)


def test_a_nul_does_not_turn_text_into_chinese():
    assert decode_text(b"hello world\0 again\n\n.").text == "hello world\0 again\n\n."


def test_a_named_encoding_leaves_unicode_alone(run):
    Path("old.txt").write_bytes(POLISH.encode("cp1250"))
    Path("new.txt").write_bytes(POLISH.encode())
    assert "warning" not in run("docs", "add", ".", "--encoding", "windows-1250").err
    assert [run("docs", "get", name, "--json").json["text"] for name in ("old.txt", "new.txt")] == [POLISH] * 2


@pytest.mark.parametrize("command", ["import -u ada", "receipts verify", "eval -u ada"])
def test_json_must_be_unicode(run, command):
    Path("file").write_bytes(b'{"a": 1}\n{"a": "Caf\xe9"}')
    assert "line 2: not valid utf-8" in run(*command.split(), "file", code=6).err


@pytest.mark.parametrize("command", ["reindex --canaries", "reindex compare --canaries"])
def test_a_canary_file_takes_a_name(run, command):
    run("tenants", "create", "other", "--data-dir", "data")
    Path("file").write_bytes(b"Caf\xe9")
    assert "not valid utf-8" in run(*command.split(), "file", "--encoding", "utf8", "--data-dir", "data", code=6).err


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_a_wrong_command_line(run, name):
    assert name in run("docs", "add", ".", "--encoding", name, code=2).err


def test_version(run):
    assert run("--version").out == f"memsteward {__version__}\n"

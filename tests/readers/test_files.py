import io
import sys
import zipfile

import pypdf
import pytest
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject, TextStringObject

from memsteward.readers import DocumentFile, UnreadableFileError, find_documents, read_document
from memsteward.readers.isolation import IsolatedReader

MARKDOWN = "# Café rules\n\nIt’s 5 € – “naïve” prices.\n\n## Größe\n\nDone.\n"
HTML = """<!DOCTYPE html><html><head><meta charset="utf-8"><title>Café
rules</title><style>p {}</style><script>track()</script></head><body><nav>Home</nav>
<h1>Prices</h1><p>It’s 5 € for max_size. <img alt="A cup" src="data:image/png;base64,AAAA"></p>
<table><tr><td>Size</td><td>Price</td></tr><tr><td>S</td><td>5</td></tr></table></body></html>"""
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def names(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def pdf(*pages, password=None):
    writer = pypdf.PdfWriter()
    for text in pages:
        page = writer.add_blank_page(300, 300)
        font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = names(Font=names(F=font))
        content = DecodedStreamObject()
        content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode() if text else b"0 0 99 99 re f")
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def docx(*paragraphs):
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'
        for style, text in paragraphs
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        xml = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", xml)
    return saved.getvalue()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_markdown_reads_the_same_however_it_was_saved(read, encoding, line_end):
    data = MARKDOWN.replace("\n", line_end).encode(encoding)
    file = read("RULES.MD", data)
    assert (file.title, file.text, file.warnings) == ("Café rules", MARKDOWN, ())


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_chinese_in_utf16_without_a_mark(read, encoding):
    assert read("a.txt", "一二三，一言一行。\n".encode(encoding)).text == "一二三，一言一行。\n"


@pytest.mark.parametrize(("name", "text"), [("a.md", MARKDOWN), ("a.html", HTML)])
def test_a_short_file_in_a_code_page_reads_the_same_once_that_is_named(read, tmp_path, name, text):
    (file := tmp_path / f"old-{name}").write_bytes(text.encode("cp1252"))
    with pytest.raises(UnreadableFileError, match="--encoding"):
        read_document(file)
    assert read_document(file, "cp1252") == read(name, text.encode())


def test_another_legacy_encoding_is_not_misread_as_western(read):
    text = "Это правило действует для всех новых проектов, которые мы начинаем в этом году.\n" * 3
    assert read("a.txt", text.encode("cp1251")).text == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_html_becomes_markdown(read, encoding):
    text = "# Prices\n\nIt’s 5 € for max_size. A cup\n\n| Size | Price |\n| --- | --- |\n| S | 5 |\n"
    file = read("page.HTM", HTML.encode(encoding))
    assert (file.title, file.text, file.warnings) == ("Café rules", text, ())


@pytest.mark.parametrize(
    ("declared", "saved", "text"),
    [
        ("iso-8859-2", "iso-8859-2", "Łódź"),
        ("iso-8859-1", "cp1252", "It’s 5 €"),
        ("shift_jis", "cp932", "①の手順"),
        ("windows-1252", "utf-8", "Café"),
        ("nonsense", "cp1252", "Le café est très bon à Genève, et la crème brûlée aussi."),
    ],
)
def test_html_in_the_encoding_it_declares(read, declared, saved, text):
    assert read("a.html", f'<meta charset="{declared}"><p>{text}</p>'.encode(saved)).text == text + "\n"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("No heading here.", "notes"),
        ("```\n# a comment\n```\n", "notes"),
        ("Intro\n\n## Part\n", "notes"),
        ("Underlined\n===\n", "Underlined"),
        ('---\ntitle: "Declared"\n---\n# Other\n', "Declared"),
        ("---\nauthor: Kim\n---\n# Other\n", "Other"),
    ],
)
def test_titles(read, text, title):
    assert read("notes.md", text.encode()).title == title


def test_docx_keeps_its_headings(read):
    data = docx(("Heading1", "Leave"), ("Normal", "Ask first."), ("Heading2", "Größe"))
    assert read("a.DOCX", data) == DocumentFile("Leave", "# Leave\n\nAsk first.\n\n## Größe\n")


def test_pdf_reports_its_pages_without_text(read):
    warning = "pages without text, blank or scanned: 2"
    text = "<!-- page 1 -->\n\nOne\n\n<!-- page 3 -->\n\nThree\n"
    assert read("plan.PDF", pdf("One", "", "Three")) == DocumentFile("plan", text, (warning,))


def test_pdf_that_only_restricts_editing_is_read(read):
    assert read("a.pdf", pdf("Open", password="")).text.endswith("\nOpen\n")


UNREADABLE = {
    "scan.pdf": (pdf(""), "scan"),
    "locked.pdf": (pdf("Secret", password="pw"), "encrypted PDF"),
    "cut.pdf": (pdf("Text")[:200], "corrupt"),
    "empty.pdf": (b"", "empty"),
    "cut.docx": (docx(("Normal", "Text"))[:60], "corrupt"),
    "locked.docx": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
    "blank.md": (b"\xef\xbb\xbf \r\n", "no text"),
    "script.html": (b"<script>run()</script>", "no text"),
    "deep.html": (b"<b>x" * 2000, "nested"),
    "image.txt": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "binary"),
    "sheet.ods": (b"PK", "not supported"),
    "cut.xlsx": (b"PK", "corrupt"),
    "locked.pptx": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
    "open.csv": (b'Part,Price\n"Bolt,5\nNut,6\n', "from line 2 is not closed"),
    "cut.txt": ("größer größer".encode() + b"\xc3", r"byte 0xC3 in line 1 is not valid utf-8"),
    "huge.csv": (b"1,2\n" * 600_000, "over the limit"),
    "spans.html": (b"<table>" + b"<tr><td colspan=1000 rowspan=0>x" * 3000, "over the limit"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_names_its_cause(read, name, monkeypatch):
    monkeypatch.setattr("memsteward.limits.DOCUMENT_BYTES", 2_000_000)
    data, cause = UNREADABLE[name]
    with pytest.raises(UnreadableFileError, match=cause):
        read(name, data)


def test_a_file_too_large_for_any_text_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(90_000_000)
    with pytest.raises(UnreadableFileError, match="too large"):
        read_document(tmp_path / "huge.csv")


def test_a_missing_file(tmp_path):
    with pytest.raises(UnreadableFileError, match="No such file"):
        read_document(tmp_path / "gone.md")


def test_without_the_extra_text_works_and_the_rest_says_what_to_install(read, monkeypatch):
    for module in ("pypdfium2", "mammoth", "bs4", "openpyxl", "pptx"):
        monkeypatch.setitem(sys.modules, module, None)
    for reader in ("pdf", "word", "html", "excel", "powerpoint"):
        monkeypatch.delitem(sys.modules, f"memsteward.readers.{reader}", raising=False)
    for encoding in ENCODINGS:
        assert read("a.md", MARKDOWN.encode(encoding)).text == MARKDOWN
    for name in ("a.pdf", "a.docx", "a.html", "a.xlsx", "a.pptx"):
        with pytest.raises(UnreadableFileError, match="`files` extra"):
            read(name, b"content")


def test_folders_give_their_documents_once_and_named_paths_pass_through(tmp_path):
    for name in ("b.MD", "a/c.pdf", "a/~$c.docx", "a/logo.png", ".git/x.md", "node_modules/y.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_documents([tmp_path, tmp_path / "b.MD", tmp_path / "a/logo.png", tmp_path / "gone.md"])
    assert found == [tmp_path / name for name in ("a/c.pdf", "b.MD", "a/logo.png", "gone.md")]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<p>10<sup>3</sup> on the 1<sup>st</sup></p>", "10^3 on the 1st"),
        ("<table><tr><td>a|b<!-- x|y --></td></tr></table>", "| a\\|b |\n| --- |"),
        ("<table><thead><tr><th>A<th>B<tbody><tr><td>1<td>2</table>", "| A | B |\n| --- | --- |\n| 1 | 2 |"),
        ("<ol><li>a<ul><li>b<li>c</ul><li>d</li><li>e</li></ol>", "1. a\n   - b\n   - c\n2. d\n3. e"),
    ],
)
def test_html_keeps_its_meaning(read, html, markdown):
    assert read("page.html", html.encode()).text == markdown + "\n"


def test_front_matter_may_have_trailing_spaces(read):
    assert read("a.md", b"--- \ntitle: Rules \n--- \n# Other\n").title == "Rules"


def edited_pdf(edit):
    edit(writer := pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Paid monthly."))))
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("stored", "title"), [("untitled", "pay"), ("Microsoft Word - draft3.docx", "pay"), ("Pay rules", "Pay rules")]
)
def test_a_pdfs_stand_in_title_gives_way_to_its_name(read, stored, title):
    assert read("pay.pdf", edited_pdf(lambda writer: writer.add_metadata({"/Title": stored}))).title == title


def test_what_cannot_be_read_gets_a_warning(read):
    field = names(FT=NameObject("/Tx"), T=TextStringObject("sum"), V=TextStringObject("200"))

    def add_form(writer):
        writer.root_object.update(names(AcroForm=names(Fields=ArrayObject([writer._add_object(field)]))))

    assert "form is left out" in read("form.pdf", edited_pdf(add_form)).warnings[0]
    equation = '</w:t><oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math"/><w:t>'
    assert read("sums.docx", docx(("Normal", f"Area{equation}"))).warnings == ("its equations are left out",)


def test_an_archive_that_unpacks_to_too_much_is_refused_unread(read):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 126_000_000)
    with pytest.raises(UnreadableFileError, match="too large: unpacked"):
        read("bomb.docx", saved.getvalue())


def test_a_reader_that_runs_out_of_time_names_the_cause_and_is_replaced(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf("Text"))
    with IsolatedReader(seconds=0.001) as reader:
        with pytest.raises(UnreadableFileError, match="took more than"):
            reader.read(tmp_path / "a.pdf")
        reader.seconds = 60
        assert reader.read(tmp_path / "a.pdf").text.endswith("Text\n")


def test_front_matter_gives_metadata_as_it_was_written(read):
    fields = "tags: [hw, eu]\nrank: 3\nversion: 1.10\nzip: 01234\ncountry: NO\ndraft: False\ndate: 2026-03-01\nid: '7'"
    assert read("a.md", f"---\n{fields}\n---\nText".encode()).metadata == {
        **{"tags": ["hw", "eu"], "rank": 3, "version": "1.10", "zip": "01234", "country": "NO"},
        **{"draft": False, "date": "2026-03-01", "id": "7"},
    }


@pytest.mark.parametrize(("fields", "cause"), [("title: Leave: a guide", "line 2"), ("title: &a [*a]", "YAML")])
def test_front_matter_that_cannot_be_read_gets_a_warning(read, fields, cause):
    file = read("a.md", f"---\n{fields}\n---\nText".encode())
    assert (file.title, file.metadata) == (fields.removeprefix("title: "), {})
    assert cause in file.warnings[0]

"""Markdown, text, HTML, PDF and DOCX files to a title and Markdown."""

import codecs
import io
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from memsteward.domain.markdown import first_heading
from memsteward.readers.text import PROSE, DecodedText, UndecodableError, decode_text

if TYPE_CHECKING:
    from bs4 import BeautifulSoup
    from pypdf import PdfReader

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title: +(.+)", re.MULTILINE)
# The container of old Word files, and of new ones with a password.
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SKIPPED_FOLDERS = frozenset({"node_modules", "__MACOSX"})
# What programs write into a PDF that was given no title.
_STAND_IN_TITLE = re.compile(r"untitled|about:blank|Microsoft \w+ - .*|.*\.(docx?|odt|pdf|dvi|indd)", re.IGNORECASE)
# As in browsers, a page that declares one of these is read in the encoding that extends it.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
}


@dataclass(frozen=True)
class DocumentFile:
    title: str
    text: str
    # What the file holds that `text` lacks, or may have got wrong.
    warnings: tuple[str, ...] = ()


class UnreadableFileError(Exception):
    """The message gives the cause, and leaves naming the file to the caller."""


def find_documents(paths: Iterable[Path]) -> list[Path]:
    """The documents under each folder, in order and once each.

    Any other path is passed on as it is, so that `read_document` says what is wrong with it.
    """
    found: dict[str, Path] = {}
    for path in paths:
        for file in sorted(_documents_under(path)) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def read_document(path: Path, encoding: str | None = None) -> DocumentFile:
    """`encoding` is that of a text or HTML file that is not Unicode."""
    try:
        document = _read(path, encoding)
    except OSError as error:
        raise UnreadableFileError(f"it cannot be opened: {error.strerror}") from None
    except UndecodableError as error:
        raise UnreadableFileError(str(error)) from None
    except ImportError as error:
        raise UnreadableFileError(
            f"reading {path.suffix} files needs {error.name}: install memsteward with its `files` extra"
        ) from None
    text = _storable(document.text).lstrip("\n").rstrip()
    if not text:
        raise UnreadableFileError("it contains no text")
    title = document.title.strip() or first_heading(text) or path.stem
    return DocumentFile(" ".join(_storable(title).split()), text + "\n", document.warnings)


def _documents_under(folder: Path) -> Iterator[Path]:
    unlisted: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        # Word keeps a `~$` file beside each open document.
        files = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        yield from (file for file in files if file.suffix.lower() in _READERS)
    yield from (Path(error.filename) for error in unlisted)


def _read(path: Path, encoding: str | None) -> DocumentFile:
    size = path.stat().st_size
    if not path.is_file():
        raise UnreadableFileError("it is neither a file nor a folder that can be listed")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise UnreadableFileError(f"its type is not supported; use one of {', '.join(_READERS)}")
    if size == 0:
        raise UnreadableFileError("it is empty")
    return reader(path.read_bytes(), encoding)


def _storable(text: str) -> str:
    """PDFs and file names can yield NULs and halves of surrogate pairs, which no store accepts."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _warnings(decoded: DecodedText) -> tuple[str, ...]:
    return (decoded.warning,) if decoded.warning else ()


def _read_text(data: bytes, encoding: str | None) -> DocumentFile:
    decoded = decode_text(data, encoding)
    text, title = decoded.text, ""
    if front_matter := _FRONT_MATTER.match(text):
        field = _TITLE_FIELD.search(front_matter[1])
        title = field[1].strip().strip("\"'") if field else first_heading(text[front_matter.end() :])
    return DocumentFile(title, text, _warnings(decoded))


def _declared_encodings(html: bytes) -> tuple[str, ...]:
    from bs4.dammit import EncodingDetector

    try:
        name = codecs.lookup(EncodingDetector.find_declared_encoding(html, is_html=True) or "").name
    except (LookupError, ValueError):
        return ()
    # An editor that saves a page in a code page leaves its claim of UTF-8 in place.
    return () if name.startswith("utf") else (_SUPERSETS.get(name, name),)


def _read_html(data: bytes, encoding: str | None) -> DocumentFile:
    decoded = decode_text(data, encoding, candidates=_declared_encodings(data) or PROSE)
    return replace(_from_html(decoded.text), warnings=_warnings(decoded))


def _keep_meaning(page: "BeautifulSoup") -> None:
    """As plain Markdown, ten cubed would read 103, and a bar would split its cell."""
    from bs4 import Comment

    for raised in page.find_all("sup"):
        if re.match(r"[-+\u2212]?\d", raised.get_text()):
            raised.insert(0, "^")
    for text in page.find_all(string=re.compile(r"\|")):
        if not isinstance(text, Comment) and text.find_parent(["td", "th"]):
            text.replace_with(str(text).replace("|", "\\|"))


def _from_html(html: str) -> DocumentFile:
    # Without this import, a missing parser would not be reported as a missing extra.
    import lxml  # noqa: F401
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    # lxml closes the tags that HTML lets go unclosed. The doctype keeps a short page from being taken for a file name.
    page = BeautifulSoup(f"<!DOCTYPE html>{html}", "lxml")
    for unseen in page.find_all(["script", "style", "template", "svg", "nav"]):
        unseen.extract()
    title = page.title.extract().get_text() if page.title else ""
    for image in page.find_all("img"):
        image.replace_with(str(image.get("alt") or ""))
    _keep_meaning(page)
    converter = MarkdownConverter(heading_style="atx", bullets="-", escape_underscores=False, table_infer_header=True)
    try:
        return DocumentFile(title, converter.convert_soup(page).strip())
    except RecursionError:
        raise UnreadableFileError("its tags are nested too deeply; some may be left unclosed") from None


def _read_docx(data: bytes, _encoding: str | None) -> DocumentFile:
    import mammoth

    if data.startswith(_OLE_SIGNATURE):
        raise UnreadableFileError("it is encrypted or in Word's old format; save it as .docx without a password")
    try:
        converted = mammoth.convert_to_html(
            io.BytesIO(data),
            style_map="p[style-name='Title'] => h1:fresh",
            convert_image=mammoth.images.img_element(lambda _: {}),
        )
    # A damaged file can fail anywhere inside the library.
    except Exception:
        raise UnreadableFileError("it is corrupt, or not a Word document") from None
    has_equations = any("oMath" in note.message for note in converted.messages)
    return replace(_from_html(converted.value), warnings=("its equations are left out",) if has_equations else ())


def _is_filled_in(pdf: "PdfReader") -> bool:
    # A damaged form is no reason to refuse the pages.
    with suppress(Exception):
        return any(pdf.get_form_text_fields().values())
    return False


def _read_pdf(data: bytes, _encoding: str | None) -> DocumentFile:
    import pypdf

    # It logs every flaw that it repairs.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pdf = pypdf.PdfReader(io.BytesIO(data))
        pages = [page.extract_text().strip() for page in pdf.pages]
        title = str(pdf.metadata.title or "") if pdf.metadata else ""
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableFileError("it is an encrypted PDF; save a copy without the password") from None
    except pypdf.errors.DependencyError:
        raise ImportError(name="cryptography") from None
    # A damaged file can fail anywhere inside the library.
    except Exception:
        raise UnreadableFileError("it is corrupt, or not a PDF") from None
    if not any(pages):
        raise UnreadableFileError("it has no text, so it is probably a scan; run OCR on it first")
    textless = [str(number) for number, text in enumerate(pages, 1) if not text]
    warnings = [f"pages without text, blank or scanned: {', '.join(textless)}"] if textless else []
    if _is_filled_in(pdf):
        warnings.append("what was typed into its form is left out; print it to a new PDF to keep that")
    title = "" if _STAND_IN_TITLE.fullmatch(title.strip()) else title
    return DocumentFile(title, "\n\n".join(filter(None, pages)), tuple(warnings))


_READERS: dict[str, Callable[[bytes, str | None], DocumentFile]] = {
    **dict.fromkeys((".md", ".markdown", ".txt"), _read_text),
    **dict.fromkeys((".html", ".htm"), _read_html),
    ".pdf": _read_pdf,
    ".docx": _read_docx,
}

"""Finding the documents in a folder, and choosing each one's reader."""

import importlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from memsteward import limits
from memsteward.environment.extras import MissingExtraError, needing
from memsteward.readers.document import DocumentFile, UnreadableFileError, check_text_size
from memsteward.readers.text import UndecodableError
from memsteward.text.markdown import first_heading

# The module whose `read` takes each type. It is imported at its first use, since most need the `files` extra.
READERS = {
    **dict.fromkeys((".md", ".markdown", ".txt"), "markdown"),
    ".mdx": "mdx",
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".html", ".htm"), "html"),
    ".pdf": "pdf",
    ".docx": "word",
    **dict.fromkeys((".xlsx", ".xlsm"), "excel"),
    ".pptx": "powerpoint",
}
# All the bytes of these files are text, at most four to a character.
PLAIN_READERS = ("markdown", "mdx", "delimited")
_MOST_BYTES = {**dict.fromkeys(PLAIN_READERS, 4 * limits.DOCUMENT_BYTES), "html": 60 * limits.MB}
_MOST_BYTES_WITH_PICTURES = 200 * limits.MB
_SKIPPED_FOLDERS = frozenset({"node_modules", "__MACOSX"})


def find_documents(paths: Iterable[Path], skipped: list[Path] | None = None) -> list[Path]:
    """The documents under each folder, in order and once each. Files of other types are added to `skipped`.

    Any other path is passed on as it is, so that `read_document` says what is wrong with it.
    """
    found: dict[str, Path] = {}
    skipped = [] if skipped is None else skipped
    for path in paths:
        for file in sorted(_documents_under(path, skipped)) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def read_document(path: str | Path, encoding: str | None = None) -> DocumentFile:
    """A file's title, and its text as Markdown. `encoding` is that of a text, CSV or HTML file that is not Unicode.

    It raises `UnreadableFileError` with the cause, and runs in your process. In tables each value stands under its
    heading, and a merged cell is repeated in every place that it covers. Pictures are never read, and links keep
    only their words. What else is left out is named in `warnings`.

    - MDX gives the text and the titles of its components, without imports, comments and tags.
    - HTML gives the article with its ticks and labels, without the site's header, menus, footer and hidden elements.
      Frames are left out.
    - PDF gives text, headings in large type, and tables with or without lines. Running headers and footers are read
      once. Words broken at a line's end are joined, and whether a compound keeps its hyphen is inferred. Scanned
      pages, form fields and characters that a font does not name are left out.
    - DOCX gives text with Word's numbering, footnotes, text boxes, headers and footers, with tracked changes
      accepted. Hidden text, comments, equations, charts, SmartArt and embedded objects are left out.
    - XLSX and XLSM give each sheet, with numbers in their cell's format and dates in ISO 8601. Hidden sheets, rows
      and columns, comments, text boxes, macros and formulas without a saved result are left out.
    - CSV and TSV may separate values by commas, semicolons, tabs, bars, `^`, `~` or `:`, or as a first line `sep=X`
      says. Like a sheet, they may have titles above the header, empty rows, and several tables one below the other.
    - PPTX gives titles, text, tables, SmartArt, the data of charts, and notes. Hidden slides, equations and embedded
      objects are left out.
    """
    path = Path(path)
    try:
        with needing("files"):
            document = _read(path, encoding)
    except OSError as error:
        raise UnreadableFileError(f"it cannot be opened: {error.strerror}") from None
    except (UndecodableError, MissingExtraError) as error:
        raise UnreadableFileError(str(error)) from None
    except MemoryError:
        raise UnreadableFileError("reading it takes too much memory; split it") from None
    text = _storable(document.text).lstrip("\n").rstrip()
    if not text:
        raise UnreadableFileError("; ".join(["it contains no text", *document.warnings]))
    check_text_size(len(text.encode()))
    # A workbook's headings are only the names of its sheets.
    heading = "" if document.title.strip() or READERS[path.suffix.lower()] == "excel" else first_heading(text)
    title = document.title.strip() or heading or path.stem
    return replace(document, title=" ".join(_storable(title).split())[:1000], text=text + "\n")


def _documents_under(folder: Path, skipped: list[Path]) -> Iterator[Path]:
    unlisted: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        # Word keeps a `~$` file beside each open document.
        for file in (Path(parent, name) for name in names if not name.startswith((".", "~$"))):
            if file.suffix.lower() in READERS:
                yield file
            else:
                skipped.append(file)
    yield from (Path(error.filename) for error in unlisted)


def _read(path: Path, encoding: str | None) -> DocumentFile:
    size = path.stat().st_size
    if not path.is_file():
        raise UnreadableFileError("it is neither a file nor a folder that can be listed")
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise UnreadableFileError(f"its type is not supported; use one of {', '.join(READERS)}")
    if size == 0:
        raise UnreadableFileError("it is empty")
    if size > (most := _MOST_BYTES.get(reader, _MOST_BYTES_WITH_PICTURES)):
        raise UnreadableFileError(f"it is too large: the limit for {path.suffix} files is {most // limits.MB} MB")
    document: DocumentFile = importlib.import_module(f"{__package__}.{reader}").read(path.read_bytes(), encoding)
    return document


def _storable(text: str) -> str:
    """PDFs and file names can yield NULs and halves of surrogate pairs, which no store accepts."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")

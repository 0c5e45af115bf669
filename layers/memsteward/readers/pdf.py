"""PDF files. PDFium reads the text, and pdfplumber finds the cells of ruled tables."""

import io
import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Any

import pdfplumber
import pypdfium2
from pypdfium2 import raw

from memsteward.readers.document import DocumentFile, UnreadableFileError, check_text_size, listing
from memsteward.readers.pdf_margins import Margins
from memsteward.readers.pdf_tables import Table, aligned_tables, header_from, ruled_table
from memsteward.readers.pdf_text import mend_hyphens, paragraphs
from memsteward.readers.pdf_words import BREAK_HYPHEN, UNREADABLE, Box, Word, page_words
from memsteward.readers.tables import markdown_table
from memsteward.text.markdown import page_mark

# What programs write into a PDF that was given no title.
_STAND_IN_TITLE = re.compile(
    r"untitled|\(anonymous\)|about:blank|PowerPoint Presentation|Microsoft \w+ - .*|.*\.(docx?|odt|html?|pdf|dvi|indd)",
    re.IGNORECASE,
)
_BROKEN_BY_PAGE = re.compile(rf"(?<=[^\W\d])[-{BREAK_HYPHEN}](\n\n<!-- page \d+ -->\n\n)([a-zß-ÿ]\S*) ?")
# A page with more shapes than this is a drawing, in which looking for cells would take minutes.
_MOST_SHAPES = 5000
# A header or footer has at most this many words.
_MARGIN_WORDS = 15
# PDFium must never be used by two threads at once.
_pdfium = threading.Lock()
# It logs every flaw that it repairs.
logging.getLogger("pdfminer").setLevel(logging.CRITICAL)


def read(data: bytes, _encoding: str | None) -> DocumentFile:
    with _pdfium:
        try:
            with closing(pypdfium2.PdfDocument(data)) as pdf:
                return _read(pdf, data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableFileError("it is an encrypted PDF; save a copy without the password") from None
            raise UnreadableFileError("it is corrupt, or not a PDF") from None


def _read(pdf: Any, data: bytes) -> DocumentFile:
    _check_size(pdf)
    grids, parts, textless, garbled, pictures = _Grids(data), [], [], [], []
    sizes: Counter[float] = Counter()
    open_table: Table | None = None
    margins = Margins()
    for number in range(1, len(pdf) + 1):
        with closing(pdf[number - 1]) as page:
            if not (words := page_words(page)):
                textless.append(number)
                continue
            tables, height = _tables(words, grids.on(page, number)), page.get_height()
            if len(words) <= _MARGIN_WORDS and _is_mostly_picture(page):
                pictures.append(number)
        if any(UNREADABLE in word.text for word in words):
            garbled.append(number)
        sizes.update(round(word.size, 1) for word in words)
        body_size = sizes.most_common(1)[0][0] or 1
        running = margins.repeated(words, number, height, body_size).difference(*(table.words for table in tables))
        words = [word for word in words if word not in running]
        open_table = _continue_table(open_table, tables, words)
        parts += [page_mark("page", number), *_blocks(words, tables, body_size)]
    text = mend_hyphens(_BROKEN_BY_PAGE.sub(rf"{BREAK_HYPHEN}\2\1", "\n\n".join(parts)))
    if not text:
        raise UnreadableFileError("it has no text, so it is probably a scan; run OCR on it first")
    if garbled and not re.search(r"[^\W\d]{2}", re.sub(r"<!-- page \d+ -->", "", text)):
        raise UnreadableFileError("its fonts do not say which letters they draw; run OCR on it first")
    warnings = listing("pages without text, blank or scanned", textless)
    warnings += listing("pages that are mostly a picture, whose text is left out", pictures)
    warnings += listing(f"pages with characters that their font does not name, shown as {UNREADABLE}", garbled)
    warnings += listing("pages whose lines could not be read, so that a table's cells may be mixed", grids.failed)
    if pdf.get_formtype() != raw.FORMTYPE_NONE:
        warnings += ("anything typed into its form is left out; print it to a new PDF to keep that",)
    title = pdf.get_metadata_value("Title").strip()
    return DocumentFile("" if _STAND_IN_TITLE.fullmatch(title) else title, text, warnings)


def _check_size(pdf: Any) -> None:
    """Counting characters is far quicker than laying them out."""
    size = 0
    for page in pdf:
        with closing(page):
            size += page.get_textpage().count_chars()
        check_text_size(size)


def _is_mostly_picture(page: Any) -> bool:
    """As a scan is, on which only a stamp or a page number is text."""
    images = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return any((x1 - x0) * (y1 - y0) > page.get_width() * page.get_height() / 2 for x0, y0, x1, y1 in images)


class _Grids:
    """pdfplumber is many times slower than PDFium, so it sees only pages that have lines."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._pdf: pdfplumber.pdf.PDF | None = None
        self.failed: list[int] = []

    def on(self, page: Any, number: int) -> list[list[Box]]:
        shapes = list(islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MOST_SHAPES + 1))
        if len(shapes) > _MOST_SHAPES:
            self.failed.append(number)
            return []
        # The smallest grid has six lines, with two ends each.
        if sum(raw.FPDFPath_CountSegments(shape.raw) for shape in shapes) < 12:
            return []
        try:
            self._pdf = self._pdf or pdfplumber.open(io.BytesIO(self._data))
            with closing(self._pdf.pages[number - 1]) as drawn:
                x, y = drawn.mediabox[:2]
                return [
                    [Box(a - x, b - y, c - x, d - y) for a, b, c, d in table.cells] for table in drawn.find_tables()
                ]
        # A damaged file can fail anywhere inside the library, and PDFium has read the text already.
        except Exception:
            self.failed.append(number)
            return []


def _tables(words: list[Word], grids: list[list[Box]]) -> list[Table]:
    tables = []
    for grid in grids:
        if table := ruled_table(grid, words):
            tables.append(table)
            taken = set(table.words)
            words = [word for word in words if word not in taken]
    return [*tables, *aligned_tables(words)]


def _continue_table(earlier: Table | None, tables: list[Table], words: list[Word]) -> Table | None:
    """Gives the header of a table that ended the last page to one that opens this page. Returns its last."""
    if not tables:
        return None

    def top(table: Table) -> float:
        return min(word.middle for word in table.words)

    first, last = min(tables, key=top), max(tables, key=top)
    start, end = top(first), max(word.middle for word in last.words)
    if earlier and (header := header_from(earlier, first)) and header != first.rows[0]:
        # Without figures in its first row, it may as well be another table with a header of its own.
        has_values = any(re.search(r"\d", cell) for cell in first.rows[0])
        above = sum(word.middle < start for word in words)
        if above == 0 or (has_values and above <= _MARGIN_WORDS):
            first.rows.insert(0, header)
    return last if sum(word.middle > end for word in words) <= _MARGIN_WORDS else None


def _blocks(words: list[Word], tables: list[Table], body_size: float) -> Iterator[str]:
    """In the order in which the page is written, with each table where its first word is."""
    owners = {word: place for place, table in enumerate(tables) for word in table.words}
    shown = set()
    for owner, run in groupby(words, key=owners.get):
        if owner is None:
            yield from paragraphs(list(run), body_size)
        elif owner not in shown:
            shown.add(owner)
            yield markdown_table(tables[owner].rows)

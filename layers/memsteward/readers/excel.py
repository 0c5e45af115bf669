"""Excel workbooks: a table for each sheet, with values as their cells show them."""

import io
import re
import warnings
from collections import defaultdict
from functools import cache
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.worksheet._reader import WorkSheetParser

from memsteward import limits
from memsteward.readers.cell_formats import shown_value
from memsteward.readers.document import DocumentFile, UnreadableFileError, check_text_size, listing
from memsteward.readers.office import office_file
from memsteward.readers.tables import CELL_BYTES, Row, sheet_markdown
from memsteward.text.markdown import page_mark

# More than a document's text has room for, since each takes four bytes of it.
_MOST_VALUES = limits.DOCUMENT_BYTES // 4
# A sheet is read as a stream, so it may have more than other Office files.
_MOST_XML_BYTES = 300 * limits.MB
_TRUE = ("1", "true")
# A formula without a result, as programs other than spreadsheets save them. Empty text has the type "str".
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*+><f[^>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v></v>)?</c>')


def read(data: bytes, _encoding: str | None) -> DocumentFile:
    with office_file(data, "Excel", ".xlsx", _MOST_XML_BYTES) as archive, warnings.catch_warnings():
        # The library warns of each feature that it would lose on saving.
        warnings.simplefilter("ignore")
        notes = _survey(archive)
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False).worksheets
        parts, partly_hidden = [], []
        for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
            rows, has_hidden = _rows(sheet, archive)
            if has_hidden:
                partly_hidden.append(sheet.title)
            if table := sheet_markdown(rows):
                parts += [page_mark("sheet", sheet.title), f"## {sheet.title}", table]
            check_text_size(sum(map(len, parts)))
    notes += listing("hidden sheets are left out", (sheet.title for sheet in sheets if sheet.sheet_state != "visible"))
    notes += listing("hidden rows or columns are left out of", partly_hidden)
    return DocumentFile("", "\n\n".join(parts), notes)


def _survey(archive: ZipFile) -> tuple[str, ...]:
    """Refuses a huge workbook before the library builds its cells, and warns of what the library passes over."""
    names = archive.namelist()
    values, is_uncalculated = 0, False
    for sheet in (archive.read(name) for name in names if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
        values += sheet.count(b"</c>")
        is_uncalculated = is_uncalculated or (b"<f" in sheet and bool(_UNCALCULATED.search(sheet)))
    if values > _MOST_VALUES:
        raise UnreadableFileError(f"it is too large: it has more than {_MOST_VALUES:,} values; split it")
    drawings = (archive.read(name) for name in names if re.fullmatch(r"xl/drawings/[^/]+\.xml", name))
    found = {
        "formulas without a saved result are left out; open it in a spreadsheet and save it": is_uncalculated,
        "its text boxes are left out": any(b"<a:t>" in drawing for drawing in drawings),
        "its comments are left out": any(name.startswith("xl/comments") for name in names),
    }
    return tuple(warning for warning, applies in found.items() if applies)


def _values(sheet: Any) -> tuple[dict[int, dict[int, str]], Any]:
    """Each value by its row and column, and the parser, which has by then seen what is merged and hidden.

    The library's public ways either keep an object for every cell or say nothing of those.
    """
    book, size = sheet.parent, 0
    format_of = cache(lambda style: ReadOnlyCell(sheet, 0, 0, None, style_id=style).number_format)
    values: dict[int, dict[int, str]] = defaultdict(dict)
    with sheet._get_source() as source:
        parser = WorkSheetParser(
            source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for _, cells in parser.parse():
            for cell in (cell for cell in cells if cell["value"] is not None):
                text = shown_value(cell["value"], format_of(cell["style_id"] or 0))
                values[cell["row"]][cell["column"]] = text
                size += len(text)
            # What is hidden is not known yet, so this leaves room for as much again.
            check_text_size(size // 2)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if text := values.get(merged.min_row, {}).get(merged.min_col, ""):
            size += merged.size["rows"] * merged.size["columns"] * (len(text) + CELL_BYTES)
            check_text_size(size // 2)
            for row, column in merged.cells:
                values[row][column] = text
    return values, parser


def _is_filtered(sheet: Any, parser: Any, archive: ZipFile) -> bool:
    if (own := getattr(parser, "auto_filter", None)) and own.filterColumn:
        return True
    if not parser.tables:
        return False
    related = get_dependents(archive, get_rels_path(sheet._worksheet_path))  # type: ignore[no-untyped-call]
    return any(b"filterColumn" in archive.read(each.target) for each in related if each.Type.endswith("/table"))


def _rows(sheet: Any, archive: ZipFile) -> tuple[list[Row], bool]:
    """The visible values, and whether there are others. A run of empty rows becomes one."""
    shown, parser = _values(sheet)
    count = sum(map(len, shown.values()))
    hidden = (column for column in parser.column_dimensions.values() if column.get("hidden") in _TRUE)
    hidden_columns = {number for column in hidden for number in range(int(column["min"]), int(column["max"]) + 1)}
    hidden_rows = {int(number) for number, row in parser.row_dimensions.items() if row.get("hidden") in _TRUE}
    # A filter hides rows only for the moment.
    if hidden_rows and _is_filtered(sheet, parser, archive):
        hidden_rows = set()
    for number, row in list(shown.items()):
        for column in hidden_columns.intersection(row):
            del row[column]
        if number in hidden_rows or not row:
            del shown[number]
    columns = sorted({column for row in shown.values() for column in row})
    check_text_size(CELL_BYTES * len(shown) * len(columns))
    rows: list[Row] = []
    for number in sorted(shown):
        if number - 1 not in shown and number - 1 not in hidden_rows:
            rows.append([])
        rows.append([shown[number].get(column, "") for column in columns])
    return rows, sum(map(len, shown.values())) < count

"""CSV and TSV files, with any separator."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from memsteward import limits
from memsteward.readers.document import DocumentFile, UnreadableFileError, check_text_size, listing
from memsteward.readers.tables import Row, sheet_markdown
from memsteward.readers.text import decode_text

# Of two that fit equally, the earlier wins: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
# These are common in values, so they count only if they cut every row alike.
_RARE_SEPARATORS = "\x1f^~:"
# Excel's way to name the separator.
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLED_ROWS = 200


def read(data: bytes, encoding: str | None) -> DocumentFile:
    decoded = decode_text(data, encoding)
    check_text_size(len(decoded.text))
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_BYTES))
    declared = _DECLARED.match(decoded.text)
    text = decoded.text[declared.end() :] if declared else decoded.text
    rows = _rows(text, declared[1] if declared else _separator(text))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=1)
    long = [number for number, row in enumerate(rows, 2 if declared else 1) if any(row[usual:])]
    problem = f"rows with more than the usual {usual} values, which may stand under the wrong headings"
    return DocumentFile("", sheet_markdown(rows), (*decoded.warnings, *listing(problem, long)))


def _widths(text: str, separator: str) -> Counter[int]:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        widths.update(len(row) for row in islice(filter(any, rows), _SAMPLED_ROWS))
    return widths


def _separator(text: str) -> str:
    """The one that cuts the most rows alike. `csv.Sniffer` is misled by a title above the header."""
    widths = {separator: _widths(text, separator) for separator in _SEPARATORS + _RARE_SEPARATORS}

    def fit(separator: str) -> int:
        counts = widths[separator]
        if separator in _RARE_SEPARATORS and len(counts) > 1:
            return 0
        alike = max((rows for width, rows in counts.items() if width > 1), default=0)
        # One column of values, a few of which hold a comma, is no table of two.
        return alike if counts[1] <= 2 * (counts.total() - counts[1]) or separator == "\t" else 0

    return max(widths, key=fit)


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != " ", strict=True)
    rows, line = [], 1
    try:
        for row in reader:
            rows.append(row)
            line = reader.line_num + 1
    except csv.Error:
        # Many programs write tab-separated values without any quoting.
        if separator == "\t":
            return [row.split("\t") for row in text.split("\n")]
        raise UnreadableFileError(
            f'a quoted value from line {line} is not closed properly; write a quote inside a value as ""'
        ) from None
    return rows

"""Rows and cells to Markdown tables in which each value stands under its heading."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsteward.readers.document import as_plain_text, check_text_size

Row = list[str]
# What even an empty cell takes in Markdown.
CELL_BYTES = 3
_NUMBER = re.compile(r"\W*+\d[\d\W]*+")
_NO_VALUE = re.compile(r"\W*|#.*|n/?a|nan|null|none|tb[acd]|unknown|free", re.IGNORECASE)
# A header is looked for among this many rows.
_MOST_TITLE_ROWS = 20


class Cell(NamedTuple):
    text: str
    rows: int = 1
    columns: int = 1


def spread(rows: Sequence[Sequence[Cell]]) -> list[Row]:
    """A merged cell's text in every place that it covers. A row lists only the cells that begin in it."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    size = 0
    for top, cells in enumerate(rows):
        left = 0
        for cell in cells:
            while left in grid[top]:
                left += 1
            covered = grid[top : top + cell.rows]
            size += CELL_BYTES * len(covered) * cell.columns
            check_text_size(size)
            for row in covered:
                row.update(dict.fromkeys(range(left, left + cell.columns), cell.text))
            left += cell.columns
    check_text_size(CELL_BYTES * sum(max(row, default=0) for row in grid))
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def markdown_table(rows: Sequence[Row], header_rows: int = 1) -> str:
    """Empty rows and columns are dropped. A first row that is one cell across the table becomes a line above it."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    header_rows = sum(map(any, rows[:header_rows]))
    rows = [row for row in rows if any(row)]
    columns = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    check_text_size(CELL_BYTES * len(rows) * len(columns))
    rows = [[row[column] if column < len(row) else "" for column in columns] for row in rows]
    if not rows:
        return ""
    titles: list[str] = []
    while len(rows) > 1 and len(titles) < _MOST_TITLE_ROWS and len(columns) > 1 and len(set(rows[0])) == 1:
        titles.append(as_plain_text(rows.pop(0)[0]))
        header_rows -= 1
    if header_rows < 1 or header_rows >= len(rows):
        header_rows = 1
    while header_rows < min(3, len(rows) - 1) and _has_subheadings(*rows[header_rows - 1 : header_rows + 2]):
        header_rows += 1
    header = [" / ".join(dict.fromkeys(filter(None, names))) for names in zip(*rows[:header_rows], strict=True)]
    lines = [header, ["---"] * len(header), *rows[header_rows:]]
    check_text_size(sum(len(cell) for row in lines for cell in row))
    table = "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in lines)
    return "\n\n".join([*titles, table])


def _has_subheadings(above: Row, below: Row, following: Row) -> bool:
    """Whether a heading spans columns that the next row tells apart, and that row holds no values of its own."""
    spanned = {n for left in range(len(above) - 1) if above[left] == above[left + 1] != "" for n in (left, left + 1)}
    others = [column for column in range(len(above)) if column not in spanned]
    # A heading may also span an empty column, such as a sheet's margin.
    spanned = {column for column in spanned if below[column] or following[column]}
    names_figures = bool(_numbers(following)) and not _numbers(below) and not any(map(_NO_VALUE.fullmatch, below[1:]))
    return (
        bool(spanned)
        and all(below[column] not in ("", above[column]) for column in spanned)
        and (names_figures or all(below[column] in ("", above[column]) or not above[column] for column in others))
    )


def sheet_markdown(rows: Sequence[Row]) -> str:
    """A sheet, which may hold titles, notes, empty rows and several tables, one below the other."""
    parts = []
    for group in _groups([[cell.strip() for cell in row] for row in rows]):
        start = _header_place(group)
        titles = [as_plain_text(" ".join(dict.fromkeys(filter(None, row)))) for row in group[:start] if any(row)]
        parts += [*titles, markdown_table(group[start:])]
    return "\n\n".join(filter(None, parts))


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row) if cell]


def _header_place(rows: list[Row]) -> int:
    opening = rows[: 2 * _MOST_TITLE_ROWS]
    width = max(len(_filled(row)) for row in opening)
    left = min((_filled(row)[0] for row in opening if len(_filled(row)) == width > 0), default=0)
    for place, row in enumerate(opening[:_MOST_TITLE_ROWS]):
        filled, below = _filled(row), rows[place + 1 : place + 2]
        # A header's corner may be empty.
        is_wide = 2 * len(filled) > width or (len(filled) == width - 1 > 0 and filled[0] > left)
        is_merged_title = len(filled) > 1 and len({row[column] for column in filled}) == 1
        stands_apart = len(filled) < width and below != [] and not any(below[0])
        is_label = len(filled) == 2 < width and row[filled[0]].endswith(":")
        if is_wide and not (is_merged_title or stands_apart or is_label):
            return place
    return 0


def _groups(rows: list[Row]) -> Iterator[list[Row]]:
    """Each table with the titles above it. An empty row ends a table only if another header follows."""
    start, has_values = 0, False
    for place, row in enumerate(rows):
        if has_values and any(row) and not any(rows[place - 1]) and _opens_table(rows[place : place + 5]):
            yield rows[start:place]
            start, has_values = place, False
        has_values = has_values or (len(_filled(row)) > 1 and bool(_numbers(row)))
    if start < len(rows):
        yield rows[start:]


def _numbers(row: Row) -> set[int]:
    return {column for column, cell in enumerate(row) if _NUMBER.fullmatch(cell)}


def _opens_table(rows: list[Row]) -> bool:
    """Whether the first full row has a name above each of the next one's numbers."""
    wide = [row for row in rows if len(set(filter(None, row))) > 1]
    if len(wide) < 2 or _numbers(wide[0]) or not (numbers := _numbers(wide[1])):
        return False
    return numbers <= {column for column, cell in enumerate(wide[0]) if not _NO_VALUE.fullmatch(cell)}

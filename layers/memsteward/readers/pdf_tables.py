"""The tables of a PDF page: those with ruled cells, and those whose columns only line up."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from memsteward.readers.pdf_text import LIST_MARK, grouped, joined, lines
from memsteward.readers.pdf_words import COLUMN_GAP, Box, Word, bounds, gap, is_right_to_left
from memsteward.readers.tables import Row

# Words that stand together on a line.
_Phrase = list[Word]
_Span = tuple[float, float]
# Columns whose lines all have more words than this are columns of prose.
_PROSE_WORDS = 4
_MOST_CELL_LINES = 12


class Table(NamedTuple):
    rows: list[Row]
    words: list[Word]
    # From where to where each column's text runs.
    spans: list[_Span]


def _table(cells: Sequence[Sequence[list[Word]]]) -> Table:
    rows = [[joined(sorted(cell, key=lambda word: word.place)) for cell in row] for row in cells]
    columns = (
        [word.box for cell in column for word in cell] or [Box(0, 0, 0, 0)] for column in zip(*cells, strict=True)
    )
    spans = [(box.left, box.right) for box in map(bounds, columns)]
    if 2 * sum(map(is_right_to_left, rows[0])) > len(rows[0]):
        rows, spans = [row[::-1] for row in rows], spans[::-1]
    return Table(rows, list({word: None for row in cells for cell in row for word in cell}), spans)


def header_from(earlier: Table, table: Table) -> Row | None:
    """The earlier table's headings for this one's columns, if these lie under them. Some may be empty on this page."""

    def overlap(first: _Span, second: _Span) -> float:
        return min(first[1], second[1]) - max(first[0], second[0])

    if len(earlier.spans) == len(table.spans):
        return earlier.rows[0]
    above = [[place for place, other in enumerate(earlier.spans) if overlap(span, other) > 0] for span in table.spans]
    places = [found[0] for found in above if len(found) == 1]
    return [earlier.rows[0][place] for place in places] if len(set(places)) == len(table.spans) else None


def ruled_table(boxes: Sequence[Box], words: Sequence[Word]) -> Table | None:
    """The words in the cells that a grid of lines makes, unless it is only a frame, a chart or some shading."""
    lefts, tops = sorted({box.left for box in boxes}), sorted({box.top for box in boxes})
    grid: list[list[list[Word]]] = [[[] for _ in lefts] for _ in tops]
    for box in boxes:
        # A merged cell is one list in every place that it covers.
        cell: list[Word] = []
        for row in grid[tops.index(box.top) : bisect(tops, box.bottom - 1)]:
            for column in range(lefts.index(box.left), bisect(lefts, box.right - 1)):
                row[column] = cell
    whole = bounds(boxes)
    for word in words:
        centre = (word.box.left + word.box.right) / 2
        if whole.left <= centre < whole.right and whole.top <= word.middle < whole.bottom:
            grid[bisect(tops, word.middle) - 1][bisect(lefts, centre) - 1].append(word)
    full = [row for row in grid if len({id(cell) for cell in row if cell}) > 1]
    if len(full) < 2 or any(_holds_table(row, len(full)) for row in grid):
        return None
    return _table(grid)


def _holds_table(row: list[list[Word]], full_rows: int) -> bool:
    """Whether lines are missing between rows or columns that the text has."""
    cells = [_visual_rows(cell) for cell in {id(cell): cell for cell in row if cell}.values()]
    if any(sum(len(phrases) > 2 for phrases in cell) > 1 for cell in cells):
        return True
    stacks = [cell for cell in cells if len(cell) > 1]
    has_figures = any(all(len(line[0]) == 1 and line[0][0].text[-1].isdigit() for line in cell) for cell in stacks)
    return full_rows <= 3 and len(stacks) > 1 and has_figures


def aligned_tables(words: Sequence[Word]) -> Iterator[Table]:
    for flow in _flows(words):
        rows, start = _with_centred_cells(_visual_rows(flow)), 0
        while start < len(rows):
            end = _table_end(rows, start)
            if end - start > 1 and (table := _aligned_table(rows[start:end])):
                yield table
                start = end
            else:
                start += 1


def _flows(words: Sequence[Word]) -> Iterator[list[Word]]:
    """The page's columns of text. One begins where the writing goes back up the page and prose follows."""
    found, flow = lines(words), list[Word]()
    for place, line in enumerate(found):
        goes_up = flow and flow[-1].middle - line[0].middle > 8 * line[0].size
        if goes_up and median(map(len, found[place : place + 8])) > _PROSE_WORDS:
            yield flow
            flow = []
        flow += line
    yield flow


def _visual_rows(words: Sequence[Word]) -> list[list[_Phrase]]:
    def is_level(row: list[Word], word: Word) -> bool:
        return word.middle - row[0].middle < 0.45 * max(word.size, row[0].size)

    rows = grouped(sorted(words, key=lambda word: word.middle), is_level)
    return [grouped(sorted(row, key=lambda word: word.box.left), _continues_phrase) for row in rows]


def _continues_phrase(phrase: _Phrase, word: Word) -> bool:
    last = phrase[-1]
    # A bullet belongs to its item, and in accounts a currency sign stands far from its amount.
    leads = len(phrase) == 1 and last.text in ("•", "$", "€", "£", "¥")
    return leads or gap(last.box, word.box) < COLUMN_GAP * max(word.size, last.size)


def _with_centred_cells(rows: list[list[_Phrase]]) -> list[list[_Phrase]]:
    """A cell of one line that is centred beside one of two stands half a line from each, and all are one row."""
    bands = grouped(rows, lambda band, row: len(band) < _MOST_CELL_LINES and _step(band[-1], row) < 0.85)
    return [band[0] if len(band) == 1 else _stacked([phrase for row in band for phrase in row]) for band in bands]


def _stacked(phrases: list[_Phrase]) -> list[_Phrase]:
    stacks = grouped(sorted(phrases, key=_span), lambda stack, phrase: _overlaps([*map(_span, stack)], _span(phrase)))
    return [[word for phrase in stack for word in phrase] for stack in stacks]


def _overlaps(earlier: list[_Span], span: _Span) -> bool:
    """For spans that are sorted from the left."""
    return any(span[0] < right for _, right in earlier)


def _span(phrase: _Phrase) -> _Span:
    return phrase[0].box.left, max(word.box.right for word in phrase)


def _with_row(columns: list[_Span], row: list[_Phrase]) -> list[_Span] | None:
    """The columns once this row has joined them, or None if it would run two of them together."""
    spans = [_span(phrase) for phrase in row]
    groups = grouped(sorted([*columns, *spans]), _overlaps)
    merged = [(group[0][0], max(right for _, right in group)) for group in groups]
    lefts = [left for left, _ in merged]
    stay_apart = (len({bisect(lefts, left) for left, _ in own}) == len(own) for own in (columns, spans))
    return merged if all(stay_apart) else None


def _step(above: list[_Phrase], row: list[_Phrase]) -> float:
    """From one row to the next, in font sizes."""
    top = min(word.middle for phrase in row for word in phrase)
    return (top - max(word.middle for phrase in above for word in phrase)) / row[0][0].size


def _table_end(rows: list[list[_Phrase]], start: int) -> int:
    columns, end = [_span(phrase) for phrase in rows[start]], start + 1
    if len(columns) < 2:
        return end
    for place in range(start + 1, len(rows)):
        row, step = rows[place], _step(rows[place - 1], rows[place])
        # The first rows show how far apart this table's rows stand.
        usual = max(_step(*pair) for pair in pairwise(rows[start : min(place, start + 4)])) if place > start + 1 else 3
        if step > max(2.6, 1.5 * usual) or (wider := _with_row(columns, row)) is None:
            break
        columns = wider
        # A lone phrase at the left may be the text below the table, so it counts only if more rows follow.
        if len(row) > 1 or row[0][0].box.left > columns[0][1]:
            end = place + 1
    return end


def _aligned_table(rows: list[list[_Phrase]]) -> Table | None:
    columns: list[_Span] = []
    for row in rows:
        columns = _with_row(columns, row) or columns
    lefts = [left for left, _ in columns]
    grid: list[list[list[Word]]] = [[[] for _ in columns] for _ in rows]
    for cells, row in zip(grid, rows, strict=True):
        for phrase in row:
            cells[bisect(lefts, phrase[0].box.left) - 1] += phrase
    _join_offset_columns(grid, columns)
    filled = [[cell for cell in column if cell] for column in zip(*grid, strict=True)]
    is_list = len(filled) == 2 and all(LIST_MARK.fullmatch(joined(cell)) for cell in filled[0])
    is_prose = all(median(map(len, cells)) > _PROSE_WORDS for cells in filled)
    if is_list or is_prose or sum(len(cells) > 1 for cells in filled) < 2 or len(rows) * len(filled) < 6:
        return None
    return _table(_with_wrapped_lines(grid, [_step(*pair) for pair in pairwise(rows)]))


def _join_offset_columns(grid: list[list[list[Word]]], columns: list[_Span]) -> None:
    """Figures set to the right need not overlap a heading that is set to the left."""
    for column in reversed(range(len(columns))):
        if grid[0][column]:
            continue
        beside = [other for other in (column - 1, column + 1) if 0 <= other < len(grid[0]) and grid[0][other]]
        if free := [other for other in beside if not any(row[column] and row[other] for row in grid)]:
            for row in grid:
                row[free[0]] += row[column]
                del row[column]


def _with_wrapped_lines(grid: list[list[list[Word]]], steps: list[float]) -> list[list[list[Word]]]:
    """A line that is closer to the one above than rows are, or goes on in lower case, continues its cells."""
    # The step below the header is often larger than the others.
    full = [step for step, row in zip(steps[1:], grid[2:], strict=True) if all(row)]
    row_step, rows = median(full or steps[1:] or steps), [grid[0]]
    for step, (line_above, row) in zip(steps, pairwise(grid), strict=True):
        shared = [(above, cell) for above, cell in zip(rows[-1], row, strict=True) if above and cell]
        # Two figures, one below the other, are two values.
        has_two_values = any(_is_figure(above) and _is_figure(cell) for above, cell in shared)
        may_continue = step < 1.45 and not has_two_values and not (all(row) and all(line_above))
        goes_on = not row[0] and len(shared) == sum(map(bool, row)) and all(c[0].text[0].islower() for _, c in shared)
        if may_continue and (step < 0.85 * row_step or goes_on):
            rows[-1] = [above + cell for above, cell in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return rows


def _is_figure(cell: list[Word]) -> bool:
    text = "".join(word.text for word in cell)
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))

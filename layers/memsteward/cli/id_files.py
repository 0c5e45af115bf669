"""Reading a list of user ids, as a spreadsheet or an editor saves it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memsteward.cli import output
from memsteward.cli.input_files import read_text
from memsteward.errors import InvalidRequestError, naming
from memsteward.models.ids import check_id

# Headings, without case, spaces or punctuation. An earlier one wins.
_USER_HEADINGS = ("userid", "userids", "user", "users", "id", "ids")
_REQUEST_HEADING = "requestid"
_TITLE_ROWS = 10
_DELIMITERS = ",;\t"
# What a spreadsheet makes of a long number.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+")
_FENCED = re.compile(r"(\s*+)(```|~~~)\w*(\n.*\n)\2", re.DOTALL)
Rows = list[tuple[int, list[str]]]


class ListedUser(NamedTuple):
    user: str
    request_id: str | None


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _unfenced(text: str) -> str:
    """A list that was copied whole from a chat or a ticket. The lines keep their numbers."""
    return found[1] + found[3] if (found := _FENCED.fullmatch(text.rstrip())) else text


def _rows(text: str, delimiter: str) -> Rows:
    """The rows that are not blank, with their line numbers. Raises `csv.Error` for a quote that is not closed."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = ((reader.line_num, [cell.strip().strip("\ufeff") for cell in row]) for row in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _readings(file: Path, text: str) -> list[Rows]:
    """The file under each delimiter that it can have."""
    delimiters = _DELIMITERS
    if declared := re.match(r"sep=(.)\n", text):
        delimiters, text = declared[1], text[declared.end() - 1 :]
    readings, fault = [], None
    for delimiter in delimiters:
        try:
            readings.append(_rows(text, delimiter))
        except csv.Error as error:
            fault = error
    if not readings:
        raise InvalidRequestError(f"{file} is not a list or a table; check its quotes ({fault}).")
    return readings


def _from_headings(file: Path, readings: list[Rows], wanted: Sequence[str]) -> Rows:
    """The widest reading that has a wanted heading, from that row on. Empty if there is none."""
    found = [
        (number, rows[number:])
        for rows in readings
        for number, (_, cells) in enumerate(rows[:_TITLE_ROWS])
        if any(_heading(cell) in wanted for cell in cells)
    ]
    above, rows = min(found, key=lambda each: (each[1][0][0], -len(each[1][0][1])), default=(0, []))
    if above and sum(map(bool, rows[0][1])) == 1:
        advice = "Delete what stands above it, or if it is an id, make `user` the first line"
        raise InvalidRequestError(f"{file}, line {rows[0][0]} looks like a heading. {advice}.")
    if above:
        output.warn(f"Passing over what stands above the headings in line {rows[0][0]}.")
    return rows


def _table(file: Path, text: str, column: str | None) -> tuple[Rows, int, int | None]:
    """The rows of data, and the columns of the user ids and the request ids."""
    readings = _readings(file, text)
    wanted = [_heading(column)] if column else _USER_HEADINGS
    rows = _from_headings(file, readings, wanted)
    headings = [_heading(cell) for cell in rows[0][1]] if rows else []
    if (found := next((name for name in wanted if name in headings), None)) is None:
        if column:
            raise InvalidRequestError(f"{file} has no column named {column}.")
        # Under any delimiter, a second cell may mean that this is a table, and erasing the wrong column is for good.
        if line := next((line for reading in readings for line, cells in reading if any(cells[1:])), None):
            advice = "Head the column of ids `user`, or name it with --column"
            raise InvalidRequestError(f"{file}, line {line}: there is more than one column. {advice}.")
        return readings[0], 0, None
    if headings.count(found) > 1:
        raise InvalidRequestError(f"{file} has two columns named {rows[0][1][headings.index(found)]}.")
    if line := next((line for line, cells in rows if any(cells[len(headings) :])), None):
        raise InvalidRequestError(f"{file}, line {line}: more cells than headings. Put an id with a comma in quotes.")
    output.warn(f"Reading the column `{rows[0][1][headings.index(found)]}` of {file}.")
    return rows[1:], headings.index(found), headings.index(_REQUEST_HEADING) if _REQUEST_HEADING in headings else None


def _checked(cell: str) -> str:
    if _ROUNDED.fullmatch(cell):
        raise InvalidRequestError(f"{cell} is a number that a spreadsheet has rounded. Format the column as text.")
    if cell.startswith(("```", "~~~")):
        raise InvalidRequestError("this is the fence of a Markdown code block, and not an id. Delete the line.")
    if "\n" in cell:
        raise InvalidRequestError("a cell has several lines. Put each id in a row of its own.")
    return check_id(cell)


def read_ids(file: Path, column: str | None, encoding: str | None) -> list[ListedUser]:
    """All is read and checked first, so a damaged file starts nothing."""
    rows, users, requests = _table(file, _unfenced(read_text(file, encoding)), column)
    entries = []
    for line, cells in rows:
        user, request_id = (cells[at] if at is not None and at < len(cells) else "" for at in (users, requests))
        with naming(f"{file}, line {line}"):
            if not user:
                raise InvalidRequestError("the row has no user id.")
            entries.append(ListedUser(_checked(user), _checked(request_id) if request_id else None))
    if not entries:
        raise InvalidRequestError(f"{file} holds no ids.")
    distinct = list(dict.fromkeys(entries))
    if len(distinct) < len(entries):
        output.warn(f"Passing over {output.count(len(entries) - len(distinct), 'repeated row')}.")
    return distinct

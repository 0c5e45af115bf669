"""A run over a list of users. It keeps all that it makes in one folder, and goes on from there."""

import csv
import hashlib
import io
import json
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from memsteward.cli import output
from memsteward.cli.options import INCOMPLETE_EXIT_CODE
from memsteward.environment.private_files import private_file
from memsteward.errors import ConflictError, UnavailableError

NOBODY, NOT_DONE = "MATCHED NOBODY", "not done"
_MOST_NAMED = 20
Row = dict[str, object]


def open_run(folder: Path, what: object) -> str:
    """The run's id. A folder serves one list, so that an old receipt or export cannot pass for a new one."""
    digest, path = hashlib.sha256(json.dumps(what).encode()).hexdigest(), folder / ".run"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        earlier = path.read_text(errors="replace").split() if path.exists() else None
        in_use = any(folder.iterdir())
    except OSError as error:
        raise UnavailableError(f"{folder} cannot be used as a folder: {error.strerror}.") from None
    if earlier and earlier[0] == digest:
        output.warn(f"Going on with the run in {folder}.")
        return earlier[-1]
    if in_use:
        raise ConflictError(f"{folder} holds other files, or the results of another request. Name a new folder.")
    run_id = f"bulk-{secrets.token_hex(8)}"
    with private_file(path) as file:
        file.write(f"{digest} {run_id}\n".encode())
    return run_id


def _cell(value: object) -> str:
    """A spreadsheet would run text that begins like a formula, even in quotes, but not after an apostrophe."""
    text = output.safe(output.as_text(value))
    return f"'{text}" if re.match(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", text) else text


@contextmanager
def reporting(folder: Path, rows: list[Row], columns: Sequence[str], as_json: bool) -> Iterator[None]:
    """The report is written even if the run is cut short."""
    try:
        yield
    finally:
        table = io.StringIO()
        csv.writer(table, quoting=csv.QUOTE_ALL).writerows(
            [columns, *([_cell(row.get(name)) for name in columns] for row in rows)]
        )
        with private_file(folder / "report.csv") as file:
            # The mark makes Excel read it as UTF-8.
            file.write(table.getvalue().encode("utf-8-sig"))
    results = Counter(str(row["result"]) for row in rows)
    summary = ", ".join(f"{number} {result}" for result, number in results.items())
    output.report({"items": rows}, as_json, f"{summary}. The report is {folder / 'report.csv'}.")
    if unmatched := [str(row["user"]) for row in rows if row["result"] == NOBODY]:
        named = ", ".join(unmatched[:_MOST_NAMED]) + (", and more" if len(unmatched) > _MOST_NAMED else "")
        output.warn(f"Matched nobody: {named}. Ids are compared exactly, so check their spelling and leading zeros.")
    if results.keys() - {"erased", "exported", NOBODY}:
        output.warn("Not all are finished. Run the same command again later to go on.")
        raise typer.Exit(INCOMPLETE_EXIT_CODE)

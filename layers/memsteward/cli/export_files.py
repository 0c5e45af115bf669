"""Writing the export of one user, or of each user of a list."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from memsteward.cli import output
from memsteward.cli.bulk_run import NOBODY, NOT_DONE, Row, open_run, reporting
from memsteward.cli.id_files import ListedUser
from memsteward.client import Memsteward
from memsteward.domain.readable_export import render
from memsteward.environment.private_files import private_file
from memsteward.errors import InvalidRequestError
from memsteward.models.privacy import ExportRecord


def _write_records(records: Iterable[ExportRecord], file: IO[bytes], as_json: bool) -> Counter[str]:
    """In ASCII, which no shell's redirection or editor can garble."""
    counts: Counter[str] = Counter()
    file.write(b'{"items": [' if as_json else b"")
    for record in records:
        line = json.dumps({"type": record.type, "data": record.data}).encode()
        separator = b",\n" if counts else b"\n"
        file.write(separator + line if as_json else line + b"\n")
        counts[record.type] += 1
    file.write(b"\n]}\n" if as_json else b"")
    file.flush()
    return counts


def write_export(
    records: Iterable[ExportRecord], path: Path | None, *, as_json: bool = False, html: bool = False
) -> Counter[str]:
    """Without a path it is printed. With `html`, the page is written beside the records, and before them."""
    if path is None:
        return _write_records(records, sys.stdout.buffer, as_json)
    if path.exists() and not path.is_file():
        raise InvalidRequestError(f"{path} is not a file. Name a file, or leave out --output to print the export.")
    if html:
        if path.suffix.lower() == ".html":
            raise InvalidRequestError("--output names the file of records, such as ada.jsonl. The page goes beside it.")
        records = list(records)
        with private_file(path.with_suffix(".html")) as file:
            file.write(render(records).encode())
    with private_file(path) as file:
        return _write_records(records, file, as_json)


def _export_one(client: Memsteward, path: Path) -> int:
    """The number of records. A user of whom there are none gets no files."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return sum(1 for _ in file)
    records = list(client.paginate(client.export))
    return write_export(records, path, html=True).total() if records else 0


def export_all(client: Memsteward, entries: list[ListedUser], folder: Path, *, as_json: bool) -> None:
    open_run(folder, ["export", client.whoami().tenant, entries, client.groups])
    rows: list[Row] = [{"user": e.user, "request_id": e.request_id, "result": NOT_DONE} for e in entries]
    with reporting(folder, rows, ("user", "result", "request_id", "records", "file", "page"), as_json):
        for number, (entry, row) in enumerate(zip(entries, rows, strict=True), 1):
            # The number keeps apart ids that differ only in what a file's name cannot hold.
            name = f"{number:04d}-{re.sub('[^A-Za-z0-9]+', '-', entry.user)[:40]}".rstrip("-")
            records = _export_one(client.for_user(entry.user, client.groups), folder / f"{name}.jsonl")
            files = {"file": f"{name}.jsonl", "page": f"{name}.html"} if records else {}
            row |= {"result": "exported" if records else NOBODY, "records": records, **files}
            output.warn(f"[{number}/{len(rows)}] {entry.user}: {row['result']}")

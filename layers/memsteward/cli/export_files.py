"""Writing exports."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from memsteward.domain.readable_export import render
from memsteward.environment.private_files import private_file
from memsteward.errors import InvalidRequestError
from memsteward.models.privacy import ExportRecord


def write_records(records: Iterable[ExportRecord], file: IO[bytes], as_json: bool) -> Counter[str]:
    """In ASCII, which no shell's redirection or editor can garble."""
    counts: Counter[str] = Counter()
    file.write(b'{"items": [' if as_json else b"")
    for record in records:
        line = json.dumps({"type": record.type, "data": record.data}).encode()
        file.write((b",\n" if counts else b"\n") + line if as_json else line + b"\n")
        counts[record.type] += 1
    file.write(b"\n]}\n" if as_json else b"")
    file.flush()
    return counts


def save_export(
    records: Iterable[ExportRecord], path: Path, *, as_json: bool = False, html: bool = False
) -> Counter[str]:
    """With `html`, the page is written beside the records, and before them."""
    if path.exists() and not path.is_file():
        raise InvalidRequestError(f"{path} is not a file. Name a file, or leave out --output to print the export.")
    if html:
        if path.suffix.lower() == ".html":
            raise InvalidRequestError("--output names the file of records, such as ada.jsonl. The page goes beside it.")
        records = list(records)
        with private_file(path.with_suffix(".html")) as file:
            file.write(render(records).encode())
    with private_file(path) as file:
        return write_records(records, file, as_json)

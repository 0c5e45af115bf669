"""Writing exports, receipts and reports."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from memsteward.domain.readable_export import render
from memsteward.errors import InvalidRequestError, UnavailableError
from memsteward.models.privacy import ExportRecord


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read the file, and it appears whole or not at all."""
    if path.exists() and not path.is_file():
        raise InvalidRequestError(f"{path} is not a file. Name a file, or leave out --output to print the export.")
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path.resolve())
    except OSError as error:
        raise UnavailableError(f"{path} cannot be written: {error.strerror}.") from None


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
    if html:
        if path.suffix.lower() == ".html":
            raise InvalidRequestError("--output names the file of records, such as ada.jsonl. The page goes beside it.")
        records = list(records)
        with private_file(path.with_suffix(".html")) as file:
            file.write(render(records).encode())
    with private_file(path) as file:
        return write_records(records, file, as_json)

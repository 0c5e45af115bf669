"""Erasing or exporting a list of users. A run keeps all that it makes in one folder, and goes on from there."""

import csv
import hashlib
import io
import json
import re
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import typer

from memsteward.cli import output
from memsteward.cli.export_files import save_export
from memsteward.cli.id_files import Entry
from memsteward.cli.options import INCOMPLETE_EXIT_CODE
from memsteward.client import Memsteward
from memsteward.environment.private_files import private_file
from memsteward.errors import ConflictError, LimitExceededError, UnavailableError
from memsteward.models.privacy import Erasure

NOBODY, NOT_DONE = "MATCHED NOBODY", "not done"
_POLL_SECONDS = 2
_MOST_NAMED = _MOST_UNFINISHED = 20
Row = dict[str, object]


def _open_run(folder: Path, what: object) -> str:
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
    with private_file(path) as file:
        file.write(f"{digest} {(run_id := f'bulk-{secrets.token_hex(8)}')}\n".encode())
    return run_id


def _cell(value: object) -> str:
    """A spreadsheet would run text that begins like a formula, even in quotes, but not after an apostrophe."""
    text = output.safe(output.as_text(value))
    return f"'{text}" if re.match(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", text) else text


@contextmanager
def _reporting(folder: Path, rows: list[Row], columns: Sequence[str], as_json: bool) -> Iterator[None]:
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


def _note_erasure(folder: Path, row: Row, erasure: Erasure) -> bool:
    """Returns whether the row is settled: the erasure has its receipt, or a hold keeps it from ending."""
    row |= {"erasure_id": erasure.id, "requested_at": erasure.requested_at}
    if (receipt := erasure.receipt) is None:
        row["result"] = "held" if erasure.held else erasure.status
        return bool(erasure.held)
    name = f"receipt-{erasure.id}.json"
    with private_file(folder / name) as file:
        file.write(json.dumps(receipt.model_dump(), indent=2).encode() + b"\n")
    row |= {"result": "erased" if receipt.user_found else NOBODY, "completed_at": receipt.completed_at, "receipt": name}
    return True


def erase_all(
    client: Memsteward, entries: list[Entry], folder: Path, *, block: bool, timeout: int, as_json: bool
) -> None:
    """Every request has a request id, so asking again erases nothing that the user has stored since."""
    run_id = _open_run(folder, ["erase", client.whoami().tenant, entries, block])
    rows: list[Row] = [{"user": e.user, "request_id": e.request_id or run_id, "result": NOT_DONE} for e in entries]
    columns = ("user", "result", "request_id", "erasure_id", "requested_at", "completed_at", "receipt", "error")
    with _reporting(folder, rows, columns, as_json):
        waiting = []
        for number, row in enumerate(rows, 1):
            try:
                erasure = client.for_user(str(row["user"])).request_erasure(
                    request_id=str(row["request_id"]), block=block
                )
            except LimitExceededError as error:
                row["error"] = error.detail
            else:
                if not _note_erasure(folder, row, erasure):
                    waiting.append(row)
            output.warn(f"[{number}/{len(rows)}] {row['user']}: {row['result']}")
        for _ in range(0, timeout, _POLL_SECONDS):
            if not (before := len(waiting)):
                break
            time.sleep(_POLL_SECONDS)
            # They finish in about the order of asking, so a round ends after a few that have not.
            unfinished = 0
            for row in waiting:
                unfinished += not _note_erasure(folder, row, client.get_erasure(str(row["erasure_id"])))
                if unfinished > _MOST_UNFINISHED:
                    break
            waiting = [row for row in waiting if row["result"] in ("pending", "running", "failed")]
            if len(waiting) < before:
                output.warn(f"{len(rows) - len(waiting)} of {len(rows)} are settled.")


def _export_one(client: Memsteward, path: Path) -> int:
    """The number of records. A user of whom there are none gets no files."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return sum(1 for _ in file)
    records = list(client.paginate(client.export))
    return save_export(records, path, html=True).total() if records else 0


def export_all(client: Memsteward, entries: list[Entry], folder: Path, *, as_json: bool) -> None:
    _open_run(folder, ["export", client.whoami().tenant, entries, client.groups])
    rows: list[Row] = [{"user": e.user, "request_id": e.request_id, "result": NOT_DONE} for e in entries]
    with _reporting(folder, rows, ("user", "result", "request_id", "records", "file", "page"), as_json):
        for number, (entry, row) in enumerate(zip(entries, rows, strict=True), 1):
            # The number keeps apart ids that differ only in what a file's name cannot hold.
            name = f"{number:04d}-{re.sub('[^A-Za-z0-9]+', '-', entry.user)[:40]}".rstrip("-")
            records = _export_one(client.for_user(entry.user, client.groups), folder / f"{name}.jsonl")
            files = {"file": f"{name}.jsonl", "page": f"{name}.html"} if records else {}
            row |= {"result": "exported" if records else NOBODY, "records": records, **files}
            output.warn(f"[{number}/{len(rows)}] {entry.user}: {row['result']}")

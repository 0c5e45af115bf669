"""`memsteward export` and `memsteward import`."""

import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from memsteward import jsontext, limits
from memsteward.cli import output
from memsteward.cli.json_files import json_values, read_text
from memsteward.cli.options import AsJson, Encoding, Groups, User, connect
from memsteward.errors import InvalidRequestError, MemstewardError, UnavailableError

_RECORDS_PER_REQUEST, _BYTES_PER_REQUEST = 100, 2 * limits.MB
# Leaving these out loses nothing that the user still had.
_HARMLESS = {"exists": "already here", "expired": "expired since", "not_portable": "keys, which are never imported"}
_TO_LOOK_AT = {
    "differs": "different here, and what is here was kept",
    "consent_required": "the user has not consented here",
    "session_not_imported": "their session expired, or another one here has its id",
    "memory_not_imported": "history of a memory that was left out",
    "deleted_or_out_of_order": "deleted here, or not in the order of the export",
    "needs_maintainer": "documents, which need the `maintainer` role for both export and import",
    "unknown_type": "of a type that this server does not know",
}
INCOMPLETE_EXIT_CODE = 5


def _write(records: Iterable[Any], file: IO[bytes], as_json: bool) -> Counter[str]:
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


def _save(records: Iterable[Any], path: Path, as_json: bool) -> Counter[str]:
    """Only its owner can read the file, and it appears whole or not at all."""
    if path.exists() and not path.is_file():
        raise InvalidRequestError(f"{path} is not a file. Name a file, or leave out --output to print the export.")
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with os.fdopen(descriptor, "wb") as file:
                counts = _write(records, file, as_json)
                os.fsync(file.fileno())
            os.replace(draft, path.resolve())
    except OSError as error:
        raise UnavailableError(f"{path} cannot be written: {error.strerror}.") from None
    return counts


def export(
    user: User = None,
    path: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.", show_default=False)] = None,
    groups: Groups = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON document in place of JSON Lines.")] = False,
) -> None:
    """Write everything held about a user, a record a line."""
    client = connect(user, groups, personal=True)
    records = client.paginate(client.export)
    counts = _save(records, path, as_json) if path else _write(records, sys.stdout.buffer, as_json)
    kinds = ", ".join(f"{kind} {number}" for kind, number in counts.items())
    nothing = "Nothing is held about this user. Ids are compared exactly, so check the spelling."
    output.warn(f"Exported {output.count(counts.total(), 'record')}: {kinds}." if counts else nothing)


def _read_records(file: Path, encoding: str | None) -> list[dict[str, Any]]:
    """JSON Lines, a JSON list, or pages of GET /v1/export. All is read first, so a damaged file imports nothing."""
    records, last_page_has_next = [], False
    for line, value in json_values(file, read_text(file, encoding)):
        if isinstance(value, dict) and "type" not in value:
            last_page_has_next = bool(value.get("next"))
            value = value.get("items", value.get("records", value))
        for place, record in enumerate(value if isinstance(value, list) else [value], 1):
            if not (
                isinstance(record, dict)
                and isinstance(record.get("type"), str)
                and isinstance(record.get("data"), dict)
            ):
                where = f"record {place} of the list" if isinstance(value, list) else f"line {line}"
                raise InvalidRequestError(f"{file}, {where}: a record of an export has `type` and `data`.")
            records.append({"type": record["type"], "data": record["data"]})
    if last_page_has_next:
        raise InvalidRequestError(f"{file} lacks the export's last pages. Make it with `memsteward export`.")
    if not records:
        raise InvalidRequestError(f"{file} holds no records.")
    return records


def _batches(records: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for record in records:
        more = len(jsontext.dumps(record))
        if batch and (len(batch) == _RECORDS_PER_REQUEST or size + more > _BYTES_PER_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += more
    yield batch


def import_file(
    file: Annotated[Path, typer.Argument(help="An export, or - for standard input.", allow_dash=True)],
    user: User = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Load an export for a user. It replaces nothing, and can be run again."""
    records, client = _read_records(file, encoding), connect(user, personal=True)
    imported, skipped = 0, Counter[str]()
    for batch in _batches(records):
        try:
            outcome = client.import_records(batch)
        except MemstewardError:
            if done := imported + skipped.total():
                output.warn(f"Stopped after {done} of {len(records)} records. Run it again to load the rest.")
            raise
        imported += outcome.imported
        skipped.update(outcome.skipped)
    lines = [f"Imported {imported} of {output.count(len(records), 'record')}."]
    lines += [f"Left out {number}: {(_HARMLESS | _TO_LOOK_AT).get(why, why)}" for why, number in skipped.items()]
    output.report({"imported": imported, "skipped": skipped}, as_json, "\n".join(lines))
    if skipped.keys() - _HARMLESS.keys():
        raise typer.Exit(INCOMPLETE_EXIT_CODE)


def register(app: typer.Typer) -> None:
    app.command()(export)
    app.command("import")(import_file)

"""Records of an export: reading them, sending them to the server's import, and saying why it left some out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from memsteward import limits
from memsteward.cli import output
from memsteward.cli.moving_in.downloads import read_download
from memsteward.cli.moving_in.forms import require_form
from memsteward.cli.moving_in.records import Json
from memsteward.client import Memsteward
from memsteward.client.batches import in_batches
from memsteward.errors import InvalidRequestError, MemstewardError

_RECORDS_PER_REQUEST, _BYTES_PER_REQUEST = 100, 2 * limits.MB
# Leaving these out loses nothing that the user still had.
HARMLESS = {
    "exists": "already here",
    "archived": "already in the archive",
    "expired": "expired since",
    "not_portable": "keys, old consent history and replies' sources, which are never imported",
}
_TO_LOOK_AT = {
    "differs": "different here, and what is here was kept",
    "consent_required": "the user has not consented here",
    "session_not_imported": "their session expired, or another one here has its id",
    "memory_not_imported": "history of a memory that was left out",
    "deleted": "deleted or forgotten here, in whole or in part, which only --include-erased undoes",
    "deleted_or_out_of_order": "deleted here, or not in the order of the export",
    "needs_maintainer": "documents, which need the `maintainer` role for both export and import",
    "unknown_type": "of a type that this server does not know",
}


def batches(records: Iterable[Json]) -> Iterator[list[Json]]:
    return in_batches(records, _RECORDS_PER_REQUEST, _BYTES_PER_REQUEST)


def explained(reason: str) -> str:
    return (HARMLESS | _TO_LOOK_AT).get(reason, reason)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str) and isinstance(value.get("data"), dict)


def read_export(file: Path) -> list[Json]:
    """JSON Lines, a JSON list, or pages of GET /v1/export. All is read first, so a damaged file imports nothing."""
    records: list[Json] = []
    last_page_has_next = False
    for line, value in read_download(file):
        if not records:
            require_form(file, value, None)
        if isinstance(value, dict) and "type" not in value:
            last_page_has_next = bool(value.get("next"))
            value = value.get("items", value.get("records", value))
        for place, record in enumerate(value if isinstance(value, list) else [value], 1):
            if not _is_record(record):
                where = f"record {place} of the list" if isinstance(value, list) else f"line {line}"
                raise InvalidRequestError(f"{file}, {where}: a record of an export has `type` and `data`.")
            records.append({"type": record["type"], "data": record["data"]})
    if last_page_has_next:
        raise InvalidRequestError(f"{file} lacks the export's last pages. Make it with `memsteward export`.")
    if not records:
        raise InvalidRequestError(f"{file} holds no records.")
    return records


def import_export(client: Memsteward, records: list[Json], as_json: bool) -> bool:
    """Returns whether nothing that matters was left out."""
    imported, skipped = 0, Counter[str]()
    for batch in batches(records):
        try:
            outcome = client.import_records(batch)
        except MemstewardError:
            if done := imported + skipped.total():
                output.warn(f"Stopped after {done} of {len(records)} records. Run it again to load the rest.")
            raise
        imported += outcome.imported
        skipped.update(outcome.skipped)
    lines = [f"Imported {imported} of {output.count(len(records), 'record')}."]
    lines += [f"Left out {number}: {explained(why)}" for why, number in skipped.items()]
    output.report({"imported": imported, "skipped": skipped}, as_json, "\n".join(lines))
    return skipped.keys() <= HARMLESS.keys()

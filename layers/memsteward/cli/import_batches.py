"""Sending records to the server's import, and saying in words why it left some out."""

from collections.abc import Iterable, Iterator
from typing import Any

from memsteward import limits
from memsteward.client.batches import in_batches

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


def batches(records: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    return in_batches(records, _RECORDS_PER_REQUEST, _BYTES_PER_REQUEST)


def explained(reason: str) -> str:
    return (HARMLESS | _TO_LOOK_AT).get(reason, reason)

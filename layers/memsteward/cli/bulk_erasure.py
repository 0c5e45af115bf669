"""Erasing a list of users."""

import json
import time
from pathlib import Path

from memsteward.cli import output
from memsteward.cli.bulk_run import NOBODY, NOT_DONE, Row, open_run, reporting
from memsteward.cli.id_files import ListedUser
from memsteward.client import Memsteward
from memsteward.environment.private_files import private_file
from memsteward.errors import LimitExceededError
from memsteward.models.privacy import Erasure

_POLL_SECONDS = 2
_MOST_UNFINISHED = 20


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


def _poll(client: Memsteward, folder: Path, waiting: list[Row]) -> list[Row]:
    """The rows that still wait. They finish in about the order of asking, so a round ends after a few that have not."""
    unfinished: list[Row] = []
    for row in waiting:
        is_past_round = len(unfinished) > _MOST_UNFINISHED
        if is_past_round or not _note_erasure(folder, row, client.get_erasure(str(row["erasure_id"]))):
            unfinished.append(row)
    return unfinished


def erase_all(
    client: Memsteward, entries: list[ListedUser], folder: Path, *, block: bool, timeout: int, as_json: bool
) -> None:
    """Every request has a request id, so asking again erases nothing that the user has stored since."""
    run_id = open_run(folder, ["erase", client.whoami().tenant, entries, block])
    rows: list[Row] = [{"user": e.user, "request_id": e.request_id or run_id, "result": NOT_DONE} for e in entries]
    columns = ("user", "result", "request_id", "erasure_id", "requested_at", "completed_at", "receipt", "error")
    with reporting(folder, rows, columns, as_json):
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
            if not waiting:
                break
            time.sleep(_POLL_SECONDS)
            unfinished = _poll(client, folder, waiting)
            if len(unfinished) < len(waiting):
                output.warn(f"{len(rows) - len(unfinished)} of {len(rows)} are settled.")
            waiting = unfinished

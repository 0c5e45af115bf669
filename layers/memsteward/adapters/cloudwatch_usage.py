"""Each tenant's use, summed by Logs Insights from the line that every request and job logs."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from botocore.exceptions import ClientError

from memsteward.adapters.aws import translated
from memsteward.adapters.usage_query import TOTALS_BY_TENANT
from memsteward.errors import UnavailableError
from memsteward.models.usage import MEASURES

# The service gives at most this many rows.
_MOST_TENANTS = 10_000
_WAIT_SECONDS = 45


class CloudWatchUsageLog:
    def __init__(self, client: Callable[[], Any], log_groups: Sequence[str]) -> None:
        self._client, self._log_groups = client, list(log_groups)

    def totals(self, start: int, end: int) -> dict[str, dict[str, int]]:
        with translated("CloudWatch Logs"):
            rows = [{cell["field"]: cell["value"] for cell in row} for row in self._rows(start, end)]
        return {row["tenant"]: {name: int(float(row.get(f"total_{name}") or 0)) for name in MEASURES} for row in rows}

    def _rows(self, start: int, end: int) -> Any:
        # The service's range is in seconds and includes its end, so the filter draws the exact line.
        lines = f"filter ispresent(tenant) and toMillis(@timestamp) < {1000 * end}"
        try:
            query = self._client().start_query(
                logGroupNames=self._log_groups,
                startTime=start,
                endTime=end,
                queryString=" | ".join([lines, *TOTALS_BY_TENANT]),
                limit=_MOST_TENANTS,
            )
        except ClientError as error:
            # The range ends before the stack was made, or before the oldest line that is kept.
            if "log retention settings" in error.response["Error"].get("Message", ""):
                return []
            raise
        for _ in range(_WAIT_SECONDS):
            answer = self._client().get_query_results(queryId=query["queryId"])
            if answer["status"] == "Complete":
                return answer["results"]
            if answer["status"] not in ("Scheduled", "Running"):
                break
            time.sleep(1)
        raise UnavailableError(f"The query for usage did not complete. Its status is {answer['status']}.")

"""Adding up usage from the log, for functions that may be frozen and dropped after any request.

Each sweep sums every unsettled hour afresh and stores the totals, so a repeat or a late line is counted once.
"""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from memsteward.domain.items import ABSENT, ConditionFailedError, Put
from memsteward.errors import MemstewardError
from memsteward.kernel.backend import Backend
from memsteward.kernel.faults import log_failure
from memsteward.kernel.records import Area, Record, encode, load, put_over
from memsteward.kernel.usage_reports import KEPT_DAYS, UsageShard, day_area, open_tenant
from memsteward.models.admin import DAY
from memsteward.ports import UsageLog

_HOUR = 3600
# How long a line may take to reach the log.
_LATE_SECONDS = 900
_MOST_SECONDS = 60
_POSITION = Area("usage").key("position")


class UsagePosition(Record):
    KIND = "usage_position"

    # The first hour whose totals may still grow, counted from 1970.
    hour: int


def _store_hour(backend: Backend, tenant_id: str, hour: int, counts: Mapping[str, int]) -> None:
    day = hour * _HOUR // DAY
    key = day_area(tenant_id, day).key(f"hour-{hour}")
    stored = load(backend.table, UsageShard, key)
    before = Counter(stored.record.counts if stored else {})
    # The larger of each, since the log drops its oldest lines.
    totals = before | Counter(counts)
    if totals != before and open_tenant(backend, tenant_id):
        backend.table.write([put_over(stored, key, UsageShard(day=day, counts=totals), ttl=(day + KEPT_DAYS) * DAY)])


def _add_up(backend: Backend, log: UsageLog) -> None:
    now, deadline = backend.now(), time.monotonic() + _MOST_SECONDS
    position = load(backend.table, UsagePosition, _POSITION)
    unsettled = int(now - _LATE_SECONDS) // _HOUR
    hour = position.record.hour if position else unsettled
    # Another sweep is at the same work.
    with suppress(ConditionFailedError):
        if position is None:
            backend.table.write([Put(encode(_POSITION, UsagePosition(hour=hour)), ABSENT)])
        while hour * _HOUR <= now and time.monotonic() < deadline:
            for tenant_id, counts in log.totals(hour * _HOUR, (hour + 1) * _HOUR).items():
                _store_hour(backend, tenant_id, hour, counts)
            hour += 1
            if position and hour <= unsettled:
                backend.table.write([Put(encode(_POSITION, UsagePosition(hour=hour)))])


def add_up(backend: Backend) -> None:
    """After an outage, it catches up over several sweeps."""
    try:
        if backend.usage_log:
            _add_up(backend, backend.usage_log)
    except MemstewardError as error:
        log_failure("adding up usage", error)
        backend.meter.record("JobFailed", 1, "Count")

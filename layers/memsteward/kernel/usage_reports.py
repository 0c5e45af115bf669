"""Adding a process's tally to the tenant's stored counts. Each day has several items, so that none is hot."""

import random
from collections import Counter
from contextlib import suppress

from memsteward.domain.items import ConditionFailedError, Put
from memsteward.errors import MemstewardError, ThrottledError
from memsteward.kernel import owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.faults import log_failure
from memsteward.kernel.records import Area, Record, load, put_over, scan
from memsteward.kernel.tally import Report
from memsteward.models.admin import DAY

KEPT_DAYS = 400
_SHARDS = 32
_ATTEMPTS = 4


class UsageShard(Record):
    KIND = "usage_shard"

    day: int
    counts: dict[str, int]
    # The latest minute in which it was written, and the requests of that minute that count against a limit.
    minute: int = 0
    admitted: int = 0


def usage_area(tenant_id: str) -> Area:
    return Area(f"usage#{tenant_id}")


def day_area(tenant_id: str, day: int) -> Area:
    return usage_area(tenant_id).within(f"{day:06d}")


def _added(backend: Backend, report: Report, day: int) -> Put:
    key = day_area(report.tenant_id, day).key(str(random.randrange(_SHARDS)))
    stored = load(backend.table, UsageShard, key)
    old = stored.record if stored else UsageShard(day=day, counts={})
    minute = max(old.minute, report.minute)
    admitted = sum(each.admitted for each in (old, report) if each.minute == minute)
    shard = UsageShard(
        day=day, counts=Counter(old.counts) + report.by_day.get(day, Counter()), minute=minute, admitted=admitted
    )
    return put_over(stored, key, shard, ttl=(day + KEPT_DAYS) * DAY)


def _write(backend: Backend, report: Report) -> None:
    days = report.by_day or [report.minute * 60 // DAY]
    for _ in range(_ATTEMPTS):
        with suppress(ConditionFailedError):
            return backend.table.write([_added(backend, report, day) for day in days])
    raise ThrottledError("Too many processes are reporting at once.")


def _admitted_by_all(backend: Backend, report: Report) -> int:
    shards = scan(backend.table, UsageShard, day_area(report.tenant_id, report.minute * 60 // DAY).everything)
    return sum(shard.record.admitted for shard in shards if shard.record.minute == report.minute)


def open_tenant(backend: Backend, tenant_id: str) -> owners.Tenant | None:
    """It is read and not checked in the transaction, which would make the tenant's item hot."""
    tenant = load(backend.table, owners.Tenant, owners.tenant_key(tenant_id))
    return tenant.record if tenant and not tenant.record.closed else None


def _store(backend: Backend, report: Report) -> None:
    tenant = open_tenant(backend, report.tenant_id)
    if tenant:
        _write(backend, report)
    admitted = 0
    try:
        if tenant and tenant.requests_per_minute:
            admitted = _admitted_by_all(backend, report)
    finally:
        backend.tally.settle(report, admitted)


def report_usage(backend: Backend, *, early: bool = False) -> None:
    """What cannot be stored now stays in the tally for the next time."""
    with backend.tally.reporting:
        for report in backend.tally.reports(backend.now(), early=early):
            try:
                _store(backend, report)
            except MemstewardError as error:
                log_failure("reporting usage", error)

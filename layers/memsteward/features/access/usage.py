"""What a tenant has used."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from memsteward.kernel.call import Call
from memsteward.kernel.records import scan
from memsteward.kernel.usage_reports import KEPT_DAYS, UsageShard, day_area, report_usage, usage_area
from memsteward.models.admin import DAY
from memsteward.models.common import as_time
from memsteward.models.usage import DayUsage, TenantUsage


def get_usage(call: Call, days: Annotated[int, Field(ge=1, le=KEPT_DAYS)] = 30) -> TenantUsage:
    """The tenant's requests, model calls and tokens on each of the last `days`, today included.

    A local server counts exactly. On AWS the counts come from the log, and are up to ten minutes behind.

    The sweep adds them up, so that requests write nothing. They miss only an invocation that times out, a line
    that is logged over 15 minutes late, and tenants beyond an hour's busiest 10,000.
    """
    report_usage(call.backend, early=True)
    first = day_area(call.tenant.id, int(call.now // DAY) - days + 1)
    totals: dict[int, Counter[str]] = defaultdict(Counter)
    for shard in scan(call.table, UsageShard, replace(usage_area(call.tenant.id).everything, after=first.prefix)):
        if shard.record.counts:
            totals[shard.record.day].update(shard.record.counts)
    shown = [DayUsage(day=as_time(day * DAY).date().isoformat(), **totals[day]) for day in sorted(totals, reverse=True)]
    return TenantUsage(days=shown, requests_per_minute=call.tenant.requests_per_minute)

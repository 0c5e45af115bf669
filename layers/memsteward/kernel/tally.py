"""What each tenant has used in this process since it last reported. Counting and limiting need no read or write."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

from memsteward.errors import ThrottledError
from memsteward.kernel import usage
from memsteward.models.admin import DAY

REPORT_SECONDS = 5
# Under a limit, a process tells the others after this share of it, but never of fewer than this many requests.
_SHARE_OF_LIMIT, _FEWEST_REQUESTS = 0.1, 10


class Report(NamedTuple):
    tenant_id: str
    by_day: Mapping[int, Counter[str]]
    minute: int
    # The requests of that minute that count against the limit, and are new in this report.
    admitted: int


@dataclass
class _Minute:
    number: int = 0
    admitted: int = 0
    reported: int = 0
    # What the other processes had admitted when this one last reported.
    elsewhere: int = 0


@dataclass
class _Account:
    by_day: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    minute: _Minute = field(default_factory=_Minute)
    due_at: float = 0

    def has_news(self) -> bool:
        return bool(self.by_day) or self.minute.admitted - self.minute.reported >= _FEWEST_REQUESTS


class Tally:
    def __init__(self, *, keeps_counts: bool = True) -> None:
        """A process that can be dropped without notice keeps none, and leaves them to its log."""
        self._keeps_counts = keeps_counts
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._lock = Lock()
        # Held from taking reports until they are settled.
        self.reporting = Lock()

    def add(self, tenant_id: str, now: float, counts: Mapping[str, int]) -> None:
        if self._keeps_counts:
            with self._lock:
                self._accounts[tenant_id].by_day[int(now // DAY)].update(counts)

    def admit(self, tenant_id: str, now: float, limit: int | None) -> None:
        """Count a request, or refuse it if the tenant has had `limit` of them in this minute of the clock."""
        if limit and not self._take(tenant_id, now, limit):
            usage.add(throttled=1)
            detail = f"The tenant is limited to {limit} requests a minute. Retry after `Retry-After` seconds."
            raise ThrottledError(detail, retry_after=math.ceil(60 - now % 60))
        usage.add(requests=1)

    def _take(self, tenant_id: str, now: float, limit: int) -> bool:
        with self._lock:
            account = self._accounts[tenant_id]
            if account.minute.number != now // 60:
                account.minute = _Minute(int(now // 60))
            minute = account.minute
            if minute.admitted + minute.elsewhere >= limit:
                return False
            minute.admitted += 1
            if minute.admitted - minute.reported >= max(_FEWEST_REQUESTS, int(_SHARE_OF_LIMIT * limit)):
                account.due_at = 0
            return True

    def reports(self, now: float, *, early: bool = False) -> list[Report]:
        """Those that are due. They stay counted here until they are settled."""
        with self._lock:
            reports = []
            for tenant_id, account in self._accounts.items():
                if account.has_news() and (early or account.due_at <= now):
                    account.due_at, minute = now + REPORT_SECONDS, account.minute
                    by_day = {day: counts.copy() for day, counts in account.by_day.items()}
                    reports.append(Report(tenant_id, by_day, minute.number, minute.admitted - minute.reported))
            return reports

    def settle(self, report: Report, admitted_by_all: int) -> None:
        with self._lock:
            account = self._accounts[report.tenant_id]
            for day, counts in report.by_day.items():
                account.by_day[day] -= counts
                if not account.by_day[day]:
                    del account.by_day[day]
            if account.minute.number == report.minute:
                account.minute.reported += report.admitted
                account.minute.elsewhere = max(0, admitted_by_all - account.minute.reported)

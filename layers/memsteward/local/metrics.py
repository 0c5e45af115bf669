"""The dashboard's metrics, for Prometheus. Labels hold route templates and opaque ids only."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, start_http_server

from memsteward.errors import UnavailableError
from memsteward.kernel.backend import Backend
from memsteward.kernel.usage import Usage
from memsteward.models.admin import DAY

_TOKENS = tuple(250 * 2**power for power in range(11))
# Each by its name in CloudWatch.
_COUNTERS = {
    "ContextDegraded": "Contexts that had to do without something.",
    "MemoriesUsed": "Memories put into contexts.",
    "MemoriesDisputed": "Memories that were disputed.",
    "ErasureFailed": "Erasures that ran out of retries.",
    "JobFailed": "Failed runs of background jobs.",
    "JobStuck": "Failed runs of jobs that may delete data and have failed for hours.",
    "SessionsExpiredUnlearnt": "Sessions that expired before they were learnt from.",
    "ModelAnswersUnusable": "Turns and summaries for which the model gave no whole answer.",
}
_GAUGES = {
    "JobsStopped": ("Jobs that kept failing and were stopped.", ""),
    "SweepBacklogAge": ("How long the oldest due item has waited.", "seconds"),
}
_HISTOGRAMS = {
    "ContextTokens": ("Tokens in a context.", "", _TOKENS),
    "ContextBudget": ("The budget of a context.", "", _TOKENS),
    "ContextBudgetUsed": ("The share of its budget that a context used.", "percent", (25, 50, 75, 90, 95, 100)),
    "MemoryAge": ("The age of a memory in a context.", "seconds", tuple(DAY * n for n in (1, 7, 30, 90, 365, 1095))),
    "ErasureDuration": ("From an erasure's request to its receipt.", "seconds", (1, 5, 15, 60, 300, 3600, DAY)),
    "LearningBacklogAge": ("How long a session waited to be learnt from.", "seconds", (10, 60, 600, 3600, DAY)),
    "EmbeddingWait": ("How long a job waits for the embedding quota.", "seconds", (10, 60, 300, 600)),
}


def _snake_case(name: str) -> str:
    return "memsteward" + re.sub(r"[A-Z]", r"_\g<0>", name).lower()


class PrometheusMeter:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.recorders: dict[str, Callable[[float], None]] = {}
        for name, meaning in _COUNTERS.items():
            self.recorders[name] = Counter(_snake_case(name), meaning, registry=registry).inc
        for name, (meaning, unit) in _GAUGES.items():
            self.recorders[name] = Gauge(_snake_case(name), meaning, unit=unit, registry=registry).set
        for name, (meaning, unit, buckets) in _HISTOGRAMS.items():
            histogram = Histogram(_snake_case(name), meaning, unit=unit, registry=registry, buckets=buckets)
            self.recorders[name] = histogram.observe
        self._requests = Counter("memsteward_requests", "Requests.", ["route", "status"], registry=registry)
        self._latency = Histogram("memsteward_request_seconds", "Time to answer.", ["route"], registry=registry)
        self._used = Counter("memsteward_usage", "Use by tenant.", ["tenant", "measure"], registry=registry)

    def record(self, name: str, value: float, unit: str) -> None:
        self.recorders[name](value)

    def flush(self) -> None:
        """Prometheus comes to fetch them."""

    def observe(self, used: Usage) -> None:
        if used.answer:
            self._requests.labels(used.answer.route, used.answer.status).inc()
            self._latency.labels(used.answer.route).observe(used.answer.seconds)
        if used.tenant:
            for measure, amount in used.counts.items():
                self._used.labels(used.tenant, measure).inc(amount)


@contextmanager
def serving_metrics(backend: Backend, host: str, port: int) -> Iterator[int]:
    """Gives the port that it listens on."""
    meter = PrometheusMeter()
    try:
        server, _ = start_http_server(port, host, meter.registry)
    except OSError as error:
        advice = "Choose another with --metrics-port or --metrics-host."
        raise UnavailableError(f"Port {port} of {host} cannot be used: {error.strerror}. {advice}") from None
    backend.meter, backend.on_usage = meter, meter.observe
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()

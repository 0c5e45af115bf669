"""The dashboard: whether memory is doing its job first, then whether the machinery is."""

from collections.abc import Sequence

from aws_cdk import aws_cloudwatch as cloudwatch
from constructs import Construct

from memsteward.adapters.usage_query import TOTALS_BY_TENANT

from .signals import PERIOD, Signals

_DAY = 86_400


class Dashboard(Construct):
    def __init__(
        self, scope: Construct, construct_id: str, *, signals: Signals, alarms: Sequence[cloudwatch.Alarm]
    ) -> None:
        super().__init__(scope, construct_id)
        status = cloudwatch.AlarmStatusWidget(title="Alarms", alarms=alarms, width=24, height=4)
        self.dashboard = cloudwatch.Dashboard(
            self,
            "Board",
            widgets=[_outcomes(signals), [status], _requests(signals), _background(signals), _load(signals)],
        )


def _outcomes(signals: Signals) -> list[cloudwatch.IWidget]:
    own = signals.own
    ages = [
        _formula(f"Age in days, {rank}", f"{rank} / {_DAY}", **{rank: own("MemoryAge", rank)})
        for rank in ("p50", "p90")
    ]
    disputes = _formula(
        "Disputes per 100 memories used",
        "100 * FILL(disputed, 0) / used",
        disputed=own("MemoriesDisputed", "Sum"),
        used=own("MemoriesUsed", "Sum"),
    )
    return [
        _graph(
            "Context tokens against budget",
            [own("ContextTokens", "Average", "Tokens"), own("ContextBudget", "Average", "Budget")],
            [own("ContextBudgetUsed", "p95", "Percent of the budget, p95")],
        ),
        _graph("Age and dispute rate of the memories used", ages, [disputes]),
        _graph(
            "Time to complete an erasure",
            [own("ErasureDuration", "p50", "Median"), own("ErasureDuration", "Maximum", "Longest")],
            [own("ErasureFailed", "Sum", "Failed attempts")],
        ),
    ]


def _requests(signals: Signals) -> list[cloudwatch.IWidget]:
    api = signals.api
    errors = [api.metric_client_error(), api.metric_server_error()]
    throttles = [signals.throttles(table, kind) for table in signals.tables for kind in ("Read", "Write")]
    return [
        _graph("Requests", [api.metric_count(statistic="Sum")], errors),
        _graph("Latency", [api.metric_latency(statistic=rank) for rank in ("p50", "p99")]),
        _graph("Degraded contexts, and table throttles", [signals.own("ContextDegraded", "Sum")], throttles),
    ]


def _background(signals: Signals) -> list[cloudwatch.IWidget]:
    dead = {"Jobs": signals.dead_jobs, "Deletion requests": signals.dead_deletions}
    return [
        _graph(
            "Jobs",
            [signals.queue.metric_approximate_age_of_oldest_message()],
            [signals.own("JobFailed", "Sum"), signals.own("JobsStopped", "Maximum")],
        ),
        _graph("Age of the oldest due item", [signals.own("SweepBacklogAge", "Maximum")]),
        _graph(
            "Learning",
            [signals.own("LearningBacklogAge", "Maximum")],
            [signals.own("SessionsExpiredUnlearnt", "Sum"), signals.own("ModelAnswersUnusable", "Sum")],
        ),
        _graph(
            "Dead letters",
            [queue.metric_approximate_number_of_messages_visible(label=name) for name, queue in dead.items()],
        ),
    ]


def _load(signals: Signals) -> list[cloudwatch.IWidget]:
    # From the logs, because a metric with a tenant dimension would be billed for each tenant.
    by_tenant = cloudwatch.LogQueryWidget(
        title="Use by tenant",
        log_group_names=signals.log_groups,
        query_lines=["filter ispresent(tenant)", *TOTALS_BY_TENANT, "limit 100"],
        width=16,
    )
    conflicts = [signals.conflicts(table) for table in signals.tables]
    waits = [signals.own("EmbeddingWait", "Maximum", "Seconds that a job waits")]
    return [_graph("Write conflicts, and the wait for the embedding quota", conflicts, waits), by_tenant]


def _formula(label: str, expression: str, **metrics: cloudwatch.Metric) -> cloudwatch.MathExpression:
    return cloudwatch.MathExpression(label=label, expression=expression, using_metrics=metrics, period=PERIOD)


def _graph(
    title: str, left: Sequence[cloudwatch.IMetric], right: Sequence[cloudwatch.IMetric] = ()
) -> cloudwatch.GraphWidget:
    return cloudwatch.GraphWidget(title=title, left=list(left), right=list(right), width=8)

"""The metrics that the alarms and the dashboard are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass

from aws_cdk import Duration
from aws_cdk import aws_apigatewayv2 as apigw
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn

NAMESPACE = "memsteward"
PERIOD = Duration.minutes(5)


def total(metrics: Mapping[str, cloudwatch.IMetric]) -> cloudwatch.MathExpression:
    """Their sum, in which one without data counts as 0."""
    expression = " + ".join(f"FILL({name}, 0)" for name in metrics)
    return cloudwatch.MathExpression(expression=expression, using_metrics=metrics, period=PERIOD)


@dataclass(frozen=True)
class Signals:
    service: str
    api: apigw.HttpApi
    tables: dict[str, dynamodb.ITable]
    queue: sqs.Queue
    dead_jobs: sqs.Queue
    dead_deletions: sqs.Queue
    machine: sfn.StateMachine
    log_groups: list[str]
    agentcore: lambda_.IFunction | None = None
    search_units: cloudwatch.IMetric | None = None

    def server_errors(self) -> cloudwatch.IMetric:
        """AgentCore's requests bypass the gateway, and its clients hide both errors and throttles."""
        if self.agentcore is None:
            return self.api.metric_server_error()
        metrics = {
            "api": self.api.metric_server_error(),
            "url": self.agentcore.metric("Url5xxCount", statistic="Sum"),
            "throttled": self.agentcore.metric_throttles(),
        }
        return total(metrics)

    def own(self, name: str, statistic: str, label: str | None = None) -> cloudwatch.Metric:
        """A metric that the functions emit."""
        return cloudwatch.Metric(
            namespace=NAMESPACE,
            metric_name=name,
            dimensions_map={"service": self.service},
            statistic=statistic,
            label=label,
            period=PERIOD,
        )

    def conflicts(self, table: str) -> cloudwatch.Metric:
        """Writes that DynamoDB cancelled because another transaction held one of their items."""
        return self.tables[table].metric("TransactionConflict", statistic="Sum", label=f"Conflicts, {table} table")

    def throttles(self, table: str, kind: str) -> cloudwatch.Metric:
        return self.tables[table].metric(f"{kind}ThrottleEvents", statistic="Sum")

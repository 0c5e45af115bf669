"""The alarms. runbook.py says what to do about each."""

from collections.abc import Sequence
from typing import NamedTuple

from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from constructs import Construct

from .signals import Signals, total

_HOUR = 3600


class Rule(NamedTuple):
    meaning: str
    metric: cloudwatch.IMetric
    threshold: float = 1
    # Consecutive periods, of five minutes unless the metric has another.
    periods: int = 1
    # Fires below the threshold, and when there is no data.
    heartbeat: bool = False


def _rules(signals: Signals) -> dict[str, Rule]:
    rules = {
        "ErasureFailed": Rule("An erasure ran out of retries.", signals.own("ErasureFailed", "Sum")),
        "ErasureWorkflowFailed": Rule("An erasure workflow failed.", signals.machine.metric_failed()),
        "ErasureWorkflowTimedOut": Rule("An erasure workflow ran for a day.", signals.machine.metric_timed_out()),
        "DeletionEventsDead": Rule(
            "A deletion request was not accepted, and its user is not being erased.",
            signals.dead_deletions.metric_approximate_number_of_messages_visible(),
        ),
        "JobsFailing": Rule("Background jobs keep failing.", signals.own("JobFailed", "Sum"), periods=3),
        "JobsStopped": Rule("A job kept failing and was stopped.", signals.own("JobsStopped", "Maximum")),
        "JobsStuck": Rule(
            "A job that may delete data has failed for hours.",
            signals.own("JobStuck", "Sum").with_(period=Duration.hours(1)),
        ),
        "EmbeddingsBehind": Rule(
            "Jobs have waited for the embedding quota for two hours.",
            signals.own("EmbeddingWait", "Maximum").with_(period=Duration.hours(1)),
            600,
            periods=2,
        ),
        "WriteConflicts": Rule(
            "Concurrent writes keep cancelling each other.",
            total({table: signals.conflicts(table) for table in signals.tables}),
            # Ten a second.
            3000,
            periods=3,
        ),
        "JobsDead": Rule(
            "The worker gave up on a message.",
            signals.dead_jobs.metric_approximate_number_of_messages_visible(),
        ),
        "JobsDelayed": Rule(
            "A job has been queued for an hour.",
            signals.queue.metric_approximate_age_of_oldest_message(),
            _HOUR,
        ),
        "SweepBehind": Rule(
            "Something has been due for an hour.", signals.own("SweepBacklogAge", "Maximum"), _HOUR, periods=3
        ),
        # Waiting work reports its age every half hour.
        "LearningBehind": Rule(
            "A session has waited an hour to be learnt from.",
            signals.own("LearningBacklogAge", "Maximum").with_(period=Duration.hours(1)),
            _HOUR,
        ),
        "LearningLost": Rule(
            "A session expired before it was learnt from.", signals.own("SessionsExpiredUnlearnt", "Sum")
        ),
        "SweepStopped": Rule(
            "No sweep has finished for half an hour.",
            signals.own("SweepBacklogAge", "SampleCount"),
            periods=6,
            heartbeat=True,
        ),
        "ApiErrors": Rule("The API keeps answering 5xx.", signals.server_errors(), 5, periods=2),
        **{
            f"{table.title()}TableThrottles": Rule(
                "DynamoDB keeps throttling writes.", signals.throttles(table, "Write"), 10, periods=3
            )
            for table in signals.tables
        },
    }
    if signals.search_units:
        rules["SearchCapacity"] = Rule("The collection is awake for hours a day.", signals.search_units, 0.25)
    return rules


class Alarms(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, signals: Signals, emails: Sequence[str]) -> None:
        super().__init__(scope, construct_id)
        self.topic = sns.Topic(self, "Topic", enforce_ssl=True)
        # Requiring TLS replaces the topic's default policy, which is what let CloudWatch publish.
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Stack.of(self).account}},
            )
        )
        for email in emails:
            self.topic.add_subscription(subscriptions.EmailSubscription(email))
        self.alarms = [self._alarm(signals.service, name, rule) for name, rule in _rules(signals).items()]

    def _alarm(self, service: str, name: str, rule: Rule) -> cloudwatch.Alarm:
        compare, missing = cloudwatch.ComparisonOperator, cloudwatch.TreatMissingData
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=f"{service}-{name}",
            alarm_description=f"{rule.meaning} See {name} in memsteward's docs/reference/alarms.md.",
            metric=rule.metric,
            threshold=rule.threshold,
            evaluation_periods=rule.periods,
            comparison_operator=(
                compare.LESS_THAN_THRESHOLD if rule.heartbeat else compare.GREATER_THAN_OR_EQUAL_TO_THRESHOLD
            ),
            treat_missing_data=missing.BREACHING if rule.heartbeat else missing.NOT_BREACHING,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        return alarm

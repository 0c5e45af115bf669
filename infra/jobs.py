"""Background work: the job queue with its worker, and the sweep's schedule."""

from typing import Any

from aws_cdk import Duration
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from .compute import SIZES
from .grants import Can
from .policy import acknowledge, allow

# Embedding one large document can take minutes, and would use up the time of any job behind it.
BATCH_SIZE = 1
SWEEP_INTERVAL = Duration.minutes(5)


def _encrypted_queue(scope: Construct, name: str, key: kms.IKey | None, **properties: Any) -> sqs.Queue:
    encryption = sqs.QueueEncryption.KMS if key else sqs.QueueEncryption.SQS_MANAGED
    return sqs.Queue(scope, name, encryption=encryption, encryption_master_key=key, enforce_ssl=True, **properties)


def dead_letter_queue(scope: Construct, key: kms.IKey | None) -> sqs.Queue:
    queue = _encrypted_queue(scope, "DeadLetters", key, retention_period=Duration.days(14))
    acknowledge(queue, "SQS3", "This is a dead-letter queue.")
    return queue


class Jobs(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, key: kms.IKey | None) -> None:
        super().__init__(scope, construct_id)
        self.dead_letters = dead_letter_queue(self, key)
        self.queue = _encrypted_queue(
            self,
            "Queue",
            key,
            visibility_timeout=Duration.seconds(6 * SIZES["worker"].timeout_seconds),
            dead_letter_queue=sqs.DeadLetterQueue(queue=self.dead_letters, max_receive_count=5),
        )

    def grant(self, role: iam.Role, can: Can) -> None:
        if Can.WRITE_DATA in can:
            allow(role, ["sqs:SendMessage"], [self.queue.queue_arn])

    def deliver_to(self, worker: lambda_.Function, role: iam.Role, concurrency: int) -> None:
        allow(
            role,
            ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"],
            [self.queue.queue_arn],
        )
        worker.add_event_source_mapping(
            "Jobs",
            event_source_arn=self.queue.queue_arn,
            batch_size=BATCH_SIZE,
            max_concurrency=concurrency,
            report_batch_item_failures=True,
        )

    def schedule(self, sweep: lambda_.Function) -> None:
        # The next run carries on from where this one stopped, so a late run is dropped and not retried.
        sweep.configure_async_invoke(retry_attempts=0, max_event_age=SWEEP_INTERVAL)
        target = targets.LambdaFunction(
            sweep, event=events.RuleTargetInput.from_object({"dry_run": False}), max_event_age=SWEEP_INTERVAL
        )
        events.Rule(self, "Sweep", schedule=events.Schedule.rate(SWEEP_INTERVAL), targets=[target])

"""The small AWS adapters. Each takes a function that makes its client, so a cold start pays only for those used."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from memsteward.adapters.aws import error_code, translated
from memsteward.domain.items import Key
from memsteward.domain.sequences import batched
from memsteward.errors import UnavailableError

if TYPE_CHECKING:
    from mypy_boto3_events import EventBridgeClient
    from mypy_boto3_kms import KMSClient
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_stepfunctions import SFNClient

EVENT_SOURCE = "memsteward"
SQS_BATCH = 10


class SqsQueue:
    def __init__(self, client: Callable[[], "SQSClient"], url: str) -> None:
        self._client, self._url = client, url

    def notify(self, keys: Sequence[Key], delay_seconds: int = 0) -> None:
        for batch in batched(keys, SQS_BATCH):
            with translated("SQS"):
                answer = self._client().send_message_batch(
                    QueueUrl=self._url,
                    Entries=[
                        {"Id": str(number), "MessageBody": json.dumps(key), "DelaySeconds": delay_seconds}
                        for number, key in enumerate(batch)
                    ],
                )
            if answer.get("Failed"):
                raise UnavailableError("SQS refused some messages.")


class StepFunctionsWorkflow:
    def __init__(self, client: Callable[[], "SFNClient"], machine_arn: str) -> None:
        self._client, self._machine_arn = client, machine_arn

    def start(self, tenant: str, erasure: str, attempt: int) -> None:
        with translated("Step Functions"):
            try:
                self._client().start_execution(
                    stateMachineArn=self._machine_arn,
                    name=f"{erasure}-{attempt}",
                    input=json.dumps({"tenant": tenant, "erasure": erasure}),
                )
            except ClientError as error:
                if error_code(error) != "ExecutionAlreadyExists":
                    raise


class EventBridgeEvents:
    def __init__(self, client: Callable[[], "EventBridgeClient"], bus: str) -> None:
        self._client, self._bus = client, bus

    def publish(self, detail_type: str, detail: Mapping[str, object]) -> None:
        with translated("EventBridge"):
            answer = self._client().put_events(
                Entries=[
                    {
                        "EventBusName": self._bus,
                        "Source": EVENT_SOURCE,
                        "DetailType": detail_type,
                        "Detail": json.dumps(detail),
                    }
                ]
            )
        if answer["FailedEntryCount"]:
            raise UnavailableError("EventBridge refused the event.")


class KmsSigner:
    def __init__(self, client: Callable[[], "KMSClient"], key_arn: str) -> None:
        self._client, self._key_arn = client, key_arn

    def sign(self, message: bytes) -> bytes:
        # KMS takes at most 4 KB of raw message, so it gets the digest.
        digest = hashlib.sha256(message).digest()
        with translated("KMS"):
            answer = self._client().sign(
                KeyId=self._key_arn, Message=digest, MessageType="DIGEST", SigningAlgorithm="ECDSA_SHA_256"
            )
        return answer["Signature"]

    @cached_property
    def _public_key(self) -> str:
        from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_public_key

        with translated("KMS"):
            der = self._client().get_public_key(KeyId=self._key_arn)["PublicKey"]
        return load_der_public_key(der).public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()

    def public_key_pem(self) -> str:
        return self._public_key

"""The optional customer key. Without one, every service encrypts with a key of its own."""

from aws_cdk import ArnFormat, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from constructs import Construct

from .grants import Can
from .policy import allow


class Encryption(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, customer_key: str) -> None:
        super().__init__(scope, construct_id)
        self.key: kms.IKey | None = None
        if customer_key == "create":
            self.key = self._create_key()
        elif customer_key:
            self.key = kms.Key.from_key_arn(self, "Key", customer_key)

    def grant(self, role: iam.Role, can: Can) -> None:
        if Can.READ_CONTROL in can:
            self._allow_through("dynamodb", role, ["kms:Decrypt"])
        if Can.READ_LOGS in can:
            self._allow_through("logs", role, ["kms:Decrypt"])
        if can & (Can.WRITE_DATA | Can.DEAD_LETTER):
            self._allow_through("sqs", role, ["kms:Decrypt", "kms:GenerateDataKey"])

    def _allow_through(self, service: str, role: iam.Role, actions: list[str]) -> None:
        if self.key:
            endpoint = f"{service}.{Stack.of(self).region}.amazonaws.com"
            allow(role, actions, [self.key.key_arn], {"StringEquals": {"kms:ViaService": endpoint}})

    def _create_key(self) -> kms.Key:
        stack = Stack.of(self)
        key = kms.Key(self, "Key", description="memsteward: data at rest", enable_key_rotation=True)
        log_groups = stack.format_arn(
            service="logs", resource="log-group", resource_name="*", arn_format=ArnFormat.COLON_RESOURCE_NAME
        )
        key.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal(f"logs.{stack.region}.amazonaws.com")],
                actions=[
                    "kms:Encrypt",
                    "kms:Decrypt",
                    "kms:ReEncrypt*",
                    "kms:GenerateDataKey*",
                    "kms:Describe*",
                ],
                resources=["*"],
                conditions={"ArnLike": {"kms:EncryptionContext:aws:logs:arn": log_groups}},
            )
        )
        # EventBridge writes the deletion events that it could not deliver to an encrypted queue.
        key.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("events.amazonaws.com")],
                actions=["kms:Decrypt", "kms:GenerateDataKey"],
                resources=["*"],
            )
        )
        return key

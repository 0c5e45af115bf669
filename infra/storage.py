"""The control and data tables."""

from aws_cdk import RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from constructs import Construct

from .grants import Can
from .options import Options
from .policy import allow

DUE_INDEX = "due"
# IAM has no action for a transaction: each of its parts is authorized as the single operation.
_READ = ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"]
_CHECK = ["dynamodb:ConditionCheckItem"]
_WRITE = ["dynamodb:PutItem", "dynamodb:DeleteItem", *_CHECK]
_PARTITION = "dynamodb:LeadingKeys"
# Only the root and the notes of deletes are put. The transaction's other partitions are named in case IAM holds the
# condition against them too.
_FIRST_WRITE = ["roots*", "deletions#*", "tenant#*", "user#*", "shared#*"]
_AUDIT_ENTRY = ["audit#*", "tenant#*"]


class Storage(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, options: Options, key: kms.IKey | None) -> None:
        super().__init__(scope, construct_id)
        # Control cannot be adopted: restoring it would roll back erasures, consent and revocations.
        self.control: dynamodb.ITable = self._table("Control", options.recovery_days, key)
        self.data: dynamodb.ITable = (
            dynamodb.Table.from_table_name(self, "RestoredData", options.restored_data_table)
            if options.restored_data_table
            else self._table("Data", options.recovery_days, key)
        )

    def grant(self, role: iam.Role, can: Can) -> None:
        control, data = self.control.table_arn, self.data.table_arn
        statements = [
            (Can.READ_CONTROL, _READ, [control]),
            (Can.WRITE_CONTROL, _WRITE, [control]),
            (Can.READ_DATA, _READ, [data]),
            (Can.WRITE_DATA, _WRITE, [data]),
            (Can.WRITE_DATA, _CHECK, [control]),
            (Can.DELETE_IN_BULK, ["dynamodb:BatchWriteItem"], [control, data]),
            (Can.LIST_DUE, ["dynamodb:Query"], [f"{table}/index/{DUE_INDEX}" for table in (control, data)]),
        ]
        for needed, actions, resources in statements:
            if needed in can:
                allow(role, actions, resources)
        if Can.CREATE_USERS in can:
            allow(role, ["dynamodb:PutItem"], [control], {"ForAllValues:StringLike": {_PARTITION: _FIRST_WRITE}})
        if Can.AUDIT in can:
            allow(role, ["dynamodb:PutItem"], [control], {"ForAllValues:StringLike": {_PARTITION: _AUDIT_ENTRY}})

    def _table(self, name: str, recovery_days: int, key: kms.IKey | None) -> dynamodb.Table:
        text, number = dynamodb.AttributeType.STRING, dynamodb.AttributeType.NUMBER
        table = dynamodb.Table(
            self,
            name,
            partition_key=dynamodb.Attribute(name="pk", type=text),
            sort_key=dynamodb.Attribute(name="sk", type=text),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute="ttl",
            encryption_key=key,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True, recovery_period_in_days=recovery_days
            ),
            deletion_protection=True,
            removal_policy=RemovalPolicy.RETAIN,
        )
        table.add_global_secondary_index(
            index_name=DUE_INDEX,
            partition_key=dynamodb.Attribute(name="due_shard", type=number),
            sort_key=dynamodb.Attribute(name="due_at", type=number),
            projection_type=dynamodb.ProjectionType.KEYS_ONLY,
        )
        return table

"""The two tables on moto, with what moto gets wrong or slow put right."""

import base64
import copy
import json
import threading
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest import mock

import boto3
import moto.core.responses
import moto.dynamodb.models
from botocore import UNSIGNED
from botocore.config import Config
from moto import mock_aws
from moto.dynamodb.models.table import Table
from moto.dynamodb.responses import DynamoHandler, DynamoResult

from memsteward.adapters.dynamo_table import DUE_INDEX, DynamoTable


def create_tables(client, names=("control", "data")):
    types = {"pk": "S", "sk": "S", "due_shard": "N", "due_at": "N"}

    def keys(partition, sort):
        return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]

    for name in names:
        client.create_table(
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            AttributeDefinitions=[{"AttributeName": n, "AttributeType": t} for n, t in types.items()],
            KeySchema=keys("pk", "sk"),
            GlobalSecondaryIndexes=[
                {
                    "IndexName": DUE_INDEX,
                    "KeySchema": keys("due_shard", "due_at"),
                    "Projection": {"ProjectionType": "KEYS_ONLY"},
                }
            ],
        )


def _snapshot(thing):
    """moto deep-copies a table for each item of a transaction; our items are only replaced, so may be shared."""
    if not isinstance(thing, Table):
        return copy.deepcopy(thing)
    table = copy.copy(thing)
    table.items = copy.copy(thing.items)
    table.items.update({partition: dict(items) for partition, items in thing.items.items()})
    return table


def _all_items(table):
    """moto sorts the whole table for each query, by objects that are slow to compare. Our keys are all text."""
    items = (item for partition in table.items.values() for item in partition.values())
    return sorted(items, key=lambda item: (item.hash_key.value, item.range_key.value))


_ITEM_OPERATIONS = {"GetItem", "BatchGetItem", "Query", "Scan"}
# moto inspects its handler's class again for each request.
_method_names = cache(moto.core.responses.method_names_from_class)
_serialize = DynamoResult.execute_result


def _serialize_items(answer, context):
    """Items are already in the form of the wire, and moto's general serializer takes most of a read's time."""
    if context.operation_model.name not in _ITEM_OPERATIONS:
        return _serialize(answer, context)
    body = json.dumps(answer.result, default=lambda binary: base64.b64encode(binary).decode())
    return 200, {"Content-Type": "application/x-amz-json-1.0"}, body


@contextmanager
def sound_moto():
    """One DynamoDB call at a time, since moto loses concurrent writes."""
    lock, unlocked = threading.RLock(), DynamoHandler.call_action

    def call_action(handler):
        with lock:
            return unlocked(handler)

    with (
        mock.patch.object(DynamoHandler, "call_action", call_action),
        mock.patch.object(DynamoResult, "execute_result", _serialize_items),
        mock.patch.object(moto.core.responses, "method_names_from_class", _method_names),
        mock.patch.object(Table, "all_items", _all_items),
        mock.patch.object(moto.dynamodb.models, "copy", SimpleNamespace(deepcopy=_snapshot, copy=copy.copy)),
    ):
        yield


_session = boto3.Session(region_name="us-east-1")


@contextmanager
def dynamo_table():
    with mock_aws(config={"core": {"reset_boto3_session": False}}), sound_moto():
        client = _session.client("dynamodb", config=Config(signature_version=UNSIGNED))
        create_tables(client)
        yield DynamoTable(client, "control", "data")

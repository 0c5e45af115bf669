"""The table port on DynamoDB."""

import base64
import json
import random
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from botocore.exceptions import ClientError

from memsteward.adapters.aws import error_code, translated
from memsteward.domain.items import (
    ABSENT,
    ANY,
    DUE_PAGE,
    ConditionFailedError,
    Delete,
    Item,
    Key,
    Operation,
    Page,
    Put,
    Range,
    TableName,
    check_transaction,
)
from memsteward.domain.sequences import batched
from memsteward.errors import ThrottledError

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

DUE_INDEX = "due"
ATTEMPTS = 8
BATCH_GET, BATCH_WRITE = 100, 25
# The SDK retries none of these when they cancel a transaction.
_PASSING_REASONS = {"TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}

T = TypeVar("T")


def longest_pause(attempt: int) -> float:
    return 0.01 * 2.0**attempt


def _key(key: Key) -> dict[str, Any]:
    return {"pk": {"S": key.partition}, "sk": {"S": key.sort}}


def _attributes(item: Item) -> dict[str, Any]:
    attributes = _key(item.key) | {
        "rev": {"S": item.revision},
        "kind": {"S": item.kind},
        "schema": {"N": str(item.schema)},
        "fields": {"S": item.fields.decode()},
    }
    if item.payload:
        attributes["payload"] = {"B": item.payload}
    if item.due is not None:
        attributes |= {"due_at": {"N": str(item.due)}, "due_shard": {"N": str(item.key.due_shard)}}
    if item.ttl is not None:
        attributes["ttl"] = {"N": str(item.ttl)}
    return attributes


def _item(table: TableName, attributes: Mapping[str, Any]) -> Item:
    return Item(
        Key(table, attributes["pk"]["S"], attributes["sk"]["S"]),
        attributes["rev"]["S"],
        attributes["kind"]["S"],
        int(attributes["schema"]["N"]),
        attributes["fields"]["S"].encode(),
        base64.b64decode(attributes["payload"]["B"]) if "payload" in attributes else b"",
        int(attributes["due_at"]["N"]) if "due_at" in attributes else None,
        int(attributes["ttl"]["N"]) if "ttl" in attributes else None,
    )


def _take_as_json(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object) -> None:
    """botocore would walk every attribute of every item only to decode base64, which `_item` does instead."""
    if response_dict["status_code"] == 200:
        customized_response_dict.update(json.loads(response_dict["body"]))
        response_dict["body"] = b"{}"


def _in_batches(run: Callable[[Sequence[Key]], T], keys: Sequence[Key], size: int) -> list[T]:
    # DynamoDB refuses a batch that names a key twice.
    batches = batched(list(dict.fromkeys(keys)), size)
    if len(batches) <= 1:
        return [run(batch) for batch in batches]
    with ThreadPoolExecutor(min(len(batches), 8)) as pool:
        return list(pool.map(run, batches))


class DynamoTable:
    def __init__(
        self,
        client: "DynamoDBClient",
        control_table: str,
        data_table: str,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._client = client
        for read in ("GetItem", "BatchGetItem", "Query"):
            client.meta.events.register(f"before-parse.dynamodb.{read}", _take_as_json, f"memsteward-{read}")
        self._names: dict[TableName, str] = {"control": control_table, "data": data_table}
        self._tables = {name: table for table, name in self._names.items()}
        self._sleep = sleep

    def _attempts(self) -> Iterator[None]:
        for attempt in range(ATTEMPTS):
            if attempt:
                self._sleep(random.uniform(0, longest_pause(attempt)))
            yield
        raise ThrottledError("DynamoDB is too busy for this request. Retry in a moment.")

    def get(self, key: Key) -> Item | None:
        with translated("DynamoDB"):
            answer = self._client.get_item(TableName=self._names[key.table], Key=_key(key), ConsistentRead=True)
        return _item(key.table, answer["Item"]) if "Item" in answer else None

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        return {item.key: item for batch in _in_batches(self._get_batch, keys, BATCH_GET) for item in batch}

    def _get_batch(self, keys: Sequence[Key]) -> list[Item]:
        wanted: dict[str, list[Any]] = {}
        for key in keys:
            wanted.setdefault(self._names[key.table], []).append(_key(key))
        items: list[Item] = []
        attempts = self._attempts()
        while wanted:
            next(attempts)
            request: Any = {name: {"Keys": batch, "ConsistentRead": True} for name, batch in wanted.items()}
            with translated("DynamoDB"):
                answer = self._client.batch_get_item(RequestItems=request)
            found = [_item(self._tables[name], row) for name, rows in answer["Responses"].items() for row in rows]
            if found:
                items, attempts = items + found, self._attempts()
            wanted = {name: list(left["Keys"]) for name, left in answer.get("UnprocessedKeys", {}).items()}
        return items

    def query(self, span: Range, *, limit: int | None = None, descending: bool = False) -> Page:
        low, high = span.bounds
        if low > high:
            return Page([], None)
        values = {":pk": {"S": span.partition}, ":high": {"S": high}} | ({":low": {"S": low}} if low else {})
        request: dict[str, Any] = {
            "TableName": self._names[span.table],
            "KeyConditionExpression": "pk = :pk AND " + ("sk BETWEEN :low AND :high" if low else "sk <= :high"),
            "ExpressionAttributeValues": values,
            "ScanIndexForward": not descending,
            "ConsistentRead": True,
        }
        if limit is not None:
            # BETWEEN includes the bound that the range starts from, which is then left out.
            request["Limit"] = limit + bool(span.before if descending else span.after)
        with translated("DynamoDB"):
            answer = self._client.query(**request)
        items = [_item(span.table, row) for row in answer["Items"] if span.holds(row["sk"]["S"])]
        if limit is not None and len(items) > limit:
            return Page(items[:limit], items[limit - 1].key.sort)
        last = answer.get("LastEvaluatedKey")
        return Page(items, last["sk"]["S"] if last else None)

    def _action(self, operation: Operation) -> Any:
        action: dict[str, Any] = {"TableName": self._names[operation.key.table]}
        if operation.expected == ABSENT:
            action["ConditionExpression"] = "attribute_not_exists(pk)"
        elif operation.expected != ANY:
            action["ConditionExpression"] = "rev = :rev"
            action["ExpressionAttributeValues"] = {":rev": {"S": operation.expected}}
        if isinstance(operation, Put):
            return {"Put": action | {"Item": _attributes(operation.item)}}
        return {"Delete" if isinstance(operation, Delete) else "ConditionCheck": action | {"Key": _key(operation.key)}}

    def write(self, operations: Sequence[Operation]) -> None:
        check_transaction(operations)
        actions = [self._action(operation) for operation in operations]
        token = str(uuid.uuid4())
        for _ in self._attempts():
            with translated("DynamoDB"):
                try:
                    self._client.transact_write_items(TransactItems=actions, ClientRequestToken=token)
                    return
                except ClientError as error:
                    reasons = {reason.get("Code") for reason in error.response.get("CancellationReasons", ())}
                    if "ConditionalCheckFailed" in reasons:
                        raise ConditionFailedError from None
                    if reasons & _PASSING_REASONS:
                        token = str(uuid.uuid4())
                    # The same token again, since the attempt still in progress may yet apply.
                    elif error_code(error) != "TransactionInProgressException":
                        raise

    def delete_many(self, keys: Sequence[Key]) -> None:
        _in_batches(self._delete_batch, keys, BATCH_WRITE)

    def _delete_batch(self, keys: Sequence[Key]) -> None:
        request: Any = {}
        for key in keys:
            request.setdefault(self._names[key.table], []).append({"DeleteRequest": {"Key": _key(key)}})
        for _ in self._attempts():
            with translated("DynamoDB"):
                request = self._client.batch_write_item(RequestItems=request).get("UnprocessedItems")
            if not request:
                return

    def due(
        self, table: TableName, shard: int, until: float, *, after: tuple[int, Key] | None = None, since: int = 0
    ) -> list[tuple[int, Key]]:
        values = {":shard": shard, ":since": since, ":until": until}
        request: dict[str, Any] = {
            "TableName": self._names[table],
            "IndexName": DUE_INDEX,
            "KeyConditionExpression": "due_shard = :shard AND due_at BETWEEN :since AND :until",
            "ExpressionAttributeValues": {name: {"N": str(int(value))} for name, value in values.items()},
            "Limit": DUE_PAGE,
        }
        if after:
            position = {"due_shard": {"N": str(shard)}, "due_at": {"N": str(after[0])}}
            request["ExclusiveStartKey"] = _key(after[1]) | position
        while True:
            with translated("DynamoDB"):
                answer = self._client.query(**request)
            if answer["Items"] or "LastEvaluatedKey" not in answer:
                return [(int(r["due_at"]["N"]), Key(table, r["pk"]["S"], r["sk"]["S"])) for r in answer["Items"]]
            request["ExclusiveStartKey"] = answer["LastEvaluatedKey"]

    def has_held(self, partition: str) -> bool:
        return True

    def note_purged(self, partition: str) -> None:
        pass

    def is_rewriting(self) -> bool:
        return False

    def scrub(self, partition: str | None = None) -> None:
        """DynamoDB has no files of ours; its backups lapse by the date on the receipt."""

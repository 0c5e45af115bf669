"""What DynamoDB does and moto never does."""

import boto3
import pytest
from botocore.stub import Stubber

from memsteward.adapters.dynamo_table import ATTEMPTS, DynamoTable
from memsteward.domain.items import ConditionFailedError, Delete, Key, Range
from memsteward.errors import ThrottledError, UnavailableError
from memsteward.kernel.records import pages

KEY, OTHER = Key("data", "p", "a"), Key("data", "p", "b")


def key(sort):
    return {"pk": {"S": "p"}, "sk": {"S": sort}}


def row(sort):
    return key(sort) | {"rev": {"S": "r"}, "kind": {"S": "k"}, "schema": {"N": "1"}, "fields": {"S": "{}"}}


@pytest.fixture
def stubbed():
    client, sent = boto3.client("dynamodb"), []
    client.meta.events.register("provide-client-params.*.*", lambda params, **_: sent.append(params))
    with Stubber(client) as stub:
        yield DynamoTable(client, "control", "data", sleep=lambda _: None), stub, sent
        stub.assert_no_pending_responses()


def cancel(stub, *codes):
    reasons = {"CancellationReasons": [{"Code": code} for code in codes]}
    stub.add_client_error("transact_write_items", "TransactionCanceledException", modeled_fields=reasons)


def test_conflicts_and_throttling_inside_a_transaction_are_retried(stubbed):
    table, stub, sent = stubbed
    cancel(stub, "None", "TransactionConflict")
    cancel(stub, "ThrottlingError", "None")
    stub.add_client_error("transact_write_items", "TransactionInProgressException")
    stub.add_response("transact_write_items", {})
    table.write([Delete(KEY), Delete(OTHER)])
    tokens = [request["ClientRequestToken"] for request in sent]
    assert (len(set(tokens)), tokens[2]) == (3, tokens[3])


def test_a_failed_condition_is_an_answer_even_beside_a_conflict(stubbed):
    table, stub, _ = stubbed
    cancel(stub, "TransactionConflict", "ConditionalCheckFailed")
    with pytest.raises(ConditionFailedError):
        table.write([Delete(KEY), Delete(OTHER, "r")])


def test_endless_conflicts_end_as_throttling(stubbed):
    table, stub, _ = stubbed
    for _ in range(ATTEMPTS):
        cancel(stub, "TransactionConflict")
    with pytest.raises(ThrottledError):
        table.write([Delete(KEY)])


def test_unprocessed_keys_and_items_are_asked_for_again(stubbed):
    table, stub, sent = stubbed
    left = {"data": {"Keys": [key("b")]}}
    stub.add_response("batch_get_item", {"Responses": {"data": [row("a")]}, "UnprocessedKeys": left})
    stub.add_response("batch_get_item", {"Responses": {"data": [row("b")]}})
    undeleted = {"data": [{"DeleteRequest": {"Key": key("b")}}]}
    stub.add_response("batch_write_item", {"UnprocessedItems": undeleted})
    stub.add_response("batch_write_item", {"UnprocessedItems": {}})
    assert set(table.get_many([KEY, OTHER])) == {KEY, OTHER}
    table.delete_many([KEY, OTHER])
    assert sent[1]["RequestItems"] == {"data": {"Keys": [key("b")], "ConsistentRead": True}}
    assert sent[3]["RequestItems"] == undeleted


def test_an_empty_page_is_not_the_last(stubbed):
    table, stub, _ = stubbed
    stub.add_response("query", {"Items": [], "LastEvaluatedKey": key("a")})
    stub.add_response("query", {"Items": [row("a"), row("b")]})
    assert [item.key for page in pages(table, Range("data", "p")) for item in page] == [OTHER]


@pytest.mark.parametrize(
    ("code", "error"),
    [("ProvisionedThroughputExceededException", ThrottledError), ("InternalServerError", UnavailableError)],
)
def test_errors_are_translated_without_their_message(stubbed, code, error):
    table, stub, _ = stubbed
    stub.add_client_error("get_item", code, "quotes the request")
    with pytest.raises(error) as raised:
        table.get(KEY)
    assert "quotes" not in raised.value.detail

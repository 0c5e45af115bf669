import pytest

from memsteward.errors import InvalidRequestError
from memsteward.testing import Deployment

METADATA = {"a": {"tags": ["hw", "eu"], "n": 1}, "b": {"tags": ["us"], "n": [2, 9]}, "c": {"tags": "eu"}, "d": {}}


@pytest.fixture(scope="module")
def ada():
    with Deployment() as deployment:
        client = deployment.client("ada")
        client.put_consent(memories=True, episodes=True)
        for name, metadata in METADATA.items():
            client.put_memory(name, "report", metadata=metadata)
            client.append_turns(name, [{"role": "user", "content": "report", "metadata": metadata}])
            client.archive_session(name)
            client.approve_document(name, client.put_document(name, text="report", metadata=metadata).etag)
        deployment.settle()
        yield client


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"tags": {"$in": ["eu"]}}, "ac"),
        ({"tags": "eu"}, "ac"),
        ({"tags": ["hw", "eu"]}, "a"),
        ({"tags": {"$all": ["eu", "hw"]}}, "a"),
        ({"tags": {"$ne": "eu"}}, "bd"),
        ({"tags": {"$nin": ["hw", "us"]}}, "cd"),
        ({"n": {"$gt": 5}}, "b"),
        ({"n": {"$exists": False}}, "cd"),
        ({"$or": [{"n": 1}, {"tags": "us"}]}, "ab"),
        ({"tags": "eu", "$or": [{"n": 2}, {"$and": [{"n": {"$gte": 1}}, {"tags": "hw"}]}]}, "a"),
    ],
)
def test_lists_and_groups_filter_every_type(ada, conditions, expected):
    hits = ada.search("report", filter=conditions, limit=20).items
    assert sorted(hit.id for hit in hits) == sorted(expected * 3)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"$nor": [{"n": 1}]}, r"unknown operator '\$nor'"),
        ({"$or": [{"n": 1}, {"n": {"$regex": "a"}}]}, r"filter.\$or.1.n: unknown operator '\$regex'"),
        ({"$or": {"n": 1}}, "takes a list"),
        ({"$and": []}, "one or more"),
        ({"n": {"$nin": 1}}, "takes a list"),
    ],
)
def test_a_filter_that_cannot_be_understood_is_refused(ada, conditions, message):
    with pytest.raises(InvalidRequestError, match=message):
        ada.search("report", filter=conditions)

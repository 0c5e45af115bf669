"""How long the Bedrock embedder waits."""

import io
import threading

import pytest
from botocore.exceptions import ClientError

from memsteward.adapters.bedrock_embedder import WAIT_SECONDS, BedrockEmbedder
from memsteward.errors import UnavailableError
from memsteward.workflows.search.operations import INDEX_WAIT_SECONDS


class Bedrock:
    def __init__(self, *refusals):
        self.refusals, self.calls = list(refusals), 0

    def invoke_model(self, **_):
        self.calls += 1
        if self.refusals:
            raise ClientError({"Error": {"Code": self.refusals.pop(0)}}, "InvokeModel")
        return {"body": io.BytesIO(b'{"embedding": [1]}')}


def embed(bedrock, purpose):
    return BedrockEmbedder(bedrock, "titan", 1).embed(["tea"], purpose)


@pytest.mark.parametrize("purpose", ["passage", "query"])
def test_a_refused_request_is_not_repeated(purpose):
    bedrock = Bedrock("ThrottlingException")
    with pytest.raises(UnavailableError, match="ThrottlingException"):
        embed(bedrock, purpose)
    assert bedrock.calls == 1


def test_a_stalled_call_does_not_hold_up_a_query(monkeypatch):
    released, ended = threading.Event(), threading.Event()

    class Stalled(Bedrock):
        def invoke_model(self, **request):
            released.wait(30)
            ended.set()
            return super().invoke_model(**request)

    monkeypatch.setitem(WAIT_SECONDS, "query", 0.05)
    with pytest.raises(UnavailableError, match="in time"):
        embed(Stalled(), "query")
    assert not ended.is_set()
    released.set()


def test_a_search_can_wait_for_both_the_model_and_the_index_within_the_gateways_time():
    assert WAIT_SECONDS["query"] + INDEX_WAIT_SECONDS < 29

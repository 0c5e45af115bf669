"""Bedrock's embedding models, throttled by requests a minute as AWS documents."""

import io
import json
import threading

from botocore.exceptions import ClientError

from memsteward.adapters.bedrock_embedder import BedrockEmbedder
from tests.support.fakes import HashEmbedder

TITAN, COHERE = "amazon.titan-embed-text-v2:0", "cohere.embed-v4:0"


class Bedrock:
    def __init__(self, clock, quota):
        self.quota, self._clock, self._lock = quota, clock, threading.Lock()
        self.accepted_at, self.texts, self.refusals = [], [], 0

    def invoke_model(self, body, **_):
        request = json.loads(body)
        texts = request.get("texts") or [request["inputText"]]
        with self._lock:
            if len(texts) > 96 or not all(texts):
                raise ClientError({"Error": {"Code": "ValidationException"}}, "InvokeModel")
            if sum(at > self._clock() - 60 for at in self.accepted_at) >= self.quota:
                self.refusals += 1
                raise ClientError({"Error": {"Code": "ThrottlingException"}}, "InvokeModel")
            self.accepted_at.append(self._clock())
            self.texts += texts
        vectors = HashEmbedder("hash:16").embed(texts, "passage")
        answer = {"embeddings": vectors} if "texts" in request else {"embedding": vectors[0]}
        return {"body": io.BytesIO(json.dumps(answer).encode())}


def use_bedrock(world, model=TITAN, quota=60):
    """The real adapter, in a deployment that is told of a quota of 60."""
    bedrock = Bedrock(world.clock, quota)
    embedder = BedrockEmbedder(bedrock, model, 16)
    backend = world.backend
    backend.default_embedder, backend.open_embedder, backend.embedding_quota = embedder.model, lambda _: embedder, 60
    return bedrock

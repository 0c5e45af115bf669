"""Embeddings from Bedrock: Amazon Titan v2, which takes one text a request, and Cohere, which takes 96."""

import json
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, Literal

from botocore.exceptions import BotoCoreError, ClientError

from memsteward.adapters.aws import error_code
from memsteward.domain.sequences import batched
from memsteward.environment import tracing
from memsteward.errors import UnavailableError

if TYPE_CHECKING:
    from mypy_boto3_bedrock_runtime import BedrockRuntimeClient

Purpose = Literal["query", "passage"]
# A reply waits for its query, and is better off with keywords alone. A job tries a passage again later.
WAIT_SECONDS = {"query": 3.0, "passage": 30.0}
# Titan refuses more than 8,192 tokens, and no token is shorter than a byte.
_MAX_BYTES = 8000
_COHERE_V3_CHARACTERS = 2048
_CONCURRENT_CALLS = 4


class BedrockEmbedder:
    """A refused request is not repeated here, since that would take the quota that queries need."""

    def __init__(self, client: "BedrockRuntimeClient", model_id: str, dimensions: int) -> None:
        self._client = client
        self._model_id = model_id
        self._dimensions = dimensions
        self._is_cohere = "cohere.embed" in model_id
        self.texts_per_request = 96 if self._is_cohere else 1

    @property
    def model(self) -> str:
        return f"bedrock:{self._model_id}@{self._dimensions}"

    @tracing.span("embeddings", "CLIENT")
    def embed(self, texts: Sequence[str], purpose: Purpose) -> list[list[float]]:
        # Both models refuse an empty text.
        accepted = [text.encode(errors="replace")[:_MAX_BYTES].decode(errors="ignore").strip() or "." for text in texts]
        batches = batched(accepted, self.texts_per_request)
        pool, context = ThreadPoolExecutor(_CONCURRENT_CALLS), copy_context()
        try:
            answers = pool.map(
                lambda batch: context.copy().run(self._ask, batch, purpose), batches, timeout=WAIT_SECONDS[purpose]
            )
            return [vector for answer in answers for vector in answer]
        except TimeoutError:
            raise self._unavailable("it did not answer in time") from None
        finally:
            # A stalled call is left to the client's own timeout.
            pool.shutdown(wait=False, cancel_futures=True)

    def _request(self, texts: Sequence[str], purpose: Purpose) -> dict[str, Any]:
        if not self._is_cohere:
            return {"inputText": texts[0], "dimensions": self._dimensions, "normalize": True}
        request = {"input_type": "search_query" if purpose == "query" else "search_document"}
        if self._model_id.endswith("-v3"):
            return {"texts": [text[:_COHERE_V3_CHARACTERS] for text in texts], **request, "truncate": "END"}
        return {"texts": texts, **request, "output_dimension": self._dimensions}

    def _vectors_in(self, answer: dict[str, Any]) -> list[list[float]]:
        if not self._is_cohere:
            return [[float(value) for value in answer["embedding"]]]
        rows = answer["embeddings"]["float"] if isinstance(answer["embeddings"], dict) else answer["embeddings"]
        # Cohere does not promise unit length.
        return [[value / length for value in row] for row in rows for length in [math.hypot(*row) or 1]]

    def _ask(self, texts: Sequence[str], purpose: Purpose) -> list[list[float]]:
        try:
            response = self._client.invoke_model(
                modelId=self._model_id,
                body=json.dumps(self._request(texts, purpose)),
                contentType="application/json",
                accept="application/json",
            )
            vectors = self._vectors_in(json.load(response["body"]))
        except ClientError as error:
            # Bedrock's own message can quote the text.
            raise self._unavailable(error_code(error) or "refused") from None
        except BotoCoreError as error:
            raise self._unavailable(type(error).__name__) from None
        except (KeyError, TypeError, ValueError):
            raise self._unavailable("its answer is not in Titan v2's or Cohere's format") from None
        if len(vectors) != len(texts):
            raise self._unavailable(f"it returned {len(vectors)} vectors for {len(texts)} texts")
        if wrong := {len(vector) for vector in vectors} - {self._dimensions}:
            raise self._unavailable(f"it returned {min(wrong)} dimensions")
        return vectors

    def _unavailable(self, cause: str) -> UnavailableError:
        return UnavailableError(f"The embedding model {self.model} is unavailable: {cause}.")

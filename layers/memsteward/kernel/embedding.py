"""Embedding in the background, within a share of the model's quota and without losing finished work."""

import math
import random
from collections.abc import Sequence
from contextlib import suppress

from memsteward.domain.items import ConditionFailedError, Key
from memsteward.domain.sequences import batched
from memsteward.errors import UnavailableError
from memsteward.kernel.backend import Backend
from memsteward.kernel.background import in_background
from memsteward.kernel.jobs import PostponedError
from memsteward.kernel.records import Record, load, put_over
from memsteward.ports import Embedder, RemoteEmbedder

ALLOWANCE_KEY = Key("control", "deployment", "embedding_allowance")
# The most texts that one call of `embed_some` takes on. Their vectors fit one transaction.
MOST_TEXTS = 96
# The rest of the quota is left to searches and contexts.
_BACKGROUND_SHARE = 0.5
# Unused allowance is saved up for this long, so no minute holds more than two thirds of the quota.
_BURST_SECONDS = 20
_LONGEST_WAIT_SECONDS = 800
_CONCURRENT_REQUESTS = 4
_ATTEMPTS = 3


class Allowance(Record):
    """The rate limit that all of a deployment's workers share."""

    KIND = "embedding_allowance"

    # The requests that were granted use up the allowance until this time.
    spent_until: float = 0
    # Waiting jobs are told to come back one after another, and the last of them at this time.
    queued_until: float = 0


def _claim(backend: Backend, wanted: int) -> int:
    """How many of the wanted requests may be made now. It raises `PostponedError` rather than grant none."""
    if not backend.embedding_quota:
        return wanted
    interval = 60 / (backend.embedding_quota * _BACKGROUND_SHARE)
    burst = max(_BURST_SECONDS, interval)
    for _ in range(_ATTEMPTS):
        stored, now = load(backend.table, Allowance, ALLOWANCE_KEY), backend.now()
        old = stored.record if stored else Allowance()
        unspent = min(burst, now - old.spent_until)
        if (granted := min(wanted, math.floor(unspent / interval))) > 0:
            new = Allowance(spent_until=now - unspent + granted * interval, queued_until=old.queued_until)
        else:
            turn = max(now, old.queued_until) + min(burst, wanted * interval)
            new = Allowance(spent_until=old.spent_until, queued_until=min(turn, now + _LONGEST_WAIT_SECONDS))
        with suppress(ConditionFailedError):
            backend.table.write([put_over(stored, ALLOWANCE_KEY, new)])
            if granted > 0:
                return granted
            backend.meter.record("EmbeddingWait", new.queued_until - now, "Seconds")
            raise PostponedError(new.queued_until - now)
    raise PostponedError(random.uniform(1, 5))


def may_embed_query(backend: Backend, embedder: Embedder) -> bool:
    """For a job that can do without the vector. It takes one request from the background's share of the quota."""
    try:
        if isinstance(embedder, RemoteEmbedder):
            _claim(backend, 1)
    except PostponedError:
        return False
    return True


def usable(embedder: Embedder, texts: Sequence[str], vectors: Sequence[list[float]]) -> dict[str, list[float]]:
    """Vectors by text. One with NaN would match nothing, so its text goes without and is found by its words."""
    made = {text: vector for text, vector in zip(texts, vectors, strict=True) if math.isfinite(sum(vector))}
    if not made:
        raise UnavailableError(f"The embedder {embedder.model} gave vectors with NaN or infinity.")
    return made


def embed_some(backend: Backend, embedder: Embedder, texts: Sequence[str]) -> dict[str, list[float]]:
    """Vectors by text, for as many as can be had now. The job stores them, and then asks for the rest.

    If there are none to be had, it raises `PostponedError` or the model's error.
    """
    if not (distinct := list(dict.fromkeys(texts))[:MOST_TEXTS]):
        return {}
    if not isinstance(embedder, RemoteEmbedder):
        return usable(embedder, distinct, embedder.embed(distinct, "passage"))
    requests = batched(distinct, embedder.texts_per_request)
    del requests[_claim(backend, len(requests)) :]
    made: dict[str, list[float]] = {}
    failure = None
    while requests and failure is None:
        running = [(each, in_background(embedder.embed, each, "passage")) for each in requests[:_CONCURRENT_REQUESTS]]
        del requests[:_CONCURRENT_REQUESTS]
        for batch, answer in running:
            try:
                made.update(usable(embedder, batch, answer.result()))
            except UnavailableError as error:
                failure = error
    if failure and not made:
        raise failure
    return made

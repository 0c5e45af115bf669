"""A simulation of concurrent appends for one user, each writer in a session of its own.

DynamoDB cancels a transaction that names an item which another one holds, even if both only check it. Every append
checks the user's root, so one runs at a time, and the others are retried with the adapter's own pauses.
"""

import heapq
import random
from collections.abc import Iterator

from benchmarks.performance.report import Row
from memsteward.adapters.dynamo_table import ATTEMPTS, longest_pause

SECONDS = 120
# Assumed: how long a transaction holds its items, and the time from its end to its writer's next one.
HOLD_SECONDS = (0.010, 0.020)
BETWEEN_SECONDS = 0.030


def simulate(writers: int, hold_seconds: float) -> tuple[float, float, float]:
    """The appends that land in a second, the conflicts in a second, and the share of appends that end in 429."""
    chance = random.Random(1)
    attempts = sorted((chance.uniform(0, BETWEEN_SECONDS), 0) for _ in range(writers))
    held_until, landed, conflicts, refused = 0.0, 0, 0, 0
    while attempts[0][0] < SECONDS:
        now, failures = attempts[0]
        answered = now + hold_seconds * chance.uniform(0.5, 1.5)
        if now >= held_until:
            held_until, landed, failures = answered, landed + 1, 0
        else:
            conflicts, failures = conflicts + 1, (failures + 1) % ATTEMPTS
            refused += failures == 0
        pause = chance.uniform(0, longest_pause(failures)) if failures else BETWEEN_SECONDS
        heapq.heapreplace(attempts, (answered + pause, failures))
    return landed / SECONDS, conflicts / SECONDS, refused / (landed + refused)


def appends_of_one_user() -> Iterator[Row]:
    for writers in (8, 32):
        for hold_seconds in HOLD_SECONDS:
            landed, conflicts, refused = simulate(writers, hold_seconds)
            measure = f"Appends a second for one user: {writers} writers, {1000 * hold_seconds:.0f} ms transactions"
            yield Row(measure, landed, f"simulated; {conflicts:.0f} conflicts a second, {refused:.1%} end in 429")

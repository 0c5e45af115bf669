"""The steps of a chat's open tool loop. Each is shown the same way every time, so that the prompt only grows."""

from collections.abc import Sequence
from typing import NamedTuple

from memsteward import limits
from memsteward.domain.window import RecentTurn, Step, fitted, result_share, tokens_of
from memsteward.providers import messages

# A loop may outgrow its budget by this much, or by the budget if that is more. Then its middle steps go.
GROWTH_TOKENS = 50_000
_GROWTH_BYTES = limits.RESPONSE_BYTES // 2


class Cut(NamedTuple):
    """The turns between `after` and `before` are left out, since the turn `at` was the last."""

    after: int
    before: int
    at: int


def end_of_opening(question: int, later: Sequence[RecentTurn]) -> int:
    """The question, or the last result of a call that the user interrupted with it."""
    called: set[str] = set()
    for turn in later:
        called.update(messages.calls(turn.message))
        if not called.issuperset(messages.results(turn.message)):
            question = turn.seq
    return question


def shown(steps: Sequence[Step], budget: int, spent: int) -> list[Step]:
    """A step's results get most of what is left of the budget, and a share of it even when nothing is left."""
    short = []
    for step in steps:
        beside_results = tokens_of([turn.shortened(0) for turn in step])
        allowance = max((budget - spent - beside_results) * 3 // 4, result_share(budget))
        short.append(fitted(step, beside_results + allowance))
        spent += tokens_of(short[-1])
    return short


def _fits(steps: Sequence[Step], budget: int, share: float = 1) -> bool:
    turns = [turn for step in steps for turn in step]
    is_short = tokens_of(turns) <= share * (budget + max(budget, GROWTH_TOKENS))
    return is_short and sum(turn.size for turn in turns) <= share * _GROWTH_BYTES


def cut_for(steps: Sequence[Step], budget: int) -> Cut | None:
    """For a loop that has grown too long. Its first step stays, since an open turn must start with its thinking."""
    if len(steps) < 3 or _fits(steps, budget):
        return None
    start = len(steps) - 1
    # Going down to half leaves room for many more steps before the next cut.
    while start > 2 and _fits([steps[0], *steps[start - 1 :]], budget, 0.5):
        start -= 1
    return Cut(steps[0][-1].seq, steps[start][0].seq, steps[-1][-1].seq)

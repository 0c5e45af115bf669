"""How close a time lies to the periods that a query names."""

from collections.abc import Sequence

import numpy as np

from memsteward.models.admin import DAY
from memsteward.retrieval.arrays import Scores

# People tell of an event in the days after it more often than before it.
_DAYS_BEFORE, _DAYS_AFTER = 1, 5


def closeness_to(periods: Sequence[tuple[float, float]], times: Scores) -> Scores:
    """1 within a period, and less with each day outside it. It is 0 if there is no period."""
    if not periods:
        return np.zeros(len(times), np.float32)
    days = np.full(len(times), np.inf)
    for start, end in periods:
        outside = np.maximum((start - times) / _DAYS_BEFORE, (times - end) / _DAYS_AFTER)
        np.minimum(days, outside / DAY, out=days)
    return np.exp(-days.clip(0, 50).astype(np.float32))

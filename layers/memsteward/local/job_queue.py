"""Which waiting job runs next."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable
from itertools import count

from memsteward.domain.items import Key

# No kind can take every place, so slow model calls leave room for indexing, and a folder of documents for the rest.
MOST_RUNNING, MOST_RUNNING_OF_A_KIND = 16, 4


def _lane(key: Key) -> tuple[bool, str]:
    """Whether the job is a tenant's and not a user's, and its kind."""
    return not key.partition.startswith("user#"), key.sort.removeprefix("job#").partition("#")[0]


class JobQueue:
    """A key waits at most once, and is not handed out while it is running."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._arrivals = count()
        self._lanes: dict[tuple[bool, str], OrderedDict[Key, int]] = {}
        # For each running job, whether it was asked for again meanwhile.
        self._running: dict[Key, bool] = {}

    def add(self, keys: Iterable[Key]) -> None:
        with self._lock:
            for key in keys:
                if key in self._running:
                    self._running[key] = True
                else:
                    self._lanes.setdefault(_lane(key), OrderedDict()).setdefault(key, next(self._arrivals))

    def take(self) -> Key | None:
        """The oldest job that has room to run. Users' jobs come first, since someone is waiting for them."""
        with self._lock:
            running = Counter(map(_lane, self._running))
            ready = [lane for lane, keys in self._lanes.items() if keys and running[lane] < MOST_RUNNING_OF_A_KIND]
            if not ready or len(self._running) >= MOST_RUNNING:
                return None
            lane = min(ready, key=lambda lane: (lane[0], next(iter(self._lanes[lane].values()))))
            key, _ = self._lanes[lane].popitem(last=False)
            self._running[key] = False
            return key

    def finish(self, key: Key) -> bool:
        """Returns whether the job was asked for again while it ran."""
        with self._lock:
            return self._running.pop(key, False)

"""What is still known of a user's expired memories and episodes. None of their text is shown."""

from collections.abc import Iterator
from itertools import islice

from memsteward.features.episodes.records import stored_episodes
from memsteward.features.memories.cache import for_caller, stored_memories, unexpired
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.resources import alive
from memsteward.models.common import as_time
from memsteward.models.retrieval import NotRecalled

_MOST_EPISODES_READ = 1_000


def _expired(kind: str, name: str | None, at: float) -> NotRecalled:
    return NotRecalled(type=kind, id=name, reason="expired", expired_at=as_time(at))


def expired_memories(call: Call, most: int) -> Iterator[NotRecalled]:
    """By key until the sweep has deleted them. After that only the time of the last one is known."""
    view = ScopeView.of_user(call)
    stored = for_caller(stored_memories(call, view))
    for entry in stored[~unexpired(stored)][:most].entries():
        if record := view.after_tombstones(entry.head.record):
            yield _expired("memory", record.key, record.ends_at(call))
    times = [at for agent, at in view.catalog.expired_at.items() if agent in ("", call.caller.agent)]
    if times:
        yield _expired("memory", None, max(times))


def expired_episodes(call: Call) -> Iterator[NotRecalled]:
    """Those that the sweep has not deleted yet."""
    for head in islice(stored_episodes(call), _MOST_EPISODES_READ):
        if head.record.agent == call.caller.agent and not alive(call, head):
            yield _expired("episode", head.record.id, head.record.ends_at(call))

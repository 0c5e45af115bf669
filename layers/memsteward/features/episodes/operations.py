"""Episodes as callers see them."""

from memsteward.features.episodes.catalog import read_catalog, read_segments
from memsteward.features.episodes.records import EpisodeHead, index_name, require_episode
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.indexes import active_embedder
from memsteward.kernel.records import Area, Stored, area_of_head
from memsteward.kernel.resources import alive
from memsteward.kernel.witness import until_consistent
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time
from memsteward.models.episodes import Episode


def list_episodes(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[Episode]:
    """List the user's episodes, in no particular order."""
    if (area := call.areas.consented("episodes")) is None:
        return Listing(items=[])
    waiting = unindexed(call, area)

    def show(head: Stored[EpisodeHead]) -> Episode | None:
        return shown(call, head, waiting) if alive(call, head) and call.caller.lists(head.record.agent) else None

    return paging.listing(call.table, EpisodeHead, area.heads, show, limit, cursor)


def get_episode(call: Call, episode_id: str) -> Episode:
    """Read an episode."""
    head = require_episode(call, episode_id)
    return shown(call, head, unindexed(call, area_of_head(head.key)))


def unindexed(call: Call, area: Area) -> set[str]:
    """The index names of the episodes in which a turn waits for a vector of the serving model."""
    if (embedder := active_embedder(call.backend)) is None:
        return set()

    def read() -> set[str]:
        waiting = read_catalog(call, area)[1].waiting_for(embedder.model)
        return {name for segment in read_segments(call, area, waiting) for name in segment.lacking(embedder.model)}

    return until_consistent(read)


def shown(call: Call, head: Stored[EpisodeHead], waiting: set[str]) -> Episode:
    record = head.record
    return Episode(
        id=record.id,
        agent=record.agent,
        turn_count=record.turn_count,
        indexed=index_name(head.key, record.incarnation) not in waiting,
        created_at=as_time(record.created_at),
        updated_at=as_time(record.life.renewed_at),
        expires_at=as_time(record.expires_at(call.tenant)),
    )

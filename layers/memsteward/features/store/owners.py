"""Which of a user's stores hold something. Each agent has one of its own, and nothing lists the agents."""

import re
from collections.abc import Iterator

from memsteward.features.store.records import ItemRecord, readable_area
from memsteward.kernel.call import Call
from memsteward.kernel.purge import areas_within
from memsteward.kernel.records import Area, scan
from memsteward.kernel.resources import alive

_OF_AN_AGENT = re.compile(r"[0-9a-f]{16}-store#")


def _agents_stores(call: Call, memories: Area) -> Iterator[Area]:
    for area in areas_within(call.table, memories):
        name = area.prefix.removeprefix(memories.prefix)
        # An agent's tag is hexadecimal, so none sorts after this.
        if name >= "g":
            return
        if _OF_AN_AGENT.fullmatch(name):
            yield area


def store_owners(call: Call, memories: Area, *, every_agent: bool) -> Iterator[str | None]:
    """The agent of each store that has an item, and None for the common store."""
    others = _agents_stores(call, memories) if every_agent else ()
    own = readable_area(call.as_agent(None) if every_agent else call)
    for area in filter(None, (own, *others)):
        items = scan(call.table, ItemRecord, area.heads, size=10)
        if item := next((item for item in items if alive(call, item)), None):
            yield item.record.agent

"""Which of a user's stores hold something. Each agent has one of its own, and nothing lists the agents."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memsteward.features.store.records import ItemRecord, readable_area
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area, scan
from memsteward.kernel.resources import alive

_OF_AN_AGENT = re.compile(r"[0-9a-f]{16}-store")


def _agents_stores(call: Call, memories: Area) -> Iterator[Area]:
    """One small read for each area whose name could begin with an agent's tag, and one that finds no more."""
    rest = replace(memories.everything, before=f"{memories.prefix}g")
    while found := call.table.query(rest, limit=1).items:
        name = found[0].key.sort.removeprefix(memories.prefix).partition("#")[0]
        if _OF_AN_AGENT.fullmatch(name):
            yield memories.within(name)
        # The character after "#", so this passes over the whole area.
        rest = replace(rest, after=f"{memories.prefix}{name}$")


def store_owners(call: Call, memories: Area, *, every_agent: bool) -> Iterator[str | None]:
    """The agent of each store that has an item, and None for the common store."""
    others = _agents_stores(call, memories) if every_agent else ()
    own = readable_area(call.as_agent(None) if every_agent else call)
    for area in filter(None, (own, *others)):
        items = scan(call.table, ItemRecord, area.heads, size=10)
        if item := next((item for item in items if alive(call, item)), None):
            yield item.record.agent

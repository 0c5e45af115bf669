"""Whose memory a key means, when it could be an agent's own or a common one."""

from memsteward.errors import ConflictError, ForbiddenError
from memsteward.features.memories.cache import visible_memories
from memsteward.features.memories.records import Scope
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.call import Call
from memsteward.kernel.records import Area


def _holds(call: Call, area: Area, key: str) -> bool:
    return ScopeView.read(call, area).find(key) is not None


def _only_holder(call: Call, area: Area, key: str) -> str | None:
    memories = visible_memories(call, ScopeView.read(call, area))
    agents = {agent or None for agent in memories[memories.column("key") == key].column("agent").tolist()}
    if len(agents) > 1:
        raise ConflictError("Several agents keep a memory under this key. Name one in the Memory-Agent header.")
    return next(iter(agents), None)


def to_read(call: Call, scope: Scope, key: str) -> Call:
    """An agent gets its own memory, or else the common one. The person gets the common one, or else an agent's."""
    if scope.owner == "shared":
        return call.as_agent(None)
    caller = call.caller
    area = scope.readable(call) if caller.agent or caller.sees_every_agent else None
    if area is None or _holds(call, area, key):
        return call
    if caller.sees_every_agent:
        return call.as_agent(_only_holder(call, area, key))
    return call.as_agent(None) if _holds(call.as_agent(None), area, key) else call


def to_write(call: Call, scope: Scope, key: str, *, common: bool) -> Call:
    """An agent writes a memory of its own unless it says `common`."""
    if common or scope.owner == "shared":
        return call.as_agent(None)
    return to_read(call, scope, key) if call.caller.sees_every_agent else call


def to_change(call: Call, scope: Scope, key: str, *, common: bool) -> Call:
    """For forgetting, disputing or reaffirming a memory that exists."""
    found = call.as_agent(None) if common else to_read(call, scope, key)
    if scope.owner == "user" and call.caller.agent and found.caller.agent is None and not common:
        raise ForbiddenError("This memory is common to all of the user's agents. Say common=true to change it for all.")
    return found

"""Keeping one agent's data apart from another's, within a user's partition.

An agent's name is part of the key of all that it writes. So its ids are its own, and no id reaches another's data.
"""

from memsteward.kernel.call import Call
from memsteward.kernel.records import Record

_END_OF_TAG = "-"


class Owned(Record):
    """The head of something that can be private to an agent."""

    agent: str | None = None


def agent_tag(call: Call) -> str:
    """What the refs of the call's agent begin with. Common refs have no tag."""
    return call.tenant.ref("agent", call.caller.agent)[:16] + _END_OF_TAG if call.caller.agent else ""


def own_ref(call: Call, purpose: str, name: str) -> str:
    """The keyed hash of an id among the call's agent's own."""
    tag = agent_tag(call)
    return tag + call.tenant.ref(tag + purpose, name)


def tag_of(ref: str) -> str:
    return ref[: ref.find(_END_OF_TAG) + 1]

"""A model's tool calls, carried out for the caller's user."""

from collections.abc import Callable
from typing import Any

from memsteward import jsontext, limits, tool_specs
from memsteward.errors import TooLargeError
from memsteward.features.memories import proposals
from memsteward.features.memories.operations import forget_memory
from memsteward.kernel.call import Call
from memsteward.models.common import validated
from memsteward.models.memories import ProposalInput
from memsteward.models.retrieval import SearchInput
from memsteward.workflows.search.operations import search

Json = dict[str, Any]


def _remember(call: Call, arguments: Json) -> Json:
    asked = validated(tool_specs.RememberInput, arguments)
    proposal = validated(ProposalInput, asked.model_dump() | {"from_tool_call": True})
    return tool_specs.remembered(proposals.create_proposal(call, proposal))


def _forget(call: Call, arguments: Json) -> Json:
    key = validated(tool_specs.ForgetInput, arguments).key
    forget_memory(call, key)
    return tool_specs.forgotten(key)


def _recall(call: Call, arguments: Json) -> Json:
    asked = validated(tool_specs.RecallInput, arguments)
    found = tool_specs.recalled(search(call, validated(SearchInput, asked.model_dump())))
    # It travels as text inside a message, and so is escaped once more than a search's answer.
    if jsontext.escaped_size(jsontext.dumps(jsontext.dumps(found).decode())) > limits.RESPONSE_BYTES:
        raise TooLargeError("The results are too long to send. Ask again with a lower `limit`.")
    return found


_TOOLS = {tool_specs.REMEMBER.name: _remember, tool_specs.FORGET.name: _forget, tool_specs.RECALL.name: _recall}


def mcp(call: Call) -> Callable[[str, Json], Json]:
    """A function that runs a tool by its name for this caller, and gives what the tool tells the model."""
    return lambda name, arguments: _TOOLS[name](call, arguments)

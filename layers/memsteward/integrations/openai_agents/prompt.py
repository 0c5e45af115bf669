"""Putting the user's context into the input of a model's call."""

from collections.abc import Mapping
from typing import Any

from agents.run import CallModelData, ModelInputData

from memsteward.integrations._exchange import Exchange, Step, digest, not_among
from memsteward.integrations._support import after_last
from memsteward.integrations.openai_agents.items import SAID, is_users, said_hash, said_in

_RECALLED = "Recalled for the message that follows, and not written by the user:\n"


def is_recalled(item: Mapping[str, Any]) -> bool:
    """A compaction on OpenAI's side hands back every user message that it was sent, these among them."""
    return said_in(item).startswith(_RECALLED)


def _is_thinking(item: Any) -> bool:
    """Claude's, through a host such as LiteLLM. OpenAI's reasoning is bound to no prompt, and must stay."""
    model = str((item.get("provider_data") or {}).get("model")).lower()
    return item.get("type") == "reasoning" and ("claude" in model or "anthropic" in model)


def step_of(data: CallModelData[Any]) -> Step:
    items: list[Any] = data.model_data.input
    opening = items[: after_last(items, is_users)]
    said = [said_hash(item) for item in opening if said_in(item)]
    return Step(
        query=said_in(opening[-1]) if opening else None,
        question=digest(said),
        is_in_loop=len(items) > len(opening),
        filter=not_among(SAID, said),
        setup=[data.model_data.instructions, data.agent.name, [tool.name for tool in data.agent.tools]],
        messages=items,
        has_thinking=[_is_thinking(item) for item in items],
    )


def with_context(given: ModelInputData, exchange: Exchange) -> ModelInputData:
    earlier = [item for item in given.input[: exchange.thinking_from] if not _is_thinking(item)]
    items: list[Any] = [*earlier, *given.input[exchange.thinking_from :]]
    if exchange.retrieved:
        # It is an item of its own, since the SDK compacts only a history that the model was sent unchanged.
        items.insert(
            max(after_last(items, is_users) - 1, 0), {"role": "user", "content": _RECALLED + exchange.retrieved}
        )
    instructions = "\n\n".join(filter(None, (given.instructions, exchange.system)))
    return ModelInputData(items, instructions or None)

"""Cache breakpoints in LangChain's messages, for Claude on Anthropic's API and for Claude and Nova on Converse."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage

from memsteward.providers.caching import MARKS, is_claude, takes_breakpoints
from memsteward.providers.form import text_block


def _converse_model(model: Any) -> str | None:
    if getattr(model, "_llm_type", None) != "amazon_bedrock_converse_chat":
        return None
    return str(model.base_model_id or model.model_id)


def _takes_breakpoints(model: Any) -> bool:
    is_anthropic = str(getattr(model, "_llm_type", "")).startswith("anthropic")
    return is_anthropic or bool(takes_breakpoints("bedrock", _converse_model(model)))


def _has_mark(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(value.get(name) for name in MARKS) or _has_mark(list(value.values()))
    return isinstance(value, list) and any(map(_has_mark, value))


def _with_blocks(message: BaseMessage) -> BaseMessage:
    content = [message.content] if isinstance(message.content, str) else message.content
    blocks = [text_block(block) if isinstance(block, str) else block for block in content]
    return message.model_copy(update={"content": blocks}) if message.text.strip() else message


def _marked(message: BaseMessage, is_converse: bool) -> BaseMessage:
    """After its last text, since Nova takes a point nowhere else."""
    if not message.text.strip():
        return message
    blocks: list[Any] = list(_with_blocks(message).content)
    last = max(place for place, block in enumerate(blocks) if block.get("type") == "text" and block["text"].strip())
    if is_converse:
        blocks.insert(last + 1, {"cachePoint": {"type": "default"}})
    else:
        blocks[last] = blocks[last] | {"cache_control": {"type": "ephemeral"}}
    return message.model_copy(update={"content": blocks})


def _places(messages: Sequence[BaseMessage], marks_results: bool) -> list[int]:
    """As in a chat, the later breakpoint writes what the next request starts with, and the earlier reads."""
    system = [0] if isinstance(messages[0], SystemMessage) else []
    questions = [place for place, message in enumerate(messages) if isinstance(message, HumanMessage)]
    if not isinstance(messages[-1], ToolMessage):
        # The latest question begins with retrieved text, which it will not have next time.
        return system + questions[-3:-1]
    last_result = [len(messages) - 1] if marks_results else []
    return system + questions[-2:] + last_result


def with_breakpoints(messages: Sequence[BaseMessage], model: Any, options: Mapping[str, Any]) -> list[BaseMessage]:
    """`options` are those that the model is called with. A caller who sets any breakpoint keeps theirs alone."""
    own = [options, getattr(model, "model_kwargs", None), *(message.content for message in messages)]
    if not messages or not _takes_breakpoints(model) or _has_mark(own):
        return list(messages)
    converse_model = _converse_model(model)
    places = _places(messages, converse_model is None or is_claude(converse_model))
    # A result keeps one form, whether or not it is the one with the mark.
    alike = [_with_blocks(message) if isinstance(message, ToolMessage) else message for message in messages]
    return [_marked(each, bool(converse_model)) if place in places else each for place, each in enumerate(alike)]


@cache
def _marking(kind: Any) -> type:
    def invoke(self: Any, messages: Any, config: Any = None, **options: Any) -> Any:
        marked = with_breakpoints(messages, self, options) if isinstance(messages, list) else messages
        return kind.invoke(self, marked, config, **options)

    async def ainvoke(self: Any, messages: Any, config: Any = None, **options: Any) -> Any:
        marked = with_breakpoints(messages, self, options) if isinstance(messages, list) else messages
        return await kind.ainvoke(self, marked, config, **options)

    return type(kind.__name__, (kind,), {"invoke": invoke, "ainvoke": ainvoke, "__module__": kind.__module__})


def setting_breakpoints(model: Any) -> Any:
    """The same model, which sets breakpoints as it is called.

    Only then is it known what other middleware has marked, and that it has not chosen a model that refuses them.
    """
    if not _takes_breakpoints(model):
        return model
    kind: Any = type(model)
    marking = copy(model)
    object.__setattr__(marking, "__class__", _marking(kind))
    return marking

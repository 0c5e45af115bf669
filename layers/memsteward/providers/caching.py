"""Which models take cache breakpoints. The others refuse a request that has one."""

import re

# Claude has a cache from 3.5 Haiku and 3.7 Sonnet on.
_CLAUDE = re.compile(r"anthropic\.claude-(?!v\d|instant|3-(haiku|sonnet|opus|5-sonnet))")
_NOVA = re.compile(r"amazon\.nova-(micro|lite|pro|2-lite)-v")
# Earlier ones cache by themselves, and so does GPT on Bedrock.
_GPT = re.compile(r"gpt-(5\.([6-9]|\d\d)|[6-9](?!\d))")
# The fields that hold a breakpoint in Anthropic's form and in Converse.
MARKS = ("cache_control", "cachePoint")


def is_claude(model: str | None) -> bool:
    return bool(model and _CLAUDE.search(model))


def takes_breakpoints(provider: str, model: str | None) -> bool | None:
    """None if the name does not tell, as with the ARN of an application's inference profile."""
    if provider == "anthropic":
        return True
    if model is None:
        return None
    if provider != "bedrock":
        return bool(_GPT.match(model))
    if _CLAUDE.search(model) or _NOVA.search(model):
        return True
    return None if model.startswith("arn:") else False

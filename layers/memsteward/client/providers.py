"""A context as the arguments of a provider's call, and the provider's reply as a turn."""

from collections.abc import Sequence
from typing import Any, Literal

from memsteward.client.encoding import with_base64
from memsteward.domain.messages import is_real_user_turn
from memsteward.errors import InvalidRequestError
from memsteward.models.retrieval import Context

Json = dict[str, Any]
# Bedrock's Converse, Anthropic's Messages and OpenAI's Chat Completions.
Provider = Literal["bedrock", "anthropic", "openai"]

_INSTRUCTIONS = ("system", "developer")
_OPENAI_PARTS = ("image_url", "input_audio", "file", "refusal")


def _foreign(provider: Provider) -> InvalidRequestError:
    return InvalidRequestError(
        f"The session has tool calls or media that are not in the form of {provider}. "
        "Go on with the provider that it began with, or in a new session."
    )


def _text_block(provider: Provider, text: str) -> Json:
    return {"text": text} if provider == "bedrock" else {"type": "text", "text": text}


def _block(provider: Provider, block: Json) -> Json:
    """Text passes from one provider to another. Anything else goes back only to its own."""
    kind = block.get("type")
    if kind in (None, "text") and isinstance(block.get("text"), str):
        if provider == "anthropic" and kind:
            # The SDK's helpers add this to a reply, and the API refuses it.
            return {name: value for name, value in block.items() if name != "parsed_output"}
        return _text_block(provider, block["text"])
    if provider != ("bedrock" if kind is None else "openai" if kind in _OPENAI_PARTS else "anthropic"):
        raise _foreign(provider)
    return block


def _blocks(provider: Provider, turn: Json) -> list[Json]:
    content = turn.get("content") or turn.get("refusal") or []
    blocks = [_block(provider, block) for block in ([{"text": content}] if isinstance(content, str) else content)]
    # Models do answer with blank text, but no provider takes it back.
    return [block for block in blocks if not isinstance(block.get("text"), str) or block["text"].strip()]


def _with_retrieved(provider: Provider, context: Context) -> list[Json]:
    """What was retrieved goes before the user's latest words, so that all before it can stay in a prompt cache."""
    turns = list(context.messages)
    if not context.retrieved:
        return turns
    place = max((place for place, turn in enumerate(turns) if is_real_user_turn(turn)), default=None)
    if place is None:
        return [{"role": "user", "content": context.retrieved}, *turns]
    content = turns[place]["content"]
    if provider == "openai" and isinstance(content, str):
        turns[place] = turns[place] | {"content": f"{context.retrieved}\n\n{content}"}
    else:
        turns[place] = turns[place] | {"content": [{"text": context.retrieved}, *_blocks(provider, turns[place])]}
    return turns


def _for_openai(system: list[str], turns: list[Json]) -> Json:
    messages: list[Json] = [{"role": "system", "content": "\n\n".join(system)}] if system else []
    for turn in turns:
        is_blocks = isinstance(turn.get("content"), list)
        messages.append(turn | {"content": _blocks("openai", turn) or ""} if is_blocks else turn)
    return {"messages": messages}


def arguments(provider: Provider, context: Context, instructions: str | None) -> Json:
    system, turns = [text for text in (instructions, context.system) if text], _with_retrieved(provider, context)
    if provider == "openai":
        return _for_openai(system, turns)
    preamble = [_text_block(provider, text) for text in system]
    messages: list[Json] = []
    for turn in turns:
        if turn["role"] == "tool" or turn.get("tool_calls"):
            raise _foreign(provider)
        blocks = _blocks(provider, turn)
        if turn["role"] in _INSTRUCTIONS:
            preamble += blocks
        elif messages and messages[-1]["role"] == turn["role"]:
            # Converse refuses two messages of one role in a row.
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": turn["role"], "content": blocks})
    return {"system": preamble, "messages": messages} if preamble else {"messages": messages}


def reply_turn(reply: object) -> Json:
    """From a whole response, its message, or plain text."""
    message = {"role": "assistant", "content": reply} if isinstance(reply, str) else with_base64(reply)
    if isinstance(message, dict) and isinstance(message.get("output"), dict):
        message = message["output"].get("message")
    elif isinstance(message, dict) and message.get("choices"):
        message = message["choices"][0].get("message")
    if not (isinstance(message, dict) and message.get("role") == "assistant"):
        raise InvalidRequestError(
            "Pass the response of Converse, Messages or Chat Completions, its message, or its text. "
            "Of a stream, pass the final message."
        )
    if message.get("type") == "message":
        return {"role": "assistant", "content": message["content"]}
    is_empty = not any(message.get(name) for name in ("content", "tool_calls", "refusal"))
    return message | {"content": ""} if is_empty else message


def tool_calls(turn: Json) -> list[Json]:
    """Those that the caller must run. A provider has already run its own tools."""
    blocks = turn["content"] if isinstance(turn.get("content"), list) else []
    converse = [block for block in blocks if "toolUse" in block and block["toolUse"].get("type") != "server_tool_use"]
    return [*(turn.get("tool_calls") or ()), *converse, *(block for block in blocks if block.get("type") == "tool_use")]


def result_turns(provider: Provider, results: Sequence[Json]) -> list[Json]:
    return list(results) if provider == "openai" else [{"role": "user", "content": list(results)}]

"""A context as the arguments of a provider's call, and the provider's reply as turns."""

from collections.abc import Sequence
from typing import Literal

from memsteward.errors import InvalidRequestError
from memsteward.models.retrieval import Context
from memsteward.providers import ai_sdk, anthropic, converse, converse_stream, messages, openai_chat, openai_responses
from memsteward.providers.caching import MARKS, takes_breakpoints
from memsteward.providers.form import Call, ForeignTurnError, Form, Json, Message, Prompt, is_text, listed_blocks

# Bedrock's Converse, Anthropic's Messages, OpenAI's Chat Completions and Responses, and Vercel's AI SDK.
Provider = Literal["bedrock", "anthropic", "openai", "openai-responses", "ai-sdk"]
_FORMS: dict[Provider, Form] = {
    "bedrock": converse,
    "anthropic": anthropic,
    "openai": openai_chat,
    "openai-responses": openai_responses,
    "ai-sdk": ai_sdk,
}


def _with_speaker(turn: Json) -> Json:
    """Only Chat Completions has a field for who spoke, and not every name fits it, so the text says it."""
    if not turn.get("name") or turn.get("role") not in ("user", "assistant"):
        return turn
    if isinstance(turn.get("content"), str) and turn["content"].strip():
        return turn | {"content": f"{turn['name']}: {turn['content']}"}
    blocks = list(listed_blocks(turn))
    for place, block in enumerate(blocks):
        if is_text(block) and block["text"].strip():
            blocks[place] = block | {"text": f"{turn['name']}: {block['text']}"}
            return turn | {"content": blocks}
    if messages.is_real_user_turn(turn):
        return turn | {"content": [{"text": f"{turn['name']}:"}, *blocks]}
    return turn


def _results_first(turns: list[Json]) -> list[Json]:
    """Providers want results directly after their calls, so what was said while a tool ran goes after them."""
    ordered: list[Json] = []
    meanwhile: list[Json] = []
    waiting = 0
    for turn in turns:
        if waiting > 0 and messages.role_of(turn) != "assistant" and not messages.results(turn):
            meanwhile.append(turn)
            continue
        ordered.append(turn)
        waiting += len(messages.calls(turn)) - len(messages.results(turn))
        if waiting <= 0:
            ordered += meanwhile
            meanwhile = []
    return ordered + meanwhile


def _exchanges(turns: list[Json]) -> list[list[Json]]:
    exchanges: list[list[Json]] = []
    for turn in turns:
        if messages.is_real_user_turn(turn) or not exchanges:
            exchanges.append([])
        exchanges[-1].append(turn)
    return exchanges


def _add_retrieved(exchanges: list[list[Json]], retrieved: str, provider: Provider) -> None:
    """It goes before the user's latest words, so that all before it can stay in a prompt cache."""
    if not exchanges:
        exchanges.append([])
    latest = exchanges[-1]
    if not (latest and messages.is_real_user_turn(latest[0])):
        latest.insert(0, {"role": "user", "content": retrieved})
        return
    content = latest[0].get("content")
    if not isinstance(content, str):
        content = [{"text": retrieved}, *listed_blocks(latest[0])]
    elif provider == "openai":
        # Not every host of this API takes blocks.
        content = f"{retrieved}\n\n{content}"
    else:
        content = [{"text": retrieved}, {"text": content}]
    latest[0] = latest[0] | {"content": content}


def _with_one_mark(tools: Sequence[Message]) -> list[Json]:
    """A request has room for one cache mark among its tools, and the last covers those before it."""
    marked = [place for place, tool in enumerate(tools) if tool.keys() & MARKS]
    kept = []
    for place, tool in enumerate(tools):
        if place not in marked[:-1]:
            kept.append(dict(tool))
        elif "cachePoint" not in tool:
            kept.append({name: value for name, value in tool.items() if name != "cache_control"})
    return kept


def own_arguments(provider: Provider, model: str | None, tools: Sequence[Message] | None) -> Json:
    """The caller's model and tools, under the provider's names."""
    named: Json = {}
    if model:
        named["modelId" if provider == "bedrock" else "model"] = model
    if tools and provider == "bedrock":
        named["toolConfig"] = {"tools": _with_one_mark(tools)}
    elif tools:
        named["tools"] = _with_one_mark(tools)
    return named


def arguments(
    provider: Provider, context: Context, instructions: str | None, cache: bool | None = None, model: str | None = None
) -> Json:
    """Within an exchange, more turns only make the prompt longer. Its cache marks move, which changes no prefix."""
    exchanges = _exchanges(_results_first([_with_speaker(turn) for turn in context.messages]))
    if provider != "ai-sdk":
        exchanges = [ai_sdk.as_text(exchange) for exchange in exchanges]
    if context.retrieved:
        _add_retrieved(exchanges, context.retrieved, provider)
    system = [text for text in (instructions, context.system) if text]
    if cache is None:
        cache = takes_breakpoints(provider, model)
    try:
        return _FORMS[provider].arguments(Prompt(system, exchanges, cache, model))
    except ForeignTurnError:
        raise InvalidRequestError(
            f"The session has tool calls or media that are not in the form of {provider}. "
            "Go on with the provider that it began with, or in a new session."
        ) from None


def _turns_in(reply: object) -> list[Json]:
    if isinstance(reply, str):
        return [{"role": "assistant", "content": reply}]
    if isinstance(reply, list) and converse_stream.is_stream(reply):
        return [converse_stream.message_of(reply)]
    if isinstance(reply, list) and all(isinstance(turn, dict) and "role" in turn for turn in reply):
        return reply
    if isinstance(reply, dict):
        for form in _FORMS.values():
            turns = form.reply_turns(reply)
            if turns is not None:
                return turns
        if reply.get("role") == "assistant":
            return [reply]
    raise InvalidRequestError(
        "Pass the provider's response, its message, or its text. "
        "Of a stream, pass the final response, or from Converse the list of its events."
    )


def reply_turns(reply: object) -> list[Json]:
    """From a whole response or its message, either as plain JSON, or from text."""
    turns = _turns_in(reply) or [{"role": "assistant"}]
    if any(turns[0].get(name) for name in ("content", "tool_calls", "refusal", "type")):
        return turns
    return [turns[0] | {"content": ""}]


def open_calls(turns: Sequence[Message]) -> list[Json]:
    """The calls of a reply that are still to be run. The AI SDK's reply has the results of those that it ran."""
    answered = {found for turn in turns for found in ai_sdk.result_ids(turn)}
    calls = [call for turn in turns for form in _FORMS.values() for call in form.tool_calls(turn)]
    return [call for call in calls if call.get("toolCallId") not in answered]


def read_call(call: Message) -> Call | None:
    return next(filter(None, (form.read_call(call) for form in _FORMS.values())), None)


def result_turns(provider: Provider, results: Sequence[Json]) -> list[Json]:
    return _FORMS[provider].result_turns(results)

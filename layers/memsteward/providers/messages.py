"""Reading a turn, whichever provider's form it has."""

from memsteward import jsontext
from memsteward.models.turn_forms import is_item, role_of_item
from memsteward.providers import ai_sdk, anthropic, converse, openai_chat, openai_responses
from memsteward.providers.form import Message as Message
from memsteward.providers.form import listed_blocks


def role_of(turn: Message) -> str:
    """An item has a role only as it is stored, and not as it goes to the provider."""
    return str(turn.get("role") or role_of_item(turn))


def calls(turn: Message) -> list[str]:
    """The id of each call that needs a result. Some hosts give none, or the same to all."""
    if is_item(turn):
        ids = openai_responses.call_ids(turn)
    else:
        ids = [*openai_chat.call_ids(turn), *anthropic.call_ids(turn), *converse.call_ids(turn), *ai_sdk.call_ids(turn)]
    return [str(found or "") for found in ids]


def results(turn: Message) -> list[str]:
    """The id of each call that the turn answers."""
    if is_item(turn):
        ids = openai_responses.result_ids(turn)
    else:
        ids = [*anthropic.result_ids(turn), *converse.result_ids(turn), *ai_sdk.result_ids(turn)]
        ids = ids or openai_chat.result_ids(turn)
    return [str(found or "") for found in ids]


def is_real_user_turn(turn: Message) -> bool:
    return role_of(turn) == "user" and not results(turn)


def spoken_text(turn: Message) -> str:
    """What a person or the model said: no reasoning, tool calls, tool output or binary."""
    if role_of(turn) == "tool" or is_item(turn):
        return ""
    audio = turn.get("audio")
    texts = [turn.get("content"), turn.get("refusal"), audio.get("transcript") if isinstance(audio, dict) else None]
    blocks = [block for block in listed_blocks(turn) if block.get("type") != "reasoning"]
    texts += [block.get("text", block.get("refusal")) for block in blocks]
    return jsontext.readable("\n".join(text for text in texts if isinstance(text, str)))


def has_users_words(turn: Message) -> bool:
    """Also true of tool results that the user has added an instruction to."""
    return is_real_user_turn(turn) or (role_of(turn) == "user" and bool(spoken_text(turn).strip()))

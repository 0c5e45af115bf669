"""Taking what has been forgotten or deleted out of a history that a framework holds."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from memsteward.client import Memsteward

WITHHELD = "[withheld]"
Message = TypeVar("Message")
Edit = Callable[[str], str]


def edited_data(data: Any, edit: Edit) -> Any:
    """A tool's arguments or result."""
    text = json.dumps(data, ensure_ascii=False, default=str)
    shown = edit(text)
    if shown == text:
        return data
    return {} if shown == WITHHELD else json.loads(shown)


def screened(
    client: Memsteward, session_id: str, messages: Sequence[Message], edited: Callable[[Message, Edit], Message]
) -> list[Message]:
    """`edited` passes each text of a message through a function, always in the same order."""
    if not (messages and client.screen_history(session_id).is_needed):
        return list(messages)
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    for message in messages:
        edited(message, collect)
    shown = iter(client.screen_history(session_id, texts).texts)
    return [edited(message, lambda _: next(shown)) for message in messages]

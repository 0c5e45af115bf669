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
    client: Memsteward,
    session_id: str,
    messages: Sequence[Message],
    edited: Callable[[Message, Edit], Message],
    may_be_summary: Callable[[Message], bool],
    losses: Sequence[str],
) -> tuple[list[Message], list[str]]:
    """`edited` passes each text of a message through a function, always in the same order.

    It also returns the session's losses, which stand for what has been deleted or forgotten in it. A caller that
    replaces its history with the result passes them next time, so that a summary written since is not withheld for
    them. Every other message is checked against all losses, since it may be restored or sent again as it first was.
    """
    if not (messages and client.screen_history(session_id).is_needed):
        return list(messages), []
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    for message in messages:
        edited(message, collect)

    def screen(known: Sequence[str]) -> tuple[list[Message], list[str]]:
        answer = client.screen_history(session_id, texts, losses=known)
        shown = iter(answer.texts)
        return [edited(message, lambda _: next(shown)) for message in messages], answer.losses

    strict, present = screen(())
    if not (losses and any(map(may_be_summary, messages))):
        return strict, present
    spared, _ = screen(losses)
    return [spared[place] if may_be_summary(each) else strict[place] for place, each in enumerate(messages)], present

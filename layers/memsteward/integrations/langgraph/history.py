"""What the model is shown of a thread's earlier messages."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from memsteward.client import Memsteward
from memsteward.integrations._screening import WITHHELD, Edit, edited_data, screened
from memsteward.integrations._support import archived_texts
from memsteward.integrations.langgraph.recording import Recording, end_of_question, is_summary
from memsteward.providers.form import text_block


def _edited(message: BaseMessage, edit: Edit) -> BaseMessage:
    # The app adds its instructions and examples to each prompt, so they have no id.
    if isinstance(message, SystemMessage) or message.id is None:
        return message
    text = str(message.text)
    shown = edit(text) if text.strip() else text
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    shown_calls = [{**call, "args": edited_data(call["args"], edit)} for call in calls]
    if shown == text and shown_calls == calls:
        return message
    if isinstance(message, AIMessage):
        # A provider's own blocks and fields repeat the text and the arguments.
        return AIMessage(shown, tool_calls=shown_calls, id=message.id, name=message.name)
    media = [block for block in message.content if isinstance(block, dict) and "text" not in block]
    content: Any = [text_block(shown), *media] if media and shown != WITHHELD else shown
    return message.model_copy(update={"content": content})


def _as_archived(
    client: Memsteward, session_id: str, messages: Sequence[BaseMessage], outlived: set[str]
) -> list[BaseMessage]:
    """Of the messages that have outlived their session, only what its archive still serves is shown."""
    archive = archived_texts(client, session_id) if outlived else {}
    shown = []
    for message in messages:
        is_old = message.id in outlived or bool(outlived and is_summary(message))
        shown.append(_edited(message, lambda text: archive.get(text) or WITHHELD) if is_old else message)
    return shown


def replacements(recording: Recording, messages: Sequence[BaseMessage]) -> tuple[list[BaseMessage], list[str]]:
    """The earlier messages that must change in the state, where a summariser reads them, and the session's losses."""
    earlier = messages[: recording.end_of_recorded(messages)]
    shown, losses = screened(recording.client, recording.session_id, earlier, _edited, is_summary, recording.losses)
    # The thread may hold the only copy of what has outlived an expired session.
    outlived = recording.outlived if losses else set()
    return [new for old, new in zip(earlier, shown, strict=True) if new != old and old.id not in outlived], losses


def for_model(
    client: Memsteward, session_id: str, messages: Sequence[BaseMessage], recording: Recording | None
) -> list[BaseMessage]:
    """The open exchange stays as it is, since the user may be asking to forget something."""
    end = end_of_question(messages)
    left = _as_archived(client, session_id, messages, recording.outlived if recording else set())
    if end == 0:
        return left
    losses = recording.losses if recording else ()
    (*earlier, latest), _ = screened(client, session_id, left[:end], _edited, is_summary, losses)
    if recording and not recording.has_asked and not is_summary(latest):
        # The run was resumed, and its question may have been forgotten or deleted during the pause.
        return [*earlier, latest, *left[end:]]
    if not is_summary(latest):
        latest = left[end - 1]
    elif latest.text == WITHHELD and recording and recording.question:
        # The summary had taken the place of the question too.
        latest = recording.question
    return [*earlier, latest, *left[end:]]

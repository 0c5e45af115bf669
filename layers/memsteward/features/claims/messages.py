"""Taking the withheld sentences out of a turn in a provider's form."""

import math
from collections.abc import Callable
from typing import Any

from memsteward import jsontext
from memsteward.errors import InvalidRequestError
from memsteward.features.claims.marks import Effect, Marks, Verdict
from memsteward.features.claims.places import with_tool_output
from memsteward.features.claims.writings import PLACEHOLDER, Cut
from memsteward.features.episodes.turn_text import is_recalled
from memsteward.features.sessions.records import Head, SentTurn
from memsteward.features.sessions.spoken import Spoken
from memsteward.kernel.call import Call

SUPERSEDED = "[superseded: this drew on a document that has since changed]"
CORRECTED = "[superseded: something in this has since been corrected]"
# The fields of a message or a block that hold text, or blocks that do.
_TEXT_FIELDS = frozenset(
    {"content", "text", "refusal", "audio", "transcript", "output", "summary", "reasoning_content", "reasoning"}
    | {"tool_calls", "function", "function_call", "toolUse", "toolResult"}
)
# The fields in which every value is the model's or a tool's own.
_DATA_FIELDS = frozenset({"input", "arguments", "json"})


def _cut_data(value: Any, cut: Cut) -> Any:
    if isinstance(value, dict):
        return {name: _cut_data(each, cut) for name, each in value.items()}
    if isinstance(value, list):
        return [_cut_data(each, cut) for each in value]
    if isinstance(value, str):
        return cut_text(value, cut)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return PLACEHOLDER if is_number and not cut(str(value)) else value


def cut_text(text: str, cut: Cut) -> str:
    """JSON stays JSON, since a provider parses a call's arguments."""
    if is_recalled(text) and not cut(text):
        return PLACEHOLDER
    if text.startswith(("{", "[")):
        try:
            value = jsontext.loads(text.encode(errors="replace"))
        except (ValueError, InvalidRequestError):
            pass
        else:
            left = _cut_data(value, cut)
            return text if left == value else jsontext.dumps(left).decode()
    return (cut(text) or PLACEHOLDER) if text.strip() else text


def _cut_form(value: Any, cut: Cut) -> Any:
    if isinstance(value, str):
        return cut_text(value, cut)
    if isinstance(value, list):
        return [_cut_form(each, cut) for each in value]
    if not isinstance(value, dict):
        return value
    left = dict(value)
    for name in value.keys() & _TEXT_FIELDS:
        left[name] = _cut_form(value[name], cut)
    for name in value.keys() & _DATA_FIELDS:
        left[name] = _cut_data(value[name], cut)
    if "value" in value:
        # A tool's output in the AI SDK's form.
        cut_value = _cut_data if value.get("type") in ("json", "error-json") else _cut_form
        left["value"] = cut_value(value["value"], cut)
    return left


def without_withheld(call: Call, marks: Marks, head: Head, turn: SentTurn) -> dict[str, Any]:
    """The turn as it was sent, in the same form. Calls and their results stay paired."""
    return for_a_prompt(call, marks, head, turn, asked_at=lambda: -math.inf)


def for_a_prompt(call: Call, marks: Marks, head: Head, turn: SentTurn, asked_at: Callable[[], float]) -> dict[str, Any]:
    """Also marked if it was corrected before the user last asked, so that a tool loop's prompt keeps its start."""
    if not (marks.withholds or marks.supersedes or turn[0].record.documents):
        return turn[1]
    said = with_tool_output(head, turn)
    verdict = marks.verdict(call, said)
    served = _without(call, marks, head, turn, said, verdict) if marks.withholds or said.documents else turn[1]
    if verdict is None or verdict.superseded_by is None or said.role not in ("user", "assistant"):
        return served
    corrected_at = min(effect.mark.at for effect in verdict.effects if effect.mark.standing == "superseded")
    return marked(served, CORRECTED) if corrected_at < asked_at() else served


def _without(
    call: Call, marks: Marks, head: Head, turn: SentTurn, said: Spoken, verdict: Verdict | None
) -> dict[str, Any]:
    stored, sent = turn
    if verdict and verdict.fate and verdict.fate.standing == "withheld":
        emptied: dict[str, Any] = _cut_form(sent, lambda _: "")
        return emptied
    said = said._replace(documents=())
    withheld = {effect.text for effect in verdict.withheld} if verdict else set()

    def cut(text: str) -> str:
        if is_recalled(text):
            # It may quote any turn or memory, in words that no mark knows. The model can recall again.
            return "" if marks.withholds_since(said) else text
        if text == said.text:
            return marks.served_text(call, said)
        if verdict and withheld and not verdict.text:
            return ""
        for sentence in withheld:
            text = text.replace(sentence, "")
        return marks.served_text(call, said._replace(text=text), is_part=True)

    left: dict[str, Any] = _cut_form(sent, cut)
    still_said = with_tool_output(head, (stored, left)).text if withheld else ""
    if any(sentence in still_said for sentence in withheld - {PLACEHOLDER}):
        # A sentence runs over several blocks or values.
        left = _cut_form(sent, lambda _: "")
    return marked(left, SUPERSEDED) if verdict and verdict.fate and said.role == "assistant" else left


def marked(turn: dict[str, Any], note: str) -> dict[str, Any]:
    """A message has no field for this that a provider would take, so it is said in the text."""
    content = turn.get("content")
    if isinstance(content, str):
        return turn | {"content": f"{note} {content}"}
    blocks = list(content or ())
    for place, block in enumerate(blocks):
        if isinstance(block, dict) and isinstance(block.get("text"), str):
            blocks[place] = block | {"text": f"{note} {block['text']}"}
            return turn | {"content": blocks}
    return turn


def effects_in_data(call: Call, marks: Marks, head: Head, turn: SentTurn) -> list[Effect]:
    """The withheld sentences that are no part of what the turn says, such as those in a call's arguments."""
    said = with_tool_output(head, turn)
    found: list[Effect] = []

    def note(text: str) -> str:
        is_data = text not in said.text and not is_recalled(text)
        verdict = marks.verdict(call, said._replace(text=text), is_part=True) if is_data else None
        found.extend(verdict.withheld if verdict else ())
        return text

    if marks.withholds:
        _cut_form(turn[1], note)
    return found

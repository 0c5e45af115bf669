"""A notebook as text for a prompt, marked up as in a context so that an entry cannot pose as anything else."""

import math

from memsteward.domain.pieces import Piece
from memsteward.models.notebooks import Notebook

UNCLOSED = "The last run has not written back, so the work may be ahead of this status. Check before relying on it."
EMPTY = "The notebook is empty."
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def age_in_words(seconds: int) -> str:
    for unit, size in _UNITS:
        if count := seconds // size:
            return f"{count} {unit}s" if count > 1 else f"1 {unit}"
    return "under a minute"


def status_text(task: str, blockers: list[str], next_step: str) -> str:
    return "\n".join([f"Task: {task}", *(f"Blocked by: {text}" for text in blockers), f"Next: {next_step}"])


def entry_text(text: str, reason: str | None) -> str:
    return f"{text}\nReason: {reason}" if reason else text


def _rendered(key: str, kind: str, age_seconds: int, text: str) -> str:
    shown = {"kind": kind, "age": age_in_words(age_seconds)}
    return Piece("notebook", key, text, "standing", shown).rendered


def notebook_text(notebook: Notebook, *, last_run_unclosed: bool = False, most_characters: float = math.inf) -> str:
    """The status, then the entries, newest first. A last line counts what did not fit."""
    blocks = []
    if status := notebook.status:
        text = status_text(status.task, status.blockers, status.next)
        blocks.append(_rendered("status", "status", status.age_seconds, text))
    for entry in notebook.entries:
        blocks.append(_rendered(entry.key, entry.kind, entry.age_seconds, entry_text(entry.text, entry.reason)))

    kept = [UNCLOSED] if last_run_unclosed else []
    room, left_out = most_characters - len(UNCLOSED) - 100, 0
    for block in blocks or [EMPTY]:
        if len(block) < room:
            kept.append(block)
            room -= len(block) + 1
        else:
            left_out += 1
    if left_out:
        kept.append(f"Left out for length: {left_out} more.")
    return "\n".join(kept)

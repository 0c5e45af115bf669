"""A chat's open exchange: from a question to the reply that ends it."""

from pydantic import BaseModel

from memsteward.domain.tool_loop import Cut
from memsteward.kernel.records import Record


class Exchange(BaseModel, frozen=True, defer_build=True):
    """What the latest prompt was. It lies in the session's head, so it has numbers and keyed hashes only."""

    question: int
    # The last turn of the frame, which is the part of the prompt that stands before the tool loop.
    opened_to: int
    # Of the options, the caller's groups and the caller's own part of the prompt.
    setup: str
    # The frame's hash, and what had been deleted and withheld when it was made.
    frame: str
    deleted_turns: int
    withheld: tuple[str, ...]
    # Whether there is a `KeptFrame`.
    is_kept: bool = False
    # How many messages the prompt had, and the hash of it all.
    length: int = 0
    prompt: str = ""
    # The thinking up to this turn followed another prompt.
    thinking_after: int = 0
    cut: Cut | None = None


class KeptFrame(Record):
    """Its payload is the sealed frame of an open tool loop. It goes when the loop ends."""

    KIND = "kept_frame"

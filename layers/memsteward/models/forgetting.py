from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from memsteward.models.common import Input, Output, Seq
from memsteward.models.memories import SimilarMemory


class CascadedMemory(Output):
    key: str
    # The agent that it is private to, if any.
    agent: str | None = None
    # `forgotten`: no version is left. `reverted`: an earlier version returns, or a retraction is undone.
    # `kept`: the current version stays, and loses the source or part of its history.
    outcome: Literal["forgotten", "reverted", "kept"]
    removed_versions: list[int]


class Cascade(Output):
    """What a deletion with `cascade` would remove."""

    # Of the session itself; 0 once it has expired.
    turns: int
    episode_turns: int
    memories: list[CascadedMemory]
    proposal_ids: list[str]


class ArchivedTurn(Output):
    episode_id: str
    seq: int
    role: str
    # Its first 500 characters.
    text: str
    occurred_at: datetime
    # The agent that it is private to, if any.
    agent: str | None = None


class Forgotten(Output):
    key: str
    # Archived turns that seem to say the same and are still served, because the memory did not cite them.
    still_said: list[ArchivedTurn]
    # Other memories that hold all of its words, such as the summary of a run. They stay until they are forgotten too.
    still_remembered: list[SimilarMemory] = []


class WithholdInput(Input):
    seqs: Annotated[list[Seq], Field(min_length=1, max_length=100)]

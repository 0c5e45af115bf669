from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from memsteward.models.common import Input, Output, Seq
from memsteward.models.memories import SimilarMemory

# Why a sentence is affected. The first two are certain, and the rest can be restored.
Grounds = Literal["cited", "named", "drawn_on", "alike", "judged", "requested"]
# What a model may be shown besides turns and memories.
WritingType = Literal["goal", "note", "notebook_entry", "notebook_status", "store_item", "memory_version", "proposal"]
About = Annotated[str, Field(min_length=1, max_length=2000)]
Phrases = Annotated[list[Annotated[str, Field(min_length=1, max_length=500)]], Field(max_length=50)]


class CascadedMemory(Output):
    key: str
    # `project:<id>` for one that the user gave to a project.
    scope: str = "user"
    # The agent that it is private to, if any.
    agent: str | None = None
    # `forgotten`: no version is left. `reverted`: an earlier version returns, or a retraction is undone.
    # `kept`: the current version stays, and loses the source or part of its history.
    outcome: Literal["forgotten", "reverted", "kept"]
    removed_versions: list[int]


class CascadedEntry(Output):
    """A dead end that learning wrote into the user's notebook."""

    project: str
    key: str
    # False if it has another source, and only loses this one.
    removed: bool


class Cascade(Output):
    """What a deletion with `cascade` would remove."""

    # Of the session itself; 0 once it has expired.
    turns: int
    episode_turns: int
    memories: list[CascadedMemory]
    proposal_ids: list[str]
    notebook_entries: list[CascadedEntry] = []


class ArchivedTurn(Output):
    episode_id: str
    seq: int
    role: str
    # Its first 500 characters.
    text: str
    occurred_at: datetime
    # The agent that it is private to, if any.
    agent: str | None = None


class ForgetInput(Input):
    # What is to be forgotten, as a statement: "Has type 2 diabetes". It is matched by its meaning.
    about: About | None = None
    # Exact words, such as a name or a code. Every earlier sentence that holds one is withheld for good.
    phrases: Phrases = []

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.about or self.phrases):
            raise ValueError("send `about`, `phrases` or both")
        for text in filter(None, [self.about, *self.phrases]):
            if not any(character.isalnum() for character in text):
                raise ValueError("`about` and each phrase need a letter or a digit")
        return self


class Withheld(Output):
    """A sentence, a memory or an entry of the user's notebook that no model is shown."""

    id: str
    # `memory_version` is an earlier version of a memory.
    type: Literal["turn", "memory", WritingType]
    # Its first 500 characters.
    text: str
    standing: Literal["forgotten", "disputed"]
    # `cited`: it states the claim in a source of the memory; if no sentence stands out, the whole turn counts.
    # `named`: it holds a phrase as whole words, in any case. These two are no guesses, and cannot be restored.
    # `drawn_on`: it is in a reply that had the claim before it, or has no context on record, and shares a name, number,
    # rare word or meaning with the claim. `alike`: it is near the claim, or has a code or full name peculiar to it.
    # `judged`: the language model says that it reveals the claim. `requested`: learning heard the user ask for it.
    evidence: Grounds
    restorable: bool
    withheld_at: datetime
    # For a turn, a goal or a note.
    session_id: str | None = None
    # For a turn.
    seq: int | None = None
    role: str | None = None
    # For all but a turn, a goal and a notebook's status.
    key: str | None = None
    # It is `project:<id>` for a memory or an entry that the user gave to a project, whose readers then do not see it.
    scope: str | None = None
    # For a notebook.
    project: str | None = None
    # For a store's item.
    namespace: list[str] | None = None
    # The agent that it is private to, if any.
    agent: str | None = None


class OfferedMemory(SimilarMemory):
    # `project:<id>` for one that the user gave to a project.
    scope: str = "user"


class Withholding(Output):
    # The first 100 or so. `GET /v1/withheld` lists all. It is empty if nothing that states the claim was found.
    withheld: list[Withheld] = []
    # Whether the language model has yet to check the result. It may then withhold more, and release look-alikes.
    judging: bool = False
    # Doubtful cases, which are still served: sentences of archived turns, and memories.
    still_said: list[ArchivedTurn] = []
    still_remembered: list[OfferedMemory] = []


class Forgotten(Withholding):
    key: str


class WithholdInput(Input):
    seqs: Annotated[list[Seq], Field(min_length=1, max_length=100)]

from datetime import datetime
from typing import Literal

from memsteward.models.admin import Identity
from memsteward.models.common import ContextPart, Output

Conversations = Literal["sessions", "episodes"]


class PolicyKey(Output):
    key: str
    scope: str


class Overview(Output):
    identity: Identity
    # The rest is about the user, and is empty without one.
    remembers: bool = False
    pending_proposals: int = 0
    # The stores that hold items, by the name for `Memory-Agent`. Null stands for the store that belongs to no agent.
    stores: list[str | None] = []
    may_export_and_erase: bool = False
    # The mandatory policy of the organisation and of the user's projects, which overrides a memory with its key.
    mandatory: list[PolicyKey] = []
    # For a user's own key, the id and the receipt token of the erasure that it would start. The key ends with that
    # erasure, so these are the only way to the receipt if the answer to the request is lost.
    next_erasure_id: str | None = None
    next_receipt_token: str | None = None


class Opening(Output):
    """How a conversation begins."""

    id: str
    agent: str | None = None
    text: str


class ReplySource(Output):
    # As in a context's `used`.
    type: str
    # None for a memory, an episode or a document that has since been deleted or has expired.
    id: str | None = None
    scope: str | None = None
    version: int | None = None
    agent: str | None = None
    # An episode's turns.
    seqs: list[int] = []


class ReplySources(Output):
    """What one part of a context held. It stands for later contexts too, until the next entry for that part."""

    # The session's last turn when the context was built.
    after_seq: int
    # `recalled` is what the tools `recall` and `list_memories` returned.
    part: ContextPart
    at: datetime
    sources: list[ReplySource]


class DrawnSource(ReplySource):
    part: ContextPart
    # For a memory, an episode or a document. `replaced`: it has been revised or retracted since. `revoked`: the
    # document is out of use. `unavailable`: the memory's version is no longer kept, or it is closed to this reader.
    # `gone`: it was forgotten, deleted or erased, or expired.
    state: Literal["current", "replaced", "disputed", "revoked", "unavailable", "gone"] | None = None
    # The memory's value in that version, the episode's turns without their withheld sentences, or the lines of the
    # document that the prompt held. Of a version that is no longer kept, those that the version in use still has.
    text: str | None = None
    # The text was cut at 2,000 characters. The memory's history, the episode or the document has the rest.
    shortened: bool = False
    # A document's title, and the version in use now.
    title: str | None = None
    current_version: int | None = None
    # How many of the lines that the prompt held are not in `text`, because a later version changed or removed them.
    changed_lines: int = 0


class ReplyExplanation(Output):
    seq: int
    # When the prompt first held these. Null if no context was built for the session before this turn.
    at: datetime | None
    sources: list[DrawnSource]

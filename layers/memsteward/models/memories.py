from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from memsteward import limits
from memsteward.models.common import Groups, Id, Input, Json, Metadata, Output, Seconds, Seq, Time

MemoryKind = Literal["fact", "preference", "correction", "summary", "procedure"]
MemorySource = Literal["user_explicit", "agent", "approved_summary", "approved_proposal", "imported"]
ProposalStatus = Literal["pending", "approved", "rejected"]
ScopeName = Annotated[str, Field(json_schema_extra={"pattern": r"^(user|org|project:[\s\S]+)$"})]


class ConsentInput(Input):
    memories: StrictBool | None = None
    episodes: StrictBool | None = None
    # The version of the text that the user was shown.
    notice: Id | None = None


class ConsentChange(Output):
    at: datetime
    # What was granted (true) or withdrawn (false); null for what stayed as it was.
    memories: bool | None = None
    episodes: bool | None = None
    notice: str | None = None
    # Who recorded it: `user`, `agent`, `privacy` or `import`, and the opaque id of their credential.
    by: str
    actor: str


class Consent(Output):
    memories: bool
    episodes: bool
    # The kinds that rest on the tenant's `consent_by_default`, and not on a grant of the user's.
    by_default: list[str] = Field(default_factory=list)
    # The last 100 changes, oldest first. An export has them all.
    history: list[ConsentChange] = Field(default_factory=list)


class SourceInput(Input):
    session_id: Id
    # The whole session, when left out.
    seq: Seq | None = None


Sources = Annotated[list[SourceInput], Field(max_length=limits.SOURCES)]


class Source(Output):
    session_id: str
    seq: int | None = None
    # None once the turn has been deleted.
    excerpt: str | None = None


class MemoryInput(Input):
    value: Json
    kind: MemoryKind = "fact"
    source: MemorySource | None = None
    sources: Sources = []
    # For an edit. Naming the same sources again would cite a new session that has taken one's id.
    keep_sources: StrictBool = False
    metadata: Metadata = {}
    ttl_seconds: Seconds | None = None
    mandatory: StrictBool = False
    groups: Groups = []
    # For a key that names an agent: write a memory that all of the user's agents read, and not a private one.
    common: StrictBool = False
    # When it became true; now, if left out or in the future. Before the current version's, it only joins the history.
    valid_from: Time | None = None


class MemoryVersion(Output):
    key: str
    scope: str
    value: Any
    kind: MemoryKind
    source: MemorySource
    sources: list[Source]
    metadata: dict[str, Any]
    mandatory: bool
    groups: list[str]
    version: int
    updated_at: datetime
    # None only from a server of an earlier release.
    valid_from: datetime | None = None
    # When it was replaced or retracted.
    valid_until: datetime | None = None
    # For a version that was a proposal: `user`, `agent`, or `policy` if nobody reviewed it.
    approved_by: str | None = None


class SimilarMemory(Output):
    key: str
    text: str


class Memory(MemoryVersion):
    etag: str
    created_at: datetime
    affirmed_at: datetime
    expires_at: datetime | None
    ttl_seconds: int | None = None
    needs_confirmation: bool
    disputed: bool
    dispute_reason: str | None = None
    # The agent that it is private to, if any.
    agent: str | None = None
    # Set by a write under a new key: memories that seem to have the same subject.
    similar: list[SimilarMemory] = []


class DisputeInput(Input):
    reason: Annotated[str, Field(max_length=1000)] | None = None


class ProposalInput(Input):
    key: Id
    value: Json
    kind: MemoryKind = "fact"
    sources: Sources = []
    metadata: Metadata = {}
    reason: Annotated[str, Field(max_length=1000)] | None = None
    # A model's `remember` tool call: written at once, unless the tenant has such writes reviewed.
    from_tool_call: StrictBool = False
    valid_from: Time | None = None
    # The memory under `key` stopped being true at `valid_from`. The value is then only shown to the reviewer.
    retracts: StrictBool = False


class Proposal(Output):
    id: str
    status: ProposalStatus
    # Empty once it has been approved, except in the answer that approves it.
    key: str
    # None once decided: the memory holds an approved value, and a rejected one is not kept.
    value: Any
    kind: MemoryKind
    sources: list[Source]
    metadata: dict[str, Any]
    reason: str | None = None
    created_at: datetime
    expires_at: datetime
    # The agent that it is private to, if any.
    agent: str | None = None
    valid_from: datetime | None = None
    retracts: bool = False

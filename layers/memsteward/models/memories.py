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
    # Covers memories, proposals and the store. Left out, it stays as it is.
    memories: StrictBool | None = None
    # Covers archived conversations. Left out, it stays as it is.
    episodes: StrictBool | None = None
    # The version of the text that the user was shown. Repeating a grant joins the history only if this is new.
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
    # The last 100 changes, oldest first. An export has them all, and an erasure removes them. A grant from a release
    # that kept no history has no entry.
    history: list[ConsentChange] = Field(default_factory=list)


class SourceInput(Input):
    session_id: Id
    # The whole session, when left out.
    seq: Seq | None = None


Sources = Annotated[list[SourceInput], Field(max_length=limits.SOURCES)]


class Source(Output):
    session_id: str
    seq: int | None = None
    # The turn's first 200 characters, kept also after its session expires. Null once the turn has been deleted.
    excerpt: str | None = None


class MemoryInput(Input):
    # Text, or any JSON.
    value: Json
    # Preferences and corrections go into every context's `system`, and the other kinds into `retrieved`. Left out, a
    # revision keeps its kind.
    kind: MemoryKind = "fact"
    # It goes into `system` whatever its kind, ahead of the preferences: for an allergy or a wheelchair, which matter
    # to requests that never mention them. Left out, it stays as it is.
    always: StrictBool | None = None
    # Where it comes from. `user_explicit` says that the person stated it, so no cascade removes it and learning never
    # replaces it without a review.
    source: MemorySource | None = None
    # The turns that it came from. When a memory gathers more than 20, it lists the first ten and the latest ten.
    sources: Sources = []
    # Leaves the sources as they are, for an edit. Naming them again would cite a new session that has taken one's id.
    keep_sources: StrictBool = False
    # Your own fields, which a `filter` can test. Left out, they stay only if the value does.
    metadata: Metadata = {}
    # Its lifetime, which runs from the write. By default a user's memory stays while the user is active, and a shared
    # one until it is removed. The same value keeps its lifetime, unless this is null.
    ttl_seconds: Seconds | None = None
    # For a shared memory: it is in every context, overrides a user's memory of the same key, and cannot be disputed.
    # Left out, it stays as it is, and a new memory is not mandatory.
    mandatory: StrictBool | None = None
    # For a shared memory: who may read it. Empty means the whole tenant. Left out, a revision keeps its groups.
    groups: Groups | None = None
    # For a key that names an agent: write a memory that all of the user's agents read, and not a private one.
    common: StrictBool = False
    # When it became true; now, if left out or in the future. If the current version holds from a later time, this one
    # only joins the history, and the answer is the current memory with its `version` raised by one.
    valid_from: Time | None = None


class MemoryVersion(Output):
    key: str
    scope: str
    value: Any
    kind: MemoryKind
    source: MemorySource
    # An agent is shown only those in its own sessions. The person is shown all.
    sources: list[Source]
    metadata: dict[str, Any]
    mandatory: bool
    groups: list[str]
    version: int
    updated_at: datetime
    # When it became true.
    valid_from: datetime
    # When it was replaced or retracted.
    valid_until: datetime | None = None
    # For a version that was a proposal: `user`, `agent`, `support`, `maintainer`, or `policy` if nobody reviewed it.
    approved_by: str | None = None
    # It is an edit, and its sources are those of an earlier version.
    sources_kept: bool = False
    always: bool = False


class SimilarMemory(Output):
    key: str
    text: str


class Memory(MemoryVersion):
    etag: str
    created_at: datetime
    affirmed_at: datetime
    # Null for a user's memory that stays while they are active, and for a shared one that stays until it is removed.
    expires_at: datetime | None
    ttl_seconds: int | None = None
    # True once a memory with an `expires_at` has gone half of its lifetime without a renewal.
    needs_confirmation: bool
    disputed: bool
    # It states something that was forgotten or disputed, so no model is shown it. See `GET /v1/withheld`.
    withheld: bool = False
    dispute_reason: str | None = None
    # A proposal to change or retract it waits for a review. A context shows it with `status="in doubt"`.
    pending_change: bool = False
    # Set if it was learnt for one project. Only a search or a context for that project serves it.
    project: str | None = None
    # The agent that it is private to, if any.
    agent: str | None = None
    # For a project's memory: a member gave it, and no maintainer has confirmed it. Who that was is not shown.
    contributed: bool = False
    # Set by a write under a new key: memories that seem to have the same subject.
    similar: list[SimilarMemory] = []


class DisputeInput(Input):
    reason: Annotated[str, Field(max_length=1000)] | None = None


class PinInput(Input):
    # False unpins it.
    always: StrictBool = True


class ProposalInput(Input):
    key: Id
    value: Json
    # `user`, or `project:<id>` for a project that has `members_write`. With `direct` it is written at once.
    scope: ScopeName = "user"
    # Only the person decides it: the role `support` never sees it.
    sensitive: StrictBool = False
    kind: MemoryKind = "fact"
    sources: Sources = []
    metadata: Metadata = {}
    reason: Annotated[str, Field(max_length=1000)] | None = None
    # A model's `remember` tool call: written at once, unless the tenant has such writes reviewed.
    from_tool_call: StrictBool = False
    valid_from: Time | None = None
    # Says that the memory under `key` stopped being true at `valid_from`. Approval then sets its `valid_until`, which
    # takes it out of search and context until it is reaffirmed. The value is only shown to the reviewer.
    retracts: StrictBool = False
    # For something that will pass: how long from now it holds, the wait for a review included.
    ttl_seconds: Seconds | None = None
    # As for a memory. Left out, the memory under `key` stays as it is.
    always: StrictBool | None = None


class Proposal(Output):
    id: str
    status: ProposalStatus
    scope: str = "user"
    sensitive: bool = False
    # Empty once it has been approved, except in the answer that approves it.
    key: str
    # None once decided: the memory holds an approved value, and a rejected one is not kept.
    value: Any
    kind: MemoryKind
    sources: list[Source]
    metadata: dict[str, Any]
    # Why it was suggested or, from learning, why it needs a review.
    reason: str | None = None
    created_at: datetime
    # Null for a rejection, which is kept for as long as a memory would be.
    expires_at: datetime | None
    # The agent that it is private to, if any.
    agent: str | None = None
    valid_from: datetime | None = None
    retracts: bool = False
    # Set if the memory would hold in this project only.
    project: str | None = None
    # Set if the memory under `key` repeats the one under this key or, with `retracts`, is contradicted by it. Approving
    # a repeat removes it, and the other memory takes over its sources.
    merge_into: str | None = None
    always: bool | None = None
    ttl_seconds: int | None = None

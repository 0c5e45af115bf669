from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, RootModel, StrictBool, model_validator

from memsteward import jsontext, limits
from memsteward.models.common import (
    Id,
    Input,
    Json,
    JsonObject,
    Metadata,
    Output,
    Seconds,
    Seq,
    Time,
    validated,
)

Role = Literal["user", "assistant", "tool", "system", "developer"]
Anchors = Annotated[dict[Id, Annotated[str, Field(max_length=1024)]], Field(max_length=50)]


class PendingJob(Input):
    model_config = ConfigDict(extra="allow")
    id: Id
    status: str = "pending"
    started_at: Time | None = None


class Approval(Input):
    model_config = ConfigDict(extra="allow")
    id: Id
    status: Literal["pending", "approved", "rejected"] = "pending"
    action: str | None = None
    decided_by: str | None = None


class SessionState(Input):
    """The typed places in a session's `state`. Any other field is the caller's own."""

    model_config = ConfigDict(extra="allow")
    pending_jobs: list[PendingJob] | None = None
    approvals: list[Approval] | None = None
    idempotency_namespace: Id | None = None


def _check_typed_places(state: dict[str, Any]) -> dict[str, Any]:
    # Checked but not converted, so that the state comes back exactly as it was sent.
    validated(SessionState, state)
    return state


class SessionInput(Input):
    goal: Annotated[str, Field(max_length=16_000)] | None = None
    project: Id | None = None
    anchors: Anchors = {}
    state: Annotated[JsonObject, AfterValidator(_check_typed_places)] = {}
    model_id: Id | None = None
    policy_version: Id | None = None
    ttl_seconds: Seconds | None = None


class MergePatch(RootModel[dict[str, Any]]):
    """RFC 7396: the fields to change, with null for those to remove."""


class MemoryUse(Output):
    key: str
    scope: str
    version: int


class Session(Output):
    id: str
    goal: str | None = None
    project: str | None = None
    anchors: dict[str, str] = {}
    state: dict[str, Any] = {}
    model_id: str | None = None
    policy_version: str | None = None
    ttl_seconds: int | None = None
    version: int
    etag: str
    created_at: datetime
    updated_at: datetime
    expires_at: datetime
    turn_count: int
    memories_used: list[MemoryUse]
    # The agent that it is private to, if any.
    agent: str | None = None

    @property
    def typed_state(self) -> SessionState:
        return SessionState.model_validate(self.state)


class TurnInput(Input):
    role: Role
    content: Json = Field(
        None,
        json_schema_extra={
            "anyOf": [{"type": "string"}, {"type": "null"}, {"type": "array", "items": {"type": "object"}}]
        },
    )
    name: Id | None = None
    tool_calls: list[JsonObject] | None = None
    tool_call_id: Id | None = None
    occurred_at: Time | None = None
    metadata: Metadata | None = None

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        blocks = isinstance(self.content, list) and all(isinstance(block, dict) for block in self.content)
        if not (blocks or isinstance(self.content, str) or (self.content is None and self.tool_calls)):
            raise ValueError("content must be text or a list of blocks; only a turn with tool_calls may omit it")
        return self

    def encoded(self) -> bytes:
        sent = {name: getattr(self, name) for name in type(self).model_fields if name in self.model_fields_set}
        return jsontext.bounded(sent, limits.TURN_BYTES, "A turn")


class TurnsInput(Input):
    turns: Annotated[list[TurnInput], Field(min_length=1, max_length=limits.TURNS_PER_REQUEST)]


class Turn(Output):
    seq: int
    role: Role
    content: Any = None
    name: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str | None = None
    occurred_at: datetime
    metadata: dict[str, Any] | None = None


class TurnPosition(Output):
    seq: int


class Appended(Output):
    items: list[TurnPosition]
    created: bool
    version: int
    etag: str


class SummaryInput(Input):
    text: Annotated[str, Field(min_length=1, max_length=16_000)]
    from_seq: Seq = 1
    # The latest turn, when left out.
    to_seq: Seq | None = None
    source_hash: Annotated[str, Field(max_length=128)] | None = None
    model_id: Id = "caller"


class Summary(Output):
    text: str
    from_seq: int
    to_seq: int
    source_hash: str
    model_id: str
    updated_at: datetime


class ScratchInput(Input):
    value: Json
    depends_on: Anchors = {}
    ttl_seconds: Seconds | None = None


class Note(Output):
    key: str
    value: Any
    depends_on: dict[str, str]
    version: int
    etag: str
    updated_at: datetime
    expires_at: datetime


class CloseInput(Input):
    archive: StrictBool = False
    extract: StrictBool = False


class Closed(Output):
    archived_turns: int
    proposal_ids: list[str]

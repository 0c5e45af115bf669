from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, RootModel, StrictBool, model_validator

from memsteward import jsontext, limits
from memsteward.models.common import (
    Id,
    Input,
    Json,
    JsonObject,
    LocalTime,
    Metadata,
    Output,
    Seconds,
    Seq,
    Time,
    validated,
)
from memsteward.models.turn_forms import is_item, role_of_item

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
    """The checked fields of a session's `state`. Any other field is the caller's own."""

    model_config = ConfigDict(extra="allow")
    pending_jobs: list[PendingJob] | None = None
    approvals: list[Approval] | None = None
    idempotency_namespace: Id | None = None


def _check_typed_places(state: dict[str, Any]) -> dict[str, Any]:
    # Checked but not converted, so that the state comes back exactly as it was sent.
    validated(SessionState, state)
    return state


class SessionInput(Input):
    # What the session is for. It is in every context of the session.
    goal: Annotated[str, Field(max_length=16_000)] | None = None
    # The project whose memories and notebook the session's contexts hold.
    project: Id | None = None
    # What the work depends on, such as `head_sha`. A scratch note that depends on one vanishes when it changes.
    anchors: Anchors = {}
    # Any JSON object. Three fields are checked: `pending_jobs` is a list of `{id, status, started_at}`; `approvals` is
    # a list of `{id, status, action, decided_by}`, whose `status` is `pending`, `approved` or `rejected`; and
    # `idempotency_namespace` is text to put before the idempotency keys of the run's tool calls.
    state: Annotated[JsonObject, AfterValidator(_check_typed_places)] = {}
    model_id: Id | None = None
    policy_version: Id | None = None
    # Its lifetime, in place of the tenant's default.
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
    # Each append, change of fields and deleted turn raises it.
    version: int
    etag: str
    created_at: datetime
    updated_at: datetime
    expires_at: datetime
    turn_count: int
    # Up to 200 memories that its last 100 prompts held, latest first, less any forgotten since.
    memories_used: list[MemoryUse]
    # The agent that it is private to, if any.
    agent: str | None = None

    @property
    def typed_state(self) -> SessionState:
        return SessionState.model_validate(self.state)


_MOST_TURN_FIELDS = 50
# Providers add to their replies without notice, so those may have any field. Elsewhere an unknown one is a mistake.
_REQUEST_FIELDS = ("type", "id", "status", "phase", "images", "tool_name", "cache_control", "providerOptions")
# What a listing or an export puts beside a turn's own fields.
RESERVED_TURN_FIELDS = (
    *("seq", "session_id", "session_origin", "appended_at", "agent", "withheld"),
    *("copy_in", "skip_learning", "skip_summary", "drew_on_documents"),
)
# A reply that has one of these may lack `content`.
_IN_PLACE_OF_CONTENT = ("refusal", "audio", "function_call", "reasoning_content", "reasoning", "reasoning_details")


class TurnInput(Input):
    """A message in a provider's form. A reply keeps all its fields, and a Responses API item needs no role.

    Append a provider's reply as it came. Lists and exports return all its fields, and a context's `messages` return
    what that provider accepts in a request:

    - OpenAI Chat Completions, and compatible hosts: append `choices[0].message`. A context leaves out `annotations`,
      nulls, empty lists, audio data and unknown fields. Reasoning, such as `reasoning_content`, goes back.
    - OpenAI Responses: append each item of `output`, and each call's output item. Those without a `role` are listed
      as `assistant` or `tool`. A context leaves out that role, nulls, and what the SDK parsed.
    - Anthropic: append the message, whole or as `role` and `content`. A context leaves out `id`, `model`, `usage`
      and the like.
    - Bedrock Converse: append `output.message`. A context returns it unchanged.
    - Vercel's AI SDK: append its response's messages. A context returns them unchanged.

    A context does not translate between providers. An unknown field is refused in any turn but a reply or an item.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Json]

    role: Role
    content: Json = Field(
        None,
        json_schema_extra={
            "anyOf": [{"type": "string"}, {"type": "null"}, {"type": "array", "items": {"type": "object"}}]
        },
    )
    # The speaker. A search favours their turns when the query names them.
    name: Id | None = None
    tool_calls: list[JsonObject] | None = None
    tool_call_id: Id | Literal[""] | None = None
    # When it was said; now, if left out. It keeps its offset, which tells the speaker's local date. A time in the
    # future is listed as sent, and otherwise counts as now.
    occurred_at: LocalTime | None = None
    # Your own fields, which a `filter` can test once the turn is archived.
    metadata: Metadata | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_role(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        if len(sent) > _MOST_TURN_FIELDS:
            raise ValueError(f"a turn has at most {_MOST_TURN_FIELDS} fields")
        return {**sent, "role": role_of_item(sent)} if is_item(sent) else sent

    @model_validator(mode="after")
    def _has_known_fields(self) -> Self:
        takes_any = self.role == "assistant" or is_item(self.sent())
        for name in self.model_extra or ():
            if name in RESERVED_TURN_FIELDS or not (takes_any or name in _REQUEST_FIELDS):
                raise ValueError(f"{jsontext.readable(name)[:100]}: unknown field")
        return self

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        sent = self.sent()
        may_omit = self.tool_calls or is_item(sent) or any(sent.get(name) for name in _IN_PLACE_OF_CONTENT)
        blocks = isinstance(self.content, list) and all(isinstance(block, dict) for block in self.content)
        if not (blocks or isinstance(self.content, str) or (self.content is None and may_omit)):
            raise ValueError(
                "content must be text or a list of blocks; only a reply with calls or a refusal may omit it"
            )
        return self

    def sent(self) -> dict[str, Any]:
        known = {name: getattr(self, name) for name in type(self).model_fields if name in self.model_fields_set}
        return known | (self.model_extra or {})

    def encoded(self) -> bytes:
        return jsontext.bounded(self.sent(), limits.TURN_BYTES, "A turn")


class TurnsInput(Input):
    turns: Annotated[list[TurnInput], Field(min_length=1, max_length=limits.TURNS_PER_REQUEST)]


class WithheldSentence(Output):
    # As in `GET /v1/withheld`.
    id: str
    text: str
    restorable: bool


class Turn(Output):
    """A provider's own fields come back beside these."""

    model_config = ConfigDict(extra="allow")

    seq: int
    role: Role
    content: Any = None
    name: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str | None = None
    occurred_at: datetime
    metadata: dict[str, Any] | None = None
    # Its sentences that no model is shown. The field is left out if there are none.
    withheld: list[WithheldSentence] = Field([], exclude_if=lambda sentences: not sentences)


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
    # A hash of the turns that it was made from.
    source_hash: str
    # The model that wrote it, or `extractive` if whole sentences were picked without one.
    model_id: str
    updated_at: datetime


class ScratchInput(Input):
    value: Json
    # Anchors with the values that the writer saw. The note vanishes when one changes, and stays gone if it changes
    # back. If one has changed already, the write gets `anchor_changed`.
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
    # Add the new turns to the session's episode.
    archive: StrictBool = False
    # Learn from the new turns, which needs a language model.
    extract: StrictBool = False


class Closed(Output):
    archived_turns: int
    proposal_ids: list[str]


class ScreenInput(Input):
    # In order: each message's words, each tool call's arguments as JSON, and each tool's result.
    texts: list[str] = []
    # Those of an earlier answer, if you replaced your history with it. What was written since cannot repeat them.
    losses: list[str] = []


class Screened(Output):
    # False if nothing is withheld or deleted that a history could hold. Ask without `texts` to learn this cheaply.
    is_needed: bool
    # One for each text that was sent.
    texts: list[str]
    # Opaque names for what the session has lost to deletes and forgets. It is empty if no texts were sent.
    losses: list[str] = []

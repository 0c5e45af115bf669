from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from memsteward.models.common import Groups, Id, Input, Listing, Output, Seconds

KeyRole = Literal["agent", "user", "maintainer", "privacy", "admin"]
DAY = 86_400


class KeyInput(Input):
    roles: Annotated[list[KeyRole], Field(min_length=1, max_length=5)]
    user: Id | None = None
    groups: Groups = []
    ttl_seconds: Seconds | None = None
    # What the key writes for a user is private to this agent and that user.
    agent: Id | None = None
    # Shown in the list of keys and the audit trail, which no erasure reaches, so it should name no end user.
    label: Id | None = None
    # False makes a key that can neither export nor erase a user, nor make a key that can.
    export_and_erase: StrictBool = True

    @model_validator(mode="after")
    def _roles_fit_the_user(self) -> Self:
        if "user" in self.roles and self.user is None:
            raise ValueError("a key with the role `user` needs `user`")
        if "agent" in self.roles and self.user is not None:
            raise ValueError("an `agent` acts for every user; give a key for one user the role `user`")
        if self.agent is not None and not {"privacy", "admin"}.isdisjoint(self.roles):
            raise ValueError("the roles `privacy` and `admin` reach every agent's data, so their keys name no `agent`")
        if not self.export_and_erase and not {"privacy", "admin"}.isdisjoint(self.roles):
            raise ValueError("the roles `privacy` and `admin` cannot do without `export_and_erase`")
        return self


class RotationInput(Input):
    # How long the old key goes on working.
    grace_seconds: Annotated[int, Field(strict=True, ge=0, le=30 * DAY)] = 3600


class ApiKey(Output):
    id: str
    # Shown only when the key is made.
    key: str | None = None
    roles: list[str]
    user: str | None
    groups: list[str]
    created_at: datetime
    expires_at: datetime | None
    agent: str | None = None
    label: str | None = None
    export_and_erase: bool = True


class Identity(Output):
    tenant: str
    roles: list[str]
    groups: list[str]
    has_user: bool
    expires_at: datetime | None
    agent: str | None = None


class Lifetimes(Output):
    session_idle_seconds: Seconds = 30 * DAY
    session_max_seconds: Seconds = 365 * DAY
    scratch_seconds: Seconds = DAY
    memory_seconds: Seconds = 90 * DAY
    proposal_seconds: Seconds = 30 * DAY
    episode_seconds: Seconds = 365 * DAY
    notebook_seconds: Seconds = 180 * DAY


class Guards(Output):
    secrets: StrictBool = True
    # Refuses pasted code and personal data in notebooks.
    notebook_content: StrictBool = True


class ConsentByDefault(Output):
    """For tenants that collect consent elsewhere. Switching one off deletes what was stored under it alone."""

    memories: StrictBool = False
    episodes: StrictBool = False


class Learning(Output):
    # A session is learnt from and archived, as consent allows, once it has been quiet this long. Null means never.
    idle_seconds: Seconds | None = None
    # With `stated`, what the user said in their own words needs no review.
    approve: Literal["none", "stated"] = "none"
    # The most model calls that learning makes unasked in one UTC day.
    daily_calls: Annotated[int, Field(strict=True, ge=0, le=10**9)] = 1000


class TenantSettings(Output):
    lifetimes: Lifetimes = Field(default_factory=Lifetimes)
    guards: Guards = Field(default_factory=Guards)
    review_tool_writes: StrictBool = False
    consent_by_default: ConsentByDefault = Field(default_factory=ConsentByDefault)
    learning: Learning = Field(default_factory=Learning)


class AuditEvent(Output):
    at: datetime
    action: str
    # Opaque ids: of a key or a token's subject, and of what was acted on.
    actor: str
    target: str
    # The labels of those two, where they are keys.
    actor_label: str | None = None
    target_label: str | None = None


class User(Output):
    id: str
    # The keyed hash of the id, as in receipts, events and the audit trail.
    subject: str
    # Their last write, to the hour.
    last_active_at: datetime
    held: bool


class Users(Listing[User]):
    # How many more users this page passed, whose ids are not known.
    unnamed: int = 0


class Health(Output):
    status: Literal["ok"]
    version: str
    # False for a deployment without an index, where documents never become `indexed`.
    document_search: bool

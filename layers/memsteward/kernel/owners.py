"""The control records of the two kinds of owner: a tenant, and a user's root."""

import hashlib
import hmac
import math
from typing import Literal, NamedTuple

from pydantic import Field

from memsteward.domain.expiry import Cut, Life, Presence, end_of
from memsteward.domain.items import Key
from memsteward.errors import ErasureInProgressError, UserErasedError
from memsteward.kernel.records import Area, Record
from memsteward.models.admin import TenantSettings

ROOT_SHARDS = "0123456789abcdef"
TENANT_DIRECTORY = Area("tenants", table="control")
USER_FORMAT = 1
ConsentKind = Literal["memories", "episodes"]


def keyed_hash(salt: str, purpose: str, text: str | bytes) -> str:
    """A fixed-length stand-in for a caller's id. The purpose keeps equal ids of different things apart."""
    data = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    return hmac.digest(salt.encode(), purpose.encode() + b"\0" + data, "sha256")[:16].hex()


class Grant(NamedTuple):
    """One unbroken period of a consent. Its id is in the keys of all that it covers."""

    id: str
    # None for a grant that was given before their times were kept.
    since: float | None


class Tenant(Record):
    KIND = "tenant"

    id: str
    name: str
    salt: str
    created_at: float
    settings: TenantSettings
    epoch: int = 0
    cuts: dict[str, list[Cut]] = Field(default_factory=dict)
    # Set from the moment its deletion is accepted: no credential works, and no write lands.
    closed: bool = False
    # By agent, the lifetimes that take the place of the settings' for what that agent writes.
    agent_lifetimes: dict[str, dict[str, int]] = Field(default_factory=dict)
    # By kind of consent, the grant of the users who have not decided, while `consent_by_default` is on.
    default_grants: dict[str, Grant] = Field(default_factory=dict)
    # How many legal holds its users have. Counting them here lets a new hold stop the shared writes under way.
    holds: int = 0
    # The generations and grants of consent that have ended, while what they gave to projects is still stored.
    # Every request reads the tenant anyway, so readers learn of them at no cost.
    ended_givers: list[str] = Field(default_factory=list)
    # When the last of its revoked tokens expires. Until then, each request with a token looks that token up.
    tokens_revoked_until: float = 0
    # The operator's limit. It is no setting, so the tenant cannot change it.
    requests_per_minute: int | None = None
    # When a `user` key and a `service` key were last revoked or rotated. The former happens far more often.
    keys_changed_at: dict[str, float] = Field(default_factory=dict)

    def ref(self, purpose: str, text: str | bytes) -> str:
        return keyed_hash(self.salt, purpose, text)

    def lifetime(self, name: str, agent: str | None) -> int | None:
        default: int | None = getattr(self.settings.lifetimes, name)
        return self.agent_lifetimes.get(agent or "", {}).get(name) or default

    def end_of(self, life: Life, lifetime: str | None) -> float:
        """When a life ends under the setting named `lifetime`; infinity if it never does."""
        end = end_of(life, self.cuts.get(lifetime, ()) if lifetime else ())
        return math.inf if end is None else end

    def control(self, name: str) -> Area:
        return tenant_control(self.id, name)


class TenantName(Record):
    KIND = "tenant_name"

    name: str
    id: str


class Root(Record):
    """All that is kept of a user after erasure. Every write for the user is conditioned on it."""

    KIND = "root"

    generation: str
    # Each grant of consent has a generation of its own; None means no consent.
    memories: str | None = None
    episodes: str | None = None
    # Tells a refusal from a user who was never asked, so that an import cannot overrule it.
    has_withdrawn: bool = False
    # The kinds that no withdrawal has touched. It counts only once `has_withdrawn` is set.
    never_withdrawn: list[str] = Field(default_factory=list)
    # When each grant began, by its id.
    granted_at: dict[str, float] = Field(default_factory=dict)
    consent_changes: int = 0
    erasures: int = 0
    erasing: str | None = None
    blocked_by: str | None = None
    # The user's last write, to the hour, and whether their partition has their `UserName`.
    active_at: float | None = None
    named: bool = False
    # Their last write, context or search, as a life of `inactive_seconds`. `Presence` explains the other field.
    seen: Life | None = None
    lapsed_until: float = 0
    # How many legal holds the user has. It outlasts an erasure.
    holds: int = 0
    # This generation has given something to a project.
    has_given: bool = False
    # Below `USER_FORMAT`, an earlier release wrote some of the user's data, and it has yet to be upgraded.
    format: int = 0

    @property
    def needs_upgrade(self) -> bool:
        return self.format < USER_FORMAT and not (self.erasing or self.blocked_by)

    def continues(self, earlier: Record) -> bool:
        return isinstance(earlier, Root) and earlier.generation == self.generation

    def presence(self, tenant: Tenant) -> Presence:
        if self.seen is None:
            return Presence(0, tenant.settings.lifetimes.inactive_seconds, self.lapsed_until)
        seconds = round(tenant.end_of(self.seen, "inactive_seconds") - self.seen.renewed_at)
        return Presence(self.seen.renewed_at, seconds, self.lapsed_until)

    def has_refused(self, kind: ConsentKind) -> bool:
        return self.has_withdrawn and kind not in self.never_withdrawn

    def grant(self, kind: ConsentKind, tenant: Tenant) -> Grant | None:
        """The user's own grant, or else the tenant's default, which a withdrawal or an erasure overrides."""
        if own := getattr(self, kind):
            return Grant(own, self.granted_at.get(own))
        return None if self.erasures or self.has_refused(kind) else tenant.default_grants.get(kind)


class UserName(Record):
    """The user's id. It lies in their partition and not in their root, so that an erasure removes it."""

    KIND = "user_name"

    user: str
    at: float


class Pointer(Record):
    """In a user's partition, names something of theirs that lies elsewhere, so that erasure finds it."""

    # What erasure has removed through this pointer, for the receipt.
    counts: dict[str, int] = Field(default_factory=dict)

    def shared_head(self, shared: Area) -> Key | None:
        """The resource in the tenant's partition that it points to, if it points to one."""
        return None


def tenant_control(tenant_id: str, name: str) -> Area:
    return Area(f"{name}#{tenant_id}", table="control")


def tenant_key(tenant_id: str) -> Key:
    return tenant_control(tenant_id, "tenant").key("tenant")


def tenant_name_key(name: str) -> Key:
    return TENANT_DIRECTORY.key(hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest())


def root_shard(tenant_id: str, shard: str) -> Area:
    return tenant_control(tenant_id, f"roots{shard}")


def root_key(tenant_id: str, user_ref: str) -> Key:
    return root_shard(tenant_id, user_ref[0]).key(user_ref)


def user_area(tenant_id: str, user_ref: str, generation: str) -> Area:
    return Area(f"user#{tenant_id}#{user_ref}#{generation}")


def user_of(partition: str) -> str | None:
    """The ref of the user whose partition this is, if it is a user's."""
    return partition.split("#")[2] if partition.startswith("user#") else None


def vault(tenant_id: str, user_ref: str) -> Area:
    """What legal holds have kept of a user, from all their generations. Only a hold's export reads it."""
    return Area(f"vault#{tenant_id}#{user_ref}")


def shared_area(tenant_id: str) -> Area:
    return Area(f"shared#{tenant_id}")


def name_key(user: Area) -> Key:
    return user.key("name")


def pointers(user: Area) -> Area:
    return user.within("pointer")


def require_writable(root: Root) -> None:
    if root.erasing:
        raise ErasureInProgressError("The user is being erased. Nothing can be written until that completes.")
    if root.blocked_by:
        raise UserErasedError(f"The user was erased and blocked. Lift it at /v1/erasures/{root.blocked_by}/block.")

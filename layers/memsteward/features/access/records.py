"""How keys and the history of consent are stored, and the jobs that follow a change of the settings."""

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.kernel import owners
from memsteward.kernel.jobs import Walk
from memsteward.kernel.owners import Pointer
from memsteward.kernel.records import Record
from memsteward.kernel.transaction import Job


class KeyRecord(Record):
    KIND = "key"

    id: str
    # The secret is long and random, so a fast hash is as good as a slow one.
    secret_sha256: str
    roles: list[str]
    groups: list[str] = Field(default_factory=list)
    projects: list[str] = Field(default_factory=list)
    user_ref: str | None = None
    generation: str | None = None
    created_at: float
    expires_at: float | None = None
    agent: str | None = None
    label: str | None = None
    export_and_erase: bool = True
    # It signs requests, and the secret whose hash is stored was never shown.
    sigv4: bool = False


def key_key(tenant_id: str, key_id: str) -> Key:
    return owners.tenant_control(tenant_id, "keys").key(key_id)


class RevokedToken(Record):
    """An issuer's token that has signed out. It is kept until the token has expired."""

    KIND = "revoked_token"


def token_key(tenant_id: str, token_ref: str) -> Key:
    return key_key(tenant_id, f"token#{token_ref}")


class KeyPointer(Pointer):
    """It holds the user's id, which so stays out of the control table and goes with the user."""

    KIND = "key_pointer"

    key_id: str
    user: str


class BringForward(Walk):
    """Moves a partition's due times up. Reads apply a shortening at once; this is for the sweep's sake."""

    KIND = "bring_forward"


class ConsentChangeRecord(Record):
    """It lies in the user's partition, outside every grant, so it outlasts a withdrawal and goes with an erasure."""

    KIND = "consent_change"

    at: float
    memories: bool | None = None
    episodes: bool | None = None
    notice: str | None = None
    by: str
    actor: str


class DropEndedGrants(Job):
    """Purges what a user stored under a default consent that the tenant has switched off."""

    KIND = "drop_ended_grants"

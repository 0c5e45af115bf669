"""Who is calling. Both values are immutable, and neither can reach a store."""

from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel

from memsteward.errors import ForbiddenError, UserRequiredError

SYSTEM = "system"
ALL_ROLES = ("agent", "maintainer", "privacy", "admin")
# No credential can hold this role. It lets an erasure write in a tenant that is being deleted, so that it can end.
ERASER = "eraser"
# Nor this one. It marks a call in which the role `privacy` stands in for the user.
OFFICER = "officer"
# The same for the role `support`, and for whoever decides a proposal from the review.
SUPPORTING = "supporting"


class Principal(BaseModel, frozen=True):
    """What a credential says. It may come from the authorizer's cache, so it holds nothing that changes."""

    tenant_id: str
    # The id of the key, or a keyed hash of the token's subject.
    actor: str
    roles: frozenset[str]
    # When the stored key that `actor` names was read, or None for a token.
    key_read_at: float | None = None
    # For an issuer's token, a keyed hash by which it can be revoked here.
    token_ref: str | None = None
    groups: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    user_ref: str | None = None
    generation: str | None = None
    expires_at: float | None = None
    # The agent that the key names. What it writes for a user is private to the two of them.
    agent: str | None = None
    label: str | None = None
    export_and_erase: bool = True


@dataclass(frozen=True)
class Caller:
    """A credential, together with the user and the groups that it acts for in one request."""

    principal: Principal
    # A keyed hash of the user's id, or None when the request names no user.
    user_ref: str | None = None
    groups: frozenset[str] = frozenset()
    # The agent whose private data the request works on, or None for what is common.
    agent: str | None = None
    # The user's id, where the request spelt it out.
    user: str | None = field(default=None, repr=False)

    @classmethod
    def system(cls, tenant_id: str, user_ref: str | None = None, *, erasing: bool = False) -> Self:
        """The service itself, which has every role."""
        roles = frozenset([*ALL_ROLES, ERASER] if erasing else ALL_ROLES)
        return cls(Principal(tenant_id=tenant_id, actor=SYSTEM, roles=roles), user_ref)

    def require_user(self) -> str:
        if self.user_ref is None:
            raise UserRequiredError("Name the user in the Memory-User header.")
        return self.user_ref

    def has_role(self, *roles: str) -> bool:
        return not self.principal.roles.isdisjoint(roles)

    def require_role(self, *roles: str) -> None:
        if not self.has_role(*roles):
            raise ForbiddenError(f"This needs a credential with the role {' or '.join(sorted(roles))}.")

    @property
    def knows_of_holds(self) -> bool:
        return self.has_role("privacy") and self.principal.user_ref is None

    @property
    def supports(self) -> bool:
        """A credential that is bound to one user or one agent does not look across them, whatever its roles."""
        return self.has_role("support") and self.principal.user_ref is None and self.principal.agent is None

    def in_groups(self, groups: list[str]) -> bool:
        return not groups or not self.groups.isdisjoint(groups)

    @property
    def sees_every_agent(self) -> bool:
        """The person does, with a link that no named agent made, unless they ask for one agent's data."""
        return self.agent is None and self.principal.agent is None and self.has_role("user")

    def lists(self, agent: str | None) -> bool:
        """Whether this caller's lists show what belongs to `agent`, or for None what belongs to no agent."""
        return agent == self.agent or self.sees_every_agent

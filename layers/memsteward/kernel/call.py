"""What an operation or a job is given to work with."""

from dataclasses import dataclass, replace
from typing import Self, cast

from memsteward.domain.expiry import Life
from memsteward.kernel.backend import Backend
from memsteward.kernel.caller import Caller
from memsteward.kernel.conditions import NO_CONDITIONS, Conditions
from memsteward.kernel.fence import Fence
from memsteward.kernel.holding import HoldingTable
from memsteward.kernel.keys import Areas
from memsteward.kernel.owners import Root, Tenant, root_key
from memsteward.kernel.records import Stored, load
from memsteward.ports import Table


@dataclass(frozen=True)
class Call:
    """One request or job. To act under other conditions or as someone else, make another with `replace`."""

    backend: Backend
    caller: Caller
    fence: Fence
    conditions: Conditions = NO_CONDITIONS

    @classmethod
    def internal(
        cls, backend: Backend, tenant_id: str, user_ref: str | None = None, *, erasing: bool = False
    ) -> Self | None:
        """A call by the service itself. None if the tenant is gone."""
        fence = Fence.read(backend, tenant_id, user_ref)
        return cls(backend, Caller.system(tenant_id, user_ref, erasing=erasing), fence) if fence else None

    def for_user(self, user_ref: str, root: Stored[Root] | None, user: str | None = None) -> Self:
        """The same credential, acting for a user of its tenant whose root has been read."""
        fence = Fence(self.backend, self.fence.stored_tenant, user_ref, root)
        return replace(self, caller=Caller(self.caller.principal, user_ref, user=user), fence=fence)

    def root_of(self, user_ref: str) -> Stored[Root] | None:
        """Read the root of any user of the tenant."""
        return load(self.table, Root, root_key(self.tenant.id, user_ref))

    def as_agent(self, agent: str | None) -> Self:
        """The same call, working on one agent's private data, or for None on what is common."""
        return self if agent == self.caller.agent else replace(self, caller=replace(self.caller, agent=agent))

    @property
    def table(self) -> Table:
        """The table, under the rule of legal holds."""
        return cast(Table, HoldingTable(self.backend, self.fence))

    @property
    def tenant(self) -> Tenant:
        return self.fence.tenant

    @property
    def root(self) -> Root:
        return self.fence.root

    @property
    def now(self) -> float:
        return self.fence.now

    @property
    def areas(self) -> Areas:
        return Areas(self.caller, self.fence.root, self.fence.tenant)

    def life(self, lifetime: str | None, seconds: int | None = None) -> Life:
        """A life that starts now and lasts `seconds`, or else as long as the tenant's setting `lifetime`."""
        default = self.tenant.lifetime(lifetime, self.caller.agent) if lifetime else None
        return Life(self.now, seconds or default, self.tenant.epoch)

"""The key layout: which areas of the data table a caller and the user's consent open."""

from dataclasses import dataclass

from memsteward.domain.items import Key
from memsteward.errors import ConsentRequiredError
from memsteward.kernel import owners
from memsteward.kernel.caller import Caller
from memsteward.kernel.owners import ConsentKind as ConsentKind
from memsteward.kernel.owners import Root, Tenant
from memsteward.kernel.records import Area
from memsteward.routes import PERSONAL


@dataclass(frozen=True, slots=True)
class Areas:
    caller: Caller
    root: Root
    tenant: Tenant

    @property
    def root_key(self) -> Key:
        return owners.root_key(self.caller.principal.tenant_id, self.caller.require_user())

    @property
    def shared(self) -> Area:
        return owners.shared_area(self.caller.principal.tenant_id)

    @property
    def user_partition(self) -> Area:
        """The user's partition, whatever the roles: for export, erasure and keys."""
        return owners.user_area(self.caller.principal.tenant_id, self.caller.require_user(), self.root.generation)

    @property
    def personal(self) -> Area:
        self.caller.require_role(*PERSONAL)
        return self.user_partition

    def consented(self, kind: ConsentKind) -> Area | None:
        """Where the data under the present grant of a consent lies, or None without one."""
        partition, grant = self.user_partition, self.root.grant(kind, self.tenant)
        return partition.within(kind, grant.id) if grant else None

    def consented_since(self, kind: ConsentKind) -> float | None:
        """When the present grant began. None without one, and for one that is older than the keeping of that time."""
        grant = self.root.grant(kind, self.tenant)
        return grant.since if grant else None

    def require_consent(self, kind: ConsentKind) -> Area:
        self.caller.require_role(*PERSONAL)
        if area := self.consented(kind):
            return area
        raise ConsentRequiredError(f'The user has not consented. Ask them, then PUT /v1/consent {{"{kind}": true}}.')

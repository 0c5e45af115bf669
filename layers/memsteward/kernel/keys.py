"""The key layout: which areas of the data table a caller and the user's consent open."""

from dataclasses import dataclass
from typing import Literal

from memsteward.domain.items import Key
from memsteward.errors import ConsentRequiredError
from memsteward.kernel import owners
from memsteward.kernel.caller import Caller
from memsteward.kernel.owners import Root
from memsteward.kernel.records import Area
from memsteward.routes import PERSONAL

ConsentKind = Literal["memories", "episodes"]


@dataclass(frozen=True, slots=True)
class Areas:
    caller: Caller
    root: Root

    @property
    def root_key(self) -> Key:
        return owners.root_key(self.caller.claims.tenant_id, self.caller.require_user())

    @property
    def shared(self) -> Area:
        return owners.shared_area(self.caller.claims.tenant_id)

    @property
    def user_partition(self) -> Area:
        """The user's partition, whatever the roles: for export, erasure and keys."""
        return owners.user_area(self.caller.claims.tenant_id, self.caller.require_user(), self.root.generation)

    @property
    def personal(self) -> Area:
        self.caller.require_role(*PERSONAL)
        return self.user_partition

    def consented(self, kind: ConsentKind) -> Area | None:
        """Where the data under the present grant of a consent lies, or None without one."""
        partition, grant = self.user_partition, getattr(self.root, kind)
        return partition.within(kind, grant) if grant else None

    def require_consent(self, kind: ConsentKind) -> Area:
        self.caller.require_role(*PERSONAL)
        if area := self.consented(kind):
            return area
        raise ConsentRequiredError(f'The user has not consented. Ask them, then PUT /v1/consent {{"{kind}": true}}.')

"""How proposals are stored."""

from pydantic import BaseModel, Field

from memsteward.features.memories import upgrade
from memsteward.features.memories.records import Evidence, MemoryHead, Scope
from memsteward.kernel.agents import Owned
from memsteward.kernel.owners import Tenant
from memsteward.kernel.records import Area
from memsteward.kernel.resources import Resource
from memsteward.models.common import Id
from memsteward.models.memories import MemoryKind, ProposalStatus


class Effects(BaseModel, frozen=True, defer_build=True):
    """What a proposal does besides putting a value under a key."""

    # The memory holds only in this project.
    project: Id | None = None
    # A keyed hash of the value to which this one only adds detail, and which it therefore does not supersede.
    refines: str | None = None
    # The key of the memory that makes this one needless.
    merge_into: Id | None = None
    # While it waits, the memory under its key is served as in doubt.
    doubts: bool = False
    # It was learnt, and not found to be what the user said.
    unfounded: bool = False


NO_EFFECTS = Effects()


class ProposalRecord(Resource, Owned):
    """Its payload is the value while it is pending, and null afterwards."""

    KIND = "proposal"
    COUNTED_AS = "proposals"
    LIFETIME = "proposal_seconds"
    UPGRADES = (upgrade.proposal_to_schema_2,)

    status: ProposalStatus = "pending"
    scope: str = "user"
    # None if nobody has said, as in all that release 0.2 stored or exported.
    sensitive: bool | None = None
    key: str
    kind: MemoryKind
    sources: list[Evidence] = Field(default_factory=list)
    metadata: str = "{}"
    reason: str | None = None
    created_at: float
    # A keyed hash of the value: enough to know a rejected claim again without keeping it.
    spelling: str = ""
    valid_from: float | None = None
    # When its source said it, for one that was learnt.
    stated_at: float | None = None
    retracts: bool = False
    effects: Effects = NO_EFFECTS
    always: bool | None = None
    ttl_seconds: int | None = None

    @property
    def for_project(self) -> str | None:
        return Scope(self.scope).project

    @property
    def said_at(self) -> float:
        return self.stated_at or self.created_at

    @property
    def may_be_sensitive(self) -> bool:
        """No reviewer is shown such a one."""
        return self.sensitive is not False

    def expires_at(self, tenant: Tenant) -> float:
        """A rejection lasts as long as the memory would have, or learning could suggest it again."""
        return tenant.end_of(self.life, MemoryHead.LIFETIME if self.status == "rejected" else self.LIFETIME)

    @property
    def is_lasting(self) -> bool:
        return self.life.seconds is None


def proposals_area(memories: Area) -> Area:
    return memories.within("proposals")

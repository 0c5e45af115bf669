"""How memories are stored, and in which scope."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import Field

from memsteward.domain.items import Key
from memsteward.errors import InvalidRequestError
from memsteward.features.claims.records import Mark, Place
from memsteward.features.memories import upgrade
from memsteward.kernel import projects
from memsteward.kernel.agents import Owned, own_ref
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Tenant
from memsteward.kernel.records import Area, Record, Stored
from memsteward.kernel.resources import Resource, parts
from memsteward.kernel.transaction import Owner
from memsteward.models.forgetting import Grounds
from memsteward.models.ids import check_id
from memsteward.models.memories import MemoryKind, MemorySource


class Evidence(NamedTuple):
    session_id: str
    # The session's incarnation; a later session of the same id is another source.
    session: str
    seq: int | None
    excerpt: str | None
    # How many of the session's turns had been deleted when it was cited.
    after_deletions: int = 0
    # The agent whose session it is, or "" for one without a name. None if it may be any of several agents'.
    agent: str | None = None

    @property
    def place(self) -> Place:
        return Place(self.session_id, self.session, self.seq)


class Gift(NamedTuple):
    """That a member stated a version of a project's memory. No answer shows it."""

    user_ref: str
    # Names the pointer in the member's partition.
    token: str
    # As `projects.giver` names them.
    giver: str = ""
    # The member has forgotten something that it seems to state. Their pointer says what.
    withheld: bool = False

    @property
    def ends_with(self) -> tuple[str, str]:
        """Its names among a tenant's `ended_givers`: after an erasure, and after a withdrawal of consent."""
        return self.giver.partition("-")[0], self.giver


class WithheldFor(NamedTuple):
    standing: Literal["forgotten", "disputed"]
    grounds: Grounds
    at: float

    @classmethod
    def of(cls, mark: Mark, grounds: Grounds) -> "WithheldFor":
        return cls("disputed" if mark.standing == "disputed" else "forgotten", grounds, mark.at)


class MemoryContent(Record):
    """One version. Its payload is the value."""

    key: str
    scope: str
    kind: MemoryKind
    source: MemorySource
    sources: list[Evidence] = Field(default_factory=list)
    metadata: str = "{}"
    mandatory: bool = False
    always: bool = False
    groups: list[str] = Field(default_factory=list)
    version: int = 1
    updated_at: float
    # An id that versions with the same text share, and by which marks on turns name them.
    claim: str
    valid_from: float
    # When it was last said, if that was after `valid_from`.
    stated_at: float | None = None
    # Stored only by a retraction, with the time at which that was said and the turns that said it.
    valid_until: float | None = None
    retracted_at: float | None = None
    retracted_by: list[Evidence] = Field(default_factory=list)
    approved_by: str | None = None
    # It was first written without sources, so whatever cites it only repeats it.
    standalone: bool = False
    # It is an edit, and its sources are those of the version before it.
    sources_kept: bool = False
    # For a version in the history, which comes back as it was if a cascade removes its successors.
    was_disputed: bool = False
    # Empty for what a maintainer wrote.
    gifts: list[Gift] = Field(default_factory=list)
    # A maintainer has confirmed it, so it stays when its gifts are taken back.
    adopted: bool = False

    @property
    def last_stated(self) -> float:
        return max(self.valid_from, self.stated_at or self.valid_from)

    def is_taken_back(self, tenant: Tenant) -> bool:
        """Whether members gave it and none of them stands by it. It is then served to nobody."""
        if self.adopted or not self.gifts:
            return False
        return all(gift.withheld or any(name in tenant.ended_givers for name in gift.ends_with) for gift in self.gifts)


class PastMemory(MemoryContent):
    KIND = "memory_version"
    COUNTED_AS = "memory_versions"
    UPGRADES = (upgrade.version_to_schema_2,)

    # The forgotten claims for which the memory was withheld when this version was replaced.
    withheld_by: dict[str, WithheldFor] = Field(default_factory=dict)


class MemoryHead(MemoryContent, Resource, Owned):
    KIND = "memory"
    COUNTED_AS = "memories"
    LIFETIME = "memory_seconds"
    UPGRADES = (upgrade.head_to_schema_2, upgrade.head_to_schema_3)

    created_at: float
    ttl_seconds: int | None = None
    # Its `ttl_seconds` came with a proposal, and says how long this claim holds. Another claim does not inherit it.
    passing: bool = False
    # Someone chose its `always`, so learning leaves that alone.
    pinned: bool = False
    disputed: bool = False
    dispute_reason: str | None = None
    disputes: int = 0
    # For a user's memory: the only project in which it is served.
    project: str | None = None
    # By id, the proposals that would change or retract it, and when each was said.
    pending_changes: dict[str, float] = Field(default_factory=dict)
    # By id, the forgotten or disputed claims of other memories and requests that this one states.
    withheld_by: dict[str, WithheldFor] = Field(default_factory=dict)
    # Set once its history has been full: the versions that held before this time were dropped.
    history_from: float | None = None
    # The sessions that its history cites, so that a deletion need not read every history.
    past_sessions: list[str] = Field(default_factory=list)
    # Checksums of those sessions' ids, by which a cascade finds them after they have ended.
    past_ids: list[int] = Field(default_factory=list)
    # For a common memory, the agents whose private sessions any of its versions may cite.
    cited_agents: list[str] = Field(default_factory=list)
    # The refs of the members who gave a version in its history.
    past_givers: list[str] = Field(default_factory=list)
    # Stand-ins for a value too large to lie in the head: its start, and its distinct terms.
    preview: str = ""
    terms: str = ""
    # Signed bytes, as base64.
    vector: str = ""
    vector_model: str | None = None

    def changes_after(self, stated_at: float) -> dict[str, float]:
        """The pending changes that a statement at this time does not settle."""
        return {proposal: said_at for proposal, said_at in self.pending_changes.items() if said_at > stated_at}

    @property
    def is_withheld(self) -> bool:
        """Whether no model may be shown it."""
        return self.disputed or bool(self.withheld_by)

    @property
    def etag(self) -> str:
        """A dispute changes it, so that whoever has not seen the dispute cannot end it under If-Match."""
        return f'"{self.incarnation}-{self.version}-{self.disputes}"'

    def about(self) -> set[str]:
        return {*self.past_givers, *(gift.user_ref for gift in self.gifts)}

    @property
    def source_agents(self) -> list[str]:
        return [self.agent] if self.agent else self.cited_agents

    def expires_at(self, tenant: Tenant) -> float:
        return tenant.end_of(self.life, self.LIFETIME if self.scope == "user" else None)

    @property
    def is_lasting(self) -> bool:
        return self.scope == "user" and self.life.seconds is None

    def needs_confirmation(self, tenant: Tenant, now: float) -> bool:
        return now - self.life.renewed_at > (self.expires_at(tenant) - self.life.renewed_at) / 2


def memory_key(call: Call, area: Area, key: str) -> Key:
    return area.head(own_ref(call, "memory", key))


def is_for(call: Call, record: MemoryHead) -> bool:
    """Whether a memory may reach this caller's model: it is common, or the caller's agent's own."""
    return record.agent in (None, call.caller.agent)


def is_listed(call: Call, record: MemoryHead) -> bool:
    """The person also sees the memories that each of their agents keeps."""
    return is_for(call, record) or call.caller.sees_every_agent


def past_key(head: Stored[MemoryHead], version: int) -> Key:
    return parts(head).key(f"version#{version:09d}")


def readable_sources(call: Call, version: MemoryContent) -> list[Evidence]:
    """The person reads every source, and an agent only those in its own sessions."""
    caller = call.caller
    if caller.principal.agent is None and caller.has_role("user"):
        return version.sources
    # A call that works on a common memory has no agent, so the key's is asked for first.
    reader = caller.principal.agent or caller.agent or ""
    return [source for source in version.sources if source.agent == reader]


def org_area(call: Call) -> Area:
    return call.areas.shared.within("memories", "org")


def project_area(call: Call, project_ref: str) -> Area:
    return call.areas.shared.within("memories", project_ref)


@dataclass(frozen=True)
class Scope:
    name: str

    def __post_init__(self) -> None:
        if self.name.startswith("project:"):
            check_id(self.name.removeprefix("project:"))
        elif self.name not in ("user", "org"):
            raise InvalidRequestError("scope: use `user`, `org` or `project:<id>`.")

    @property
    def owner(self) -> Owner:
        return "user" if self.name == "user" else "shared"

    @property
    def project(self) -> str | None:
        return self.name.removeprefix("project:") if self.name.startswith("project:") else None

    def shared_area(self, call: Call) -> Area:
        if self.name == "org":
            return org_area(call)
        return project_area(call, projects.granted_ref(call, self.name.removeprefix("project:")))

    def readable(self, call: Call) -> Area | None:
        """None for a user without consent, who has no memories."""
        if self.owner == "shared":
            return self.shared_area(call)
        call.caller.require_role("agent", "user")
        return call.areas.consented("memories")

    def require_writer(self, call: Call) -> None:
        call.caller.require_role(*(("maintainer",) if self.owner == "shared" else ("agent", "user")))

    def writable(self, call: Call) -> Area:
        self.require_writer(call)
        return self.shared_area(call) if self.owner == "shared" else call.areas.require_consent("memories")

"""What every expiring, versioned thing has in common."""

import math
from typing import ClassVar, TypeVar

from memsteward.domain.expiry import BACKSTOP_SECONDS, Life
from memsteward.domain.items import Key
from memsteward.kernel.call import Call
from memsteward.kernel.owners import Tenant
from memsteward.kernel.records import Area, Record, Stored, load, owner_of, parts_of


class Resource(Record):
    # The tenant's setting whose shortening applies to this kind.
    LIFETIME: ClassVar[str | None] = None

    incarnation: str
    life: Life
    version: int = 1

    @property
    def etag(self) -> str:
        return f'"{self.incarnation}-{self.version}"'

    def continues(self, earlier: Record) -> bool:
        return isinstance(earlier, type(self)) and earlier.incarnation == self.incarnation

    def about(self) -> set[str]:
        """For a resource in the tenant's partition, the refs of the users whose legal holds cover it."""
        return set()

    def expires_at(self, tenant: Tenant) -> float:
        return tenant.end_of(self.life, self.LIFETIME)

    @property
    def is_lasting(self) -> bool:
        """Whether it stays for as long as its user is active."""
        return False

    def ends_at(self, call: Call) -> float:
        """When it expires or, for what is lasting, when it ends if its user does not come back."""
        expires_at = self.expires_at(call.tenant)
        if self.is_lasting:
            return min(expires_at, call.root.presence(call.tenant).end_of(self.life))
        return expires_at


H = TypeVar("H", bound=Resource)


def alive(call: Call, stored: Stored[H] | None) -> Stored[H] | None:
    return stored if stored and stored.record.ends_at(call) > call.now else None


def living(call: Call, kind: type[H], key: Key, incarnation: str) -> Stored[H] | None:
    """A resource, unless it has ended or another has taken its key."""
    head = alive(call, load(call.table, kind, key))
    return head if head and head.record.incarnation == incarnation else None


def living_owner(call: Call, kind: type[H], part: Key) -> Stored[H] | None:
    """The resource that a part hangs on."""
    return living(call, kind, *owner_of(part))


def parts(head: Stored[Resource]) -> Area:
    return parts_of(head.key, head.record.incarnation)


def etag_of(head: Stored[Resource] | None) -> str | None:
    return head.record.etag if head else None


def finite(seconds: float) -> float | None:
    return seconds if math.isfinite(seconds) else None


def backstop(expires_at: float) -> int | None:
    return math.ceil(expires_at) + BACKSTOP_SECONDS if math.isfinite(expires_at) else None

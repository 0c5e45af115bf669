"""What the exporters and importers share."""

from datetime import datetime
from typing import Any

from memsteward import jsontext
from memsteward.domain.expiry import Life
from memsteward.domain.items import Key
from memsteward.kernel.call import Call
from memsteward.kernel.keys import ConsentKind
from memsteward.kernel.records import Record, Stored, payloads
from memsteward.kernel.transaction import Transaction
from memsteward.models.common import M, validated

# Why an importer left a record out. Nothing that is stored is ever replaced.
EXISTS, DIFFERS, EXPIRED = "exists", "differs", "expired"
DELETED, ARCHIVED, REMOVED = "deleted", "archived", "deleted_or_out_of_order"


def under_consent(call: Call, kind: ConsentKind, key: Key) -> bool:
    """Data of a withdrawn grant lies in the partition until its purge has run."""
    area = call.areas.consented(kind)
    return area is not None and key.sort.startswith(area.prefix)


def carried_life(
    call: Call, lifetime: str, renewed_at: datetime, expires_at: datetime | None, ttl_seconds: int | None = None
) -> Life:
    """A life that ends when the original did, or sooner if this tenant keeps such things for less."""
    start = min(renewed_at.timestamp(), call.now)
    longest = ttl_seconds or call.tenant.lifetime(lifetime, call.caller.agent)
    if expires_at is None:
        life = Life(start, longest, call.tenant.epoch)
        if longest is None and call.root.presence(call.tenant).end_of(life) <= call.now:
            # Its age says nothing about a lasting one, whose user was active somewhere else.
            return life._replace(renewed_at=call.now)
        return life
    seconds = int(round(expires_at.timestamp() - start, 3))
    return Life(start, min(longest or seconds, seconds), call.tenant.epoch)


def as_input(model: type[M], data: dict[str, Any]) -> M:
    """Hold a record's content to the same rules as the route that writes it."""
    return validated(model, {name: value for name, value in data.items() if name in model.model_fields})


def not_portable(_transaction: Transaction, _data: dict[str, Any]) -> str:
    """The importer of a record that a file cannot bring: a key, whose secret no export holds, or a piece of history."""
    return "not_portable"


def compared(call: Call, here: Stored[Record], payload: bytes) -> str:
    """Why a value is left out when its key holds one already."""
    return EXISTS if jsontext.same(payloads(call.table, [here])[0], payload) else DIFFERS

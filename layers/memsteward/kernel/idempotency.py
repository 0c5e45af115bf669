"""Recognising a request that is sent again, so that it applies once."""

import math
from typing import Any, Literal

from memsteward.domain.items import Put
from memsteward.errors import ConflictError
from memsteward.kernel.agents import agent_tag
from memsteward.kernel.call import Call
from memsteward.kernel.records import Record, Stored, load, put_over

IDEMPOTENCY_SECONDS = 86_400


class IdempotencyRecord(Record):
    KIND = "idempotency"
    COUNTED_AS = "idempotency_records"

    request: str
    expires_at: float
    result: dict[str, Any]


class IdempotencyCheck:
    """The idempotency record of one request."""

    def __init__(self, call: Call, owner: Literal["user", "shared"], key: str, request: bytes) -> None:
        self._call = call
        area = call.areas.user_partition if owner == "user" else call.areas.shared
        # In the tenant's partition, callers' keys are kept apart by who sent them and for whom.
        scope = agent_tag(call) if owner == "user" else f"{call.caller.principal.actor}#{call.caller.user_ref}"
        self._key = area.within("once").key(call.tenant.ref(f"idempotency#{scope}", key))
        self._request = call.tenant.ref("request", request)
        self._lapsed: Stored[IdempotencyRecord] | None = None

    def remembering(self, result: dict[str, Any]) -> Put:
        expires_at = self._call.now + IDEMPOTENCY_SECONDS
        record = IdempotencyRecord(request=self._request, expires_at=expires_at, result=result)
        return put_over(self._lapsed, self._key, record, ttl=math.ceil(expires_at))

    def earlier_result(self) -> dict[str, Any] | None:
        self._lapsed = stored = load(self._call.table, IdempotencyRecord, self._key)
        if stored is None or stored.record.expires_at <= self._call.now:
            return None
        if stored.record.request != self._request:
            raise ConflictError("This Idempotency-Key was used for a different request. Use a new key.")
        return stored.record.result

"""Creating, changing and deleting memory records. Each is a memory of the resource's agent."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from memsteward import jsontext, limits
from memsteward.agentcore import namespaces
from memsteward.agentcore.actors import for_actor, known_actors
from memsteward.agentcore.models import (
    BatchCreate,
    BatchDelete,
    BatchUpdate,
    ChangedRecord,
    Expiry,
    NamedRecord,
    Namespace,
    NewRecord,
    RecordFields,
)
from memsteward.agentcore.record_queries import require_record
from memsteward.agentcore.record_views import NONE, PLACEMENT, RecordId, RecordView
from memsteward.agentcore.records import Json, MemoryResource, require_resource
from memsteward.agentcore.resources import once, without_none
from memsteward.errors import ForbiddenError, InvalidRequestError, MemstewardError
from memsteward.features.memories.entry import MemoryEntry
from memsteward.features.memories.operations import forget_memory, put_memory
from memsteward.features.memories.records import MemoryHead
from memsteward.kernel.agents import own_ref
from memsteward.kernel.call import Call
from memsteward.kernel.records import random_id
from memsteward.models.admin import DAY
from memsteward.models.common import validated
from memsteward.models.memories import MemoryInput

R = TypeVar("R", NewRecord, ChangedRecord, NamedRecord)
# A record's errorCode is the status that AWS gives to the same fault in a whole request.
_ERROR_CODES = {409: 409, 403: 403, 404: 404, 429: 429, 500: 500, 503: 500}


def _owner(call: Call, resource: MemoryResource, namespace: str) -> Call:
    known = known_actors(call, resource, namespaces.possible_actors(namespace, resource.templates))
    if (actor_id := namespaces.owner(namespace, resource.templates, known)) is None:
        raise InvalidRequestError(
            "A record must have an owner, or no erasure could find it. Its namespace must follow a strategy's "
            f"template, or name the actor after one of {', '.join(namespaces.OWNER_WORDS)}, as /users/ada/facts does."
        )
    return known.get(actor_id) or for_actor(call, resource, actor_id)


def _seconds(expiry: Expiry | None) -> int:
    days = expiry.record_expiry_duration_days if expiry else None
    return days * DAY if days else limits.TTL_SECONDS


def _placement(resource: MemoryResource, fields: RecordFields, namespace: str) -> Json:
    if fields.memory_strategy_id not in (None, NONE, *(strategy.id for strategy in resource.strategies)):
        raise InvalidRequestError("memoryStrategyId: the memory has no such strategy.")
    sent = fields.wire()
    given = {name: sent.get(name) for name in ("memoryStrategyId", "timestamp", "metadata")}
    return {"namespace": namespace} | without_none(given)


def _each(records: Sequence[R], act: Callable[[R], str]) -> Json:
    """One record's failure does not stop the others. `act` gives the record's id."""
    outcomes: dict[str, list[Json]] = {"successfulRecords": [], "failedRecords": []}
    for record in records:
        if isinstance(record, NewRecord):
            named = {"requestIdentifier": record.request_identifier, "memoryRecordId": ""}
        else:
            named = {"memoryRecordId": record.memory_record_id}
        try:
            outcomes["successfulRecords"].append(named | {"memoryRecordId": act(record), "status": "SUCCEEDED"})
        except MemstewardError as error:
            fault = {"errorCode": _ERROR_CODES.get(error.status, 400), "errorMessage": error.detail}
            outcomes["failedRecords"].append(named | {"status": "FAILED"} | fault)
    return outcomes


def batch_create_memory_records(call: Call, memory_id: str, body: BatchCreate) -> Json:
    """A record must have an owner, and one that looks like a credential is refused.

    Its namespace must follow a strategy's template, or name the actor after `users`, `user`, `actors` or `actor`. If
    the template leaves it open where an id with a slash ends, that actor needs an event before their first record.
    """
    resource, token = require_resource(call, memory_id).record, body.client_token or random_id()
    if len({record.request_identifier for record in body.records}) < len(body.records):
        raise InvalidRequestError("records: each needs a requestIdentifier of its own.")
    preferences = resource.strategy("USER_PREFERENCE")

    def create(record: NewRecord) -> str:
        namespace, request = next(iter(record.namespaces), "/"), f"{token} {record.request_identifier}"
        user, key = _owner(call, resource, namespace), call.tenant.ref("agentcore_record", request)[:16]
        is_preference = preferences and (
            record.memory_strategy_id == preferences.id or namespaces.actors_under(preferences.own_template, namespace)
        )
        fields = {
            "value": record.content.text,
            "kind": "preference" if is_preference else "fact",
            "metadata": {PLACEMENT: {"memoryStrategyId": NONE} | _placement(resource, record, namespace)},
            "ttl_seconds": _seconds(body.record_expiry_specification),
        }
        put_memory(once(user, request, record), key, validated(MemoryInput, fields))
        return str(RecordId.of("own", user, own_ref(user, "memory", key)))

    return _each(body.records, create)


def _own_memory(view: RecordView) -> MemoryHead:
    if not isinstance(view.content, MemoryEntry):
        raise InvalidRequestError("This record is a session's summary. It follows the events, and goes when they do.")
    if view.id.origin == "common":
        raise ForbiddenError("This record is common to all of the user's agents. Change it through the memsteward API.")
    return view.content.head.record


def batch_update_memory_records(call: Call, memory_id: str, body: BatchUpdate) -> Json:
    """A record cannot move to another actor."""
    resource, expiry = require_resource(call, memory_id).record, body.record_expiry_specification

    def update(change: ChangedRecord) -> str:
        view = require_record(call, resource, change.memory_record_id, next(iter(change.source_namespaces), None))
        old, namespace = _own_memory(view), next(iter(change.namespaces), view.placement.namespace)
        if change.namespaces and _owner(call, resource, namespace).caller.user_ref != view.id.user_ref:
            raise InvalidRequestError("namespaces: a record cannot move to another actor. Create a new one.")
        placement = view.placement.wire() | _placement(resource, change, namespace)
        fields = {
            "value": change.content.text if change.content else view.text,
            "kind": old.kind,
            "keep_sources": True,
            "metadata": jsontext.loads(old.metadata) | {PLACEMENT: placement},
            "ttl_seconds": _seconds(expiry) if expiry else old.ttl_seconds,
        }
        put_memory(view.user, old.key, validated(MemoryInput, fields))
        return change.memory_record_id

    return _each(body.records, update)


def _delete(call: Call, resource: MemoryResource, record_id: str, namespace: str | None) -> str:
    view = require_record(call, resource, record_id, namespace)
    forget_memory(view.user, _own_memory(view).key)
    return record_id


def delete_memory_record(call: Call, memory_id: str, record_id: str, namespace: Namespace | None = None) -> Json:
    return {"memoryRecordId": _delete(call, require_resource(call, memory_id).record, record_id, namespace)}


def batch_delete_memory_records(call: Call, memory_id: str, body: BatchDelete) -> Json:
    resource = require_resource(call, memory_id).record
    return _each(body.records, lambda named: _delete(call, resource, named.memory_record_id, named.namespace))

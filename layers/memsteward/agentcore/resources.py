"""The control plane: memory resources and their strategies."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from memsteward import jsontext, limits
from memsteward.agentcore import namespaces, records
from memsteward.agentcore.control_models import (
    CreateResource,
    StrategyChanges,
    StrategyChoice,
    StrategyFields,
    UpdateResource,
)
from memsteward.agentcore.models import Page
from memsteward.agentcore.records import DeletedResource, Json, MemoryResource, Strategy, require_resource
from memsteward.errors import InvalidRequestError, LimitExceededError, NotFoundError
from memsteward.kernel import audit, paging
from memsteward.kernel.call import Call
from memsteward.kernel.conditions import Conditions, Idempotency
from memsteward.kernel.fan_out import for_every_user
from memsteward.kernel.records import Stored, changed
from memsteward.kernel.transaction import Transaction, transact
from memsteward.models.admin import DAY

# Each one adds to the tenant's record, which every request reads.
MOST_RESOURCES = 100
_DEFAULT_TEMPLATE = f"/strategies/{namespaces.STRATEGY}/actors/{namespaces.ACTOR}/"


def once(call: Call, token: str | None, *request: object) -> Call:
    """AWS's clients repeat a `clientToken` when they retry, so it serves as the idempotency key."""
    return (
        replace(call, conditions=Conditions(idempotency=Idempotency(token, jsontext.dumps(request)))) if token else call
    )


def page_of(name: str, items: list[Json], token: str | None) -> Json:
    return {name: items, **({"nextToken": token} if token else {})}


def without_none(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _new_id(name: str) -> str:
    return f"{name}-{secrets.token_hex(5)}"


def _summary(resource: MemoryResource) -> Json:
    # No AWS account owns it, but clients expect an ARN of this shape.
    arn = f"arn:aws:bedrock-agentcore:memsteward:000000000000:memory/{resource.id}"
    times = {"createdAt": resource.created_at, "updatedAt": resource.updated_at}
    return {"arn": arn, "id": resource.id, "status": "ACTIVE", **times}


def _show_strategy(strategy: Strategy) -> Json:
    expiry = {"recordExpiryDurationDays": strategy.expiry_days} if strategy.expiry_days else None
    return without_none(
        strategy.model_dump(include={"name", "type", "description"})
        | {"strategyId": strategy.id, "status": "ACTIVE", "recordExpirySpecification": expiry}
        | {"namespaces": [strategy.template], "namespaceTemplates": [strategy.template]}
        | {"createdAt": strategy.created_at, "updatedAt": strategy.updated_at}
    )


def why_nothing_is_learnt(call: Call, resource: MemoryResource) -> str | None:
    if not resource.learns:
        return "The memory has no semantic or user-preference strategy."
    if call.backend.language_model is None:
        return "No records are extracted, because the deployment has no language model."
    if call.tenant.settings.learning.idle_seconds is None:
        return "No records are extracted, because the tenant's setting learning.idle_seconds is off."
    return None


def _show(call: Call, resource: MemoryResource) -> Json:
    fields = resource.model_dump(include={"name", "description"}) | {
        "eventExpiryDuration": resource.event_days,
        "strategies": [_show_strategy(strategy) for strategy in resource.strategies],
        "indexedKeys": [{"key": key, "type": kind} for key, kind in resource.indexed_keys.items()] or None,
        "failureReason": why_nothing_is_learnt(call, resource) if resource.learns else None,
    }
    return {"memory": _summary(resource) | without_none(fields)}


def _with_fields(call: Call, strategy: Strategy, fields: StrategyFields) -> Strategy:
    template, expiry = fields.namespace_templates or fields.namespaces, fields.record_expiry_specification
    if expiry and expiry.record_expiry_duration_days and strategy.type == "SUMMARIZATION":
        raise InvalidRequestError("A summary lasts as long as its session, so it takes no recordExpirySpecification.")
    changes = {
        "template": template[0] if template else strategy.template,
        "description": fields.description or strategy.description,
        "expiry_days": expiry.record_expiry_duration_days if expiry else strategy.expiry_days,
    }
    strategy = strategy.model_copy(update=changes | {"updated_at": call.now})
    namespaces.check_template(strategy.template, per_session=strategy.type == "SUMMARIZATION")
    return strategy


def _new_strategies(call: Call, choices: Iterable[StrategyChoice]) -> Iterable[Strategy]:
    for choice in choices:
        template = _DEFAULT_TEMPLATE + (f"sessions/{namespaces.SESSION}/" if choice.type == "SUMMARIZATION" else "")
        name, times = choice.member.name, {"created_at": call.now, "updated_at": call.now}
        strategy = Strategy(id=_new_id(name), name=name, type=choice.type, template=template, **times)
        yield _with_fields(call, strategy, choice.member)


def _changed_strategies(call: Call, before: list[Strategy], changes: StrategyChanges) -> list[Strategy]:
    kept = {strategy.id: strategy for strategy in before}
    named = [*changes.modify_memory_strategies, *changes.delete_memory_strategies]
    if any(each.memory_strategy_id not in kept for each in named):
        raise NotFoundError("The memory has no strategy with that memoryStrategyId.")
    for fields in changes.modify_memory_strategies:
        kept[fields.memory_strategy_id] = _with_fields(call, kept[fields.memory_strategy_id], fields)
    deleted = {each.memory_strategy_id for each in changes.delete_memory_strategies}
    added = _new_strategies(call, changes.add_memory_strategies)
    return [*(strategy for strategy in kept.values() if strategy.id not in deleted), *added]


def _lifetimes(resource: MemoryResource) -> dict[str, int]:
    """As on AWS, events last as long as the resource says, and records until they are told otherwise."""
    days = {strategy.expiry_days for strategy in resource.strategies if strategy.type != "SUMMARIZATION"}
    if len(days) > 1:
        raise InvalidRequestError("The strategies of one memory must have the same recordExpirySpecification.")
    record_days, events = next(iter(days), None), resource.event_days * DAY
    return {
        "session_idle_seconds": events,
        "session_max_seconds": limits.TTL_SECONDS,
        "episode_seconds": events,
        "memory_seconds": record_days * DAY if record_days else limits.TTL_SECONDS,
    }


def _set_lifetimes(transaction: Transaction, agent: str, lifetimes: dict[str, int] | None) -> None:
    call = transaction.call
    others = {name: each for name, each in call.tenant.agent_lifetimes.items() if name != agent}
    if lifetimes and len(others) >= MOST_RESOURCES:
        raise LimitExceededError(f"A tenant can have {MOST_RESOURCES} memories. Delete one first.")
    every = others | ({agent: lifetimes} if lifetimes else {})
    transaction.update(call.fence.stored_tenant, changed(call.tenant, agent_lifetimes=every))


def _save(transaction: Transaction, resource: MemoryResource, old: Stored[MemoryResource] | None) -> Json:
    call = transaction.call
    if len({strategy.type for strategy in resource.strategies}) < len(resource.strategies):
        raise InvalidRequestError("A memory can have only one strategy of each type.")
    transaction.put(records.resource_key(call, resource.name), resource, replaces=old)
    _set_lifetimes(transaction, resource.id, _lifetimes(resource))
    audit.note(transaction, "agentcore.changed" if old else "agentcore.created", call.tenant.ref("agent", resource.id))
    transaction.result = {"id": resource.id}
    return _show(call, resource)


def get_memory_resource(call: Call, memory_id: str, view: Literal["full", "without_decryption"] = "full") -> Json:
    """`failureReason` says why nothing is learnt. Both views are the same, since no memory has a key of its own."""
    return _show(call, require_resource(call, memory_id).record)


def list_memory_resources(call: Call, body: Page) -> Json:
    span = records.resources_area(call).everything
    page = paging.listing(
        call.table, MemoryResource, span, lambda stored: _summary(stored.record), body.max_results, body.next_token
    )
    return page_of("memories", page.items, page.next)


def create_memory_resource(call: Call, body: CreateResource) -> Json:
    """The memory is active at once, and its ARN names no real account. An execution role is accepted and not used.

    Facts and preferences are learnt together, so with only a preference strategy, facts show in the panel but not as
    records. A preference is plain text. The strategies of one memory share one record expiry, and a tenant that
    shortens its lifetimes shortens these too.
    """

    def plan(transaction: Transaction) -> Json:
        # AWS's SDK looks for the words "already exists".
        if call.table.get(records.resource_key(call, body.name)):
            raise InvalidRequestError(f"Memory with name {body.name} already exists.")
        resource = MemoryResource(
            id=_new_id(body.name),
            name=body.name,
            description=body.description,
            event_days=body.event_expiry_duration,
            strategies=list(_new_strategies(call, body.memory_strategies)),
            indexed_keys={each.key: each.type for each in body.indexed_keys},
            created_at=call.now,
            updated_at=call.now,
        )
        return _save(transaction, resource, None)

    repeatable = once(call, body.client_token, body)
    return transact(repeatable, "shared", plan, lambda first: get_memory_resource(call, first["id"]))


def update_memory_resource(call: Call, memory_id: str, body: UpdateResource) -> Json:
    """A new lifetime applies to what is written from now on.

    Changing a template moves the records that were learnt, and deleting a strategy leaves them only in the panel.
    """

    def plan(transaction: Transaction) -> Json:
        old = require_resource(call, memory_id)
        resource = changed(
            old.record,
            description=body.description or old.record.description,
            event_days=body.event_expiry_duration or old.record.event_days,
            strategies=_changed_strategies(call, old.record.strategies, body.memory_strategies or StrategyChanges()),
            indexed_keys=old.record.indexed_keys | {each.key: each.type for each in body.add_indexed_keys},
            updated_at=call.now,
        )
        return _save(transaction, resource, old)

    repeatable = once(call, body.client_token, memory_id, body)
    return transact(repeatable, "shared", plan, lambda _: get_memory_resource(call, memory_id))


def delete_memory_resource(call: Call, memory_id: str, client_token: str | None = None) -> Json:
    """The memory is gone at once, and a job deletes what each user had in it."""

    def plan(transaction: Transaction) -> Json:
        old = require_resource(call, memory_id)
        ref = call.tenant.ref("agent", old.record.id)
        transaction.delete(old)
        transaction.put(records.deleted_area(call).key(ref), DeletedResource(id=old.record.id))
        _set_lifetimes(transaction, old.record.id, None)
        for_every_user(transaction, records.PurgeResource, ref)
        audit.note(transaction, "agentcore.deleted", ref)
        transaction.result = {"memoryId": old.record.id, "status": "DELETING"}
        return transaction.result

    return transact(once(call, client_token, memory_id), "shared", plan, dict)


def list_extraction_jobs(call: Call, memory_id: str) -> Json:
    """Refused, as is starting one. Learning retries by itself."""
    require_resource(call, memory_id)
    raise InvalidRequestError(
        "There are no extraction jobs to list or to start. Learning retries by itself, and its metrics show a backlog."
    )


def start_extraction_job(call: Call, memory_id: str) -> Json:
    return list_extraction_jobs(call, memory_id)

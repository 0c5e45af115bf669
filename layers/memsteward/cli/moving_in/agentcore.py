"""An AgentCore memory, read through boto3 with the caller's own AWS credentials."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from memsteward.adapters.aws import translated
from memsteward.cli.moving_in.records import Entry, Json, LeftOut, Target
from memsteward.domain import namespaces
from memsteward.domain.agentcore_events import new_event_id, part_name, turns_of
from memsteward.errors import MemstewardError
from memsteward.models.agentcore import PayloadItem
from memsteward.models.common import validated

_LEARNT = {"SEMANTIC": "fact", "USER_PREFERENCE": "preference"}


def _plain(metadata: Json) -> Json:
    return {name: next(iter(value.values())) for name, value in metadata.items()}


def _on_the_wire(metadata: Json) -> Json:
    times = {name: value["dateTimeValue"] for name, value in metadata.items() if "dateTimeValue" in value}
    return metadata | {name: {"dateTimeValue": time.timestamp()} for name, time in times.items()}


class Reader:
    def __init__(self, data: Any, control: Any, memory_id: str, target: Target) -> None:
        self._data, self._control, self._memory_id, self._target = data, control, memory_id, target

    def _list(self, operation: str, name: str, **fields: str) -> list[Json]:
        with translated("AgentCore"):
            pages = self._data.get_paginator(operation).paginate(
                memoryId=self._memory_id, **fields, PaginationConfig={"PageSize": 100}
            )
            return [item for page in pages for item in page[name]]

    def _conversation(self, actor: str, session_id: str, days: int) -> Iterator[Entry | LeftOut]:
        target, now, where = self._target, datetime.now(UTC), f"session {session_id} of {actor}"
        life = {"created_at": now, "expires_at": now + timedelta(seconds=target.ttl_seconds or days * 86_400)}
        found = self._list("list_events", "events", actorId=actor, sessionId=session_id)
        turns, events, new_ids = list[Json](), list[Json](), dict[str, str]()
        for arrival, event in enumerate(reversed(found), 1):
            timestamp, metadata = event["eventTimestamp"].timestamp(), _plain(event.get("metadata", {}))
            try:
                said = turns_of([validated(PayloadItem, item) for item in event["payload"]], timestamp, metadata)
            except MemstewardError as error:
                yield LeftOut(f"event {event['eventId']} in {where}", error.detail)
                continue
            new_id = new_ids[event["eventId"]] = new_event_id(timestamp, arrival)
            branch, seqs = event.get("branch", {}), list(range(len(turns) + 1, len(turns) + len(said) + 1))
            place = {"branch": branch.get("name", "main"), "root_event_id": new_ids.get(branch.get("rootEventId", ""))}
            content = {"id": new_id, "timestamp": timestamp, "metadata": metadata, "payload": event["payload"]}
            events.append(content | place | life | {"seqs": seqs})
            copy = {"copy_in": part_name(new_id)} if target.agent else {}
            turns += [turn.model_dump(exclude_unset=True) | copy for turn in said]
        if not target.agent and sum(len(event["payload"]) for event in events) > len(turns):
            yield LeftOut(where, "its blobs and JSON items, which only a memory given with --into can hold")
        if turns or (events and target.agent):
            yield Entry(actor, where, target.conversation(session_id, turns, events if target.agent else ()))

    def _memory(self, record: Json, strategies: dict[str, Json], actors: set[str]) -> Entry | LeftOut:
        target, where = self._target, f"record {record['memoryRecordId']}"
        namespace, metadata = next(iter(record["namespaces"]), "/"), record.get("metadata", {})
        possible = namespaces.possible_actors(namespace, _templates(strategies))
        user = next((actor for actor in reversed(possible) if actor in actors), next(iter(possible), target.user))
        if user is None:
            return LeftOut(where, "its namespace names no actor; give one with --user")
        kind = _LEARNT.get(strategies.get(record["memoryStrategyId"], {}).get("type", ""))
        kept = _plain(metadata) | {"namespace": namespace}
        # What a strategy made follows the new memory's strategy of that type, whose id is another.
        if target.agent and (metadata or kind is None):
            placement = {
                "namespace": namespace,
                "memoryStrategyId": "none",
                "timestamp": record["createdAt"].timestamp(),
            }
            kept = {"agentcore": placement | ({"metadata": _on_the_wire(metadata)} if metadata else {})}
        times = [record["createdAt"], record.get("timestamp"), None]
        text = record["content"]["text"]
        return Entry(user, where, [target.memory(record["memoryRecordId"], text, times, kept, kind=kind or "fact")])

    def read(self) -> Iterator[Entry | LeftOut]:
        with translated("AgentCore"):
            memory = self._control.get_memory(memoryId=self._memory_id)["memory"]
        strategies = {strategy["strategyId"]: strategy for strategy in memory.get("strategies", ())}
        actors = {actor["actorId"] for actor in self._list("list_actors", "actorSummaries")}
        for record in self._list("list_memory_records", "memoryRecordSummaries", namespacePath="/"):
            yield self._memory(record, strategies, actors)
        for actor in sorted(actors):
            for session in self._list("list_sessions", "sessionSummaries", actorId=actor):
                yield from self._conversation(actor, session["sessionId"], memory["eventExpiryDuration"])


def _templates(strategies: dict[str, Json]) -> list[str]:
    return [
        namespaces.fill(template, {namespaces.STRATEGY: strategy_id})
        for strategy_id, strategy in strategies.items()
        for template in strategy.get("namespaceTemplates") or strategy.get("namespaces", ())
        if namespaces.ACTOR in template
    ]

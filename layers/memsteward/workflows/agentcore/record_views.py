"""A user's memories and session summaries, seen as the memory records of one resource."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pydantic import ValidationError

from memsteward import jsontext, limits
from memsteward.domain import namespaces
from memsteward.errors import NotFoundError
from memsteward.features.memories.cache import readable_memories
from memsteward.features.memories.entry import Entry, whole_texts
from memsteward.features.memories.search import in_force
from memsteward.features.sessions.records import Head, SummaryRecord, summary_key
from memsteward.kernel.agents import tag_of
from memsteward.kernel.call import Call
from memsteward.kernel.records import decode, ref_of
from memsteward.models.agentcore import MetadataValue, Shape
from memsteward.workflows.agentcore.actors import living_sessions
from memsteward.workflows.agentcore.records import Json, MemoryResource, Strategy
from memsteward.workflows.agentcore.resources import without_none

# The field of a memory's metadata that holds its `Placement`.
PLACEMENT = "agentcore"
# What a record shows as its strategy or its session when it has none.
NONE = "none"
Origin = Literal["own", "common", "summary"]
_ORIGINS: tuple[Origin, ...] = ("own", "common", "summary")


class Placement(Shape):
    """What a caller said about a record beside its text. A learnt memory has none, and follows its strategy."""

    namespace: str
    memory_strategy_id: str
    timestamp: float
    metadata: dict[str, MetadataValue] | None = None


class RecordId(NamedTuple):
    """No record operation names an actor, so the id holds the owner's keyed hash."""

    origin: Origin
    user_ref: str
    ref: str

    def __str__(self) -> str:
        packed = bytes([_ORIGINS.index(self.origin)]) + bytes.fromhex(self.user_ref + self.ref)
        return "mem-" + base64.urlsafe_b64encode(packed).decode()

    @classmethod
    def of(cls, origin: Origin, user: Call, ref: str) -> Self:
        return cls(origin, user.caller.require_user(), ref.removeprefix(tag_of(ref)))

    @classmethod
    def parse(cls, text: str) -> Self:
        packed = base64.urlsafe_b64decode(text[4:]) if re.fullmatch(r"mem-[\w-]{44}", text, re.ASCII) else b""
        if not packed or packed[0] >= len(_ORIGINS):
            raise no_such_record()
        return cls(_ORIGINS[packed[0]], packed[1:17].hex(), packed[17:].hex())


def no_such_record() -> NotFoundError:
    return NotFoundError("There is no such memory record.")


@dataclass(frozen=True)
class RecordView:
    id: RecordId
    user: Call
    placement: Placement
    created_at: float
    # The memory, or the text of a summary.
    content: Entry | str

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else whole_texts(self.user, [self.content])[0]

    @property
    def filtered_values(self) -> dict[str, object]:
        own = {name: value.member for name, value in (self.placement.metadata or {}).items()}
        updated_at = self.created_at if isinstance(self.content, str) else self.content.head.record.updated_at
        return own | {
            "x-amz-agentcore-memory-createdAt": self.created_at,
            "x-amz-agentcore-memory-updatedAt": updated_at,
        }

    @property
    def expires_at(self) -> float | None:
        if isinstance(self.content, str) or self.content.head.record.life.seconds == limits.TTL_SECONDS:
            return None
        return self.content.head.record.expires_at(self.user.tenant)

    def show(self, **more: object) -> Json:
        placement = self.placement.wire()
        fields = {"memoryRecordId": str(self.id), "content": {"text": self.text}, "createdAt": self.created_at}
        return without_none(fields | {"namespaces": [placement.pop("namespace")]} | placement | more)


def _by_strategy(strategy: Strategy, actor_id: str, session_id: str, timestamp: float) -> Placement:
    namespace = namespaces.fill(strategy.own_template, {namespaces.ACTOR: actor_id, namespaces.SESSION: session_id})
    return Placement.model_validate({"namespace": namespace, "memoryStrategyId": strategy.id, "timestamp": timestamp})


def _placement(resource: MemoryResource, actor_id: str, entry: Entry) -> Placement | None:
    record = entry.head.record
    if record.agent and (given := jsontext.loads(record.metadata).get(PLACEMENT)):
        try:
            return Placement.model_validate(given)
        except ValidationError:
            # The metadata was edited through another way in, so the memory is placed as a learnt one is.
            pass
    is_preference = record.kind == "preference"
    strategy = resource.strategy(*(("USER_PREFERENCE", "SEMANTIC") if is_preference else ("SEMANTIC",)))
    session_id = record.sources[0].session_id if record.sources else NONE
    return _by_strategy(strategy, actor_id, session_id, record.updated_at) if strategy else None


def memory_views(user: Call, resource: MemoryResource, actor_id: str) -> Iterator[RecordView]:
    """Like any agent, a resource also reads the user's common memories."""
    for entry in in_force(readable_memories(user, user.areas.consented("memories"))).holding.entries():
        if placement := _placement(resource, actor_id, entry):
            record = entry.head.record
            record_id = RecordId.of("own" if record.agent else "common", user, ref_of(entry.head.key))
            yield RecordView(record_id, user, placement, record.created_at, entry)


def summary_views(user: Call, strategy: Strategy, actor_id: str, sessions: list[Head]) -> Iterator[RecordView]:
    heads = {summary_key(head): head for head in sessions if head.record.summary_to}
    for key, item in (user.table.get_many(list(heads)) if heads else {}).items():
        summary, head = decode(SummaryRecord, item).record, heads[key]
        if summary.text:
            placement = _by_strategy(strategy, actor_id, head.record.id, summary.updated_at)
            yield RecordView(
                RecordId.of("summary", user, ref_of(head.key)), user, placement, summary.updated_at, summary.text
            )


def views_in(user: Call, resource: MemoryResource, actor_id: str, asked: str, *, subtree: bool) -> list[RecordView]:
    """One user's records in a namespace, or under it."""

    def selected(placement: Placement) -> bool:
        return namespaces.selects(asked, placement.namespace, subtree=subtree)

    views = [view for view in memory_views(user, resource, actor_id) if selected(view.placement)]
    if strategy := resource.strategy("SUMMARIZATION"):
        of_actor = namespaces.fill(strategy.own_template, {namespaces.ACTOR: actor_id})
        # Most requests are for facts, and those must not pay for a list of the sessions.
        if namespaces.may_select(asked, of_actor):
            sessions = [h for h in living_sessions(user) if selected(_by_strategy(strategy, actor_id, h.record.id, 0))]
            views += summary_views(user, strategy, actor_id, sessions)
    return views

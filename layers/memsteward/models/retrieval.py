from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from memsteward.models.common import Id, Input, Metadata, Output, Time

HitType = Literal["memory", "episode", "document"]
ALL_TYPES: list[HitType] = ["memory", "episode", "document"]
Query = Annotated[str, Field(min_length=1, max_length=100_000)]
Relevance = Annotated[float, Field(strict=True, ge=0, le=1)]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("give a time zone's IANA name, such as Asia/Tokyo") from None
    return name


Timezone = Annotated[str, Field(max_length=64), AfterValidator(_known_zone)]
Estimator = Literal["cautious", "close"]


class SearchInput(Input):
    query: Query
    types: list[HitType] = ALL_TYPES
    project: Id | None = None
    limit: Annotated[int, Field(strict=True, ge=1, le=100)] = 10
    filter: Metadata = {}
    since: Time | None = None
    until: Time | None = None
    # Memories as they held at this time, and only the turns said by then.
    as_of: Time | None = None
    min_relevance: Relevance | None = None
    timezone: Timezone | None = None


class Hit(Output):
    type: HitType
    id: str
    text: str
    score: float
    # How well it answers the query, from 0 to 1, on one scale for every query and type.
    relevance: float = 0
    metadata: dict[str, Any] = {}
    # Memories and documents.
    version: int | None = None
    updated_at: datetime | None = None
    # Memories.
    scope: str | None = None
    kind: str | None = None
    source: str | None = None
    needs_confirmation: bool | None = None
    valid_from: datetime | None = None
    # Episodes.
    seq: int | None = None
    occurred_at: datetime | None = None
    role: str | None = None
    name: str | None = None
    # The memory that came from this turn has since been revised or retracted.
    superseded: bool = False
    # Documents.
    title: str | None = None
    section: str | None = None
    # The number of the page or slide, or the name of the sheet.
    page: int | str | None = None


class SearchResult(Output):
    items: list[Hit]
    # What was unavailable: `embeddings`, `documents` or, in a context, `summary`.
    degraded: list[str]


class ContextInput(Input):
    budget_tokens: Annotated[int, Field(strict=True, ge=1, le=2_000_000)]
    session_id: Id | None = None
    query: Annotated[str, Field(max_length=100_000)] | None = None
    project: Id | None = None
    types: list[HitType] = ALL_TYPES
    filter: Metadata = {}
    min_relevance: Relevance | None = None
    # Memories as they held at this time, and only the archived turns said by then.
    as_of: Time | None = None
    explain: Annotated[bool, Field(strict=True)] = False
    timezone: Timezone | None = None
    estimator: Estimator = "cautious"


class Used(Output):
    type: str
    id: str
    scope: str | None = None
    version: int | None = None
    seq: int | None = None
    tokens: int
    # Why it is there: `mandatory`, `goal`, `standing`, `session`, `recent` or `matched`.
    reason: str
    # None for what is there whatever the query.
    relevance: float | None = None
    # Whether only a part of a long turn is there.
    excerpt: bool = False


class Dropped(Output):
    type: str
    id: str
    # `budget`, `below_floor`, `filtered`, `repeat`, `overridden`, `disputed`, `summarised`, `incomplete_tool_call`
    # or `before_first_user_turn`.
    reason: str


class NotRecalled(Output):
    type: str
    # None where the reason holds for a whole type.
    id: str | None = None
    seq: int | None = None
    # `budget`, `below_floor`, `filtered`, `repeat`, `filler`, `superseded`, `overridden`, `disputed`,
    # `awaiting_review`, `not_archived`, `no_consent`, `no_user`, `not_requested` or `small_talk`.
    reason: str
    relevance: float | None = None
    # Its start.
    text: str | None = None


class Explanation(Output):
    # What was searched for, which for a follow-up includes the turns before it.
    query: str
    min_relevance: float
    not_recalled: list[NotRecalled]


class Context(Output):
    system: str
    retrieved: str
    messages: list[dict[str, Any]]
    tokens: int
    used: list[Used]
    dropped: list[Dropped]
    degraded: list[str]
    # Only with `explain`.
    explanation: Explanation | None = None

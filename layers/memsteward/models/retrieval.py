from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, StrictBool

from memsteward.models.common import Id, Input, Metadata, Output, Time

HitType = Literal["memory", "episode", "document"]
ALL_TYPES: list[HitType] = ["memory", "episode", "document"]
# In characters.
LONGEST_QUERY = 100_000
Query = Annotated[str, Field(min_length=1, max_length=LONGEST_QUERY)]
Budget = Annotated[int, Field(strict=True, ge=1, le=2_000_000)]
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
    # Also search this project's memories.
    project: Id | None = None
    limit: Annotated[int, Field(strict=True, ge=1, le=100)] = 10
    # Conditions on metadata, all of which must hold. A field takes a value, or `$eq`, `$ne`, `$gt`, `$gte`, `$lt`,
    # `$lte`, `$in`, `$nin`, `$all` and `$exists`; `$and` and `$or` take lists of filters, and any other name that
    # starts with `$` is refused. A stored list matches if any element does, and `$ne` and `$nin` hold if none does.
    # Numbers compare as numbers, and RFC 3339 text as instants.
    filter: Metadata = {}
    # The earliest time, included, at which a turn occurred or a memory or document was written.
    since: Time | None = None
    # The latest such time, included.
    until: Time | None = None
    # Gives memories as they held at this time, and only the archived turns said by then. It revives nothing that is
    # disputed, forgotten or expired today.
    as_of: Time | None = None
    # Leaves out the hits that are less relevant.
    min_relevance: Relevance | None = None
    # The caller's time zone, such as `Asia/Tokyo`, in which dates are read and shown.
    timezone: Timezone | None = None
    # This session's next reply draws on the hits.
    reply_in: Id | None = None


class Hit(Output):
    type: HitType
    id: str
    text: str
    # Orders this list. To compare hits between lists, use `relevance`.
    score: float
    # How well it answers the query, from 0 to 1, on one scale for every query and type.
    relevance: float = 0
    metadata: dict[str, Any] = {}
    # This and `updated_at` are set for memories and documents.
    version: int | None = None
    updated_at: datetime | None = None
    # This and the next four are set for memories.
    scope: str | None = None
    kind: str | None = None
    source: str | None = None
    needs_confirmation: bool | None = None
    valid_from: datetime | None = None
    # For a memory: a proposal to change or retract it waits for a review, so it may no longer be true.
    pending_change: bool = False
    # This and the next three are set for archived turns.
    seq: int | None = None
    occurred_at: datetime | None = None
    role: str | None = None
    name: str | None = None
    # The memory that came from this turn has been revised or retracted, or a passage that it drew on has changed.
    superseded: bool = False
    # This and the next two are set for documents.
    title: str | None = None
    section: str | None = None
    # The number of the page or slide, counted from the file's first, or the name of the sheet.
    page: int | str | None = None


class SearchResult(Output):
    items: list[Hit]
    # What was unavailable: `embeddings`, `documents` or, in a context, `summary`.
    degraded: list[str]


class ContextInput(Input):
    # The most tokens that the answer may hold, by the `estimator`.
    budget_tokens: Budget
    # Adds the session's goal, summary, notes and recent turns. One that does not exist counts as empty.
    session_id: Id | None = None
    # For a caller that holds the history itself: this session's next reply draws on the context, which takes nothing
    # from the session. One that does not exist notes nothing.
    reply_in: Id | None = None
    # What to search for; by default, the session's latest user turn.
    # Small talk is not searched for unless `min_relevance` is 0, and a short follow-up is searched for together with
    # the exchange before it. Both are recognised from word lists, which are fullest for English.
    query: Annotated[str, Field(max_length=LONGEST_QUERY)] | None = None
    # Adds that project's memories and notebook; by default, the session's project.
    project: Id | None = None
    # What to search.
    types: list[HitType] = ALL_TYPES
    # Conditions on the metadata of what is retrieved, as in a search. It never changes `system`.
    filter: Metadata = {}
    # Nothing less relevant is retrieved. Left out, it is 0.2, and the user's own memories below that fill spare room.
    # A preference needs only a quarter of it, because it is seldom worded like the request that it bears on.
    min_relevance: Relevance | None = None
    # Gives memories as they held at this time, and only the archived turns said by then. It revives nothing that is
    # disputed, forgotten or expired today. Mandatory policy, documents and the session's own turns are always today's.
    as_of: Time | None = None
    # Also says what was not recalled, and why. It searches twice, so leave it off in production.
    explain: StrictBool = False
    # The caller's time zone, such as `Asia/Tokyo`, in which dates are read and shown.
    timezone: Timezone | None = None
    # `cautious` errs high. `close` fills the budget better, and is more likely to undercount.
    estimator: Estimator = "cautious"
    # For a tool loop whose history you hold: pass "" at its first step, and the latest answer's `sealed` after that.
    # `system` and `retrieved` then stay the same, unless another field changes or something in them is taken away.
    sealed: str | None = None


class Used(Output):
    type: str
    id: str
    scope: str | None = None
    version: int | None = None
    seq: int | None = None
    tokens: int
    # Why it is there: `mandatory`, `goal`, `standing`, `session`, `recent`, `matched`, or `background` for one of the
    # user's own memories that does not match and fills spare room.
    reason: str
    # None for what is there whatever the query.
    relevance: float | None = None
    # Whether only a part of a long turn or tool result is there.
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
    # `below_floor`, `budget` or `filtered`: it matches too little, found no room, or fails the filter. `repeat` or
    # `filler`: the turn adds nothing. `superseded`: the memory has earlier versions, which only `as_of` serves.
    # `overridden`: another scope has the key. `disputed`: the person disputes it. `awaiting_review`: it is still a
    # proposal. `not_archived`: that session's turns from `seq` on are in no episode yet. `no_consent`, `no_user`,
    # `not_requested` or `small_talk`: the user's data of that type was not searched. `retracted`: the memory no
    # longer holds. `expired`: its lifetime ended. Once the sweep has deleted expired memories, one entry without an
    # `id` stands for them all.
    reason: str
    relevance: float | None = None
    # Its start.
    text: str | None = None
    # For `expired`: when it did, or without an `id` when the last one did.
    expired_at: datetime | None = None


class Explanation(Output):
    # What was searched for, which for a follow-up includes the turns before it.
    query: str
    min_relevance: float
    # The next 20 hits of each type, and whatever could not be searched. What shares neither a word nor any meaning with
    # the query is not listed, and neither is what was forgotten.
    not_recalled: list[NotRecalled]


class Context(Output):
    # Mandatory policy, the goal, the notebook, corrections and preferences. It has absolute dates and a fixed order, so
    # it stays the same while its contents and the budget do, unless the latest turn needs the room.
    system: str
    # The summary, scratch notes, and the memories, archived turns and passages that match the query.
    retrieved: str
    # The turns after the summary, starting at a user turn.
    messages: list[dict[str, Any]]
    tokens: int
    # Each thing above, with its tokens and the reason that it is there.
    used: list[Used]
    # What was left out and why, up to 400 entries. A last one of the type `more` counts the rest.
    dropped: list[Dropped]
    # What was unavailable: `embeddings`, `documents`, `summary`, or a session's `project` for which the
    # credential has no grant.
    degraded: list[str]
    # Only with `explain`.
    explanation: Explanation | None = None
    # Only if asked for. It is safe to store: only the server can read it, and only while all that it quotes is there.
    sealed: str | None = None

"""Reading, listing and retrieving memory records."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np

from memsteward.agentcore import filters, namespaces
from memsteward.agentcore.actors import actor_id_of, every_user, for_user_ref, known_actors
from memsteward.agentcore.models import ListRecords, Namespace, RecordFilter, RecordSelection, RetrieveRecords
from memsteward.agentcore.record_views import (
    NONE,
    RecordId,
    RecordView,
    memories_near,
    memory_by_id,
    memory_view,
    no_such_record,
    summaries_near,
)
from memsteward.agentcore.records import Json, MemoryResource, require_resource
from memsteward.agentcore.resources import page_of
from memsteward.errors import InvalidRequestError
from memsteward.features.memories.cache import Memories
from memsteward.features.memories.search import rank
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.text.terms import overlap, terms
from memsteward.workflows.search import pipeline
from memsteward.workflows.search.sources import Sources

# Each user's records lie in a partition of their own, so a namespace that names nobody is read user by user.
MOST_USERS = 200
# Clients drop what scores under 0.2, and their guides suggest 0.3 to 0.5. A record this relevant gets that top score.
_RELEVANT, _SCORE_OF_RELEVANT = 0.3, 0.5
# Preferences and summaries bear on a conversation whatever was said last, so they pass the usual thresholds.
_SCORE_OF_STANDING = 0.35
_HEADS_PER_READ = 50


def _owners(call: Call, resource: MemoryResource, namespace: str) -> dict[str, Call]:
    if actors := namespaces.possible_actors(namespace, resource.templates):
        return known_actors(call, resource, actors)
    users = list(islice(every_user(call, resource), MOST_USERS + 1))
    if len(users) > MOST_USERS:
        raise InvalidRequestError(
            f"This namespace names no actor, and the tenant has over {MOST_USERS} users. Ask for one actor's namespace."
        )
    return {actor_id: user for user in users if (actor_id := actor_id_of(user))}


@dataclass(frozen=True)
class _Request:
    """The records that a list or a retrieval is about."""

    resource: MemoryResource
    where: RecordSelection
    which: RecordFilter

    @property
    def namespace(self) -> str:
        return self.where.namespace or str(self.where.namespace_path)

    def _admits(self, view: RecordView) -> bool:
        return (
            namespaces.selects(self.namespace, view.placement.namespace, subtree=self.where.namespace is None)
            and self.which.memory_strategy_id in (None, view.placement.memory_strategy_id)
            and filters.admits(self.which.metadata_filters, view.filtered_values)
        )

    def summaries(self, user: Call, actor_id: str) -> Iterator[RecordView]:
        return filter(self._admits, summaries_near(user, self.resource, actor_id, self.namespace))

    def among(self, memories: Memories, actor_id: str) -> Iterator[tuple[int, RecordView]]:
        """Each with its position. Their heads are read a batch at a time, and only as far as they are wanted."""
        for start in range(0, len(memories), _HEADS_PER_READ):
            for position, entry in enumerate(memories[start : start + _HEADS_PER_READ].entries(), start):
                if (view := memory_view(memories.call, self.resource, actor_id, entry)) and self._admits(view):
                    yield position, view


def require_record(call: Call, resource: MemoryResource, record_id: str, namespace: str | None) -> RecordView:
    wanted = RecordId.parse(record_id)
    user = for_user_ref(call, resource, wanted.user_ref)
    actor_id = actor_id_of(user) or NONE
    if wanted.origin == "summary":
        view = next((each for each in summaries_near(user, resource, actor_id, "/") if each.id == wanted), None)
    else:
        entry = memory_by_id(user, wanted)
        view = memory_view(user, resource, actor_id, entry) if entry else None
    if view and (namespace is None or namespaces.selects(namespace, view.placement.namespace, subtree=False)):
        return view
    raise no_such_record()


def get_memory_record(call: Call, memory_id: str, record_id: str, namespace: Namespace | None = None) -> Json:
    view = require_record(call, require_resource(call, memory_id).record, record_id, namespace)
    return {"memoryRecord": view.show(expiresAt=view.expires_at)}


def _page(body: RecordSelection, placed: list[tuple[float, RecordView]], *, scored: bool) -> Json:
    """The greatest number comes first. A cursor is a position in that order, so it survives deletions."""
    ordered = sorted((((-number, str(view.id)), view) for number, view in placed), key=lambda pair: pair[0])
    if body.next_token:
        after = paging.position_in(body.next_token, tuple[float, str])
        ordered = [(position, view) for position, view in ordered if position > after]
    shown = ((paging.cursor_for(at), view.show(score=-at[0] if scored else None)) for at, view in ordered)
    page = paging.fill(shown, body.max_results)
    return page_of("memoryRecordSummaries", page.items, page.next)


def list_memory_records(call: Call, memory_id: str, body: ListRecords) -> Json:
    """Newest first. Any metadata key can be filtered, whether indexed or not, and filters apply before paging.

    Slashes at the ends of a namespace do not count, and `/facts/acme` does not reach the actor `acme/ada`. A namespace
    that names no actor spans all users.

    The memories that a user's agents have in common, and sessions' summaries, show as read-only records. A summary is
    made once its session has been quiet for a minute, and lasts as long as the session.
    """
    request, views = _Request(require_resource(call, memory_id).record, body, body), list[RecordView]()
    for actor_id, user in _owners(call, request.resource, request.namespace).items():
        memories = memories_near(user, request.resource, actor_id, request.namespace)
        views += [view for _, view in request.among(memories, actor_id)]
        views += request.summaries(user, actor_id)
    return _page(body, [(view.created_at, view) for view in views], scored=False)


def _score(relevance: float, *, standing: bool) -> float:
    if relevance >= _RELEVANT:
        return _SCORE_OF_RELEVANT + (1 - _SCORE_OF_RELEVANT) * (relevance - _RELEVANT) / (1 - _RELEVANT)
    least = _SCORE_OF_STANDING if standing else 0
    return least + (_SCORE_OF_RELEVANT - least) * relevance / _RELEVANT


def _best_first(memories: Memories, query: EmbeddedQuery) -> tuple[Memories, list[float]]:
    places, ranked, _ = rank(memories.call, memories, query)
    relevances = dict(zip(places.tolist(), ranked.tolist(), strict=True))
    kinds = enumerate(memories.column("kind").tolist())
    scores = np.array([_score(relevances.get(place, 0), standing=kind == "preference") for place, kind in kinds])
    order = np.argsort(-scores, kind="stable")
    return memories[order], scores[order].tolist()


def retrieve_memory_records(call: Call, memory_id: str, body: RetrieveRecords) -> Json:
    """As on AWS, the best `topK` come back however weak they are, each with a score.

    A relevant record scores 0.5 or more, a preference or a summary at least 0.35, and the rest less.
    """
    criteria, scored = body.search_criteria, list[tuple[float, RecordView]]()
    request = _Request(require_resource(call, memory_id).record, body, criteria)
    embedded = cache(lambda: pipeline.embed(Sources.read(call, ["memory"]), criteria.search_query))
    asked = set(terms(criteria.search_query))
    for actor_id, user in _owners(call, request.resource, request.namespace).items():
        if memories := memories_near(user, request.resource, actor_id, request.namespace):
            memories, scores = _best_first(memories, embedded())
            best = islice(request.among(memories, actor_id), criteria.top_k)
            scored += [(scores[position], view) for position, view in best]
        for view in request.summaries(user, actor_id):
            scored.append((_score(overlap(asked, set(terms(view.text))), standing=True), view))
    scored.sort(key=lambda pair: -pair[0])
    return _page(body, [(round(score, 4), view) for score, view in scored[: criteria.top_k]], scored=True)

"""Reading, listing and retrieving memory records."""

from collections.abc import Iterator
from itertools import groupby, islice

from memsteward.domain import memory_ranking, namespaces
from memsteward.domain.terms import terms
from memsteward.errors import InvalidRequestError
from memsteward.features.memories.entry import Entry
from memsteward.features.memories.search import rank
from memsteward.kernel import paging
from memsteward.kernel.call import Call
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.indexes import EmbeddedQuery
from memsteward.models.agentcore import ListRecords, Namespace, RecordFilter, RecordSelection, RetrieveRecords
from memsteward.workflows.agentcore import filters, record_views
from memsteward.workflows.agentcore.actors import actor_id_of, every_user, for_actor, for_user_ref, living_sessions
from memsteward.workflows.agentcore.record_views import RecordId, RecordView, no_such_record
from memsteward.workflows.agentcore.records import Json, MemoryResource, require_resource
from memsteward.workflows.agentcore.resources import page_of
from memsteward.workflows.search.sources import Sources

# Each user's records lie in a partition of their own, so a namespace that names nobody is read user by user.
MOST_USERS = 200
# Clients drop what scores under 0.2, and their guides suggest 0.3 to 0.5. A record this relevant gets that top score.
_RELEVANT, _SCORE_OF_RELEVANT = 0.3, 0.5
# Preferences and summaries bear on a conversation whatever was said last, so they pass the usual thresholds.
_SCORE_OF_STANDING = 0.35


def possible_actors(resource: MemoryResource, namespace: str) -> list[str]:
    return namespaces.possible_actors(namespace, [strategy.own_template for strategy in resource.strategies])


def _owners(call: Call, resource: MemoryResource, namespace: str) -> list[tuple[Call, str]]:
    if actors := possible_actors(resource, namespace):
        return [(for_actor(call, resource, actor_id), actor_id) for actor_id in actors]
    users = list(islice(every_user(call, resource), MOST_USERS + 1))
    if len(users) > MOST_USERS:
        raise InvalidRequestError(
            f"This namespace names no actor, and the tenant has over {MOST_USERS} users. Ask for one actor's namespace."
        )
    return [(user, actor_id) for user in users if (actor_id := actor_id_of(user))]


def _selected(call: Call, memory_id: str, where: RecordSelection, which: RecordFilter) -> Iterator[RecordView]:
    resource, namespace = require_resource(call, memory_id).record, where.namespace or str(where.namespace_path)
    for user, actor_id in _owners(call, resource, namespace):
        for view in record_views.views_in(user, resource, actor_id, namespace, subtree=where.namespace is None):
            of_strategy = which.memory_strategy_id in (None, view.placement.memory_strategy_id)
            if of_strategy and filters.admits(which.metadata_filters, view.filtered_values):
                yield view


def require_record(call: Call, resource: MemoryResource, record_id: str, namespace: str | None) -> RecordView:
    wanted = RecordId.parse(record_id)
    user = for_user_ref(call, resource, wanted.user_ref)
    actor_id, summaries = actor_id_of(user) or record_views.NONE, resource.strategy("SUMMARIZATION")
    if wanted.origin == "summary" and summaries:
        views = record_views.summary_views(user, summaries, actor_id, list(living_sessions(user)))
    else:
        views = record_views.memory_views(user, resource, actor_id)
    for view in views:
        if view.id == wanted and namespaces.selects(namespace or "/", view.placement.namespace, subtree=not namespace):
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
    """Newest first."""
    return _page(body, [(view.created_at, view) for view in _selected(call, memory_id, body, body)], scored=False)


def _score(relevance: float, *, standing: bool) -> float:
    if relevance >= _RELEVANT:
        return _SCORE_OF_RELEVANT + (1 - _SCORE_OF_RELEVANT) * (relevance - _RELEVANT) / (1 - _RELEVANT)
    least = _SCORE_OF_STANDING if standing else 0
    return least + (_SCORE_OF_RELEVANT - least) * relevance / _RELEVANT


def _scored(user: Call, views: list[RecordView], query: EmbeddedQuery) -> Iterator[tuple[float, RecordView]]:
    entries = [view.content for view in views if isinstance(view.content, Entry)]
    places, ranked = rank(user, Selection.holding(user, Entry, entries), query)
    relevances = {entries[place].head.key: each for place, each in zip(places, ranked.tolist(), strict=True)}
    for view in views:
        if isinstance(view.content, Entry):
            head = view.content.head
            yield _score(relevances.get(head.key, 0), standing=head.record.kind == "preference"), view
        else:
            shared = memory_ranking.overlap(set(terms(query.text)), set(terms(view.content)))
            yield _score(shared, standing=True), view


def retrieve_memory_records(call: Call, memory_id: str, body: RetrieveRecords) -> Json:
    """As on AWS, the best `topK` come back however weak they are, each with a score."""
    criteria = body.search_criteria
    views = list(_selected(call, memory_id, body, criteria))
    query = Sources(call, ["memory"]).embed(criteria.search_query) if views else EmbeddedQuery("")
    by_user = (list(own) for _, own in groupby(views, key=lambda view: view.id.user_ref))
    scored = [(round(score, 4), view) for own in by_user for score, view in _scored(own[0].user, own, query)]
    scored.sort(key=lambda pair: (-pair[0], str(pair[1].id)))
    return _page(body, scored[: criteria.top_k], scored=True)

"""One ranked list over memories, episodes and documents."""

from memsteward import limits
from memsteward.features.memories.search import memory_hits
from memsteward.features.sessions.drawn_on import note_recalled
from memsteward.kernel import paging, projects
from memsteward.kernel.call import Call
from memsteward.models.retrieval import Hit, SearchInput, SearchResult
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.relevance import SMALL_TALK_SHARE, Depth
from memsteward.text.small_talk import is_small_talk
from memsteward.workflows.search import pipeline
from memsteward.workflows.search.references import recalled
from memsteward.workflows.search.sources import Sources

# A sleeping collection takes 10 to 30 seconds to wake, and the gateway gives up at 30.
INDEX_WAIT_SECONDS = 22
# At worst, once escaped. Measuring the hits exactly would mean encoding them twice.
_BYTES_PER_CHARACTER, _MOST_BESIDE_TEXT = 7, 4 * limits.METADATA_BYTES


def search(call: Call, body: SearchInput) -> SearchResult:
    """Search what the user and their groups may see. Without a user, only what is shared.

    Keywords find a write at once, and its vector follows by a job. If the embedder is down, or Bedrock takes over 3
    seconds, the search runs on keywords and says so in `degraded`. While an OpenSearch Serverless
    collection sleeps, the table answers for it. If the library is too large for that, a search waits 22 seconds for
    the collection and a context 2, and then they answer without documents.

    A query may name a day, month or year (`2026-06-03`, `3 de junio`, `2026年6月`), a recent time (`vor drei Tagen`)
    or a span (`since March`). Month names are read in English, Dutch, French, German, Italian, Portuguese, Russian and
    Spanish. Recent times are read in every stemmed language and in Chinese, Japanese and Korean.

    After an upgrade, older indexes serve at once while jobs add stems and parts of words. Documents that gain any are
    embedded again, and an older large memory gains its identifiers' words at its next write.
    """
    conditions = Filter.parse(body.filter, body.since, body.until)
    project_ref = projects.granted_ref(call, body.project) if body.project else None
    sources = Sources.read(call, body.types, body.as_of)
    if "memory" in body.types:
        sources = sources.with_organisation()
        if project_ref:
            sources = sources.with_project(project_ref)
    query = pipeline.embed(sources, body.query, body.timezone)
    share = SMALL_TALK_SHARE if is_small_talk(query.text) else 1
    depth = Depth(body.limit, (body.min_relevance or 0) / share)

    pending_passages = pipeline.find_passages(sources, query, depth, conditions, INDEX_WAIT_SECONDS)
    turns = pipeline.search_turns(sources, query, depth, conditions)
    memories, is_analysed = _search_memories(sources, query, depth, conditions, turns)
    passages = pending_passages.result()

    best = pipeline.best_first([*memories, *turns.behind(passages.hits), *passages.hits])[: body.limit]
    for hit in best:
        # Setting a model's field is slow, and most hits have these values already.
        if hit.score != hit.relevance or share != 1:
            hit.score = hit.relevance
            hit.relevance *= share
    if sum(_BYTES_PER_CHARACTER * len(hit.text) + _MOST_BESIDE_TEXT for hit in best) > limits.RESPONSE_BYTES:
        best = paging.fill((("", hit) for hit in best), body.limit).items
    if body.reply_in:
        versions = [(hit.scope or "user", hit.id, hit.version) for hit in best if hit.type == "memory"]
        note_recalled(call, body.reply_in, recalled(call, best, versions))
    return SearchResult(items=best, degraded=pipeline.degraded(query, is_analysed, passages))


def _search_memories(
    sources: Sources, query: EmbeddedQuery, depth: Depth, conditions: Filter, turns: pipeline.RankedTurns
) -> tuple[list[Hit], bool]:
    """The hits, and whether all the memories' terms were known. A large scope may still wait for its index."""
    if not (sources.scopes and sources.memories.holding):
        return [], True
    memories = sources.memories.holding
    is_analysed = memories.analyse()
    admitted = memories[memories.admitted(conditions)]
    return memory_hits(admitted, pipeline.rank_memories(admitted, query, turns.successors), depth), is_analysed

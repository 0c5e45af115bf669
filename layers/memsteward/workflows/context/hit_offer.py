"""The archived turns and the passages offered to a context."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from memsteward.domain.packing import Packed
from memsteward.domain.pieces import Piece, day
from memsteward.features.memories.records import MemoryHead
from memsteward.kernel.background import PendingRead
from memsteward.kernel.records import Stored
from memsteward.models.retrieval import Hit
from memsteward.providers import messages
from memsteward.retrieval.excerpts import excerpt
from memsteward.retrieval.relevance import Depth
from memsteward.text.analysis import query_words
from memsteward.text.small_talk import is_filler
from memsteward.workflows.context import repeats
from memsteward.workflows.context.request import Request
from memsteward.workflows.search import pipeline
from memsteward.workflows.search.sources import Sources

# The best turn may take this share of the budget, the second half as much, and so on, within these sizes.
_BEST_TURNS_SHARE = 0.125
_USUAL_EXCERPT_TOKENS, _LONGEST_EXCERPT_TOKENS = 160, 600
# No turn costs less, and few passages do. They bound how many could fit a budget.
_LEAST_TURN_TOKENS, _SHORT_PASSAGE_TOKENS = 6, 80
# An answer holds at most 5 MB, and an index returns only so many passages.
_MOST_TURNS, _MOST_PASSAGES = 10_000, 1_000
# In characters. A longer turn is taken to say more than any one memory.
_LONGEST_REPEAT = 600

TurnId = tuple[str, int | None]


def find_turns(sources: Sources, request: Request) -> pipeline.RankedTurns:
    if not request.searches:
        return pipeline.RankedTurns([], {})
    limit = min(request.budget // _LEAST_TURN_TOKENS + 1, _MOST_TURNS)
    depth = Depth(limit, request.floor, request.budget, _USUAL_EXCERPT_TOKENS)
    return pipeline.search_turns(sources, request.embedded, depth, request.conditions)


def find_passages(sources: Sources, request: Request, timeout: float) -> PendingRead[pipeline.Passages]:
    if not request.searches:
        return PendingRead(pipeline.Passages)
    limit = min(request.budget // _SHORT_PASSAGE_TOKENS + 2, _MOST_PASSAGES)
    return pipeline.find_passages(sources, request.embedded, Depth(limit, request.floor), request.conditions, timeout)


def _date(hit: Hit, timezone: str | None) -> str:
    when = hit.occurred_at or hit.updated_at
    return day(when.timestamp(), timezone) if when else ""


def passage_piece(hit: Hit, timezone: str | None) -> Piece:
    shown = {"source": hit.title or hit.id, "section": hit.section or "", "version": str(hit.version)}
    shown |= {"page": "" if hit.page is None else str(hit.page), "date": _date(hit, timezone)}
    return Piece(hit.type, hit.id, hit.text, "matched", shown, version=hit.version, relevance=hit.relevance)


def turn_pieces(hits: Sequence[Hit], request: Request) -> list[Piece]:
    wanted = {term for word in query_words(request.embedded.text) for term in word}
    budget, timezone, pieces = request.budget, request.embedded.timezone, []
    for place, hit in enumerate((hit for hit in hits if not is_filler(hit.text)), 1):
        tokens = max(min(_USUAL_EXCERPT_TOKENS, budget // 4), int(budget * _BEST_TURNS_SHARE / place))
        text = excerpt(hit.text, wanted, min(tokens, _LONGEST_EXCERPT_TOKENS))
        pieces.append(
            Piece(
                hit.type,
                hit.id,
                text,
                "matched",
                {
                    "source": "chat",
                    "date": _date(hit, timezone),
                    "tz": "" if timezone else "UTC",
                    "status": "superseded" if hit.superseded else "",
                },
                seq=hit.seq,
                relevance=hit.relevance,
                speaker=hit.name or hit.role or "",
                is_excerpt=text != hit.text,
            )
        )
    return pieces


class Repeats:
    """Finds the archived turns that add nothing to what is already packed."""

    def __init__(self, hits: Iterable[Hit], session_id: str | None) -> None:
        self._texts = {(hit.id, hit.seq): hit.text for hit in hits}
        self._session_id = session_id

    @cached_property
    def _terms(self) -> dict[TurnId, list[str]]:
        return {turn: repeats.content_terms(text) for turn, text in self._texts.items() if len(text) <= _LONGEST_REPEAT}

    @cached_property
    def _holders(self) -> dict[str, set[TurnId]]:
        holders: dict[str, set[TurnId]] = {}
        for turn, terms in self._terms.items():
            for term in terms:
                holders.setdefault(term, set()).add(turn)
        return holders

    def of(self, packed: Packed, memories: Iterable[tuple[Piece, Stored[MemoryHead]]]) -> set[TurnId]:
        recent = {messages.spoken_text(turn.message) for turn in packed.turns}
        found = {turn for turn, text in self._texts.items() if turn[0] == self._session_id and text in recent}
        for piece, head in memories if self._texts else ():
            if len(piece.text) <= _LONGEST_REPEAT:
                found |= self._restating(piece, head.record)
        return found

    def _restating(self, piece: Piece, record: MemoryHead) -> set[TurnId]:
        memory, key = repeats.content_terms(piece.text), repeats.content_terms(piece.id)
        cited = self._terms.keys() & {(source.session_id, source.seq) for source in record.sources}
        alike = min((self._holders.get(term, set()) for term in memory), key=len, default=set())
        return {turn for turn in cited | alike if repeats.restates(self._terms[turn], memory, key, cited=turn in cited)}

"""How every document index ranks: the terms it stores, and the fusion of its three signals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

from memsteward.retrieval.chunking import embedding_text
from memsteward.retrieval.passages import IndexedDocument, PassageHit, whole_revision
from memsteward.text.analysis import Analysed, analyse, language_of, languages_of, query_words
from memsteward.text.markdown import without_markup

# Below this cosine a vector says nothing about a passage.
SIMILARITY_FLOOR = 0.25
_PASSAGE_WEIGHT, _PAGE_WEIGHT, _VECTOR_WEIGHT = 1.0, 1.0, 1.0
# Each further passage of one document counts this much of the one before.
_REPEAT_DAMPING = 0.8
# Words that stand together in both query and text count again, at this weight.
_PAIR_WEIGHT = 0.5
# Outside English a word matches by its stem, and counts this much more where it stands just as the query has it.
_EXACT_WEIGHT = 0.5
# A language's tag and five letters.
_BEGINNING = 8
# Below the 1,024 clauses that OpenSearch allows a query.
_MAX_QUERY_TERMS = 900
_MAX_QUERY_WORDS = 256
_SAMPLE_CHARACTERS = 10_000

Scored = TypeVar("Scored")


class PassageId(NamedTuple):
    revision: str
    position: int


def query_terms(text: str) -> dict[str, float]:
    """Each term to look for, with its weight. The plain terms come first, in case there are too many."""
    # Stemming is slow, and further words would find no room.
    words = query_words(text, most=_MAX_QUERY_TERMS - _MAX_QUERY_WORDS)
    plain = [term for word in words for term, weight in list(word.items())[:1] if weight == 1]
    singles = list(dict.fromkeys(plain))[:_MAX_QUERY_WORDS]
    pairs = list(dict.fromkeys(_pairs(plain)))[:_MAX_QUERY_WORDS]
    has_stems = any(guess.sure and guess.languages for guess in languages_of(text).values())
    exact = _EXACT_WEIGHT if has_stems else 1.0
    wanted = dict.fromkeys(singles, exact) | dict.fromkeys(pairs, exact * _PAIR_WEIGHT)
    stems: dict[str, list[str]] = {}
    parts: dict[str, float] = {}
    for term, weight in (form for word in words for form in word.items()):
        language = language_of(term)
        if weight < 1:
            parts[term] = weight
        elif language:
            stems.setdefault(language, []).append(term)
    wanted |= {term: 1.0 for found in stems.values() for term in (*found, *_beginnings(found))}
    wanted |= {pair: _PAIR_WEIGHT for found in stems.values() for pair in _pairs(found)}
    wanted |= {term: weight for term, weight in parts.items() if term not in wanted}
    return dict(islice(wanted.items(), _MAX_QUERY_TERMS))


def passage_terms(document: IndexedDocument) -> list[list[str]]:
    texts = [embedding_text(document.title, passage) for passage in document.passages]
    return _indexed_terms(texts)


def page_terms(document: IndexedDocument) -> list[str]:
    texts = [document.title, *(without_markup(passage.text) for passage in document.passages)]
    return [term for found in _indexed_terms(texts) for term in found]


def candidate_count(limit: int) -> int:
    """How many of each signal's best an index should hand to `fuse`."""
    return max(200, 2 * limit)


def fuse(
    passage_scores: Mapping[PassageId, float],
    page_scores: Mapping[str, float],
    similarities: Mapping[PassageId, float],
    limit: int,
) -> list[tuple[PassageId, float]]:
    """The best passages with scores from 0 to 1, from BM25 of passages, BM25 of revisions, and cosines."""
    by_words, by_page = _scaled(passage_scores), _scaled(page_scores)
    by_meaning = _scaled({passage: cosine - SIMILARITY_FLOOR for passage, cosine in similarities.items()})
    total = _PASSAGE_WEIGHT + _PAGE_WEIGHT + (_VECTOR_WEIGHT if similarities else 0)
    fused = {
        passage: _PASSAGE_WEIGHT * by_words.get(passage, 0)
        + _PAGE_WEIGHT * by_page.get(passage.revision, 0)
        + _VECTOR_WEIGHT * by_meaning.get(passage, 0)
        for passage in by_words.keys() | by_meaning.keys()
    }
    seen: Counter[str] = Counter()
    damped = {}
    for passage, score in _best_first(fused):
        document = whole_revision(passage.revision)
        damped[passage] = score / total * _REPEAT_DAMPING ** seen[document]
        seen[document] += 1
    return _best_first(damped)[:limit]


def with_cosines(hits: list[PassageHit], cosines: Mapping[PassageId, float]) -> list[PassageHit]:
    if not cosines:
        return hits
    return [replace(hit, cosine=cosines.get(PassageId(hit.revision, hit.position), 0)) for hit in hits]


def _indexed_terms(texts: Sequence[str]) -> list[list[str]]:
    # A title or a row of a table may be too short to show its language.
    surrounding = languages_of("\n".join(texts)[:_SAMPLE_CHARACTERS])
    return [_with_pairs(analyse(text, surrounding)) for text in texts]


def _with_pairs(found: Analysed) -> list[str]:
    pairs = (pair for words in (found.words, *found.stems.values()) for pair in _pairs(words))
    return [*found.terms, *pairs, *(start for stems in found.stems.values() for start in _beginnings(stems))]


def _beginnings(stems: Sequence[str]) -> list[str]:
    """In languages with many endings, these join the forms of a word that its stemmer leaves apart."""
    return [stem[:_BEGINNING] + "…" for stem in stems]


def _pairs(words: Sequence[str]) -> list[str]:
    """Neighbours as one term. The short terms of unspaced scripts already come paired."""
    spaced = [word for word in words if len(word) > 2 or word.isascii()]
    # No word holds a middle dot, and neither index splits at one.
    return [f"{first}·{second}" for first, second in pairwise(spaced)]


def _scaled(scores: Mapping[Scored, float]) -> dict[Scored, float]:
    best = max(scores.values(), default=0)
    return {key: score / best for key, score in scores.items() if score > 0}


def _best_first(scores: Mapping[PassageId, float]) -> list[tuple[PassageId, float]]:
    return sorted(scores.items(), key=lambda scored: (-scored[1], scored[0]))

"""The relevance of the passages that an index found."""

from collections.abc import Sequence

import numpy as np

from memsteward.domain import relevance
from memsteward.domain.analysis import LENGTH, counted_terms
from memsteward.domain.memory_relevance import word_counts
from memsteward.models.retrieval import Hit

# The best match is looked for among this many of the first passages.
LEADERS = 5
# Relevance falls with this power of the score.
_DECAY = 2
# A passage is about as many chances for a stray match as this many turns or memories.
_CHANCES_PER_WORD = 0.2
_LEAST_RELEVANCE = 0.01


def with_relevance(query: str, hits: Sequence[Hit], cosines: Sequence[float | None], found: int) -> list[Hit]:
    """The hits are best first. `found` passages matched at all, which stands for the size of the collection."""
    if not hits:
        return []
    texts = [counted_terms(f"{hit.title}\n{hit.section}\n{hit.text}") for hit in hits[:LEADERS]]
    lengths = np.array([text[LENGTH] for text in texts], np.float32)
    size = int(found * max(1, _CHANCES_PER_WORD * lengths.mean()))
    counts = np.minimum(word_counts(query, texts), 1)
    # The indexes do not tell how rare a word is, so all count alike.
    each = relevance.information(1, size)
    covered = relevance.coverage(counts.sum(axis=0) * each, len(counts) * each, lengths, size)
    guessed = relevance.cosine_from_words(covered)
    # A passage that is not among the nearest is far from the query, or has no vector yet.
    meaning = np.array(
        [guess if cosine is None else cosine or guess / 2 for cosine, guess in zip(cosines, guessed, strict=False)]
    )
    answered = max(float(relevance.relevance(relevance.match(meaning, covered).max(), size)), _LEAST_RELEVANCE)
    return [hit.model_copy(update={"relevance": answered * (hit.score / hits[0].score) ** _DECAY}) for hit in hits]

"""Puts any embedder's cosines on one scale, by trying it on a few sentences whose relations are known.

Models differ in two ways. Some give even unrelated texts a high cosine, because all their vectors share a direction,
and they differ in how far a real answer stands out. So a query loses the shared direction, and its cosines are
multiplied by a scale. The thresholds elsewhere are then those of all-MiniLM-L6-v2, whose scale is about 1.

A model that knows only English puts all texts of another language close together, whatever they say. The same questions
in ten other languages show such a model, and a query that is not in English then goes by its keywords alone.

A remote model's vectors of the probes are stored, so only one process pays for them.
If the probes fail, the model is used as it is and measured again a minute later.
"""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from memsteward.retrieval.arrays import Scores, unit
from memsteward.retrieval.sign_vectors import SIGN_COSINE
from memsteward.text.analysis import is_foreign

# Each statement answers its own question and none of the others.
PROBES = {
    "When does the night train to Vienna leave?": "The sleeper train for Vienna departs at a quarter past nine.",
    "Why did the bread not rise?": "My yeast was too old, so the bread dough stayed flat.",
    "How do I reset the router?": "Hold the button behind the router for ten seconds to restore its settings.",
    "Who repaired the roof?": "A builder from the village replaced the broken roof tiles last autumn.",
    "What is the interest on the loan?": "The bank charges four percent a year on our loan.",
    "Which instrument does her son play?": "Her son has had cello lessons since he was six.",
    "Where do penguins breed?": "Emperor penguins raise their chicks on the Antarctic sea ice.",
    "What helps against a sore knee?": "The doctor told me to rest the knee and cool it twice a day.",
    "Who won the chess final?": "After five hours the younger player took the chess title.",
    "How long is the notice period?": "Either side may end the contract with three months of notice.",
}
# The questions above, in their order.
TRANSLATED = (
    "Когда отправляется ночной поезд в Вену?",
    "Warum ist das Brot nicht aufgegangen?",
    "如何重置路由器？",
    "¿Quién arregló el tejado?",
    "ما هي الفائدة على القرض؟",
    "Oğlu hangi çalgıyı çalıyor?",
    "ペンギンはどこで繁殖しますか？",
    "Qu'est-ce qui soulage un genou douloureux ?",
    "शतरंज का फ़ाइनल किसने जीता?",
    "Jak długi jest okres wypowiedzenia?",
)
TEXTS = [*PROBES, *PROBES.values(), *TRANSLATED]
# What the reference model gives: the mean cosine of the answers, and the deviation of all the other pairs.
_ANSWER_COSINE, _UNRELATED_DEVIATION = 0.625, 0.054
_UNRELATED_SIGN_DEVIATION = 0.063
# A model whose answers stand out less than this has not understood the probes, and is taken as it is.
_LEAST_ANSWER_COSINE = 0.02
_LEAST_SHARED = 0.9
# A model knows English well if answers stand this many deviations out. One made for another language may not be.
_FLUENT_DEVIATIONS = 8
# It knows no other language if the translated questions keep less than this share of that lead.
_LEAST_KEPT_IN_TRANSLATION = 0.2
_OTHERS = ~np.eye(len(PROBES), dtype=np.bool_)


@dataclass(frozen=True)
class Calibration:
    # The directions that all vectors and all their signs share, or None for a model that could not be measured.
    shared: Scores | None = None
    scale: float = 1.0
    # The same for vectors of which only the signs are kept. They tell less the more the vectors share.
    sign_scale: float = 1.0
    knows_only_english: bool = False

    @classmethod
    def measure(cls, vectors: Sequence[Sequence[float]]) -> Self:
        """From the vectors of `TEXTS`."""
        questions, answers, translated = np.split(np.array(vectors, np.float32), 3)
        signs = unit(np.where(answers > 0, 1, -1).astype(np.float32))
        mean, mean_signs = answers.mean(axis=0), signs.mean(axis=0)
        # The mean of a few vectors is longer than what they really share, which their cosines show.
        squared = max(float((answers @ answers.T)[_OTHERS].mean()), _LEAST_SHARED * float(mean @ mean), 1e-9)
        shared = np.array([mean / math.sqrt(squared), _without(mean_signs, unit(mean)[None])])
        questions = _without(questions, shared)
        scale = _scale(questions @ answers.T, _UNRELATED_DEVIATION)
        if scale is None:
            return cls()
        sign_scale = _scale(questions @ signs.T / SIGN_COSINE, _UNRELATED_SIGN_DEVIATION) or scale
        knows_only_english = _only_english(questions @ answers.T, _without(translated, shared) @ answers.T)
        return cls(shared, scale, sign_scale, knows_only_english)

    def reads(self, query: str) -> bool:
        """Whether the model's vector of a query says anything about its meaning."""
        return not (self.knows_only_english and is_foreign(query))

    def direction(self, query: Sequence[float]) -> Sequence[float]:
        """The unit vector to search with."""
        if self.shared is None:
            return query
        vector = np.frombuffer(array("f", query), np.float32)
        rest = vector - self.shared.dot(vector).dot(self.shared)
        # Unlike a list, numpy reads this without converting each number again.
        return array("f", (rest / max(math.sqrt(rest.dot(rest)), 1e-9)).tobytes())


def _lead(cosines: Scores) -> float:
    """How far the answers stand out from the other statements."""
    return float(cosines.diagonal().mean() - cosines[_OTHERS].mean())


def _only_english(english: Scores, translated: Scores) -> bool:
    is_fluent = _lead(english) > _FLUENT_DEVIATIONS * float(english[_OTHERS].std())
    return is_fluent and _lead(translated) < _LEAST_KEPT_IN_TRANSLATION * _lead(english)


def _scale(cosines: Scores, usual_deviation: float) -> float | None:
    lead = _lead(cosines)
    if lead < _LEAST_ANSWER_COSINE:
        return None
    by_answers = _ANSWER_COSINE / lead
    # A noisy model is scaled down, so that chance does not pass for a match.
    by_noise = min(by_answers, usual_deviation / max(float(cosines[_OTHERS].std()), 1e-9))
    return float(by_answers**0.25 * by_noise**0.75)


def _without(vectors: Scores, shared: Scores) -> Scores:
    return unit(vectors - vectors @ shared.T @ shared)

"""Stand-ins for time, models and the outside world."""

import math
import zlib
from functools import lru_cache

import numpy as np

from memsteward.errors import UnavailableError
from memsteward.text.terms import terms

START = 1_800_000_000.0


@lru_cache(maxsize=20_000)
def _signs(word, dimensions):
    state, signs = zlib.crc32(word.encode()), []
    for _ in range(dimensions):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        signs.append(1.0 if state >> 63 else -1.0)
    return np.array(signs, np.float32)


class HashEmbedder:
    """`hash:<dimensions>`: texts are close when they share words, or words that SYNONYMS joins."""

    SYNONYMS = (("car", "automobil"), ("dog", "puppi"))

    def __init__(self, model):
        self.model, self.dimensions = model, int(model.partition(":")[2])
        self.down = False

    def embed(self, texts, purpose):
        if self.down:
            raise UnavailableError("The embedder is down.")
        return [self._vector(text) for text in texts]

    def _vector(self, text):
        meanings = (next((group[0] for group in self.SYNONYMS if term in group), term) for term in terms(text))
        vector = sum(_signs(meaning, self.dimensions) for meaning in list(meanings) or ["empty"]).tolist()
        length = math.hypot(*vector) or 1.0
        return [part / length for part in vector]


class ScriptedModel:
    """Answers with `reply`: a text, or a function of the instructions and the input."""

    model = "scripted"

    def __init__(self, reply):
        self.reply, self.inputs = reply, []

    def complete(self, instructions, text, max_tokens):
        self.inputs.append(text)
        return self.reply(instructions, text) if callable(self.reply) else self.reply


class Recorder:
    """The events and meter ports."""

    def __init__(self):
        self.events, self.metrics = [], []

    def publish(self, detail_type, detail):
        self.events.append((detail_type, dict(detail)))

    def record(self, name, value, unit):
        self.metrics.append((name, value))

    def flush(self):
        pass

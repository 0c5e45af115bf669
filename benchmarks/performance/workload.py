"""A deployment in this process, and seeded text to fill it with."""

import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, count
from pathlib import Path

import numpy as np

from tests.support.fakes import HashEmbedder, ScriptedModel
from tests.support.world import Caller, World, open_world

_random = random.Random(1)
_WORDS = ["".join(_random.choices("abcdefghiklmnoprstuvw", k=_random.randint(3, 9))) for _ in range(5000)]
# Zipf's law, as in real text.
_SUMS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_CHARACTERS = [chr(0x4E00 + number) for number in range(len(_WORDS))]
_idempotency_keys = count()


def sentence(words: int = 30) -> str:
    return " ".join(_random.choices(_WORDS, cum_weights=_SUMS, k=words)) + "."


def chinese(characters: int) -> str:
    return "".join(_random.choices(_CHARACTERS, cum_weights=_SUMS, k=characters))


class _Embedder(HashEmbedder):
    """It keeps each word's vector, since a remote model's work is no part of the function's processor time."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._of_word = cache(lambda word: np.array(HashEmbedder._vector(self, word)))

    def _vector(self, text: str) -> list[float]:
        vector = np.sum([self._of_word(word.strip(".:")) for word in text.split() or [""]], axis=0)
        return (vector / (np.linalg.norm(vector) or 1)).tolist()


@contextmanager
def deployment(embedder: str = "hash:512") -> Iterator[World]:
    """As the stack's defaults: vectors of 512 dimensions, and a model that writes the summaries."""
    with tempfile.TemporaryDirectory() as folder, open_world(Path(folder) / "data", embedder=embedder) as world:
        world.backend.language_model = ScriptedModel(lambda *_: sentence(150))
        world.backend.open_embedder = cache(lambda spec: None if spec == "none" else _Embedder(spec))
        yield world


def append(caller: Caller, session: str) -> None:
    turns = [{"role": "user", "content": sentence()}]
    caller.post(f"/v1/sessions/{session}/turns", {"turns": turns}, {"Idempotency-Key": str(next(_idempotency_keys))})


def converse(world: World, caller: Caller, session: str, turns: int) -> None:
    for start in range(0, turns, 50):
        roles = ["user", "assistant"] * 25
        batch = [{"role": role, "content": sentence()} for role in roles[: turns - start]]
        caller.post(f"/v1/sessions/{session}/turns", {"turns": batch})
    world.settle()


def typical_user(world: World, name: str) -> Caller:
    """100 memories, a fifth of them preferences, and a session of 200 turns in a project."""
    caller = world.user(name, consent=False)
    caller.put("/v1/consent", {"memories": True})
    caller.put("/v1/sessions/s", {"goal": sentence(12), "project": "web"})
    for number in range(100):
        caller.remember(f"key{number}", sentence(12), kind="fact" if number % 5 else "preference")
    converse(world, caller, "s", 200)
    return caller


def shared_content(world: World) -> None:
    world.owner.remember("policy", sentence(), "org", mandatory=True)
    world.owner.remember("standard", sentence(), "project:web")
    for number in range(20):
        world.owner.publish(f"doc{number}", "\n\n".join(sentence(80) for _ in range(4)))
    world.settle()

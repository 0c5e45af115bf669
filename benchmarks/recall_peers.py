"""Mem0 and LangGraph's SqliteStore, each in a process of its own, from an environment under build/.

Both run with telemetry off, and are handed our vectors. Mem0 has `infer=False`, local Qdrant, BM25 with spaCy's stop
list, `top_k=200` and its default threshold; other settings may suit it better. SqliteStore has vectors only.
Mem0 needs micromamba for its spaCy model, and SqliteStore a Python that can load SQLite extensions.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.recall_data import BUILD, TOP, Memory, TurnId, holds
from benchmarks.recall_vectors import CachedEmbedder
from memsteward.retrieval.episodes.entries import embedded_part
from memsteward.text.tokens import estimate

ENVIRONMENT, SPACY_MODEL = BUILD / "recall-peers", BUILD / "recall-spacy-model"
PACKAGES = ["mem0ai==2.2.1", "langgraph-checkpoint-sqlite==3.1.2", "fastembed", "orjson", "spacy>=3.8,<3.9"]
# More hits than the largest budget holds.
_DEEP = 200
SETTINGS = {
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONPATH": str(SPACY_MODEL),
}


def _python_with_sqlite_extensions() -> str:
    probe = "import sqlite3; sqlite3.Connection.enable_load_extension"
    for python in filter(shutil.which, (sys.executable, "/usr/bin/python3", "python3")):
        if subprocess.run([python, "-c", probe], capture_output=True).returncode == 0:
            return python
    raise SystemExit("SqliteStore needs a Python that can load SQLite extensions. Install one or use --peers.")


def _install(name: str) -> Path:
    python, uv = ENVIRONMENT / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", _python_with_sqlite_extensions(), ENVIRONMENT], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *PACKAGES], check=True)
    if name == "Mem0" and not any(SPACY_MODEL.rglob("en_core_web_sm")):
        if not shutil.which("micromamba"):
            raise SystemExit("Mem0 needs spaCy's English model, installed with micromamba. Or use --peers.")
        create = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "--prefix", str(SPACY_MODEL)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, "spacy-model-en_core_web_sm=3.8"], check=True)
    return python


class Peer:
    """A peer has no contexts, so its ranked hits are packed into the budget here, each on one plain line."""

    def __init__(
        self, start: Callable[[], subprocess.Popen[str]], embedder: CachedEmbedder, rankings: dict[str, list[str]]
    ) -> None:
        self._start, self._embedder, self._rankings = start, embedder, rankings
        self._tokens: dict[tuple[str, str], int] = {}
        self._texts: dict[tuple[str, str], str] = {}
        # A user's texts are sent with the first question whose answer is not among the `rankings`.
        self._unsent: dict[str, list[tuple[str, str]]] = {}

    def load(self, conversation: dict[str, Any]) -> None:
        for session in conversation["sessions"]:
            for seq, turn in enumerate(session["turns"], 1):
                # The peers know nothing of speakers, so the name goes into the text.
                text = f"{turn['name']}: {turn['content']}" if turn.get("name") else turn["content"]
                self._add(conversation["user"], json.dumps([session["id"], seq]), text, turn.get("occurred_at"))

    def load_memories(self, user: str, memories: Sequence[Memory]) -> None:
        for memory in memories:
            self._add(user, memory.key, memory.value, memory.valid_from)

    def search(self, user: str, query: str) -> tuple[list[TurnId], float]:
        keys, seconds = self._search(user, query, TOP)
        return _turns(keys), seconds

    def find(self, user: str, query: str) -> list[TurnId]:
        return _turns(self.search_memories(user, query))

    def context(self, user: str, query: str, budget: int) -> list[TurnId]:
        return _turns(list(self.memory_context(user, query, budget)))

    def search_memories(self, user: str, query: str) -> list[str]:
        return self._ranking(user, query)[:TOP]

    def memory_context(self, user: str, query: str, budget: int) -> dict[str, int]:
        packed = {}
        for key in self._ranking(user, query):
            if (tokens := self._tokens[user, key]) <= budget:
                packed[key], budget = tokens, budget - tokens
        return packed

    def prompt(self, user: str, query: str, budget: int) -> str:
        return "\n".join(self._texts[user, key] for key in self.memory_context(user, query, budget))

    def turns_found(self, user: str, query: str) -> dict[TurnId, str]:
        return {turn: self._texts[user, json.dumps(turn)] for turn in self.find(user, query)}

    def forget_phrase(self, user: str, phrase: str) -> None:
        """A peer has no such call, so this searches for the phrase and deletes the top hits that hold it."""
        for key in self.search_memories(user, phrase):
            if holds(self._texts[user, key], phrase):
                self._delete(user, key)

    def forget_memory(self, user: str, value: str, source: TurnId | None = None) -> set[TurnId]:
        """A peer has no citations, so the cited turn is deleted for it."""
        self._add(user, "forgotten", value, None)
        self._delete(user, "forgotten")
        if source and (user, json.dumps(source)) in self._texts:
            self._delete(user, json.dumps(source))
        return {source} if source else set()

    def undone_afterwards(self) -> AbstractContextManager[None]:
        """Deleting a memory without a source leaves a peer as it was."""
        return nullcontext()

    def _delete(self, user: str, key: str) -> None:
        self._send_texts(user)
        self._ask("delete", user, key)
        del self._texts[user, key]
        self._rankings.clear()

    def _send_texts(self, user: str) -> None:
        for key, text in self._unsent.pop(user, ()):
            self._ask("add", user, key, text)

    def _add(self, user: str, key: str, text: str, time: str | None) -> None:
        self._texts[user, key] = text
        self._tokens[user, key] = estimate(f"{time[:10]} {text}\n" if time else f"{text}\n")
        self._unsent.setdefault(user, []).append((key, text))

    def _ranking(self, user: str, query: str) -> list[str]:
        return self._search(user, query, _DEEP)[0]

    def _search(self, user: str, query: str, limit: int) -> tuple[list[str], float]:
        """A ranking that was kept took no time."""
        if (asked := json.dumps([user, query, limit])) in self._rankings:
            return self._rankings[asked], 0
        self._send_texts(user)
        self._rankings[asked], seconds = self._ask("search", user, limit, query.strip())
        return self._rankings[asked], seconds

    def _ask(self, name: str, *arguments: Any) -> Any:
        (vector,) = self._embedder.embed([embedded_part(arguments[-1])], "passage")
        process = self._start()
        print(json.dumps({"name": name, "arguments": arguments, "vector": vector}), file=process.stdin, flush=True)
        if not (process.stdout and (answer := process.stdout.readline())):
            raise SystemExit("A peer failed; its error is above.")
        return json.loads(answer)


def _turns(keys: Sequence[str]) -> list[TurnId]:
    return [(session, seq) for session, seq in map(json.loads, keys)]


@contextmanager
def peer(name: str, embedder: CachedEmbedder, keep: Path | None = None) -> Iterator[Peer]:
    """`keep` is a file for its rankings, with which a later run need not start the peer at all."""
    rankings = json.loads(keep.read_text()) if keep and keep.exists() else {}
    with ExitStack() as stack:

        @cache
        def start() -> subprocess.Popen[str]:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            command: list[str | Path] = [
                _install(name),
                Path(__file__).with_name("recall_peer_runner.py"),
                name,
                folder,
            ]
            settings = {**os.environ, **SETTINGS, "MEM0_DIR": folder}
            process = subprocess.Popen(command, env=settings, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            return stack.enter_context(process)

        yield Peer(start, embedder, rankings)
    if keep:
        keep.parent.mkdir(parents=True, exist_ok=True)
        keep.write_text(json.dumps(rankings))

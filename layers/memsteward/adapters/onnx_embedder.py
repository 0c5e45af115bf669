"""Sentence embeddings from a small ONNX model on this machine."""

import atexit
import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import numpy as np

from memsteward.domain.sequences import batched
from memsteward.environment import tracing
from memsteward.errors import UnavailableError

# Sentence-transformer models of this size were trained on no more.
_MAX_WORD_PIECES = 256
# The tokenizer reads all it is given before it truncates.
_MAX_CHARACTERS = 16 * _MAX_WORD_PIECES
# On a processor, larger batches lose more to padding than they gain.
_BATCH_SIZE = 2
_RETRY_SECONDS = 300
_WEIGHTS, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"


class _NativeCalls:
    """Python ends daemon threads where they stand, which aborts the process if one is inside the runtime."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running, self._is_ending = 0, False

    def __enter__(self) -> None:
        with self._changed:
            # A daemon thread that comes too late stays here until the process has ended.
            while self._is_ending and threading.current_thread().daemon:
                self._changed.wait()
            self._running += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._running -= 1
            self._changed.notify_all()

    def finish(self) -> None:
        with self._changed:
            self._is_ending = True
            self._changed.wait_for(lambda: self._running == 0)


_NATIVE_CALLS = _NativeCalls()
atexit.register(_NATIVE_CALLS.finish)


class OnnxEmbedder:
    """`source` is a Hugging Face repository, or a folder with `tokenizer.json` and `model.onnx`."""

    def __init__(self, source: str, count: Callable[[], None] = lambda: None) -> None:
        """`count` is told of each run of the model."""
        self._source, self._count = source, count
        self._lock = threading.Lock()
        self._passages_turn = threading.Lock()
        self._encoder: _Encoder | None = None
        self._failure = ""
        self._retry_at = float("-inf")

    @property
    def model(self) -> str:
        return f"onnx:{self._source}"

    @tracing.span("embeddings", "CLIENT")
    def embed(self, texts: Sequence[str], purpose: Literal["query", "passage"]) -> list[list[float]]:
        if not texts:
            return []
        encoder = self._loaded()
        # A batch is padded to its longest text, so texts of like length go together.
        order = sorted(range(len(texts)), key=lambda number: len(texts[number]))
        vectors: dict[int, list[float]] = {}
        for batch in batched(order, _BATCH_SIZE):
            # One batch already uses every core. So jobs take turns, and a query never waits for them.
            with self._passages_turn if purpose == "passage" else nullcontext(), _NATIVE_CALLS:
                vectors.update(zip(batch, encoder.encode([texts[number] for number in batch]), strict=True))
            self._count()
        return [vectors[number] for number in range(len(texts))]

    def _loaded(self) -> "_Encoder":
        with self._lock:
            if self._encoder is None and time.monotonic() >= self._retry_at:
                try:
                    files = _model_files(self._source)
                    with _NATIVE_CALLS:
                        self._encoder = _Encoder(*files)
                # The hub, the tokenizer and the runtime share no narrower base class.
                except Exception as error:
                    self._failure = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
            if self._encoder is None:
                raise UnavailableError(f"The embedding model {self._source} could not be loaded ({self._failure}).")
            return self._encoder


class _Encoder:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Idle workers would otherwise spin on the cores that serve requests.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        # Set in the definition, because tokenizers 0.x and 1.x have different calls for this.
        definition = json.loads(tokenizer.read_bytes())
        truncation = {
            "max_length": _MAX_WORD_PIECES,
            "strategy": "LongestFirst",
            "direction": "Right",
            "stride": 0,
        }
        loaded: Any = Tokenizer.from_str(json.dumps({**definition, "truncation": truncation, "padding": None}))
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded

    def encode(self, texts: Sequence[str]) -> list[list[float]]:
        # The tokenizer refuses lone surrogates.
        readable = [text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        pieces = [self._tokenizer.encode(text).ids for text in readable]
        ids, mask = np.zeros((2, len(pieces), max(map(len, pieces))), dtype=np.int64)
        for row, found in enumerate(pieces):
            ids[row, : len(found)], mask[row, : len(found)] = found, 1
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        inputs = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
        pooled = (self._session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(axis=1)
        vectors: list[list[float]] = (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).tolist()
        return vectors


def _model_files(source: str) -> tuple[Path, Path]:
    folder = Path(source).expanduser()
    if not (folder.is_dir() or folder.is_absolute() or source.startswith(".")):
        return _from_hub(source, _WEIGHTS), _from_hub(source, _TOKENIZER)
    weights = folder / _WEIGHTS if (folder / _WEIGHTS).exists() else folder / "model.onnx"
    for file in (weights, folder / _TOKENIZER):
        if not file.is_file():
            raise FileNotFoundError(f"{file} is missing")
    return weights, folder / _TOKENIZER


def _from_hub(repository: str, name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))

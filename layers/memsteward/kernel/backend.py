"""Everything a use case may touch outside itself. The wiring module makes one for each application."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from memsteward import ports
from memsteward.domain.items import Item
from memsteward.errors import UnavailableError
from memsteward.kernel.tally import Tally
from memsteward.kernel.usage import Usage
from memsteward.limits import MB


class WarmCache:
    """What a warm process keeps between requests. Its users check each entry against the table."""

    def __init__(self, most_bytes: int = 192 * MB) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(most_bytes, getsizeof=lambda e: e[1])
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: object, size_bytes: int) -> None:
        with self._lock:
            self._entries[key] = (value, min(size_bytes, int(self._entries.maxsize)))

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()


@dataclass
class Backend:
    # The packages whose declarations say what is stored; see `registry`.
    features: tuple[str, ...]
    table: ports.Table
    queue: ports.JobQueue
    workflow: ports.ErasureWorkflow
    events: ports.Events
    signer: ports.Signer
    meter: ports.Meter
    # The embedder of a new deployment; afterwards the index state says which one serves.
    default_embedder: str
    open_embedder: Callable[[str], ports.Embedder | None]
    # None when the deployment has no document search.
    open_index: Callable[[str], ports.DocumentIndex] | None
    language_model: ports.LanguageModel | None = None
    token_verifier: ports.TokenVerifier | None = None
    # Where MCP clients are sent to sign in, if anywhere.
    oidc_issuer: str = ""
    backup_days: int = 0
    # On AWS, where the index is, or empty if there is none. A local server follows its flags in its own way.
    search_endpoint: str | None = None
    # Whether the index sleeps when idle, so that the table has to answer for it.
    index_sleeps: bool = False
    # The requests a minute that a remote embedder allows; 0 for no limit.
    embedding_quota: int = 0
    clock: Callable[[], float] = time.time
    cache: WarmCache = field(default_factory=WarmCache)
    # Audit entries of reads that were answered while a local disk was full.
    unwritten_audit: list[Item] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    # Where the sweep finds what the tally does not keep.
    usage_log: ports.UsageLog | None = None
    # Told of each finished request and job, where metrics are served.
    on_usage: Callable[[Usage], None] | None = None

    def note_usage(self, used: Usage) -> None:
        if used.tenant and used.counts:
            self.tally.add(used.tenant, self.now(), used.counts)
        if self.on_usage:
            self.on_usage(used)

    def require_index(self, name: str) -> ports.DocumentIndex:
        """One that is known to hold passages."""
        if self.open_index is None:
            raise UnavailableError("Passages are in a search index that this deployment is no longer configured for.")
        return self.open_index(name)

    def now(self) -> float:
        return int(self.clock() * 1000) / 1000

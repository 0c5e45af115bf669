"""Which document index and embedder serve. Changing either is a migration, so the choice is stored."""

import hashlib
from typing import Literal, NamedTuple

from memsteward.domain.items import Key
from memsteward.kernel.backend import Backend
from memsteward.kernel.records import Record, Stored, load
from memsteward.ports import Embedder

INDEX_STATE_KEY = Key("control", "deployment", "indexes")


class IndexSpace(NamedTuple):
    name: str
    embedder: str


class CanaryScore(NamedTuple):
    """How many canary queries were asked, and for how many each index found an expected document."""

    queries: int = 0
    active: int = 0
    standby: int = 0

    @property
    def passed(self) -> bool:
        """Two models never rank quite alike, so the new index may lose one query in ten."""
        return self.queries == 0 or (self.standby > 0 and self.standby >= self.active - self.queries // 10)


class IndexState(Record):
    KIND = "index_state"

    active: IndexSpace
    # During a migration, the other index. It gets every write and deletion, and serves nothing.
    standby: IndexSpace | None = None
    # Whether the standby is still filling, is full, or is the index that served before a promotion.
    phase: Literal["building", "built", "promoted"] = "building"
    verdict: CanaryScore | None = None
    # Begun by a local server whose flags changed, and not by an operator.
    automatic: bool = False
    # No longer written to. Each is named here until it is seen to be gone, so that erasure still covers it.
    retired: tuple[IndexSpace, ...] = ()

    @property
    def live(self) -> list[IndexSpace]:
        """The indexes that are written to."""
        return [self.active, self.standby] if self.standby else [self.active]

    @property
    def spaces(self) -> list[IndexSpace]:
        """Every index that may hold passages."""
        return [*self.live, *self.retired]


def load_index_state(backend: Backend) -> tuple[IndexState, Stored[IndexState] | None]:
    """The state in force, and its item. The first document to be indexed stores the default."""
    if stored := load(backend.table, IndexState, INDEX_STATE_KEY):
        return stored.record, stored
    name = "passages-" + hashlib.sha256(backend.default_embedder.encode()).hexdigest()[:8]
    return IndexState(active=IndexSpace(name, backend.default_embedder)), None


def index_state(backend: Backend) -> IndexState:
    state, _ = load_index_state(backend)
    return state


def active_embedder(backend: Backend) -> Embedder | None:
    return backend.open_embedder(index_state(backend).active.embedder)


def embeds(backend: Backend) -> bool:
    """Whether it is worth asking for vectors; it costs no read, so a write can ask."""
    return backend.default_embedder != "none"

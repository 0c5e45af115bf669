"""Where each of a data folder's indexes lies.

After `--opensearch-url` has changed, the old index must still be reached: it serves until the new one is
complete, and erasure must cover it until it is dropped.
"""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from memsteward.kernel.backend import Backend
from memsteward.kernel.indexes import load_index_state
from memsteward.local.folder_index import FolderIndex
from memsteward.ports import DocumentIndex
from memsteward.runtime import wiring
from memsteward.runtime.settings import Settings

HOMES_FILE = "index-homes.json"


class Home(NamedTuple):
    search_kind: str
    search_url: str

    @classmethod
    def of(cls, settings: Settings) -> "Home":
        return cls(settings.search_kind, "" if settings.search_kind == "embedded" else settings.search_url.rstrip("/"))


class Homes(BaseModel):
    # Where new indexes are made, and where every index lies that `elsewhere` does not name.
    current: Home
    elsewhere: dict[str, Home] = {}

    @classmethod
    def read(cls, data_dir: Path, settings: Settings) -> "Homes":
        file = data_dir / HOMES_FILE
        return cls.model_validate_json(file.read_bytes()) if file.exists() else cls(current=Home.of(settings))

    def moved_to(self, home: Home, indexes: Iterable[str]) -> "Homes":
        """The existing `indexes` stay where they are."""
        places = {name: self.elsewhere.get(name, self.current) for name in indexes}
        return Homes(current=home, elsewhere={name: place for name, place in places.items() if place != home})


class FolderIndexes:
    """Opens each index once, so that every thread shares its write lock."""

    def __init__(self, backend: Backend, data_dir: Path, settings: Settings) -> None:
        self._backend, self._data_dir, self._settings = backend, data_dir, settings
        self._lock = threading.Lock()
        self._opened: dict[str, DocumentIndex] = {}

    def __call__(self, name: str) -> DocumentIndex:
        with self._lock:
            if name not in self._opened:
                self._opened[name] = self._open(name)
            return self._opened[name]

    def _open(self, name: str) -> DocumentIndex:
        homes = Homes.read(self._data_dir, self._settings)
        at_home = self._settings.model_copy(update=homes.elsewhere.get(name, homes.current)._asdict())
        remote = wiring.opensearch_indexes(at_home)
        # An index that was named while search was off has no home yet, and begins in the folder.
        return remote(name) if remote else FolderIndex(self._backend, self._data_dir, name)

    def repair(self) -> None:
        """Queue for indexing whatever the live indexes in the folder have lost."""
        state, stored = load_index_state(self._backend)
        for space in state.live if stored else ():
            if isinstance(index := self(space.name), FolderIndex):
                index.repair()

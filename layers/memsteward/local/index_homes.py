"""Where each of a data folder's indexes lies.

After `--opensearch-url` has changed, the old index must still be reached: it serves until the new one is
complete, and erasure must cover it until it is dropped.
"""

import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from memsteward.local.folder_index import FolderIndex
from memsteward.ports import DocumentIndex
from memsteward.runtime import wiring
from memsteward.runtime.settings import Settings
from memsteward.services.backend import Backend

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


def index_opener(backend: Backend, data_dir: Path, settings: Settings) -> Callable[[str], DocumentIndex]:
    lock = threading.Lock()

    @cache
    def open_index(name: str) -> DocumentIndex:
        homes = Homes.read(data_dir, settings)
        at_home = settings.model_copy(update=homes.elsewhere.get(name, homes.current)._asdict())
        if at_home.search_kind == "embedded":
            return FolderIndex(backend, data_dir, name)
        opener = wiring.document_indexes(at_home, data_dir)
        assert opener
        return opener(name)

    def open_once(name: str) -> DocumentIndex:
        # `cache` alone lets two threads each make their own, and an index's write lock must be shared.
        with lock:
            return open_index(name)

    return open_once

"""Strands' storage of bytes under keys, which `SnapshotSessionManager` writes to."""

import builtins
from asyncio import to_thread

from strands.storage import Storage

from memsteward.client import Memsteward
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._support import blocking

_NAMESPACE = "storage"


def _tidy(key: str) -> str:
    """Strands' own storages ignore doubled and outer slashes."""
    return "/".join(step for step in key.split("/") if step)


class MemstewardStorage(Storage):
    """Keeps everything in one session of the client's user, to expire and be erased with it.

    Pass it as the `storage` of a `SnapshotSessionManager`. A snapshot is opaque, so it makes no turns.
    """

    def __init__(self, client: Memsteward, session_id: str) -> None:
        self._saved = Checkpoints(blocking(client), session_id, "strands")

    async def write(self, key: str, data: bytes) -> None:
        await to_thread(self._saved.put, _NAMESPACE, _tidy(key), [data])

    async def read(self, key: str) -> bytes | None:
        return await to_thread(self._saved.read, _NAMESPACE, _tidy(key))

    async def delete(self, key: str) -> None:
        await to_thread(self._saved.delete, [(_NAMESPACE, _tidy(key))])

    async def list(self, query: str = "") -> builtins.list[str]:
        prefix = _tidy(query)
        prefix += "/" if prefix and query.endswith("/") else ""
        entries = self._saved.search(namespace=_NAMESPACE, include_data=False, limit=1000)
        return await to_thread(lambda: sorted(entry.id for entry in entries if entry.id.startswith(prefix)))

"""LangGraph's checkpointer."""

import copy
from asyncio import to_thread
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from memsteward.client import Memsteward
from memsteward.errors import NotFoundError
from memsteward.integrations._checkpoints import Checkpoints
from memsteward.integrations._support import blocking
from memsteward.integrations.langgraph.owner import Owner
from memsteward.integrations.langgraph.threads import Thread
from memsteward.models.checkpoints import Checkpoint as Saved
from memsteward.models.common import DEFAULT_LIMIT

_MOST_NOTED = 100_000


class MemstewardSaver(BaseCheckpointSaver[int]):
    """Keeps each thread in the user's session of the same id, to expire and be erased with it.

    The user is the client's or, with `user_key`, the one under that key in each run's `configurable`.

    - `delete_thread` deletes the session. It, `prune`, `copy_thread` and `delete_for_runs` carry no config, so with
      `user_key` call them on `for_user(user)`. So does `get_state(config, subgraphs=True)`, on
      `graph.copy({"checkpointer": saver.for_user(user)})`.
    - A channel's value over 16 KB is stored as blobs, and not sent again while it stays the same. A checkpoint holds
      up to 500 blobs of 1 MB.
    - With `serde=EncryptedSerializer(...)`, ids and the channel names of writes stay readable, and large values are
      stored again at each step.
    - `DeltaChannel` works, at one request for each ancestor that LangGraph replays. `prune` keeps those ancestors,
      and `delete_for_runs` does not. `TranscriptChannel` is not supported.
    """

    def __init__(
        self, client: Memsteward, *, user_key: str | None = None, serde: SerializerProtocol | None = None
    ) -> None:
        super().__init__(serde=serde)
        self._owner = Owner(blocking(client), user_key)
        # The threads that were last seen to have a session, by user and id. A write to one does not create it again.
        self._living: set[tuple[str | None, str]] = set()

    def for_user(self, user: str) -> Self:
        """For the methods that take no config, such as `delete_thread`."""
        other = copy.copy(self)
        other._owner = self._owner.for_user(user)
        return other

    def _thread(self, thread_id: object, config: RunnableConfig | None = None) -> Thread:
        client = self._owner.client_for(config)
        is_living = (client.user, str(thread_id)) in self._living
        saved = Checkpoints(client, str(thread_id), "langgraph", creates_session=not is_living)
        return Thread(saved, self.serde, self._owner.mention(client))

    def _note(self, thread: Thread, *, is_living: bool) -> None:
        name = (thread.saved.client.user, thread.saved.session_id)
        if len(self._living) >= _MOST_NOTED:
            self._living.clear()
        if is_living:
            self._living.add(name)
        else:
            self._living.discard(name)

    def _place(self, config: RunnableConfig) -> tuple[Thread, str]:
        given = config["configurable"]
        return self._thread(given["thread_id"], config), given.get("checkpoint_ns") or ""

    def _all_threads(self, config: RunnableConfig | None = None) -> Iterator[Thread]:
        client = self._owner.client_for(config)
        return (self._thread(session.id, config) for session in client.paginate(client.list_sessions))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace = self._place(config)
        saved = thread.saved.get(namespace, get_checkpoint_id(config) or None)
        if saved or not namespace:
            self._note(thread, is_living=saved is not None)
        return thread.restore(saved) if saved else None

    def _candidates(
        self, config: RunnableConfig | None, before: str | None, page: int
    ) -> Iterator[tuple[Thread, Saved]]:
        given = (config or {}).get("configurable") or {}
        namespace, only = given.get("checkpoint_ns"), given.get("checkpoint_id")
        for thread in [self._thread(given["thread_id"], config)] if "thread_id" in given else self._all_threads(config):
            if only and namespace is not None:
                one = thread.saved.get(namespace, only)
                yield from [(thread, one)] if one and (before is None or one.id < before) else ()
            else:
                found = thread.saved.search(namespace=namespace, before=before, limit=page)
                yield from ((thread, saved) for saved in found if not only or saved.id == only)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Without a thread, all of the user's threads, one after another."""

        def admits(metadata: dict[str, Any]) -> bool:
            return all(metadata.get(name) == wanted for name, wanted in (filter or {}).items())

        page = DEFAULT_LIMIT if filter or limit is None else max(1, min(limit, DEFAULT_LIMIT))
        candidates = self._candidates(config, (before and get_checkpoint_id(before)) or None, page)
        found = (thread.restore(saved) for thread, saved in candidates if not filter or admits(thread.metadata(saved)))
        return islice(found, None if limit is None else max(0, limit))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace = self._place(config)
        parent_id = get_checkpoint_id(config) or None
        thread.put(namespace, parent_id, checkpoint, get_checkpoint_metadata(config, metadata), new_versions)
        self._note(thread, is_living=True)
        return thread.config(namespace, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        thread, namespace = self._place(config)
        thread.put_writes(namespace, config["configurable"]["checkpoint_id"], writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        """Deletes the session, with anything else in it."""
        self._note(self._thread(thread_id), is_living=False)
        with suppress(NotFoundError):
            self._owner.client_for(None).delete_session(str(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Looks through all of the user's threads."""
        for thread in self._all_threads() if run_ids else ():
            thread.delete_runs({str(run_id) for run_id in run_ids})

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        self._note(self._thread(target_thread_id), is_living=False)
        self._thread(source_thread_id).copy_to(self._thread(target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """`keep_latest` also keeps the ancestors that a DeltaChannel is rebuilt from."""
        if strategy not in ("keep_latest", "delete"):
            raise ValueError("strategy must be 'keep_latest' or 'delete'.")
        for thread_id in thread_ids:
            if strategy == "delete":
                self.delete_thread(thread_id)
            else:
                self._thread(thread_id).keep_latest()

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await to_thread(self.get_tuple, config)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while (one := await to_thread(lambda: next(found, None))) is not None:
            yield one

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await to_thread(self.delete_thread, thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await to_thread(self.delete_for_runs, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await to_thread(self.prune, thread_ids, strategy=strategy)

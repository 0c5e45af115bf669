"""A framework's own state within a session. `data` is sent as bytes or base64, and is base64 in the answers."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memsteward.client.base import Base, IfMatch, Once
from memsteward.client.encoding import given, with_base64
from memsteward.client.plans import Plan, operation
from memsteward.models.checkpoints import Blob, BlobReference, Checkpoint, CheckpointName, CheckpointWrite
from memsteward.models.common import Listing


class Checkpoints(Base):
    @operation
    def put_checkpoint(
        self,
        session_id: str,
        framework: str,
        checkpoint_id: str,
        data: bytes | str,
        *,
        namespace: str = "",
        parent_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        blobs: Sequence[str] = (),
        **options: Unpack[IfMatch],
    ) -> Plan[None]:
        """Save or replace a checkpoint, renewing the session or creating it."""
        body = given(framework=framework, namespace=namespace, id=checkpoint_id, data=with_base64(data))
        body |= given(parent_id=parent_id, metadata=metadata, blobs=blobs)
        return self._send("put_checkpoint", session_id, body=body, options=options)

    @operation
    def get_checkpoint(
        self, session_id: str, framework: str, checkpoint_id: str | None = None, *, namespace: str = ""
    ) -> Plan[Checkpoint]:
        """Read a checkpoint with its writes; without an id, the one with the greatest."""
        body = given(framework=framework, namespace=namespace, id=checkpoint_id)
        return self._ask(Checkpoint, "get_checkpoint", session_id, body=body)

    @operation
    def list_checkpoints(
        self,
        session_id: str,
        framework: str,
        *,
        namespace: str | None = None,
        before: str | None = None,
        include_data: bool = True,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Plan[Listing[Checkpoint]]:
        """A page of checkpoints, greatest id first."""
        body = given(framework=framework, namespace=namespace, before=before, include_data=include_data)
        body |= given(limit=limit, cursor=cursor)
        return self._ask(Listing[Checkpoint], "list_checkpoints", session_id, body=body)

    @operation
    def delete_checkpoints(
        self,
        session_id: str,
        framework: str,
        checkpoints: Sequence[CheckpointName | Mapping[str, str]],
        **options: Unpack[Once],
    ) -> Plan[None]:
        """Delete checkpoints with their writes, and the blobs that nothing else names."""
        body = {"framework": framework, "checkpoints": checkpoints}
        return self._send("delete_checkpoints", session_id, body=body, options=options)

    @operation
    def append_checkpoint_write(
        self,
        session_id: str,
        framework: str,
        checkpoint_id: str,
        data: bytes | str,
        *,
        namespace: str = "",
        blobs: Sequence[str] = (),
        **options: Unpack[IfMatch],
    ) -> Plan[None]:
        """Record work done since a checkpoint."""
        body = given(framework=framework, namespace=namespace, id=checkpoint_id, data=with_base64(data), blobs=blobs)
        return self._send("append_checkpoint_write", session_id, body=body, options=options)

    @operation
    def list_checkpoint_writes(
        self,
        session_id: str,
        framework: str,
        checkpoint_id: str,
        *,
        namespace: str = "",
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Plan[Listing[CheckpointWrite]]:
        """A page of a checkpoint's writes, oldest first."""
        body = given(framework=framework, namespace=namespace, id=checkpoint_id, limit=limit, cursor=cursor)
        return self._ask(Listing[CheckpointWrite], "list_checkpoint_writes", session_id, body=body)

    @operation
    def put_blob(self, session_id: str, data: bytes | str, **options: Unpack[IfMatch]) -> Plan[BlobReference]:
        """Store bytes that checkpoints can then name by their digest."""
        body = {"data": with_base64(data)}
        return self._ask(BlobReference, "put_blob", session_id, body=body, options=options)

    @operation
    def get_blob(self, session_id: str, digest: str) -> Plan[Blob]:
        return self._ask(Blob, "get_blob", session_id, body={"digest": digest})

"""One framework's checkpoints in one session, as lists of byte strings of any size.

`data` holds a line of JSON and then the small parts. For each part, that line gives its length, or the
digests of the blobs into which it was cut.
"""

import base64
import hashlib
import io
import json
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memsteward.client import Memsteward
from memsteward.domain.sequences import batched
from memsteward.errors import ConflictError, ErasureInProgressError, NotFoundError, TooLargeError, VersionConflictError
from memsteward.limits import KB
from memsteward.models.checkpoints import BLOBS, CHECKPOINTS_PER_DELETE, DATA_BYTES, Checkpoint, CheckpointWrite

# A larger part is worth a request of its own, because it need not be sent again while it stays the same.
_SMALL_PART_BYTES = 16 * KB
_INLINE_BYTES = 768 * KB


class _Parcel:
    def __init__(self, parts: Sequence[bytes], unchanged: Container[int]) -> None:
        self.blobs: dict[str, bytes] = {}
        self.new: set[str] = set()
        layout: list[int | list[str]] = []
        inline = io.BytesIO()
        for place, part in enumerate(parts):
            if len(part) <= min(_SMALL_PART_BYTES, _INLINE_BYTES - inline.tell()):
                layout.append(inline.write(part))
                continue
            pieces = [part[start : start + DATA_BYTES] for start in range(0, len(part), DATA_BYTES)]
            digests = [hashlib.sha256(piece).hexdigest() for piece in pieces]
            layout.append(digests)
            self.blobs.update(zip(digests, pieces, strict=True))
            self.new.update(() if place in unchanged else digests)
        if len(self.blobs) > BLOBS:
            raise TooLargeError(f"The state needs {len(self.blobs)} blobs of up to 1 MB; the limit is {BLOBS}.")
        self.data = json.dumps(layout).encode() + b"\n" + inline.getvalue()


@dataclass(frozen=True)
class Checkpoints:
    client: Memsteward
    session_id: str
    framework: str
    # If false, nothing is written once the session has gone, so that a run under way cannot bring it back.
    creates_session: bool = True

    def _send(self, save: Callable[..., None], name: str, parcel: _Parcel, **fields: Any) -> None:
        if_match = None if self.creates_session else "*"
        fields |= {"blobs": list(parcel.blobs), "if_match": if_match}
        # A session that is being erased is as good as gone.
        gone = () if self.creates_session else (ErasureInProgressError,)

        def attempt(digests: Container[str]) -> None:
            with suppress(VersionConflictError, *gone):
                for digest, piece in parcel.blobs.items():
                    if digest in digests:
                        self.client.put_blob(self.session_id, piece, if_match=if_match)
                save(self.session_id, self.framework, name, parcel.data, **fields)

        try:
            attempt(parcel.new)
        except ConflictError:
            # An unchanged part was pruned since, or does not serialise to the same bytes twice.
            attempt(parcel.blobs)

    def put(
        self, namespace: str, name: str, parts: Sequence[bytes], unchanged: Container[int] = (), **fields: Any
    ) -> None:
        """`unchanged` holds the places of the parts that the session probably has already."""
        self._send(self.client.put_checkpoint, name, _Parcel(parts, unchanged), namespace=namespace, **fields)

    def append_write(self, namespace: str, name: str, parts: Sequence[bytes]) -> None:
        self._send(self.client.append_checkpoint_write, name, _Parcel(parts, ()), namespace=namespace)

    def get(self, namespace: str, name: str | None) -> Checkpoint | None:
        with suppress(NotFoundError):
            return self.client.get_checkpoint(self.session_id, self.framework, name, namespace=namespace)
        return None

    def search(self, **conditions: Any) -> Iterator[Checkpoint]:
        with suppress(NotFoundError):
            yield from self.client.paginate(self.client.list_checkpoints, self.session_id, self.framework, **conditions)

    def writes(self, checkpoint: Checkpoint) -> Iterator[CheckpointWrite]:
        yield from checkpoint.writes
        if checkpoint.writes_next:
            yield from self.client.paginate(
                self.client.list_checkpoint_writes,
                self.session_id,
                self.framework,
                checkpoint.id,
                namespace=checkpoint.namespace,
                cursor=checkpoint.writes_next,
            )

    def parts(self, stored: Checkpoint | CheckpointWrite) -> Iterator[bytes]:
        """Blobs are fetched as their parts are asked for."""
        data = io.BytesIO(base64.b64decode(stored.data or ""))
        for place in json.loads(data.readline()):
            yield data.read(place) if isinstance(place, int) else b"".join(map(self._blob, place))

    def _blob(self, digest: str) -> bytes:
        return base64.b64decode(self.client.get_blob(self.session_id, digest).data)

    def read(self, namespace: str, name: str) -> bytes | None:
        """A checkpoint that has one part."""
        checkpoint = self.get(namespace, name)
        return None if checkpoint is None else next(self.parts(checkpoint))

    def delete(self, names: Sequence[tuple[str, str]]) -> None:
        """Each name is a namespace and an id."""
        for some in batched(names, CHECKPOINTS_PER_DELETE):
            batch = [{"namespace": space, "id": name} for space, name in some]
            self.client.delete_checkpoints(self.session_id, self.framework, batch)

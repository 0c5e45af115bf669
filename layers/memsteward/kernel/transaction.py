"""The one way to write: a fenced transaction, retried on conflict, applied once per idempotency key."""

import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel

from memsteward.domain.items import (
    ABSENT,
    ANY,
    MAX_TRANSACTION_ITEMS,
    Check,
    ConditionFailedError,
    Delete,
    Item,
    Key,
    Operation,
    Put,
    fits,
)
from memsteward.environment import tracing
from memsteward.errors import MemstewardError, ThrottledError, TooLargeError, UnauthenticatedError
from memsteward.kernel import activity
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.caller import ERASER
from memsteward.kernel.faults import log_failure
from memsteward.kernel.idempotency import IdempotencyCheck
from memsteward.kernel.owners import Pointer, Root, user_of
from memsteward.kernel.records import (
    Area,
    R,
    Record,
    Spill,
    Stored,
    changed,
    encode,
    load,
    owner_of,
    parts_of,
    put_over,
    random_id,
    revision_of,
)
from memsteward.kernel.resources import Resource, parts
from memsteward.kernel.vault import Vault
from memsteward.kernel.witness import Witness, area_of, with_changes
from memsteward.limits import KB

INLINE_BYTES = 32 * KB
CHUNK_BYTES = 350 * KB
# Far longer than a request can run, so the sweep only ever finds chunks that were abandoned.
STAGING_SECONDS = 900
ATTEMPTS = 25

Owner = Literal["user", "shared"]
T = TypeVar("T")


class Job(Record):
    """Work to do after a commit. It holds opaque ids only, and running it twice does no harm."""

    # Only a job that deletes nothing may be given up when it keeps failing.
    MAY_STOP: ClassVar[bool] = False

    failures: int = 0
    # The trace of the request that caused it.
    traceparent: str | None = None


class Purge(Job):
    KIND = "purge"

    prefixes: list[str]
    # Chunks that a write may still publish; the job must take them from it first.
    staged: bool = False


class UpdateIndex(Job):
    KIND = "update_index"

    prefix: str
    # The kind of the area's catalog.
    catalog: str


class Chunk(Record):
    KIND = "chunk"


def notify(backend: Backend, keys: Sequence[Key]) -> None:
    """Best effort: the jobs are stored, so the sweep finds those whose message is lost."""
    if keys:
        try:
            backend.queue.notify(keys)
        except MemstewardError as error:
            log_failure("queueing jobs", error)


def _chunks_area(key: Key, record: Record) -> Area:
    """Chunks lie among their resource's parts, and so go when it goes."""
    if "part#" in key.sort:
        return parts_of(*owner_of(key)).within("chunk")
    if isinstance(record, Resource):
        return parts_of(key, record.incarnation).within("chunk")
    raise ValueError("only a resource or one of its parts can have a large payload")


class Transaction:
    """The operations of one transaction. Each is conditioned on what the plan read."""

    def __init__(self, call: Call, owner: Owner) -> None:
        self.call = call
        self.area = call.areas.user_partition if owner == "user" else call.areas.shared
        # The ids from which a retried request is answered. Never content.
        self.result: dict[str, Any] = {}
        # What `transact` calls once this has committed.
        self.afterwards: list[Callable[[], None]] = []
        self._owner = owner
        self._operations: dict[Key, Operation] = {}
        self._chunks: list[Item] = []
        self._staged: list[str] = []
        self._purged: list[str] = []
        self._jobs: list[Key] = []
        # What a read leaves behind, such as a note of the memories used, is no activity of the user's.
        self._is_activity = False
        self._replaced: list[Stored[Record]] = []
        self._witnesses: dict[Key, tuple[Stored[Witness], Stored[Record] | None]] = {}
        self._shared_part: Transaction | None = None

    def shared_part(self) -> "Transaction":
        """For what a user gives to a project, which commits together with their own writes and can have no chunks."""
        if self._shared_part is None:
            self._shared_part = Transaction(self.call.as_agent(None), "shared")
        return self._shared_part

    def note_replaced(self, stored: Stored[Record]) -> None:
        self._replaced.append(stored)

    def add(self, operation: Operation) -> None:
        """A later operation on an item takes the place of an earlier one, but a check displaces nothing."""
        if not (isinstance(operation, Check) and operation.key in self._operations):
            self._operations[operation.key] = operation

    def put(
        self,
        key: Key,
        record: R,
        payload: bytes = b"",
        *,
        replaces: Stored[Record] | None = None,
        due: float | None = None,
        ttl: int | None = None,
        inline_bytes: int = INLINE_BYTES,
        chunks_in: Area | None = None,
    ) -> Stored[R]:
        """Write a record and its payload where `replaces` is, or where there is nothing."""
        self._drop_spill(replaces)
        spill = (
            self._spill(chunks_in or _chunks_area(key, record), payload, ttl) if len(payload) > inline_bytes else None
        )
        if spill != record.spill:
            record = changed(record, spill=spill)
        return self.put_as_is(key, record, b"" if spill else payload, replaces, due, ttl)

    def put_as_is(
        self,
        key: Key,
        record: R,
        payload: bytes,
        replaces: Stored[Record] | None,
        due: float | None = None,
        ttl: int | None = None,
    ) -> Stored[R]:
        """Write without making or dropping chunks, for a payload that moves from one item to another."""
        due_second = math.ceil(due) if due is not None and math.isfinite(due) else None
        item = encode(key, record, payload, due_second, ttl, replaces)
        self.add(Put(item, revision_of(replaces)))
        self._is_activity |= isinstance(record, Resource | Pointer | Root)
        self._replaced += [replaces] if replaces else []
        if isinstance(record, Witness):
            self._witnesses[key] = Stored(item, record), replaces
        return Stored(item, record)

    def update(self, stored: Stored[Record], record: R, *, due: float | None = None) -> Stored[R]:
        """Change a record's fields and keep its payload and TTL, and its due time unless one is given."""
        item = stored.item
        return self.put_as_is(item.key, record, item.payload, stored, item.due if due is None else due, item.ttl)

    def delete(self, stored: Stored[Record]) -> None:
        self._drop_spill(stored)
        self.add(Delete(stored.key, stored.item.revision))
        self._replaced.append(stored)

    def retire(self, head: Stored[Resource]) -> None:
        """Delete a resource. Its parts are unreachable at once, and a job removes them."""
        self.add(Delete(head.key, head.item.revision))
        self._replaced.append(head)
        self.purge(parts(head))

    def check(self, key: Key, stored: Stored[Record] | None) -> None:
        self.add(Check(key, revision_of(stored)))

    def purge(self, area: Area) -> None:
        self._purged.append(area.prefix)

    def enqueue(self, job: Job, name: str | None = None, *, area: Area | None = None) -> None:
        """Jobs of one kind and `name` merge: the last one enqueued runs at least once after its commit.

        The caller must fence an `area` other than this transaction's own.
        """
        key = (area or self.area).within("job", job.KIND).key(name or random_id())
        job = changed(job, traceparent=tracing.traceparent())
        self.add(Put(encode(key, job, due=int(self.call.now)), ANY))
        self._jobs.append(key)

    def update_index(self, area: Area, catalog_kind: str) -> None:
        """Have an area's index catch up with its heads, or be built if there is none."""
        job = UpdateIndex(prefix=area.prefix, catalog=catalog_kind)
        self.enqueue(job, self.call.tenant.ref("index", area.prefix), area=Area(area.partition))

    def _drop_spill(self, stored: Stored[Record] | None) -> None:
        if stored and stored.record.spill:
            self._purged.append(stored.record.spill.prefix)

    def _spill(self, area: Area, payload: bytes, ttl: int | None) -> Spill:
        spill = Spill(area.within(random_id()).prefix, math.ceil(len(payload) / CHUNK_BYTES), len(payload))
        for number, chunk_key in enumerate(spill.keys(area.partition)):
            piece = payload[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES]
            self._chunks.append(encode(chunk_key, Chunk(), piece, ttl=ttl))
        self._staged.append(spill.prefix)
        return spill

    def _fence(self, root: Root) -> list[Operation]:
        call = self.call
        tenant_is_open = Check(call.fence.stored_tenant.key, call.fence.stored_tenant.item.revision)
        if self._owner == "shared":
            return [tenant_is_open]
        stored = call.fence.stored_root
        if stored and stored.record == root:
            return [Check(call.areas.root_key, stored.item.revision)]
        put = put_over(stored, call.areas.root_key, root)
        # A tenant's deletion finds its users by their roots, so none may appear after it began.
        return [put] if stored else [tenant_is_open, put]

    def _write(self, operations: Sequence[Operation]) -> None:
        notes_activity = self._is_activity and self._owner == "user" and len(operations) < MAX_TRANSACTION_ITEMS - 2
        root, name = activity.after_write(self.call) if notes_activity else (self.call.root, [])
        if self._shared_part:
            root = changed(root, has_given=True)
        written = {operation.key for operation in operations}
        fence = [operation for operation in self._fence(root) if operation.key not in written]
        if not fits([*fence, *name, *operations]):
            raise TooLargeError("This is too large to store in one write. Shorten its ids, names and metadata.")
        self.call.table.write([*fence, *name, *operations])
        for operation in fence:
            if isinstance(operation, Put):
                self.call.fence.stored_root = Stored(operation.item, root)

    def _keep_shared_for_holds(self) -> None:
        """The table itself keeps what lies in a user's partition. It cannot tell whom a shared resource is about."""
        call = self.call
        for stored in self._replaced if call.tenant.holds else ():
            if isinstance(head := stored.record, Resource):
                for user_ref in head.about():
                    vault = Vault(call.backend, call.tenant.id, user_ref)
                    vault.keep_shared(stored.item, parts_of(stored.key, head.incarnation), head.about())

    def _complete(self) -> None:
        """Add the operations that follow from those of the plan."""
        self._keep_shared_for_holds()
        for key, (catalog, replaces) in self._witnesses.items():
            if isinstance(self._operations[key], Put):
                puts, is_due = with_changes(catalog, replaces, self._operations.values(), self.call.now)
                self._operations |= {put.key: put for put in puts}
                if is_due:
                    self.update_index(area_of(key), catalog.record.KIND)
        if self._purged:
            self.enqueue(Purge(prefixes=self._purged))
        if part := self._shared_part:
            part._complete()
            assert not part._chunks
            for operation in [*part._fence(self.call.root), *part._operations.values()]:
                self.add(operation)
            self._jobs += part._jobs

    def commit(self) -> None:
        self._complete()
        if self._chunks:
            self._commit_with_chunks()
        elif self._operations:
            self._write(list(self._operations.values()))
        notify(self.call.backend, self._jobs)

    def _commit_with_chunks(self) -> None:
        """Chunks go first, under a job that removes them unless the final transaction cancels it."""
        key = self.area.within("job", Purge.KIND).key(random_id())
        guard = encode(key, Purge(prefixes=self._staged, staged=True), due=int(self.call.now) + STAGING_SECONDS)
        # Other users' roots, such as a document's subjects, fence the chunks too.
        fences = [op for op in self._operations.values() if isinstance(op, Check) and op.key.table == "control"]
        try:
            self._write([Put(guard, ABSENT)])
            for chunk in self._chunks:
                self._write([*fences, Check(key, guard.revision), Put(chunk)])
            self._write([*self._operations.values(), Delete(key, guard.revision)])
        except (ConditionFailedError, MemstewardError):
            notify(self.call.backend, [key])
            raise


def _require_open(call: Call, owner: Owner) -> None:
    if call.tenant.closed and not call.caller.has_role(ERASER):
        raise UnauthenticatedError("The tenant has been deleted.")
    if owner == "user":
        call.fence.require_writable_user()


def back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, min(0.4, 0.005 * 2**attempt)))


def transact(
    call: Call,
    owner: Owner,
    plan: Callable[[Transaction], T],
    replay: Callable[[dict[str, Any]], T] | None = None,
) -> T:
    """Run `plan`, which reads and then fills a transaction, until that commits.

    The one transaction of a request that honours its Idempotency-Key passes `replay`,
    which answers a repeat from the first run's `transaction.result`.
    """
    idempotency = call.conditions.idempotency
    repeat = IdempotencyCheck(call, owner, *idempotency) if replay and idempotency else None
    for attempt in range(ATTEMPTS):
        _require_open(call, owner)
        transaction = Transaction(call, owner)
        try:
            result = plan(transaction)
            if repeat:
                transaction.add(repeat.remembering(transaction.result))
            transaction.commit()
        except (ConditionFailedError, MemstewardError) as error:
            # Repeats are rare, so the record is read only once something has gone wrong.
            if replay and repeat and (earlier := repeat.earlier_result()) is not None:
                return replay(earlier)
            if not isinstance(error, ConditionFailedError):
                raise
        else:
            for step in transaction.afterwards:
                step()
            return result
        back_off(attempt)
        call.fence.reload()
    raise ThrottledError("Too many concurrent writes to the same thing. Retry in a moment.")


def owner_of_key(key: Key) -> Owner:
    return "user" if user_of(key.partition) else "shared"


def revisit(call: Call, seen: Stored[R], plan: Callable[[Transaction, Stored[R]], object]) -> None:
    """Run `plan` on an item as it is now, in a transaction of its owner's, unless the item has gone."""

    def if_present(transaction: Transaction) -> None:
        if stored := load(call.table, type(seen.record), seen.key):
            plan(transaction, stored)

    transact(call, owner_of_key(seen.key), if_present)


def try_once(call: Call, owner: Owner, plan: Callable[[Transaction], None]) -> None:
    """For a job that a read asks for. The read has its answer either way, and a later one asks again."""
    with suppress(ConditionFailedError, MemstewardError):
        _require_open(call, owner)
        transaction = Transaction(call, owner)
        plan(transaction)
        transaction.commit()


def no_answer(_: dict[str, Any]) -> None:
    """The `replay` of a request whose answer has no body."""


def replay_fields(answer: BaseModel, *names: str) -> dict[str, Any]:
    """An answer's numbers, etags and times. With the repeated request they give the first answer again."""
    return answer.model_dump(mode="json", include={"version", "etag", "updated_at", "expires_at", *names})


def earlier_result(call: Call, owner: Owner) -> dict[str, Any] | None:
    """What a repeated request recorded the first time, for one with costly steps before its transaction."""
    _require_open(call, owner)
    idempotency = call.conditions.idempotency
    return IdempotencyCheck(call, owner, *idempotency).earlier_result() if idempotency else None

"""Filling a user's memories many to a transaction, which is much quicker than a request for each."""

from functools import partial
from itertools import islice

from memsteward.features.memories import heads
from memsteward.features.memories.records import MemoryHead
from memsteward.features.memories.scope import ScopeView
from memsteward.kernel.records import json_field, random_id
from memsteward.kernel.transaction import transact


def _put_memories(batch, transaction):
    call = transaction.call
    view = ScopeView.read(call, call.areas.require_consent("memories"))
    for place, (key, value, fields) in enumerate(batch):
        incarnation, now = random_id(), call.now - (len(batch) - place) / 1000
        record = MemoryHead(
            **{"kind": "fact", **fields, "metadata": json_field(fields.get("metadata", {}))},
            key=key,
            scope="user",
            source="agent",
            incarnation=incarnation,
            claim=f"{incarnation}-{random_id()}",
            life=call.life(MemoryHead.LIFETIME)._replace(renewed_at=now),
            standalone=True,
            created_at=now,
            updated_at=now,
            valid_from=now,
        )
        heads.put_head(transaction, view, None, record, value)


def remember_many(world, user, memories, *, settle=True):
    """Store new memories, each given as its key, its value and further fields. The clock moves on as it does so."""
    memories = iter(memories)
    while batch := list(islice(memories, 40)):
        world.clock.advance(60.013)
        transact(world.call(user), "user", partial(_put_memories, batch))
    if settle:
        # A read of a large scope asks for its index.
        world.user(user, consent=False).context(types=["memory"])
        world.settle()

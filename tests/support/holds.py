"""Placing holds, and telling whether one has lost anything."""

import json

from memsteward.kernel import vault
from memsteward.kernel.records import decode


def place(world, user, *, settle=True):
    """It goes round the gateway, so that it can run inside another request."""
    hold = world.deployment.client(user).place_hold("case-1").id
    if settle:
        world.settle()
    return hold


def release(world, hold):
    world.owner.delete(f"/v1/holds/{hold}")
    world.settle()


def held_text(world, hold):
    return json.dumps(world.owner.all(f"/v1/holds/{hold}/export"))


def everything_of(world, user):
    """The items of all the user's generations that a hold has to keep."""
    ref = world.call(user).caller.user_ref
    own = (item for item in world.items("data") if item.key.partition.startswith("user#") and ref in item.key.partition)
    return [item for item in own if vault.is_evidence(item)]


def missing(world, items):
    """The kinds of those items that are neither stored as they were nor in a vault."""
    now = [
        vault.original(decode(vault.HeldCopy, item)) if item.kind == vault.HeldCopy.KIND else item
        for item in world.items("data")
    ]
    kept = {(item.key, item.fields, item.payload) for item in now}
    return [item.kind for item in items if (item.key, item.fields, item.payload) not in kept]

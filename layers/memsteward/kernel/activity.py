"""Noting who a user is and when they last wrote, for the list of users.

Every write for a user checks their root, which DynamoDB bills as a write. Once an hour a write takes the check's
place, so only the first write of a user's life costs an item more.
"""

from memsteward.domain.items import Put
from memsteward.kernel import owners
from memsteward.kernel.call import Call
from memsteward.kernel.caller import OFFICER, SYSTEM
from memsteward.kernel.owners import Root, UserName
from memsteward.kernel.records import changed, encode

ACTIVITY_SECONDS = 3600


def after_write(call: Call) -> tuple[Root, list[Put]]:
    """The root as a write of the user's leaves it, and their name if that is not stored yet."""
    caller, root = call.caller, call.root
    if caller.claims.actor == SYSTEM or caller.has_role(OFFICER) or not caller.has_role("agent", "user", "admin"):
        return root, []
    if root.active_at is None or call.now - root.active_at >= ACTIVITY_SECONDS:
        root = changed(root, active_at=call.now)
    if root.named or caller.user is None:
        return root, []
    name = encode(owners.name_key(call.areas.user_partition), UserName(user=caller.user, at=call.now))
    return changed(root, named=True), [Put(name)]

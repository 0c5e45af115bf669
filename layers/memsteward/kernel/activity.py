"""Noting who a user is and when they were last active, for the list of users and for their lasting memories.

Every write for a user checks their root, which DynamoDB bills as a write. Once an hour a write takes the check's
place, so only the first write of a user's life costs an item more. A user who only reads costs one write an hour.
"""

from memsteward.domain.items import ConditionFailedError, Put
from memsteward.errors import MemstewardError
from memsteward.kernel import owners
from memsteward.kernel.call import Call
from memsteward.kernel.caller import OFFICER, SUPPORTING, SYSTEM, Caller
from memsteward.kernel.faults import log_failure
from memsteward.kernel.owners import Root, UserName
from memsteward.kernel.records import Stored, changed, encode

ACTIVITY_SECONDS = 3600
# A short `inactive_seconds` is renewed this many times within its length, so that it ends nothing much too early.
_RENEWALS = 100


def _acts_for_user(caller: Caller) -> bool:
    is_staff = caller.principal.actor == SYSTEM or caller.has_role(OFFICER, SUPPORTING)
    return not is_staff and caller.has_role("agent", "user", "admin")


def _with_presence(call: Call) -> Root:
    """The root of a user who is active now. What ended while they were away stays ended."""
    root, seconds = call.root, call.tenant.settings.lifetimes.inactive_seconds
    presence = root.presence(call.tenant)
    is_recent = call.now - presence.seen_at < min(ACTIVITY_SECONDS, seconds / _RENEWALS)
    if is_recent and presence.seconds == seconds:
        return root
    root = changed(root, seen=call.life("inactive_seconds"))
    if presence.seen_at + presence.seconds <= call.now:
        return changed(root, lapsed_until=max(root.lapsed_until, call.now - presence.seconds))
    return root


def after_write(call: Call) -> tuple[Root, list[Put]]:
    """The root as a write of the user's leaves it, and their name if that is not stored yet."""
    caller = call.caller
    if not _acts_for_user(caller):
        return call.root, []
    root = _with_presence(call)
    if root.active_at is None or call.now - root.active_at >= ACTIVITY_SECONDS:
        root = changed(root, active_at=call.now)
    if root.named or caller.user is None:
        return root, []
    name = encode(owners.name_key(call.areas.user_partition), UserName(user=caller.user, at=call.now))
    return changed(root, named=True), [Put(name)]


def note_recall(call: Call) -> None:
    """Count a context or a search as activity. If that fails the request goes on, and the next one tries again."""
    stored = call.fence.stored_root
    if stored is None or not _acts_for_user(call.caller) or call.areas.consented("memories") is None:
        return
    root = _with_presence(call)
    if root == stored.record or root.erasing or call.table.is_rewriting():
        return
    item = encode(stored.key, root, replaces=stored)
    try:
        call.table.write([Put(item, stored.item.revision)])
    except ConditionFailedError:
        call.fence.reload()
    except MemstewardError as error:
        log_failure("noting activity", error)
    else:
        call.fence.stored_root = Stored(item, root)

"""Listing a tenant's users."""

from itertools import islice
from typing import Annotated

from pydantic import Field

from memsteward.errors import ForbiddenError
from memsteward.kernel import audit, owners, paging
from memsteward.kernel.call import Call
from memsteward.kernel.fan_out import roots_after
from memsteward.kernel.owners import UserName
from memsteward.kernel.purge import is_empty
from memsteward.kernel.records import load_many
from memsteward.models.admin import User, Users
from memsteward.models.common import DEFAULT_LIMIT, Limit, as_time

# A root without a name costs a read of its own.
_ROOTS_PER_PAGE = 250
_Ref = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


def list_users(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Users:
    """List the users of whom anything is stored. Follow `next` until it is null; a page before that can be empty.

    A user's id is learnt from the first write that names them in `Memory-User`, or from a key made for them, and
    stays until they are erased. Users stored by an earlier release, and users who only ever use their own JWT, are
    counted in `unnamed` until then. Reads, and a privacy officer's own acts, do not count as activity.
    """
    if call.caller.principal.user_ref is not None:
        raise ForbiddenError("A credential for one user cannot list the others.")
    after = paging.position_in(cursor, _Ref) if cursor is not None else None
    audit.note_read(call, "users.listed.continued" if cursor else "users.listed", call.tenant.id)
    size = min(limit, _ROOTS_PER_PAGE)
    roots = list(islice(roots_after(call, after, size + 1), size + 1))
    page = Users(items=[])
    if len(roots) > size:
        page.next = paging.cursor_for(roots[size - 1].key.sort)
    areas = [owners.user_area(call.tenant.id, root.key.sort, root.record.generation) for root in roots[:size]]
    names = load_many(call.table, UserName, map(owners.name_key, areas))
    for stored, area in zip(roots[:size], areas, strict=True):
        root = stored.record
        if named := names.get(owners.name_key(area)):
            name = named.record
            last = as_time(max(root.active_at or 0, name.at))
            page.items.append(User(id=name.user, subject=stored.key.sort, last_active_at=last, held=root.holds > 0))
        elif root.memories or root.episodes or not is_empty(call.table, area):
            page.unnamed += 1
    return page

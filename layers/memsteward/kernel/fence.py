"""The tenant and the user's root as one call last read them. Every write is conditioned on these two items."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from memsteward.domain.items import Item, Key
from memsteward.errors import UnauthenticatedError, UserErasedError
from memsteward.kernel.backend import Backend
from memsteward.kernel.owners import USER_FORMAT, Root, Tenant, require_writable, root_key, tenant_key
from memsteward.kernel.records import Stored, decode_control, random_id


def tenant_deleted() -> UnauthenticatedError:
    return UnauthenticatedError("The credential's tenant has been deleted.")


class _Reading(NamedTuple):
    tenant: Stored[Tenant]
    root: Stored[Root] | None
    items: dict[Key, Item | None]


def _read(backend: Backend, tenant_id: str, user_ref: str | None, also: Sequence[Key] = ()) -> _Reading | None:
    at = tenant_key(tenant_id)
    if user_ref is None:
        item = backend.table.get(at)
        return _Reading(decode_control(Tenant, item), None, {}) if item else None
    root_at = root_key(tenant_id, user_ref)
    found = backend.table.get_many([at, root_at, *also])
    if at not in found:
        return None
    root = decode_control(Root, found[root_at]) if root_at in found else None
    return _Reading(decode_control(Tenant, found[at]), root, {key: found.get(key) for key in also})


class Fence:
    """This is the one part of a call that changes: a transaction that meets a conflict reloads it and tries again."""

    def __init__(
        self, backend: Backend, tenant: Stored[Tenant], user_ref: str | None, root: Stored[Root] | None
    ) -> None:
        self._backend, self._user_ref = backend, user_ref
        self.stored_tenant = tenant
        # None until the user's first write, which stores `_new_root`.
        self.stored_root = root
        self.now = backend.now()
        self._new_root = Root(generation=random_id(), format=USER_FORMAT)
        self._erasures_at_start = self.root.erasures
        self._read_ahead: dict[Key, Item | None] = {}

    @classmethod
    def read(cls, backend: Backend, tenant_id: str, user_ref: str | None, *, read_ahead: bool = False) -> Self | None:
        """None if the tenant is gone. With `read_ahead`, the item that `get_with_root` noted comes along."""
        expected = backend.cache.get(("expected", user_ref)) if read_ahead and user_ref else None
        if (reading := _read(backend, tenant_id, user_ref, [expected] if expected else [])) is None:
            return None
        fence = cls(backend, reading.tenant, user_ref, reading.root)
        fence._read_ahead = reading.items
        return fence

    def reload(self) -> None:
        if (reading := _read(self._backend, self.tenant.id, self._user_ref)) is None:
            raise tenant_deleted()
        self.stored_tenant, self.stored_root, self._read_ahead = reading
        self.now = self._backend.now()

    def get_with_root(self, key: Key) -> Item | None:
        """Read an item that the user's next request will probably need too, and will then get with the root."""
        self._backend.cache.put(("expected", self._user_ref), key, 512)
        return self.get(key)

    def get(self, key: Key) -> Item | None:
        """Read an item, unless it came along with the fence."""
        return self._read_ahead.pop(key) if key in self._read_ahead else self._backend.table.get(key)

    @property
    def tenant(self) -> Tenant:
        return self.stored_tenant.record

    @property
    def root(self) -> Root:
        return self.stored_root.record if self.stored_root else self._new_root

    def require_writable_user(self) -> None:
        require_writable(self.root)
        # An erasure that began and ended while this call was under way must not let it through.
        if self.root.erasures != self._erasures_at_start:
            raise UserErasedError("The user was erased while this request was under way.")

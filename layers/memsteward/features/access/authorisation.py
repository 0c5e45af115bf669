"""Checking all about a credential that can change while the authorizer's answer is cached."""

from memsteward.errors import ForbiddenError, UnauthenticatedError
from memsteward.features.access.records import KeyRecord, key_key, token_key
from memsteward.kernel import audit, owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING, Caller, Principal
from memsteward.kernel.conditions import Conditions
from memsteward.kernel.fence import Fence, tenant_deleted
from memsteward.kernel.owners import Tenant
from memsteward.kernel.records import decode, load
from memsteward.routes import PERSONAL, Route

# Far longer than a change of a key can take to commit, and than the clocks of two functions can differ.
_SETTLING_SECONDS = 300


def _require_unexpired(expires_at: float | None, now: float) -> None:
    if expires_at is not None and expires_at <= now:
        raise UnauthenticatedError("The credential has expired. Get a new one.")


def _require_unrevoked(fence: Fence, principal: Principal) -> None:
    """The key is read again only if the tenant, which every request reads, says that it may have changed."""
    may_be_revoked = fence.tenant.tokens_revoked_until > fence.now
    if principal.token_ref and may_be_revoked and fence.get(token_key(principal.tenant_id, principal.token_ref)):
        raise UnauthenticatedError("The token has been revoked. Sign in again.")
    changed_at = fence.tenant.keys_changed_at.get("user" if principal.user_ref else "service")
    if principal.key_read_at is None or changed_at is None or principal.key_read_at > changed_at + _SETTLING_SECONDS:
        return
    item = fence.get(key_key(principal.tenant_id, principal.actor))
    if item is None:
        raise UnauthenticatedError("The key has been revoked.")
    # A rotation brings the key's end forward.
    _require_unexpired(decode(KeyRecord, item).record.expires_at, fence.now)


def _user_ref(backend: Backend, tenant_id: str, user: str) -> str:
    # A salt never changes, and keeping it lets the tenant and the root be read in one round trip.
    salt = backend.cache.get(("salt", tenant_id))
    if salt is None:
        tenant = load(backend.table, Tenant, owners.tenant_key(tenant_id))
        if tenant is None:
            raise tenant_deleted()
        salt = tenant.record.salt
        backend.cache.put(("salt", tenant_id), salt, 256)
    return owners.keyed_hash(salt, "user", user)


def identify(
    backend: Backend, principal: Principal, user: str | None, groups: frozenset[str], agent: str | None
) -> Caller:
    _require_unexpired(principal.expires_at, backend.now())
    user_ref = principal.user_ref if user is None else _user_ref(backend, principal.tenant_id, user)
    if principal.user_ref not in (None, user_ref):
        raise ForbiddenError("This credential acts for one user only. Drop the Memory-User header.")
    if groups and "agent" not in principal.roles:
        raise ForbiddenError("Only an agent may assert groups. Drop the Memory-Groups header.")
    may_choose_agent = not principal.agent and not principal.roles.isdisjoint({"user", "privacy", "support"})
    if agent not in (None, principal.agent) and not may_choose_agent:
        raise ForbiddenError(
            "Only the user, `privacy` and `support` may choose an agent. Drop the Memory-Agent header."
        )
    return Caller(principal, user_ref, groups.union(principal.groups), principal.agent or agent, user)


def open_call(backend: Backend, caller: Caller | None, route: Route, conditions: Conditions) -> Call:
    if caller is None:
        raise UnauthenticatedError("Send the header `Authorization: Bearer <key>`.")
    principal = caller.principal
    _require_unexpired(principal.expires_at, backend.now())
    fence = Fence.read(backend, principal.tenant_id, caller.user_ref, read_ahead=True)
    if fence is None or fence.tenant.closed:
        raise tenant_deleted()
    if principal.generation and fence.root.generation != principal.generation:
        raise UnauthenticatedError("The key's user has been erased.")
    _require_unrevoked(fence, principal)
    caller.require_role(*route.roles)
    if principal.agent and route.function == "privacy":
        raise ForbiddenError("Export, import and erasure cover every agent's data, so a named agent's key cannot ask.")
    if not principal.export_and_erase and route.operation in ("export", "export_readable", "request_erasure"):
        raise ForbiddenError("This key was made without the right to export and erase.")
    call = Call(backend, caller, fence, conditions)
    if route.opens_user and caller.supports and not caller.has_role(*PERSONAL):
        audit.note_opened(call, [caller.user_ref] if caller.user_ref else [])
        return audit.with_users_rights(call, SUPPORTING)
    return call

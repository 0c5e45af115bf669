"""Making, listing, rotating and revoking the product's own keys."""

import secrets
from typing import Any

from memsteward.domain.items import Key, Put
from memsteward.errors import ForbiddenError, InvalidRequestError, NotFoundError
from memsteward.features.access import signing
from memsteward.features.access.authentication import key_token, secret_hash
from memsteward.features.access.records import KeyPointer, KeyRecord, RevokedToken, key_key, token_key
from memsteward.kernel import audit, owners, paging
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Stored, changed, encode, is_random_id, load, random_id
from memsteward.kernel.transaction import Owner, Transaction, no_answer, transact
from memsteward.models.admin import DAY, ApiKey, Identity, KeyInput, RotationInput
from memsteward.models.common import DEFAULT_LIMIT, Limit, Listing, as_time, optional_time

AGENT_KEY_SECONDS, LONGEST_AGENT_KEY_SECONDS = 3600, DAY
# What a key's answer shows and its rotation keeps.
_CARRIED = {"roles", "groups", "projects", "agent", "label", "export_and_erase"}


def pointer_key(call: Call, key: KeyRecord) -> Key | None:
    if key.user_ref is None or key.generation is None:
        return None
    return owners.pointers(owners.user_area(call.tenant.id, key.user_ref, key.generation)).key(f"key#{key.id}")


def _pointer(call: Call, key: KeyRecord) -> Stored[KeyPointer] | None:
    return load(call.table, KeyPointer, at) if (at := pointer_key(call, key)) else None


def show_key(key: KeyRecord, user: str | None, token: str | None = None) -> ApiKey:
    return ApiKey(
        **key.model_dump(include={"id", *_CARRIED}),
        key=token,
        user=user,
        created_at=as_time(key.created_at),
        expires_at=optional_time(key.expires_at),
    )


def _user_of(call: Call, key: KeyRecord) -> str | None:
    return pointer.record.user if (pointer := _pointer(call, key)) else None


def is_live(call: Call, key: KeyRecord) -> bool:
    return key.expires_at is None or key.expires_at > call.now


def _require(call: Call, key_id: str) -> Stored[KeyRecord]:
    stored = load(call.table, KeyRecord, key_key(call.tenant.id, key_id)) if is_random_id(key_id) else None
    if stored is None or not is_live(call, stored.record):
        raise NotFoundError("There is no such key; it may have expired.")
    return stored


def _secret(call: Call, key_id: str) -> str:
    # A retry must get the same key though none is stored, so it is derived from what only the caller has.
    if idempotency := call.conditions.idempotency:
        return "".join(call.tenant.ref(f"key#{key_id}#{half}", idempotency.key) for half in "ab")
    return secrets.token_hex(32)


def _with_secret(call: Call, key: KeyRecord, user: str | None, secret: str) -> ApiKey:
    if not key.sigv4:
        return show_key(key, user, key_token(call.tenant.id, key.id, secret))
    shown = show_key(key, user)
    shown.access_key_id = signing.access_key_id(call.tenant.id, key.id)
    shown.secret_access_key = signing.secret_access_key(call.tenant, key)
    return shown


def issue_key(transaction: Transaction, body: KeyInput) -> ApiKey:
    """For a key with a user, the change must be that user's."""
    call, key_id = transaction.call, random_id()
    secret = _secret(call, key_id)
    key = KeyRecord(
        id=key_id,
        secret_sha256=secret_hash(secret),
        roles=sorted(set(body.roles)),
        **body.model_dump(include={"sigv4", *_CARRIED}, exclude={"roles"}),
        user_ref=call.caller.user_ref if body.user else None,
        generation=call.root.generation if body.user else None,
        created_at=call.now,
        expires_at=call.now + body.ttl_seconds if body.ttl_seconds else None,
    )
    transaction.put(key_key(call.tenant.id, key_id), key, due=key.expires_at)
    if body.user and (at := pointer_key(call, key)):
        transaction.put(at, KeyPointer(key_id=key_id, user=body.user))
    audit.note(transaction, "key.created", key_id, key.user_ref, label=key.label)
    transaction.result = {"id": key_id}
    return _with_secret(call, key, body.user, secret)


def _issued_before(call: Call, result: dict[str, Any]) -> ApiKey:
    key = _require(call, result["id"]).record
    return _with_secret(call, key, _user_of(call, key), _secret(call, key.id))


def _acting_for(call: Call, user: str | None) -> tuple[Call, Owner]:
    if user is None:
        return call, "shared"
    user_ref = call.tenant.ref("user", user)
    return call.for_user(user_ref, call.root_of(user_ref), user), "user"


def create_key(call: Call, body: KeyInput) -> ApiKey:
    """Make a key; the answer shows it once. An agent may make only short-lived `user` keys.

    A key that names an `agent` has its own sessions, episodes, memories, proposals and store items. If it has a memory
    under the key of a common one, the later of the two is used. Of a common memory's sources it sees only those in its
    own sessions, and its cascades reach only those. Its links to the panel see no more than it does. It cannot export,
    import or erase, because those cover every agent's data.
    """
    if not call.caller.has_role("admin"):
        if set(body.roles) != {"user"}:
            raise ForbiddenError("An agent may make keys with the role `user` only.")
        if (body.ttl_seconds or 0) > LONGEST_AGENT_KEY_SECONDS:
            raise ForbiddenError(f"An agent's keys last at most {LONGEST_AGENT_KEY_SECONDS} seconds.")
        # A link that a named agent makes sees no more than that agent does.
        agent = call.caller.principal.agent
        if body.agent not in (None, agent):
            raise ForbiddenError("Only an admin may make a key that names another agent.")
        limits = {"agent": agent, "export_and_erase": body.export_and_erase and call.caller.principal.export_and_erase}
        body = body.model_copy(update={"ttl_seconds": body.ttl_seconds or AGENT_KEY_SECONDS, **limits})
    call, owner = _acting_for(call, body.user)
    return transact(
        call, owner, lambda transaction: issue_key(transaction, body), lambda result: _issued_before(call, result)
    )


def list_keys(call: Call, limit: Limit = DEFAULT_LIMIT, cursor: str | None = None) -> Listing[ApiKey]:
    """List the tenant's keys, without their secrets."""

    def show(stored: Stored[KeyRecord]) -> ApiKey | None:
        key = stored.record
        if not is_live(call, key) or (key.user_ref and not _user_is_current(call, key)):
            return None
        return show_key(key, _user_of(call, key))

    return paging.listing(call.table, KeyRecord, call.tenant.control("keys").everything, show, limit, cursor)


def _user_is_current(call: Call, key: KeyRecord) -> bool:
    root = call.root_of(str(key.user_ref))
    return root is not None and root.record.generation == key.generation


def remove_key(transaction: Transaction, stored: Stored[KeyRecord]) -> None:
    transaction.delete(stored)
    if pointer := _pointer(transaction.call, stored.record):
        transaction.delete(pointer)


def _note_change(transaction: Transaction, key: KeyRecord) -> None:
    """Makes requests read their keys again, so that the change does not wait for the authorizer's cache."""
    call = transaction.call
    kind = "user" if key.user_ref else "service"
    changed_at = max(call.backend.now(), call.tenant.keys_changed_at.get(kind, 0))
    times = {**call.tenant.keys_changed_at, kind: changed_at}
    transaction.update(call.fence.stored_tenant, changed(call.tenant, keys_changed_at=times))


def revoke(transaction: Transaction, stored: Stored[KeyRecord]) -> None:
    remove_key(transaction, stored)
    _note_change(transaction, stored.record)


def revoke_key(call: Call, key_id: str) -> None:
    """Revoke a key. It stops working at once."""

    def plan(transaction: Transaction) -> None:
        key = _require(call, key_id)
        revoke(transaction, key)
        audit.note(transaction, "key.revoked", key_id, key.record.user_ref, label=key.record.label)

    transact(call, "shared", plan, no_answer)


def revoke_current_key(call: Call) -> None:
    """Revoke the key that makes this request, whatever its roles. It stops working at once.

    A JWT stops working here too. Only its issuer can end it elsewhere.
    """
    principal = call.caller.principal
    token_ref, expires_at = principal.token_ref, principal.expires_at
    if token_ref is None or expires_at is None:
        revoke_key(call, principal.actor)
        return

    def plan(transaction: Transaction) -> None:
        until = max(call.tenant.tokens_revoked_until, expires_at)
        transaction.update(call.fence.stored_tenant, changed(call.tenant, tokens_revoked_until=until))
        transaction.add(Put(encode(token_key(call.tenant.id, token_ref), RevokedToken(), ttl=int(expires_at) + DAY)))
        audit.note(transaction, "key.revoked", token_ref, principal.user_ref)

    transact(call, "shared", plan, no_answer)


def rotate_key(call: Call, key_id: str, body: RotationInput) -> ApiKey:
    """Make a key like this one, and let this one lapse after a grace period."""

    def plan(transaction: Transaction) -> ApiKey:
        old = _require(call, key_id)
        key = old.record
        if key.user_ref:
            raise InvalidRequestError("A key for one user is not rotated. Make a new one and revoke this one.")
        ends = min(key.expires_at or float("inf"), call.now + body.grace_seconds)
        transaction.update(old, changed(key, expires_at=ends), due=ends)
        _note_change(transaction, key)
        audit.note(transaction, "key.rotated", key_id, label=key.label)
        lifetime = round(key.expires_at - key.created_at) if key.expires_at else None
        return issue_key(transaction, KeyInput(**key.model_dump(include={"sigv4", *_CARRIED}), ttl_seconds=lifetime))

    return transact(call, "shared", plan, lambda result: _issued_before(call, result))


def whoami(call: Call) -> Identity:
    """What the credential may do."""
    roles = call.caller.principal.roles
    if SUPPORTING in roles:
        roles -= {"user", SUPPORTING}
    return Identity(
        tenant=call.tenant.name,
        roles=sorted(roles),
        groups=sorted(call.caller.groups),
        projects=sorted(call.caller.principal.projects),
        agent=call.caller.principal.agent,
        has_user=call.caller.user_ref is not None,
        expires_at=optional_time(call.caller.principal.expires_at),
        agentcore_memories=sorted(call.tenant.agent_lifetimes) if call.caller.has_role("privacy") else [],
    )

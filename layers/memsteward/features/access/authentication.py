"""From a bearer token to its principal: the product's own keys, receipt tokens, and OIDC JWTs."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from typing import get_args

from memsteward.errors import UnauthenticatedError
from memsteward.features.access.records import KeyRecord, key_key
from memsteward.kernel import owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.caller import Principal
from memsteward.kernel.owners import Tenant, TenantName
from memsteward.kernel.records import load
from memsteward.models.admin import KeyRole
from memsteward.routes import RECEIPT

_TOKEN = re.compile(r"(msk|msr)_([0-9a-f]{16})_([0-9a-f]{16})_([0-9a-f]{32,64})")


def secret_hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def key_token(tenant_id: str, key_id: str, secret: str) -> str:
    return f"msk_{tenant_id}_{key_id}_{secret}"


def receipt_token(tenant: Tenant, erasure_id: str) -> str:
    return f"msr_{tenant.id}_{erasure_id}_{tenant.ref('receipt_token', erasure_id)}"


def find_tenant(backend: Backend, name: str) -> Tenant | None:
    entry = load(backend.table, TenantName, owners.tenant_name_key(name))
    stored = load(backend.table, Tenant, owners.tenant_key(entry.record.id)) if entry else None
    return stored.record if stored else None


def _key_principal(backend: Backend, tenant_id: str, key_id: str, secret: str) -> Principal | None:
    read_at = backend.now()
    stored = load(backend.table, KeyRecord, key_key(tenant_id, key_id))
    if stored is None or not hmac.compare_digest(stored.record.secret_sha256, secret_hash(secret)):
        return None
    fields = stored.record.model_dump(include=set(Principal.model_fields))
    return Principal(tenant_id=tenant_id, actor=key_id, key_read_at=read_at, **fields)


def _receipt_principal(backend: Backend, tenant_id: str, erasure_id: str, token: str) -> Principal | None:
    tenant = load(backend.table, Tenant, owners.tenant_key(tenant_id))
    if tenant is None or not hmac.compare_digest(receipt_token(tenant.record, erasure_id), token):
        return None
    return Principal(tenant_id=tenant_id, actor=erasure_id, roles=frozenset({RECEIPT}))


def _names(claim: object) -> list[str]:
    """Issuers send a list, or one text with spaces or commas."""
    if isinstance(claim, str):
        return claim.replace(",", " ").split()
    return [name for name in claim if isinstance(name, str)] if isinstance(claim, list) else []


def _jwt_principal(backend: Backend, token: str, verified: Mapping[str, object]) -> Principal | None:
    name, subject, expires_at = verified.get("tenant"), verified.get("sub"), verified.get("exp")
    tenant = find_tenant(backend, name) if isinstance(name, str) else None
    if tenant is None or not subject or not isinstance(subject, str) or not isinstance(expires_at, int | float):
        return None
    roles = frozenset(_names(verified.get("roles"))).intersection(get_args(KeyRole)) or frozenset({"user"})
    is_person = "user" in roles
    return Principal(
        tenant_id=tenant.id,
        actor=tenant.ref("subject", subject),
        # Without a JWT's signature, which can be spelt in several ways.
        token_ref=tenant.ref("token", ".".join(token.split(".")[:2])),
        roles=roles - {"agent", "support"} if is_person else roles,
        groups=tuple(_names(verified.get("groups"))),
        user_ref=tenant.ref("user", subject) if is_person else None,
        expires_at=expires_at,
        agent=agent if isinstance(agent := verified.get("agent"), str) else None,
    )


def authenticate(backend: Backend, authorization: str) -> Principal:
    scheme, _, token = authorization.strip().partition(" ")
    token, principal = token.strip(), None
    if scheme.lower() != "bearer":
        raise UnauthenticatedError("Send the header `Authorization: Bearer <key>`.")
    if match := _TOKEN.fullmatch(token):
        kind, tenant_id, name, secret = match.groups()
        if kind == "msk":
            principal = _key_principal(backend, tenant_id, name, secret)
        else:
            principal = _receipt_principal(backend, tenant_id, name, token)
    elif backend.token_verifier:
        principal = _jwt_principal(backend, token, backend.token_verifier.claims(token))
    if principal is None:
        raise UnauthenticatedError("The credential is not valid; it may have been revoked.")
    return principal

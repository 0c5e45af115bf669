"""The key with which a data folder's owner reaches its first tenant."""

import json
from pathlib import Path

from memsteward.errors import UnauthenticatedError
from memsteward.features.access import authentication
from memsteward.kernel.backend import Backend
from memsteward.workflows.erasure import tenants

LOCAL_TENANT = "local"


def owner_key(backend: Backend, saved: Path) -> str:
    """The key in the file `saved` if it still works, or else a new one."""
    tenant = authentication.find_tenant(backend, LOCAL_TENANT)
    if tenant is None:
        return tenants.create_tenant(backend, LOCAL_TENANT)
    try:
        key: str = json.loads(saved.read_bytes())["key"]
        principal = authentication.authenticate(backend, f"Bearer {key}")
        if principal.expires_at is None and principal.tenant_id == tenant.id:
            return key
    except (OSError, ValueError, LookupError, TypeError, UnauthenticatedError):
        pass
    return tenants.create_owner_key(backend, LOCAL_TENANT)

"""Finding the key that signed a request."""

import re

from memsteward.agentcore import sigv4
from memsteward.errors import UnauthenticatedError
from memsteward.features.access.records import KeyRecord, key_key
from memsteward.features.access.signing import secret_access_key
from memsteward.kernel import owners
from memsteward.kernel.backend import Backend
from memsteward.kernel.caller import Principal
from memsteward.kernel.owners import Tenant
from memsteward.kernel.records import decode

SERVICE = "bedrock-agentcore"
_ACCESS_KEY_ID = re.compile(r"MSK([0-9A-F]{16})([0-9A-F]{16})")


def authenticate(backend: Backend, request: sigv4.SignedRequest) -> Principal:
    signature = sigv4.Signature.of(request)
    if match := _ACCESS_KEY_ID.fullmatch(signature.access_key_id):
        tenant_id, key_id = match[1].lower(), match[2].lower()
        tenant_at, key_at = owners.tenant_key(tenant_id), key_key(tenant_id, key_id)
        found = backend.table.get_many([tenant_at, key_at])
        if len(found) == 2 and (key := decode(KeyRecord, found[key_at]).record).sigv4:
            secret = secret_access_key(decode(Tenant, found[tenant_at]).record, key)
            sigv4.verify(request, signature, secret, SERVICE, backend.now())
            return Principal(tenant_id=tenant_id, actor=key_id, roles=frozenset(key.roles), expires_at=key.expires_at)
    raise UnauthenticatedError(
        "The access key is not one that this deployment issued, or it has been revoked. "
        "AWS credentials do not work here; get a key from `memsteward agentcore setup`."
    )

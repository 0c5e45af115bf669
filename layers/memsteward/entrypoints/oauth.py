"""Telling MCP clients where to sign in: OAuth's protected resource metadata, RFC 9728."""

from urllib.parse import quote

from memsteward.application import Application
from memsteward.entrypoints.messages import Request, Response, json_response
from memsteward.errors import NotFoundError
from memsteward.routes import ROUTES


def _origin(request: Request) -> str:
    """As the client wrote it, since it compares the two. API Gateway and TLS proxies name the scheme."""
    scheme = "https" if request.headers.get("x-forwarded-proto", "").startswith("https") else "http"
    return f"{scheme}://{request.headers.get('host', '')}"


def _metadata(application: Application, resource: str) -> Response:
    issuer = application.backend.oidc_issuer
    if not issuer:
        raise NotFoundError("This deployment has no OIDC issuer. Send a key in the header `Authorization`.")
    fields = {"resource": resource, "authorization_servers": [issuer], "bearer_methods_supported": ["header"]}
    return json_response(200, fields | {"resource_name": "memsteward"})


def mcp_resource_metadata(application: Application, request: Request) -> Response:
    """Where a client of `/mcp` gets its token, as RFC 9728 describes. Without an OIDC issuer it is 404.

    A proxy must pass on `Host` and set `X-Forwarded-Proto`. On AWS a 401 does not point here, so the client must try
    this path itself.
    """
    return _metadata(application, _origin(request) + ROUTES["mcp"].path)


def resource_metadata(application: Application, request: Request) -> Response:
    """The same for the whole API, for clients that ask only here."""
    return _metadata(application, _origin(request))


def challenged(application: Application, request: Request, refusal: Response) -> Response:
    """A 401 that points to the metadata. API Gateway writes its own 401, and clients then try the well-known path."""
    if refusal.status != 401 or not application.backend.oidc_issuer or request.path != ROUTES["mcp"].path:
        return refusal
    address = quote(_origin(request), safe=":/[]") + ROUTES["mcp_resource_metadata"].path
    return refusal._replace(headers={**refusal.headers, "WWW-Authenticate": f'Bearer resource_metadata="{address}"'})

"""What API Gateway does on AWS, for the ways in that have none: find the route and check the credential."""

from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote

from memsteward.agentcore import endpoint as agentcore
from memsteward.agentcore.routes import PREFIX
from memsteward.agentcore.sigv4 import SignedRequest
from memsteward.application import Application
from memsteward.entrypoints import mcp, oauth, rest
from memsteward.entrypoints.messages import Request, Response, joined, problem_response
from memsteward.entrypoints.panel import files
from memsteward.entrypoints.routing import Router
from memsteward.routes import ROUTES

ENDPOINTS = mcp.ENDPOINTS | files.ENDPOINTS
_ROUTER = Router(ROUTES.values())


def handle(
    application: Application,
    method: str,
    raw_path: str,
    query: str,
    headers: Iterable[tuple[str, str]],
    body: bytes,
    *,
    logged: bool = True,
) -> Response:
    # API Gateway decodes the path before it routes, so an escaped slash is a separator here too.
    request = Request(method, unquote(raw_path), query, joined((name.lower(), value) for name, value in headers), body)
    if raw_path.startswith(f"{PREFIX}/"):
        return agentcore.respond(application, SignedRequest(method, raw_path, query, request.headers, body), PREFIX)
    found = _ROUTER.match(method, request.path)
    if found is None:
        return rest.unrouted(request.path)
    route, parameters = found

    def answer() -> Response:
        try:
            principal = None if route.public else application.authenticate(request.headers.get("authorization", ""))
        except Exception as error:
            return oauth.challenged(application, request, problem_response(error))
        return rest.respond(
            application, route, replace(request, path_parameters=parameters, principal=principal), ENDPOINTS
        )

    return rest.observed(application, route, request.headers, answer, logged=logged)

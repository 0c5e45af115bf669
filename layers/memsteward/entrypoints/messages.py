"""HTTP requests and responses in a form that no web framework owns, and failures as RFC 9457 problem documents."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote

from memsteward import jsontext, limits
from memsteward.application import Application
from memsteward.errors import (
    InvalidRequestError,
    MalformedRequestError,
    MemstewardError,
    ThrottledError,
    TooLargeError,
    UnauthenticatedError,
)
from memsteward.kernel.caller import Caller, Principal
from memsteward.kernel.conditions import Conditions, Idempotency
from memsteward.kernel.faults import log_failure
from memsteward.models.ids import check_id

PROBLEM_TYPE = "application/problem+json"
NO_STORE = {"Cache-Control": "no-store"}
_PROBLEM_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def joined(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Repeated headers and query parameters are joined by commas, as API Gateway joins them."""
    values: dict[str, str] = {}
    for name, value in pairs:
        values[name] = f"{values[name]},{value}" if name in values else value
    return values


def body_text(body: bytes, most_bytes: int = limits.REQUEST_BYTES) -> str:
    if len(body) > most_bytes:
        raise TooLargeError(f"A request may be at most {most_bytes} bytes. Split it.")
    try:
        return body.decode()
    except UnicodeDecodeError:
        raise MalformedRequestError("The body must be JSON in UTF-8.") from None


def _header_id(name: str, value: str) -> str:
    try:
        # Gateways differ on raw bytes in a header, and two readings of one id would be two users.
        value.encode("ascii")
        return check_id(unquote(value, errors="strict"))
    except UnicodeError:
        raise MalformedRequestError(f"{name} must be percent-encoded UTF-8.") from None
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{name}: {error.detail}") from None


@dataclass(frozen=True)
class Request:
    method: str
    # The path is percent-decoded, and the query is not.
    path: str
    query: str
    # The names are in lower case.
    headers: Mapping[str, str]
    body: bytes
    # These two are known once the request has been routed and authenticated.
    path_parameters: Mapping[str, str] = field(default_factory=dict)
    principal: Principal | None = None

    def caller(self, application: Application) -> Caller:
        if self.principal is None:
            raise UnauthenticatedError("Send the header `Authorization: Bearer <key>`.")
        listed = [group.strip() for group in self.headers.get("memory-groups", "").split(",")]
        groups = [_header_id("Memory-Groups", name) for name in listed if name]
        return application.identify(self.principal, self._named("Memory-User"), groups, self._named("Memory-Agent"))

    def _named(self, header: str) -> str | None:
        value = self.headers.get(header.lower())
        return _header_id(header, value) if value else None

    def conditions(self) -> Conditions:
        idempotency = None
        if (key := self.headers.get("idempotency-key")) and self.method != "GET":
            if len(key) > limits.ID_BYTES:
                raise InvalidRequestError(f"Idempotency-Key may be at most {limits.ID_BYTES} characters.")
            start = f"{self.method} {self.path}?{self.query}\n".encode(errors="replace")
            idempotency = Idempotency(key, start + self.body)
        return Conditions(self.headers.get("if-match"), self.headers.get("if-none-match"), idempotency)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes = b""


class Endpoint(NamedTuple):
    """Answers a route that speaks something other than the API's JSON."""

    # Its docstring goes into the OpenAPI file.
    respond: Callable[[Application, Request], Response]
    media_type: str


def json_response(status: int, value: object, headers: Mapping[str, str] | None = None) -> Response:
    # A framework's own encoder would not keep every JSON value as it was.
    return Response(status, {"Content-Type": "application/json", **NO_STORE, **(headers or {})}, jsontext.dumps(value))


def known_error(error: Exception) -> MemstewardError:
    """An unexpected error is logged, and never shown, since its message may quote content."""
    if isinstance(error, MemstewardError):
        return error
    log_failure("the request", error)
    return MemstewardError("Something went wrong on the server. Its log says where.")


def problem_response(failure: Exception) -> Response:
    error = known_error(failure)
    status = error.status
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    headers = {"Content-Type": PROBLEM_TYPE, **_PROBLEM_HEADERS.get(status, {})}
    if isinstance(error, ThrottledError):
        headers["Retry-After"] = str(error.retry_after)
    return json_response(status, body | {"code": error.code, "detail": error.detail}, headers)

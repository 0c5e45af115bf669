"""What every method rests on: who is asking, and one request with its retries."""

import copy
import json
import re
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote

import httpx

from memsteward import __version__
from memsteward.client import credentials, failures, iam
from memsteward.client.encoding import request_json
from memsteward.client.plans import Plan
from memsteward.environment import tracing
from memsteward.errors import (
    InvalidRequestError,
    MemstewardError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from memsteward.models.common import Output
from memsteward.models.ids import check_id, encode_id
from memsteward.routes import ROUTES, Route

M = TypeVar("M", bound=Output)
T = TypeVar("T")
PathValues = Mapping[str, str | int]
QueryValues = Mapping[str, str | int | bool | datetime | None]


class Once(TypedDict, total=False):
    """A write makes up its own `idempotency_key` for its retries. Give one to cover repeats by other processes."""

    idempotency_key: str | None


class IfMatch(Once, total=False):
    """`if_match` is the `etag` that was read: the write fails if the resource has changed since."""

    if_match: str | None


class Conditions(IfMatch, total=False):
    """With `if_absent`, the write fails if the resource exists."""

    if_absent: bool


class RequestParts(TypedDict, total=False):
    query: QueryValues | None
    body: object
    options: Mapping[str, Any]


def ids_in(route: Route) -> list[str]:
    return re.findall(r"{(\w+)}", route.path)


def _header_id(text: str) -> str:
    if not isinstance(text, str):
        raise InvalidRequestError(f"A user, group or agent must be text, not {type(text).__name__}.")
    return quote(check_id(text), safe="")


def _condition_headers(
    route: Route, idempotency_key: str | None = None, if_match: str | None = None, if_absent: bool = False
) -> dict[str, str]:
    headers = {"If-None-Match": "*"} if if_absent else {}
    if if_match is not None:
        if not (isinstance(if_match, str) and if_match.strip() and if_match.isascii() and if_match.isprintable()):
            raise InvalidRequestError("if_match: pass the `etag` of what was read, unchanged.")
        headers["If-Match"] = if_match.strip()
    # Searches and contexts are POSTs that leave nothing to repeat.
    if route.method != "GET" and route.operation not in ("search", "context", "screen_history"):
        headers["Idempotency-Key"] = quote(check_id(idempotency_key), safe="") if idempotency_key else uuid.uuid4().hex
    return headers


class Base:
    def __init__(
        self, url: str | None, key: str | None, user: str | None, groups: Iterable[str], timeout: float, retries: int
    ) -> None:
        self.url, self._key = credentials.resolve(url, key)
        self._auth = iam.auth_for(self._key, self.url)
        self._timeout, self._retries = httpx.Timeout(timeout), max(retries, 0)
        self._owns_connections = True
        self._act_for(user, groups)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"

    def for_user(self, user: str, groups: Iterable[str] = ()) -> Self:
        """A client that acts for this user. It is cheap: it borrows this one's connections."""
        _header_id(user)
        other = copy.copy(self)
        other._owns_connections = False
        other._act_for(user, groups)
        other._headers |= {name: value for name, value in self._headers.items() if name == "Memory-Agent"}
        return other

    def for_agent(self, agent: str) -> Self:
        """A client that works on what one agent keeps about this user. It needs the role `user` or `privacy`."""
        other = copy.copy(self)
        other._owns_connections = False
        other._headers = self._headers | {"Memory-Agent": _header_id(agent)}
        return other

    def _act_for(self, user: str | None, groups: Iterable[str]) -> None:
        if isinstance(groups, str):
            raise InvalidRequestError("groups: pass a list of names, not one text.")
        self.user, self.groups = user, tuple(groups)
        self._headers = {"Accept-Encoding": "gzip", "User-Agent": f"memsteward-python/{__version__}"}
        if user is not None:
            self._headers["Memory-User"] = _header_id(user)
        if self.groups:
            self._headers["Memory-Groups"] = ",".join(map(_header_id, self.groups))

    def _with_key(self, key: str) -> Self:
        """Another credential, for no user."""
        other = copy.copy(self)
        other._key, other._auth = key, None
        other._act_for(None, ())
        return other

    def _request(self, route: Route, ids: Sequence[str | int], parts: RequestParts) -> httpx.Request:
        query, body = parts.get("query") or {}, parts.get("body")
        headers = self._headers | _condition_headers(route, **parts.get("options", {}))
        if traceparent := tracing.traceparent():
            headers["traceparent"] = traceparent
        if not route.public:
            if self._key is None:
                raise UnauthenticatedError(f"There is no key for {self.url}. Pass one, or set MEMSTEWARD_KEY.")
            headers["Authorization"] = f"Bearer {self._key}"
        content = None if body is None else request_json(body)
        if content is not None:
            # A server may hang up on a body that it will not read, which would look like an outage.
            if len(content) > route.most_bytes:
                raise TooLargeError(f"The request is {len(content)} bytes; the limit is {route.most_bytes}.")
            headers["Content-Type"] = "application/json"
        segments = {name: _segment(name, value) for name, value in zip(ids_in(route), ids, strict=True)}
        return httpx.Request(
            route.method,
            self.url + route.path.format_map(segments),
            params={name: _parameter(value) for name, value in query.items() if value is not None},
            headers=headers,
            content=content,
            extensions={"timeout": self._timeout.as_dict(), "auth": None if route.public else self._auth},
        )

    def _send(self, operation: str, *ids: str | int, **parts: Unpack[RequestParts]) -> Plan[Any]:
        """The answer's JSON, or None. `ids` fill the route's path in order.

        Every attempt is the same request, and so has the same idempotency key.
        """
        request = self._request(ROUTES[operation], ids, parts)
        attempt = 0
        while True:
            outcome: httpx.Response | httpx.RequestError = yield request
            if isinstance(outcome, httpx.Response) and outcome.is_success:
                return self._json_of(outcome)
            error = failures.error_from(outcome, self.url)
            if attempt == self._retries or not failures.is_passing(error):
                raise error from (outcome if isinstance(outcome, Exception) else None)
            yield failures.pause_after(attempt, outcome)
            attempt += 1

    def _ask(self, returns: type[M], operation: str, *ids: str | int, **parts: Unpack[RequestParts]) -> Plan[M]:
        answer = yield from self._send(operation, *ids, **parts)
        try:
            return returns.from_answer(answer)
        except ValueError:
            raise self._foreign_answer() from None

    def _json_of(self, response: httpx.Response) -> Any:
        try:
            # Not Pydantic's parser, which refuses half a surrogate pair.
            return json.loads(response.content) if response.content else None
        except ValueError:
            raise self._foreign_answer() from None

    def _foreign_answer(self) -> MemstewardError:
        return MemstewardError(f"This client cannot read the answer from {self.url}. Check the URL and the versions.")


def _segment(name: str, value: str | int) -> str:
    if not isinstance(value, str | int):
        raise InvalidRequestError(f"{name}: an id must be text, not {type(value).__name__}.")
    return encode_id(str(value))


def _parameter(value: str | int | bool | datetime) -> str | int | bool:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        raise InvalidRequestError("A parameter must be valid Unicode; this one has half a surrogate pair.")
    return value


def poll(look: Callable[[], Plan[T | None]], timeout: float, what: str) -> Plan[T]:
    """Look, ever less often, until there is something to see."""
    deadline, pause = time.monotonic() + timeout, 0.05
    while (found := (yield from look())) is None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise UnavailableError(f"{what} after {timeout:g} seconds. The server keeps at it; ask again later.")
        yield min(pause, left)
        pause = min(pause * 1.5, 2.0)
    return found

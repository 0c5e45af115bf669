"""The application as Lambda functions, which take API Gateway's payload-2.0 events."""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from memsteward.application import Application
from memsteward.entrypoints import rest
from memsteward.entrypoints.messages import Endpoint, Request, Response, problem_response
from memsteward.entrypoints.routing import Router
from memsteward.environment import start_up
from memsteward.errors import MemstewardError
from memsteward.kernel.caller import Principal
from memsteward.kernel.faults import log_failure
from memsteward.kernel.usage_reports import report_usage
from memsteward.routes import ROUTES
from memsteward.runtime import traces, wiring
from memsteward.runtime.settings import Settings

T = TypeVar("T")
Event = dict[str, Any]


@contextmanager
def without_content() -> Iterator[None]:
    """Lambda logs an escaping error and Step Functions keeps it, so only our own messages may escape."""
    try:
        yield
    except MemstewardError:
        raise
    except Exception as error:
        log_failure("the invocation", error)
        raise MemstewardError(f"Unexpected {type(error).__name__}.") from None


class LambdaHandler(Generic[T]):
    """What Lambda calls. At its first event it builds the application that its environment describes."""

    def __init__(self, function: Callable[[Application, Event], T]) -> None:
        self._function = function

    @cached_property
    def _application(self) -> Application:
        return Application(wiring.aws_backend(Settings.from_environment()))

    @cached_property
    def _send_spans(self) -> Callable[[], object]:
        return traces.export_if_configured()

    def __call__(self, event: Event, _context: object = None) -> T:
        send_spans = self._send_spans
        try:
            return self.run(self._application, event)
        finally:
            start_up.resume_collection()
            # A function is frozen between invocations, so it has no other moment.
            with without_content():
                report_usage(self._application.backend)
                send_spans()

    def run(self, application: Application, event: Event) -> T:
        try:
            with without_content():
                return self._function(application, event)
        finally:
            application.backend.meter.flush()


def http_request(event: Event, path_parameters: Mapping[str, str]) -> Request:
    body, context = event.get("body") or "", event["requestContext"]
    granted = (context.get("authorizer") or {}).get("lambda") or {}
    return Request(
        method=context["http"]["method"],
        path=event["rawPath"],
        query=event.get("rawQueryString", ""),
        headers=event.get("headers") or {},
        body=base64.b64decode(body) if event.get("isBase64Encoded") else body.encode(errors="surrogatepass"),
        path_parameters=path_parameters,
        principal=Principal.model_validate_json(granted["claims"]) if "claims" in granted else None,
    )


def http_answer(response: Response) -> Event:
    return {"statusCode": response.status, "headers": dict(response.headers), "body": response.body.decode()}


def http_handler(function: str, endpoints: Mapping[str, Endpoint] | None = None) -> LambdaHandler[Event]:
    """The handler of the routes that the route table gives to this function."""
    router = Router(route for route in ROUTES.values() if route.function == function)

    def respond(application: Application, event: Event) -> Response:
        found = router.match(event["requestContext"]["http"]["method"], event["rawPath"])
        if found is None:
            return rest.unrouted(event["rawPath"])
        try:
            request = http_request(event, found.parameters)
        except Exception as error:
            return problem_response(error)
        answer = partial(rest.respond, application, found.route, request, endpoints or {})
        # API Gateway's own id joins its access log to ours.
        request_id = event["requestContext"].get("requestId")
        return rest.observed(application, found.route, request.headers, answer, request_id=request_id)

    return LambdaHandler(lambda application, event: http_answer(respond(application, event)))

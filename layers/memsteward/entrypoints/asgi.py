"""The application as an ASGI app. Each request runs on a thread of its own."""

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from memsteward import limits
from memsteward.application import Application
from memsteward.entrypoints import gateway

# A request that waits for a model holds its thread, so there are many more threads than cores.
REQUEST_THREADS = 256


async def _body(request: Request) -> bytes:
    """A body past every limit is cut there. The rest is read and dropped, so that the client sees the answer."""
    body = bytearray()
    async for chunk in request.stream():
        if len(body) <= limits.IMPORT_BYTES:
            body += chunk
    return bytes(body)


def asgi_app(application: Application) -> ASGIApp:
    threads = CapacityLimiter(REQUEST_THREADS)

    async def api(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await _body(request)
        except ClientDisconnect:
            return
        path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
        answer = await to_thread.run_sync(
            gateway.handle, application, request.method, path, query, request.headers.items(), body, limiter=threads
        )
        await Response(answer.body, answer.status, answer.headers)(scope, receive, send)

    return api

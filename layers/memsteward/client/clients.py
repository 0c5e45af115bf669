"""The two clients. They differ only in how they wait."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar, Unpack

import httpx

from memsteward.client.admin import Admin
from memsteward.client.base import Conditions, M, PathValues, QueryValues, ids_in
from memsteward.client.chat import AsyncChat, Chat, ChatOptions
from memsteward.client.checkpoints import Checkpoints
from memsteward.client.documents import Documents
from memsteward.client.forgetting import Forgetting
from memsteward.client.memories import Memories
from memsteward.client.notebook_run import AsyncNotebookRun, NotebookRun
from memsteward.client.notebooks import Notebooks
from memsteward.client.overview import Overviews
from memsteward.client.plans import AsyncDriver, Plan, SyncDriver
from memsteward.client.privacy import Privacy
from memsteward.client.retrieval import Retrieval
from memsteward.client.review import Reviews
from memsteward.client.sessions import Sessions
from memsteward.client.store import Store
from memsteward.environment.extras import needing
from memsteward.models.common import Listing
from memsteward.models.notebooks import NotebookScope
from memsteward.providers.chat import Provider
from memsteward.routes import ROUTES

P = ParamSpec("P")
T = TypeVar("T")
# A little over API Gateway's own limit, so that its answer arrives first.
DEFAULT_TIMEOUT = 35.0
DEFAULT_RETRIES = 3


class Operations(
    Sessions,
    Overviews,
    Memories,
    Reviews,
    Forgetting,
    Notebooks,
    Documents,
    Retrieval,
    Privacy,
    Admin,
    Store,
    Checkpoints,
):
    @classmethod
    def embedded(
        cls,
        folder: str | Path,
        *,
        user: str | None = None,
        groups: Iterable[str] = (),
        embedder: str | None = None,
        language_model: str | None = None,
        language_model_url: str | None = None,
    ) -> Self:
        """A client with no server: the whole backend runs in this process, on a data folder, until it is closed.

        The models are named as for `memsteward serve`. This needs the `server` extra.

        A folder remembers its embedder. Jobs run on background threads until the client is closed, and unfinished
        ones go on when the folder is next opened. Several programs may open one folder, also beside a running
        server: the first runs the jobs, and another takes over when it closes. A server cannot start on a folder
        whose jobs a program is running.
        """
        with needing("server"):
            from memsteward.entrypoints.in_process import URL
            from memsteward.local.embedded import Embedded

        folder = Path(folder).expanduser()
        backend = Embedded(
            folder, embedder=embedder, language_model=language_model, language_model_url=language_model_url
        )
        connection: dict[str, Any] = {"url": URL, "key": backend.key, "transport": backend.transport}
        try:
            return cls(**connection, user=user, groups=groups)
        except BaseException:
            backend.close()
            raise

    def _call(self, returns: type[M] | None, operation: str, path: PathValues, **parts: Any) -> Plan[Any]:
        ids = [path[name] for name in ids_in(ROUTES[operation])]
        return self._ask(returns, operation, *ids, **parts) if returns else self._send(operation, *ids, **parts)

    @property
    def _http_options(self) -> dict[str, Any]:
        url = httpx.URL(self.url)
        return {
            # A proxy named in the environment cannot reach this machine's loopback, and should not see its key.
            "trust_env": url.host not in ("127.0.0.1", "localhost", "::1"),
            # Loading the trusted certificates is slow, and plain HTTP needs none: this context trusts nobody.
            "verify": url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        }


class Memsteward(Operations, SyncDriver):
    """A blocking client, safe to share between threads.

    `url` and `key` default to MEMSTEWARD_URL and MEMSTEWARD_KEY, and then to the local server's credentials.
    The key `iam` signs in with the process's AWS credentials.

    The key in the local server's `credentials.json` is sent only to that file's URL. `timeout` is the seconds for
    each of connecting, sending and reading, and `retries` the attempts after the first.

    No connection, a timeout, a 503 or a gateway's other 5xx is an `UnavailableError`, and a 429 a `ThrottledError`.
    Both are retried: the client backs off, honours `Retry-After` up to 20 seconds, and repeats one
    `Idempotency-Key`. API Gateway's own 401 or 403 is an `UnauthenticatedError`, and a wait that runs out an
    `UnavailableError`.

    JSON values come back as they went in, and a tuple as a list. NaN, sets, bytes and keys that are not text are
    refused before anything is sent, and times need a zone. Turns may hold bytes: in Bedrock Converse blocks they
    come back as bytes, and Anthropic's and OpenAI's blocks keep their base64.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        user: str | None = None,
        groups: Iterable[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
        retries: int = DEFAULT_RETRIES,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        super().__init__(url, key, user, groups, timeout, retries)
        self._http = httpx.Client(transport=transport, **self._http_options)

    def close(self) -> None:
        """Close the connections, unless they are borrowed through `for_user`."""
        if self._owns_connections:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def chat(self, session_id: str, provider: Provider, **options: Unpack[ChatOptions]) -> Chat:
        """A conversation that remembers across sessions, as far as the user has consented."""
        return Chat(self, session_id, provider, options)

    def notebook_run(self, project: str, scope: NotebookScope = "user") -> NotebookRun:
        """For `with`: reads the notebook on the way in, and insists on its status on the way out."""
        return NotebookRun(self, project, scope)

    def paginate(self, method: Callable[P, Listing[T]], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        """Every item of a list, fetched a page at a time: `client.paginate(client.list_turns, "pr-42")`."""
        while True:
            page = method(*args, **kwargs)
            yield from page.items
            if page.next is None:
                return
            kwargs["cursor"] = page.next

    def call(
        self,
        operation: str,
        *,
        path: PathValues | None = None,
        query: QueryValues | None = None,
        body: object = None,
        returns: type[M] | None = None,
        **options: Unpack[Conditions],
    ) -> M | Any:
        """Any operation of the route table. Without `returns`, the answer is plain JSON."""
        return self._run(self._call(returns, operation, path or {}, query=query, body=body, options=options))


class AsyncMemsteward(Operations, AsyncDriver):
    """`Memsteward` with every request awaited."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        user: str | None = None,
        groups: Iterable[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
        retries: int = DEFAULT_RETRIES,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        super().__init__(url, key, user, groups, timeout, retries)
        self._http = httpx.AsyncClient(transport=transport, **self._http_options)

    async def close(self) -> None:
        """Close the connections, unless they are borrowed through `for_user`."""
        if self._owns_connections:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def chat(self, session_id: str, provider: Provider, **options: Unpack[ChatOptions]) -> AsyncChat:
        """A conversation that remembers across sessions, as far as the user has consented."""
        return AsyncChat(self, session_id, provider, options)

    def notebook_run(self, project: str, scope: NotebookScope = "user") -> AsyncNotebookRun:
        """For `async with`: reads the notebook on the way in, and insists on its status on the way out."""
        return AsyncNotebookRun(self, project, scope)

    async def paginate(
        self, method: Callable[P, Awaitable[Listing[T]]], /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[T]:
        """Every item of a list, fetched a page at a time, for `async for`."""
        while True:
            page = await method(*args, **kwargs)
            for item in page.items:
                yield item
            if page.next is None:
                return
            kwargs["cursor"] = page.next

    async def call(
        self,
        operation: str,
        *,
        path: PathValues | None = None,
        query: QueryValues | None = None,
        body: object = None,
        returns: type[M] | None = None,
        **options: Unpack[Conditions],
    ) -> M | Any:
        """Any operation of the route table. Without `returns`, the answer is plain JSON."""
        return await self._run(self._call(returns, operation, path or {}, query=query, body=body, options=options))

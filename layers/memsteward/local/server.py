"""The local HTTP server."""

import ipaddress
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import uvicorn
from filelock import FileLock, Timeout

from memsteward.application import Application
from memsteward.entrypoints.asgi import asgi_app
from memsteward.environment.locations import CREDENTIALS_FILE, HOST_LOCK_FILE
from memsteward.environment.private_files import write_private
from memsteward.errors import ConflictError, UnavailableError
from memsteward.kernel import registry
from memsteward.local import background, folder, metrics
from memsteward.local.owner_key import owner_key
from memsteward.local.restoring.opening import LedgerChoice
from memsteward.runtime import traces
from memsteward.runtime.settings import Settings
from memsteward.runtime.telemetry import logger

LOOPBACK = "127.0.0.1"
# On SIGTERM, the requests under way get this long to finish.
_DRAIN_SECONDS = 30
# Held by a server from its start, which tells `memsteward mcp` to let go of the folder.
SERVING_LOCK_FILE = "serving.lock"
_HANDOVER_SECONDS = 20


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise UnavailableError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Choose another with --port or --host."
        ) from None
    # Each connection inherits this. Without it every answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        logger.warning(
            f"Other machines can reach {host}, and this server speaks plain HTTP. Put a TLS proxy before it."
        )
    return listener


def url_of(listener: socket.socket) -> str:
    """The address at which programs on this machine reach the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(application: Application, **options: Any) -> uvicorn.Server:
    """It keeps no access log, which would hold paths, and so ids."""
    return uvicorn.Server(uvicorn.Config(asgi_app(application), access_log=False, lifespan="off", ws="none", **options))


def serve(
    data_dir: Path,
    port: int,
    settings: Settings,
    on_ready: Callable[[str], None],
    host: str = LOOPBACK,
    ledger: LedgerChoice | None = None,
    metrics_at: tuple[str, int] | None = None,
) -> None:
    """Serve until interrupted or terminated. `on_ready` gets the URL."""
    traces.export_if_configured()
    runner = folder.open_folder(data_dir, settings, ledger)
    lock = FileLock(data_dir / folder.LOCK_FILE)
    serving = FileLock(data_dir / SERVING_LOCK_FILE)
    try:
        # Others take it for an instant, to see whether it is held.
        serving.acquire(timeout=1)
        with FileLock(data_dir / HOST_LOCK_FILE, timeout=_HANDOVER_SECONDS):
            lock.acquire(blocking=False)
    except Timeout:
        raise ConflictError(f"Another server is using {data_dir}. Stop it, or choose another --data-dir.") from None
    # uvicorn raises the signal again once it has drained, and by default that would end the process on the spot.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with lock, listen(host, port) as listener, ExitStack() as stack:
        stack.callback(runner.report_usage, early=True)
        if metrics_at:
            metrics_port = stack.enter_context(metrics.serving_metrics(runner.backend, *metrics_at))
            logger.info(f"Metrics are served on port {metrics_port} of {metrics_at[0]}.")
        runner.backend.open_embedder(settings.embedder)
        url, credentials = url_of(listener), data_dir / CREDENTIALS_FILE
        write_private(credentials, {"url": url, "key": owner_key(runner.backend, credentials)})
        # Every feature is loaded now, so that no first request waits for one.
        registry.kinds(runner.backend)
        http = http_server(
            Application(runner.backend),
            log_level="warning",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        with background.working(runner, data_dir, settings):
            on_ready(url)
            http.run(sockets=[listener])

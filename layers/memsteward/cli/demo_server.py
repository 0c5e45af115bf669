"""The demo's server: the real one, in a process and a folder of its own."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from memsteward.cli import output
from memsteward.cli.connection import Server, read_server
from memsteward.client import Memsteward
from memsteward.environment.extras import needing
from memsteward.environment.locations import CREDENTIALS_FILE
from memsteward.errors import UnavailableError

_START_SECONDS = 120


def usable_embedder(wanted: str) -> str:
    """The model is fetched here and not by the server, so that the wait and a failure can be explained."""
    with needing("server"):
        import uvicorn  # noqa: F401 - tells at once whether the server can run

        from memsteward.adapters.onnx_embedder import OnnxEmbedder

    kind, _, source = wanted.partition(":")
    if kind != "onnx":
        return wanted
    output.say(f"Loading the embedding model {source} (downloaded once).")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        OnnxEmbedder(source).embed(["ready"], "query")
    except UnavailableError as error:
        output.say(f"{error.detail}\nGoing on with keyword search alone.")
        return "none"
    return wanted


def _started(process: "subprocess.Popen[bytes]", credentials: Path, log: Path) -> Server:
    deadline = time.monotonic() + _START_SECONDS
    while (server := read_server(credentials)) is None:
        if process.poll() is not None or time.monotonic() > deadline:
            said = log.read_text(errors="replace").strip().removeprefix("Error: ")
            raise UnavailableError(f"The server did not start. {said[-2000:]}")
        time.sleep(0.05)
    return server


@contextmanager
def temporary_server(embedder: str) -> Iterator[Memsteward]:
    # Being terminated should stop the server and remove its folder too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # The user's own settings could point the demo at their index or a paid model.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSTEWARD_")}
    with TemporaryDirectory(prefix="memsteward-demo-") as folder:
        data, log = Path(folder, "data"), Path(folder, "server.log")
        command = [sys.executable, "-m", "memsteward", "serve", "--data-dir", str(data), "--port", "0"]
        with log.open("wb") as sink:
            process = subprocess.Popen([*command, "--embedder", embedder], stdout=sink, stderr=sink, env=environment)
        try:
            server = _started(process, data / CREDENTIALS_FILE, log)
            with Memsteward(server.url, server.key) as client:
                client.health()
                yield client
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

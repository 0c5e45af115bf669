"""The real local server, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

# Making a client loads the certificates, which is too slow to repeat for every probe.
_PROBE = httpx.Client(timeout=30, headers={"Connection": "close"})


@dataclass
class Server:
    url: str
    key: str
    data_dir: Path
    process: subprocess.Popen
    log: Path

    @property
    def environment(self):
        return os.environ | {"MEMSTEWARD_URL": self.url, "MEMSTEWARD_KEY": self.key}


def eventually(check, seconds=60):
    """The first true result of `check`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


@contextmanager
def running_server(data_dir, *flags, program=(sys.executable, "-m", "memsteward"), **popen):
    """On a free port and on keywords alone, unless `flags` say otherwise."""
    log = data_dir.with_name(f"{data_dir.name}.log")
    command = [*program, "serve", "--data-dir", str(data_dir), "--port", "0", "--embedder", "none", *flags]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **popen)

    def answering():
        assert process.poll() is None, log.read_text()
        if b"serving at" in log.read_bytes():
            credentials = json.loads((data_dir / "credentials.json").read_text())
            with suppress(httpx.TransportError):
                return _PROBE.get(f"{credentials['url']}/health").is_success and credentials
        return None

    try:
        credentials = eventually(answering, 120)
        yield Server(credentials["url"], credentials["key"], data_dir, process, log)
    finally:
        process.terminate()
        try:
            process.wait(20)
        finally:
            process.kill()

"""What one user's slow model call costs the others, on the real local server."""

import json
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.performance import workload
from benchmarks.performance.report import Row
from memsteward import Memsteward
from tests.support.server import running_server

MODEL_SECONDS = 5
ROUNDS = 3
_asked = threading.Event()


class _SlowModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        _asked.set()
        time.sleep(MODEL_SECONDS)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "[]"}, "finish_reason": "stop"}]}).encode())

    def log_message(self, *_: object) -> None:
        """The benchmark prints only its rows."""


def _contexts(client: Memsteward, seconds: float) -> list[float]:
    times, until = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < until:
        client.context(2000, session_id="s")
        times.append(time.perf_counter() - started)
    return times


def beside_a_model_call() -> Iterator[Row]:
    alone: list[float] = []
    beside: list[float] = []
    with ThreadingHTTPServer(("127.0.0.1", 0), _SlowModel) as model, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        flags = ["--language-model", "openai:slow", "--language-model-url", f"http://127.0.0.1:{model.server_port}"]
        with running_server(Path(folder) / "data", *flags) as server, ThreadPoolExecutor() as pool:
            ada, bob = (Memsteward(server.url, server.key, user=name) for name in ("ada", "bob"))
            for client in (ada, bob):
                client.put_consent(memories=True)
                client.append_turns("s", [{"role": "user", "content": workload.sentence()}])
            for number in range(50):
                bob.put_memory(f"key{number}", workload.sentence(12))
            for _ in range(ROUNDS):
                alone += _contexts(bob, MODEL_SECONDS - 1)
                _asked.clear()
                ada.append_turns("s", [{"role": "user", "content": workload.sentence()}])
                extraction = pool.submit(ada.extract_proposals, "s")
                _asked.wait()
                beside += _contexts(bob, MODEL_SECONDS - 1)
                extraction.result()
        model.shutdown()
    # The mean is used because one blocked request would not move the median.
    slow, usual = (1000 * statistics.mean(times) for times in (beside, alone))
    yield Row(
        "Context beside another user's 5 s model call against alone",
        slow / usual,
        f"{slow:.1f} ms, {usual:.1f} ms",
    )

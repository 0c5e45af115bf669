"""The built layers, under the runtime client that Lambda itself uses."""

import json
import queue
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.stack.synthesis import FUNCTIONS, ROOT, synthesize_with
from tests.stack.tools import bare_environment, bundle_for_this_machine, python_with

AARCH64 = 183
LAMBDA_UNZIPPED_BYTES = 250 * 2**20
IMPORT_EVERYTHING = """
import importlib, pkgutil, memsteward
for module in pkgutil.walk_packages(memsteward.__path__, "memsteward."):
    if module.name != "memsteward.adapters.onnx_embedder":
        importlib.import_module(module.name)
        print(module.name)
"""


@pytest.fixture(scope="module")
def bundle():
    return bundle_for_this_machine()


@pytest.fixture(scope="module")
def template(bundle):
    return synthesize_with(bundle, agentcore_api=True)


@pytest.fixture(scope="module")
def python():
    return python_with("awslambdaric")


@pytest.fixture
def environment(bundle, tmp_path):
    layers = ":".join(str(layer / "python") for layer in bundle.layers.values())
    return bare_environment(tmp_path) | {"PYTHONPATH": layers, "PYTHONDONTWRITEBYTECODE": "1"}


@contextmanager
def runtime_api(event):
    """Yields its address and a queue of the client's requests. It hands out `event` once, if there is one."""
    requests, events = queue.Queue(), [event] if event else []

    class Endpoint(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.put(("next", None))
            body = json.dumps(events.pop()).encode() if events else b""
            self.send_response(200 if body else 410)
            self.send_header("Lambda-Runtime-Aws-Request-Id", "request")
            self.send_header("Lambda-Runtime-Deadline-Ms", "4102444800000")
            self.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:us-east-1:0:function:f")
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.put((self.path.rpartition("/")[2], json.loads(body)))
            self.send_response(202)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.fixture
def start(template, python, environment):
    @contextmanager
    def start(name, event=None):
        function = template.functions[name]
        asset = template.path.with_name("asset." + function["Code"]["S3Key"].removesuffix(".zip"))
        with runtime_api(event) as (address, requests):
            variables = environment | function["Environment"]["Variables"]
            variables |= {"AWS_LAMBDA_RUNTIME_API": address, "AWS_ENDPOINT_URL": f"http://{address}"}
            variables |= {"MEMSTEWARD_SEARCH_URL": f"http://{address}"}
            client = subprocess.Popen([python, "-m", "awslambdaric", function["Handler"]], cwd=asset, env=variables)
            try:
                yield lambda: requests.get(timeout=120)
            finally:
                client.kill()
                client.wait()

    return start


@pytest.mark.parametrize("name", sorted(path.parent.name for path in FUNCTIONS.glob("*/handler.py")))
def test_a_function_starts_and_asks_for_work(start, name):
    with start(name) as next_request:
        assert next_request() == ("next", None)


def test_a_function_answers_through_the_runtime(start):
    with start("admin", json.loads((ROOT / "events/admin.json").read_text())) as next_request:
        assert next_request() == ("next", None)
        kind, answer = next_request()
    assert (kind, answer.get("statusCode")) == ("response", 200), answer


def test_what_the_handlers_import_late_is_in_the_layers_too(environment, tmp_path):
    command = [sys.executable, "-S", "-c", IMPORT_EVERYTHING]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "memsteward.adapters.opensearch_index" in result.stdout.split()


def test_with_a_matching_interpreter_every_module_has_bytecode(bundle):
    for layer in bundle.layers.values():
        assert len(list(layer.rglob("*.pyc"))) == len(list(layer.rglob("*.py"))) > 0


def test_the_deployed_layers_are_for_arm_and_fit_lambda():
    from memsteward_cdk import Bundle

    files = [path for layer in Bundle.build().layers.values() for path in layer.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.suffix == ".so"]
    assert {int.from_bytes(path.read_bytes()[18:20], "little") for path in binaries} == {AARCH64}
    assert all("cpython-314" in path.name for path in binaries if "cpython" in path.name)
    assert sum(path.stat().st_size for path in files) < LAMBDA_UNZIPPED_BYTES

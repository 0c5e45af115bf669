"""Metrics, traces and the ids in logs."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from memsteward import Memsteward
from memsteward.adapters.openai_model import OpenAiModel
from memsteward.local.metrics import PrometheusMeter
from memsteward.runtime.telemetry import count_model_call
from tests.support.every_route import MARKER
from tests.support.functions import cold_start
from tests.support.gateways import through_lambda
from tests.support.server import eventually, running_server
from tests.support.world import URL

ROOT = Path(__file__).parents[2]
TRACE = "0af7651916cd43dd8448eb211c80319c"
TURNS = [{"role": "user", "content": f"{MARKER} has {number} planks."} for number in range(30)]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        usage = {"prompt_tokens": 900, "completion_tokens": 7}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": MARKER}}], "usage": usage}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def spans(monkeypatch):
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    return exporter


def test_a_request_its_job_and_their_model_call_are_one_trace_without_content(local_world, spans, model_url):
    world = local_world
    model = world.backend.language_model = OpenAiModel(model_url, "small", count=count_model_call)
    sent = []

    def over_the_wire(request):
        sent.append(request.headers["traceparent"])
        with trace.use_span(trace.INVALID_SPAN):
            return world.send(request)

    client = Memsteward(URL, world.key, transport=httpx.MockTransport(over_the_wire)).for_user(MARKER)
    with trace.get_tracer("app").start_as_current_span("app"):
        client.append_turns(MARKER, TURNS)
    world.settle()
    named = {span.name: span for span in spans.get_finished_spans()}
    chain = [named[name] for name in ("app", "POST /v1/sessions/{session_id}/turns", "job summarise", "chat")]
    assert [span.parent.span_id for span in chain[1:]] == [span.context.span_id for span in chain[:-1]]
    assert {f"{span.context.trace_id:032x}" for span in chain} == {sent[0].split("-")[1]}
    assert named["chat"].attributes["gen_ai.usage.output_tokens"] == 7

    def fail(*_, **__):
        raise RuntimeError(MARKER)

    model._http.post = fail
    assert world.user(MARKER).error("POST", f"/v1/sessions/{MARKER}/summary/regenerate") == "internal_error"
    world.bugs.clear()
    assert not spans.get_finished_spans()[-1].status.is_ok
    assert not any(MARKER in span.to_json() for span in spans.get_finished_spans())


def test_on_lambda_one_trace_is_sent_before_each_function_freezes(local_world, monkeypatch, model_url):
    world, exporter, queued = local_world, InMemorySpanExporter(), []
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    monkeypatch.setenv("OTEL_SERVICE_NAME", "test")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1")
    monkeypatch.setattr("opentelemetry.exporter.otlp.proto.http.trace_exporter.OTLPSpanExporter", lambda: exporter)
    monkeypatch.setattr(
        trace, "set_tracer_provider", lambda new: monkeypatch.setattr(trace, "get_tracer", new.get_tracer)
    )
    parts = {
        "language_model": OpenAiModel(model_url, "small", count=count_model_call),
        "queue": SimpleNamespace(notify=lambda keys, *_: queued.extend(keys)),
        "workflow": SimpleNamespace(start=lambda *_: None),
    }

    def invoke(name, event):
        return cold_start(world.backend, name, **parts)(event)

    def sent():
        return [span.name for span in exporter.get_finished_spans() if f"{span.context.trace_id:032x}" == TRACE]

    headers = {
        "Authorization": f"Bearer {world.key}",
        "Memory-User": MARKER,
        "traceparent": f"00-{TRACE}-{'1' * 16}-01",
    }
    http = httpx.Client(base_url=URL, headers=headers, transport=httpx.MockTransport(through_lambda(invoke)))
    http.post(f"/v1/sessions/{MARKER}/turns", json={"turns": TURNS})
    assert sent() == ["POST /v1/sessions/{session_id}/turns"]
    invoke("worker", {"Records": [{"messageId": "m", "body": json.dumps(key)} for key in queued]})
    assert sent()[1:] == ["chat", "job summarise"]
    ids = {"tenant": exporter.get_finished_spans()[0].attributes["memsteward.tenant"]}
    ids["erasure"] = http.post("/v1/erasures", json={}).json()["id"]
    for step in ("purge", "verify"):
        invoke("erasure_steps", ids | {"step": step})
    assert sent()[3:] == ["POST /v1/erasures", "erasure purge", "erasure verify"]
    assert not any(MARKER in span.to_json() for span in exporter.get_finished_spans())


def test_without_opentelemetry_nothing_loads_it():
    program = (
        "import sys, memsteward.entrypoints.gateway, memsteward_functions.admin.handler as admin;"
        "admin.handler._send_spans(); sys.exit('opentelemetry' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_prometheus_has_every_metric_that_is_recorded():
    sources = "".join(path.read_text() for path in (ROOT / "layers/memsteward").rglob("*.py"))
    assert set(re.findall(r'\brecord\(\s*"([A-Z]\w+)"', sources)) == set(PrometheusMeter().recorders)


def test_a_server_can_be_watched(tmp_path, model_url):
    flags = ("--metrics-port", "0", "--language-model", "openai:small", "--language-model-url", model_url)
    with running_server(tmp_path / "data", *flags, env=os.environ | {"POWERTOOLS_LOG_LEVEL": "INFO"}) as server:
        port = re.search(r"port (\d+) of 127\.0\.0\.1", server.log.read_text())[1]
        headers = {"Authorization": f"Bearer {server.key}", "Memory-User": MARKER}
        with httpx.Client(base_url=server.url, headers=headers) as http:
            traced = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
            answer = http.post(f"/v1/sessions/{MARKER}/turns", json={"turns": TURNS}, headers=traced)
            eventually(lambda: http.get("/v1/usage").json()["days"][0]["model_calls"])
            http.post("/v1/context", json={"budget_tokens": 900}, headers={"traceparent": MARKER})
            http.get("/v1/whoami", headers={"Authorization": "Bearer wrong"})
        metrics = httpx.get(f"http://127.0.0.1:{port}/metrics").text
    assert "memsteward_context_budget_sum 900.0" in metrics
    assert 'memsteward_requests_total{route="GET /v1/whoami",status="401"} 1.0' in metrics
    assert re.search(r'measure="model_input_tokens",tenant="\w+"} 900.0', metrics)
    log = server.log.read_text()
    assert MARKER not in metrics + log
    request, job = sorted((json.loads(line) for line in log.splitlines() if TRACE in line), key=lambda e: "ms" not in e)
    assert (request["request_id"], job["model_output_tokens"]) == (answer.headers["X-Request-Id"], 7)
    with Memsteward.embedded(tmp_path / "data", embedder="none") as reopened:
        assert reopened.get_usage().days[0].model_input_tokens == 900

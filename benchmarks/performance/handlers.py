"""The sessions function against the barest Powertools handler, each in a process of its own."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.performance import workload
from benchmarks.performance.report import Row
from memsteward.kernel.usage_reports import report_usage
from memsteward_functions.sessions import handler as sessions
from tests.support.world import open_world

ROUNDS = 7
# As deployed, a request is logged.
_ENVIRONMENT = {"MEMSTEWARD_CONTROL_TABLE": "control", "MEMSTEWARD_DATA_TABLE": "data", "POWERTOOLS_LOG_LEVEL": "INFO"}
# The layer has bytecode, and no awscrt.
_ENVIRONMENT |= {"PYTHONDONTWRITEBYTECODE": "", "BOTO_DISABLE_CRT": "true", "AWS_LAMBDA_FUNCTION_NAME": "sessions"}


@cache
def _recording() -> str:
    """An append's event, and what DynamoDB answers to each of its reads."""
    answers = {}
    with tempfile.TemporaryDirectory() as folder, open_world(Path(folder) / "data", "dynamodb") as world:
        caller = world.user("ada")

        def record(response: Any, request_dict: Any, **_: Any) -> None:
            answers[request_dict["body"].decode()] = response[0].text

        workload.append(caller, "s")
        world.backend.cache.clear()
        world.table._client.meta.events.register("needs-retry.dynamodb", record)
        with mock.patch.object(sessions.handler, "run", wraps=sessions.handler.run) as handler:
            for _ in ("cold", "warm"):
                workload.append(caller, "s")
        report_usage(world.backend)
        event = handler.call_args.args[1]
    return json.dumps({"event": event, "answers": answers})


@cache
def _runs(requests: int = 300) -> dict[str, list[dict[str, Any]]]:
    runs: dict[str, list[dict[str, Any]]] = {"bare": [], "validated": [], "memsteward": []}
    script = Path(__file__).with_name("lambda_process.py")
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "recording.json"
        recording.write_text(_recording())
        # The first round only writes the bytecode that the layer ships.
        for _ in range(ROUNDS + 1):
            for kind, results in runs.items():
                command = [sys.executable, "-P", str(script), kind, str(recording), str(requests)]
                done = subprocess.run(command, env=os.environ | _ENVIRONMENT, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr[-2000:]
                results.append(json.loads(done.stdout.splitlines()[-1]))
    return {kind: results[1:] for kind, results in runs.items()}


def warm_milliseconds(kind: str) -> float:
    return 1000 * statistics.median(statistics.median(run["warm"]) for run in _runs()[kind])


def append_cpu() -> Iterator[Row]:
    ours, bare = warm_milliseconds("memsteward"), warm_milliseconds("bare")
    yield Row("Append: handler CPU against a bare put", ours / bare, f"{ours:.2f} ms, {bare:.2f} ms")


def cold_start() -> Iterator[Row]:
    ours, bare = (
        1000 * statistics.median(run["cold"] for run in _runs()[kind]) for kind in ("memsteward", "validated")
    )
    yield Row("Cold start to the first answer against a bare handler", ours / bare, f"{ours:.0f} ms, {bare:.0f} ms")
    heavy = _runs()["memsteward"][0]["heavy"]
    yield Row("Search and model libraries that the sessions function loads", len(heavy), ", ".join(heavy))

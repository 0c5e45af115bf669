"""Every example runs, and so do the README's `make` targets."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import eventually, running_server

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("examples") / "data") as server:
        yield server.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run(command, environment, folder=ROOT):
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(environment, example):
    assert run([sys.executable, example], environment).strip()


def test_make_demo():
    assert "signature" in run(["make", "demo"], os.environ)


def test_make_serve_prints_a_curl_line_that_works(tmp_path):
    log, environment = tmp_path / "log", os.environ | {"MEMSTEWARD_DATA_DIR": str(tmp_path / "my data")}
    with log.open("wb") as output:
        server = subprocess.Popen(
            ["make", "serve"], cwd=ROOT, env=environment | {"MEMSTEWARD_PORT": "0"}, stdout=output, stderr=output
        )
    try:
        curl = eventually(lambda: re.search(r"^curl .*\n", log.read_text(), re.MULTILINE), 300)[0]
        assert run(["bash", "-c", curl], environment) == '{"items":[],"next":null}'
    finally:
        server.terminate()
        server.wait(30)

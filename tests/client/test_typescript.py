import subprocess
from pathlib import Path

from tests.support.server import running_server

PACKAGE = Path(__file__).parents[2] / "clients" / "typescript"


def test_the_typescript_client_builds_and_passes_against_the_real_server(tmp_path):
    assert (PACKAGE / "node_modules").is_dir(), "`make test-live` installs the TypeScript client's tools"
    with running_server(tmp_path / "data") as server:
        environment = server.environment | {"npm_config_update_notifier": "false"}
        run = subprocess.run(["npm", "test"], cwd=PACKAGE, env=environment, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "an approved document is found by its groups only" in run.stdout

"""What goes into the layers, as far as that can be told without downloading it."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.stack.synthesis import ROOT

PACKAGE = ROOT / "layers/memsteward"


def pins(path):
    return {line.partition(" ")[0] for line in (ROOT / path).read_text().splitlines()}


def test_the_layer_pins_the_versions_that_are_tested():
    assert pins("infra/layer-requirements.txt") | pins("infra/tracing-requirements.txt") <= pins("requirements/dev.txt")


def test_the_lock_holds_everything_that_the_handlers_ask_for():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    wanted = {re.match(r"[\w-]+", line)[0] for line in extras["core"] + extras["aws"]} - {"memsteward"}
    locked = {pin.partition("==")[0] for pin in pins("infra/layer-requirements.txt")}
    assert wanted <= locked, "run `make lock`"
    assert not locked & {"grpcio", "onnxruntime", "typer"}


def test_the_layer_leaves_out_what_only_a_laptop_runs():
    from memsteward_cdk.bundle import package_files

    names = package_files(PACKAGE)
    assert Path("runtime/settings.py") in names
    assert not {name.parts[0] for name in names} & {"cli", "client", "integrations", "local"}
    assert not [name for name in names if name.suffix == ".pyc"]


def test_a_deployment_ends_by_saying_how_to_make_the_first_key_and_check_it(tmp_path, capsys):
    from memsteward_cdk.next_steps import main

    outputs = tmp_path / "outputs.json"
    outputs.write_text(json.dumps({"memsteward-dev": {"Url": "https://api.example"}}))
    main(outputs)
    said = capsys.readouterr().out
    assert "memsteward tenants create NAME --stack memsteward-dev\n" in said
    assert said.endswith("memsteward doctor\n")


def test_the_constructs_need_no_package_of_the_server():
    """The `cdk` extra brings none."""
    sources = "".join(path.read_text() for path in (ROOT / "infra").glob("*.py"))
    modules = set(re.findall(r"^from (memsteward\.\S+) import", sources, re.MULTILINE))
    assert "memsteward.routes" in modules
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"aws_lambda_powertools", "botocore", "cachetools", "cryptography", "jwt", "numpy"} & set(loaded)

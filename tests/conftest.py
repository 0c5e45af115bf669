import gc
import os
import sys
from functools import cache

import pytest

os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    CDK_DISABLE_CLI_TELEMETRY="true",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    POWERTOOLS_LOG_LEVEL="WARNING",
)
for name in ("AWS_PROFILE", "AWS_REGION", "AWS_SESSION_TOKEN", "MEMSTEWARD_URL", "MEMSTEWARD_KEY"):
    os.environ.pop(name, None)

# Hundreds of tests start a process, and without bytecode each would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


# The tests under each of these share something that is slow to start, so one worker runs them all.
GROUPS = ("tests/stack/", "tests/panel/", "tests/docs/", "tests/live/", "tests/contracts/test_document_index.py")
# These need no network, but `make test-live` runs them so that `make test` stays quick.
SLOW = (
    "tests/stack/",
    "tests/reliability/",
    "tests/integrations/",
    "tests/test_examples.py",
    "tests/agentcore/test_real_clients.py",
    "tests/client/test_random_chats.py",
    "tests/client/test_typescript.py",
)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the tests import lives as long as the process, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        group = next((group for group in GROUPS if item.nodeid.startswith(group)), None)
        item.add_marker(pytest.mark.xdist_group(group or item.path.name))
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.live)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


def _fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"a skipped test fails in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _commits_do_not_wait_for_the_disk():
    """That wait only guards against a power cut. A server in a process of its own still makes it."""
    from memsteward.adapters.sqlite_connections import Connections

    connect = Connections.__init__

    def connect_without_waiting(connections, path):
        connect(connections, path)
        with connections.writer() as db:
            db.execute("PRAGMA synchronous = OFF")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connections, "__init__", connect_without_waiting)
        yield


@pytest.fixture(scope="session", autouse=True)
def _commands_are_built_once():
    """Building every command takes longer than most of them take to run."""
    from typer.main import get_command

    built = cache(get_command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("typer.main.get_command", built)
        patch.setattr("typer.testing._get_command", built)
        yield


@pytest.fixture(params=["sqlite", pytest.param("dynamodb", marks=pytest.mark.live)])
def world(request, tmp_path):
    """A deployment on each table adapter. On moto it is five times as slow."""
    from tests.support.world import open_world

    with open_world(tmp_path / "data", request.param) as world:
        yield world


@pytest.fixture
def local_world(tmp_path):
    """For what does not depend on the table adapter."""
    from tests.support.world import open_world

    with open_world(tmp_path / "data") as world:
        yield world


@pytest.fixture
def ada(world):
    return world.user("ada")


@pytest.fixture
def tiny_indexes(monkeypatch):
    """Every area gets an index, which catches up after each write."""
    monkeypatch.setattr("memsteward.kernel.witness.FEW_HEADS", 0)
    monkeypatch.setattr("memsteward.kernel.witness._WRITES_PER_UPDATE", 1)
    monkeypatch.setattr("memsteward.kernel.index.snapshot._HEADS_BETWEEN_LOADS", 1)

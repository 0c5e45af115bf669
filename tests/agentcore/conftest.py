from datetime import UTC, datetime

import pytest

from tests.support.agentcore import AgentCore


@pytest.fixture
def connect(monkeypatch):
    """botocore signs by the deployment's clock, unless a test sets `skew`."""

    def connect(world, key=None):
        # botocore has two signers, and takes the second where awscrt is installed.
        for signer in ("botocore.auth", "botocore.crt.auth"):
            monkeypatch.setattr(
                f"{signer}.get_current_datetime", lambda **_: datetime.fromtimestamp(world.clock() + connect.skew, UTC)
            )
        return AgentCore(world, key)

    connect.skew = 0
    return connect


@pytest.fixture
def aws(local_world, connect):
    local_world.owner.patch("/v1/settings", {"consent_by_default": {"memories": True, "episodes": True}})
    return connect(local_world)

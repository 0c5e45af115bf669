"""The credentials and Region with which `make deploy` worked must serve the first command after it."""

import hashlib
import json

import boto3
import pytest

from memsteward.cli.deployment import stack_outputs
from tests.support.loopback import json_server

STACK = b"""<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member>
<OutputKey>Settings</OutputKey><OutputValue>{}</OutputValue>
</member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>"""


@pytest.fixture
def signatures(monkeypatch):
    seen = []
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    with json_server(lambda _, headers, __: (seen.append(headers["Authorization"]) or 200, STACK)) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        yield seen


@pytest.mark.parametrize("alone", [True, False])
def test_aws_region_is_honoured(signatures, monkeypatch, alone):
    if alone:
        monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert stack_outputs("memsteward-prod") == {"Settings": "{}"}
    assert "/eu-west-1/cloudformation/" in signatures[0]


def test_a_profile_made_by_aws_login_works(signatures, monkeypatch, tmp_path):
    session = "arn:aws:iam::123456789012:user/ada"
    (tmp_path / "config").write_text(f"[default]\nlogin_session = {session}\n")
    credentials = {"accessKeyId": "login", "secretAccessKey": "testing", "sessionToken": "testing"}
    token = credentials | {"accountId": "123456789012", "expiresAt": "2999-01-01T00:00:00Z"}
    cached = {"accessToken": token, "refreshToken": "testing", "dpopKey": "testing", "clientId": "testing"}
    (tmp_path / f"{hashlib.sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(cached))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(tmp_path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    stack_outputs("memsteward-prod")
    assert "Credential=login/" in signatures[0]

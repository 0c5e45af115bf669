"""Credentials are refused, redacted or flagged. The samples are made up, and assembled so that scanners pass them."""

import pytest

from memsteward.domain.credentials import find_credentials, redact
from tests.support.fakes import ScriptedModel

AWS_KEY = "AKIA" + "Q3EXAMPLE7ZZTOPX"
SECRETS = [
    ("{}", AWS_KEY),
    ("aws_secret_access_key = {}", "wJalr/K7MDENG+bPxRfi" * 2),
    ("{}", "ghp_" + "a1B2" * 9),
    ("{}", "github_pat_" + "a1B2_" * 12),
    ("{}", "xoxb-" + "1234567890-abcdefGHIJ"),
    ("{}", "sk-ant-" + "api03-" + "Zz9_" * 10),
    ("{}", "sk_live_" + "a1B2" * 6),
    ("{}", "AIza" + "a1B2c" * 7),
    ("{}", "eyJ" + "hbGciOiJIUzI1" + ".eyJ" + "zdWIiOiIxMjM0" + ".SflKxwRJSMeKKF2"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", "MIIEowIBAAKCAQEA"),
    ("-----BEGIN OPENSSH PRIVATE KEY-----\n{}", "b3BlbnNzaC1rZXkt"),
    ("postgres://app:{}@db.example/app", "hunter2"),
    ("redis://:{}@cache.example", "hunter2"),
    ("postgres://app:{}@db", "%40bc12345"),
    ("postgres://app:{}@db", "$ecr3tPw9"),
    ("postgres://app:p@{}@db", "ssW0rd99"),
    ("DB_PASSWORD={}.", "Tr0ub4dor&3xyzzy"),
    ("Authorization: Basic {}", "YWRhOmh1bnRlcjI="),
    ("Authorization: Bearer {}", "a1B2" * 8),
    ("DB_PASSWORD={}", "c0rrect-h0rse-battery"),
    ("password={}", "MyPassword12345"),
    ("password={}", "correct-horse-battery-9"),
    ("API_KEY={}", "example-k9Xq2Lm7Zp4Rw8"),
    ("API_KEY=your-api-key-here-123 but really api_key={}", "k9Xq2Lm7Zp4Rw8"),
    ("鍵は{}です", AWS_KEY),
]
HARMLESS = [
    "fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:" + "ab12" * 16,
    "request 123e4567-e89b-12d3-a456-426614174000",
    "https://example.com:8443/a@b and git@example.com:org/repo.git",
    "postgres://app:${DB_PASSWORD}@db and https://user:<password>@host",
    "-----BEGIN PUBLIC KEY-----",
    "http://localhost:3000?email=a@example.com and mysql://app:$DB_PASS@db",
    "use scikit-learn in task-management-service-configuration-2024",
    "the password is in the vault; api_key = os.environ['KEY']; password: required",
    "access_token = fetch_token_v2(client)",
    "Bearer authentication-is-described-in-the-docs",
    "API_KEY=your-api-key-here-123",
    "password: minimum-12-characters",
    "client_secret=YOUR_CLIENT_SECRET_2024 and api_key: OPENAI_API_KEY_2",
    "password=changeme12345 or access_token: yourTokenGoesHere1",
    "Authorization: Bearer your-access-token-goes-here-123",
    "GITHUB_TOKEN=ghp_" + "x" * 36,
    "sk-ant-" + "api03-" + "X" * 30,
    "SLACK=xoxb-" + "your-bot-token",
    "postgres://app:your_password@db",
    "ASIA-PACIFIC and arn:aws:iam::123456789012:role/deploy",
]


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_credential_is_found_and_redacted(template, secret):
    text = f"see: {template.format(secret)}"
    assert find_credentials({"nested": [text]})
    assert secret not in redact(text)
    assert redact(text).startswith("see: ")


@pytest.mark.parametrize("text", HARMLESS)
def test_no_false_alarm(text):
    assert (find_credentials(text), redact(text)) == ([], text)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PUT", "/v1/sessions/s/scratch/k", {"value": {"env": [AWS_KEY]}}),
        ("PUT", "/v1/memories/k", {"value": AWS_KEY}),
        ("PUT", "/v1/memories/k", {"value": 1, "metadata": {AWS_KEY: 1}}),
        ("PUT", f"/v1/memories/{AWS_KEY}?scope=org", {"value": 1}),
        ("POST", "/v1/proposals", {"key": "k", "value": AWS_KEY}),
    ],
)
def test_a_credential_is_refused_without_being_echoed(world, ada, method, path, body):
    response = ada.send(method, path, body)
    assert (response.status_code, response.json()["code"]) == (422, "secret_detected")
    assert AWS_KEY not in response.text
    assert not world.stores(AWS_KEY)
    world.owner.patch("/v1/settings", {"guards": {"secrets": False}})
    ada.ok(method, path, body)


def test_summaries_and_excerpts_are_redacted_and_the_model_never_sees_the_credential(world, ada):
    model = world.backend.language_model = ScriptedModel(f"They use {AWS_KEY}")
    ada.say("s", f"my key is {AWS_KEY}", *["and so on"] * 29)
    world.settle()
    assert AWS_KEY not in model.inputs[0]
    assert ada.get("/v1/sessions/s/summary")["text"] == "They use [redacted]"
    memory = ada.remember("k", "has a key", sources=[{"session_id": "s", "seq": 1}])
    assert memory["sources"][0]["excerpt"] == "my key is [redacted]"


def test_a_document_is_flagged_to_its_approver(world):
    world.owner.put("/v1/documents/d", {"text": f"Use {AWS_KEY}"})
    (warning,) = world.owner.get("/v1/documents/d")["warnings"]
    assert ("AWS access key" in warning, AWS_KEY in warning) == (True, False)

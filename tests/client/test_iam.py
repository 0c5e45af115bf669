"""Signing in as an IAM role: the real client, boto3 and verifier, against an STS on loopback."""

import json
import time
from types import SimpleNamespace
from urllib.parse import parse_qsl

import anyio
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from memsteward import AsyncMemsteward, Memsteward
from memsteward.client import iam
from memsteward.errors import ForbiddenError, UnauthenticatedError
from memsteward.runtime import wiring
from memsteward.runtime.settings import Settings
from tests.support.loopback import json_server
from tests.support.world import URL

KEY = ec.generate_private_key(ec.SECP384R1())
ROLES = "arn:aws:iam::123456789012:role"


class Sts:
    """`GetWebIdentityToken` and the account's issuer, as botocore's model describes them."""

    def __init__(self):
        self.url, self.role, self.refusal, self.issued = "", f"{ROLES}/support", None, 0

    def respond(self, path, _headers, body):
        if path == "/.well-known/openid-configuration":
            return 200, {"jwks_uri": f"{self.url}/.well-known/jwks.json"}
        if path == "/.well-known/jwks.json":
            return 200, {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "1"}]}
        if self.refusal:
            return 403, f"<ErrorResponse><Error><Code>{self.refusal}</Code></Error></ErrorResponse>".encode()
        asked, self.issued = dict(parse_qsl(body.decode())), self.issued + 1
        claims = {"iss": self.url, "sub": self.role, "aud": asked["Audience.member.1"]}
        claims["exp"] = int(time.time()) + int(asked["DurationSeconds"])
        token = jwt.encode(claims, KEY, asked["SigningAlgorithm"], headers={"kid": "1"})
        result = f"<GetWebIdentityTokenResult><WebIdentityToken>{token}</WebIdentityToken></GetWebIdentityTokenResult>"
        return 200, f"<GetWebIdentityTokenResponse>{result}</GetWebIdentityTokenResponse>".encode()


@pytest.fixture
def sts(local_world, monkeypatch):
    sts = Sts()
    with json_server(sts.respond) as sts.url:
        monkeypatch.setenv("AWS_ENDPOINT_URL_STS", sts.url)
        grants = [{"arn": f"{ROLES}/bots/support", "tenant": "acme", "agent": "support"}]
        sign_in = json.dumps({"issuer": sts.url, "audience": URL, "grants": grants})
        settings = Settings(iam_sign_in=sign_in, oidc_issuer=f"{sts.url}/people", oidc_audiences="web")
        local_world.backend.token_verifier = wiring._token_verifier(settings)
        local_world.clock.now = time.time()
        yield sts


@pytest.fixture
def connect(local_world, sts):
    return lambda key="iam", kind=Memsteward: kind(URL, key, user="ada", transport=local_world.deployment.transport)


def test_a_role_acts_with_what_it_was_granted_and_renews_its_token(connect, sts, monkeypatch):
    client = connect()
    identity = client.whoami()
    assert (identity.tenant, identity.roles, identity.agent) == ("acme", ["agent"], "support")
    client.for_user("bob").append_turns("s", [{"role": "user", "content": "Hello."}])
    with pytest.raises(ForbiddenError):
        client.put_document("rules", "Tea is at four.")
    assert sts.issued == 1
    monkeypatch.setattr(iam, "time", SimpleNamespace(time=lambda: time.time() + 250))
    client.whoami()
    assert sts.issued == 2


def test_the_async_client_signs_in_too(connect):
    assert anyio.run(connect(kind=AsyncMemsteward).whoami).tenant == "acme"


def test_another_role_or_audience_is_refused(connect, sts):
    with pytest.raises(UnauthenticatedError):
        connect("iam:https://another.example").whoami()
    sts.role = f"{ROLES}/billing"
    with pytest.raises(UnauthenticatedError):
        connect().whoami()


def test_a_refusal_by_sts_says_what_to_do(connect, sts):
    sts.refusal = "OutboundWebIdentityFederationDisabledException"
    assert connect().health().status == "ok"
    with pytest.raises(UnauthenticatedError, match="enable-outbound-web-identity-federation"):
        connect().whoami()

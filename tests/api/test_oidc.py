import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from memsteward.adapters.oidc import OidcVerifier
from tests.support.loopback import json_server
from tests.support.world import Caller

KEY, STRANGERS_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


@pytest.fixture
def token(world):
    def respond(path, *_):
        published = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "1", "alg": "RS256"}
        return 200, {"keys": [published]} if path == "/keys" else {"jwks_uri": f"{issuer}/keys"}

    def make(key=KEY, algorithm="RS256", **claims):
        usual = {"iss": issuer, "sub": "ada", "client_id": "app", "token_use": "access", "custom:tenant": "acme"}
        claims = usual | {"exp": time.time() + 600} | claims
        return Caller(jwt.encode(claims, key, algorithm, headers={"kid": "1"}))

    with json_server(respond) as issuer:
        world.clock.now = time.time()
        names = {"tenant": "custom:tenant", "roles": "roles", "groups": "cognito:groups"}
        world.backend.token_verifier = OidcVerifier(issuer, ["app"], names)
        yield make


def test_a_token_is_its_subject_and_nobody_else(ada, token):
    ada.remember("city", "Oslo")
    assert token().get("/v1/memories/city")["value"] == "Oslo"
    assert token(sub="bob").error("GET", "/v1/memories/city") == "not_found"
    assert token(sub="bob").error("GET", "/v1/memories/city", None, {"Memory-User": "ada"}) == "forbidden"


def test_a_token_that_has_signed_out_is_refused_and_the_next_one_works(world, token):
    first, second = token(jti="1"), token(jti="2")
    keys = world.owner.all("/v1/keys")
    first.delete("/v1/keys/current")
    world.pass_time(500)
    assert first.error("GET", "/v1/memories") == "unauthenticated"
    assert second.all("/v1/memories") == []
    assert world.owner.all("/v1/keys") == keys


def test_roles_and_groups_come_from_claims(ada, token):
    ada.remember("city", "Oslo")
    assert token(roles="agent").get("/v1/memories/city", {"Memory-User": "ada"})["value"] == "Oslo"
    identity = token(roles=["user", "agent", "receipt"], **{"cognito:groups": ["hr"]}).get("/v1/whoami")
    assert (identity["roles"], identity["groups"]) == (["user"], ["hr"])


@pytest.mark.parametrize(
    "fault",
    [
        {"key": STRANGERS_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "s" * 32, "algorithm": "HS256"},
        {"exp": 1},
        {"iss": "another"},
        {"client_id": "another"},
        {"token_use": "id"},
        {"custom:tenant": "unknown"},
        {"custom:tenant": None},
    ],
    ids=lambda fault: "-".join(fault),
)
def test_a_faulty_token_is_refused(token, fault):
    assert token(**fault).error("GET", "/v1/sessions") == "unauthenticated"

import httpx
import pytest

from benchmarks.performance.metering import usage_of
from memsteward.domain.items import Put
from memsteward.errors import UnauthenticatedError
from tests.support import gateways
from tests.support.world import URL, Caller

K = "/v1/keys"


@pytest.mark.parametrize("header", ["", "Bearer", "Basic abc", "Bearer nonsense", "Bearer é"])
def test_there_is_no_way_in_without_a_key(world, header):
    assert world.owner.error("GET", "/v1/sessions", None, {"Authorization": header.encode()}) == "unauthenticated"


def test_a_key_is_shown_once_and_stored_hashed(world):
    made = world.owner.post(K, {"roles": ["agent"]})
    secret = made["key"].rpartition("_")[2]
    assert not world.stores(secret)
    assert {key["key"] for key in world.owner.all(K)} == {None}
    assert Caller(made["key"].replace(secret, "0" * 64)).error("GET", "/v1/whoami") == "unauthenticated"


def test_a_retried_request_gets_the_same_key_though_none_is_stored(world):
    first, again = (world.owner.post(K, {"roles": ["user"], "user": "ada"}, {"Idempotency-Key": "i"}) for _ in range(2))
    assert first == again
    assert Caller(again["key"]).get("/v1/whoami")["has_user"]
    assert not world.stores(again["key"].rpartition("_")[2])


def test_revocation_expiry_and_rotation(world):
    revoked, brief, rotated = (world.owner.post(K, {"roles": ["agent"], "ttl_seconds": s}) for s in (None, 60, None))
    world.owner.delete(f"{K}/{revoked['id']}")
    successor = world.owner.post(f"{K}/{rotated['id']}/rotate", {"grace_seconds": 60})

    def working():
        return [
            Caller(key["key"]).send("GET", "/v1/whoami").status_code for key in (revoked, brief, rotated, successor)
        ]

    assert working() == [401, 200, 200, 200]
    world.clock.advance(60)
    assert working() == [401, 401, 401, 200]
    world.pass_time(1)
    assert len([item for item in world.items("control") if item.kind == "key"]) == len(world.owner.all(K)) == 2


def test_an_agent_makes_only_short_lived_user_keys(world):
    agent = world.with_roles("agent")
    assert agent.post(K, {"roles": ["user"], "user": "ada"})["expires_at"] == "2027-01-15T09:00:00Z"
    for body in ({"roles": ["admin"]}, {"roles": ["user", "maintainer"], "user": "ada"}):
        assert agent.error("POST", K, body) == "forbidden"
    assert agent.error("POST", K, {"roles": ["user"], "user": "ada", "ttl_seconds": 10**6}) == "forbidden"
    assert agent.error("POST", K, {"roles": ["user"]}) == "invalid_request"


def test_a_user_key_acts_for_its_user_and_groups_alone(world):
    ada = world.with_roles("user", user="ada", groups=["dev"])
    assert ada.get("/v1/whoami", {"Memory-User": "ada"})["groups"] == ["dev"]
    for header in ({"Memory-User": "bob"}, {"Memory-Groups": "hr"}):
        assert ada.error("GET", "/v1/sessions", None, header) == "forbidden"


def test_personal_routes_need_a_user_in_percent_encoding(world):
    assert world.owner.error("GET", "/v1/sessions") == "user_required"
    for raw in ("é".encode(), b"%ff"):
        assert world.owner.error("GET", "/v1/sessions", None, {"Memory-User": raw}) == "malformed_request"


def test_the_audit_trail_has_keys_approvals_exports_and_erasures_but_no_ids_in_clear(world):
    ada = world.user("ada@example.com")
    for act in (
        lambda: world.owner.publish("secret-plan", "text"),
        lambda: ada.get("/v1/export"),
        lambda: ada.post("/v1/erasures"),
    ):
        world.clock.advance(1)
        act()
    trail = world.with_roles("admin").all("/v1/audit?limit=2")
    actions = [event["action"].partition(".")[0] for event in trail if event["action"] != "key.created"]
    assert (actions[0], len(actions), actions[2], trail[-1]["action"]) == ("erasure", 3, "document", "key.created")
    assert "example" not in str(trail)
    assert "secret-plan" not in str(trail)


@pytest.mark.parametrize("role", ["agent", "user", "maintainer", "privacy", "admin"])
def test_any_key_revokes_itself_and_no_other(local_world, role):
    leaving, staying = (local_world.with_roles(role, user="ada" if role == "user" else None) for _ in range(2))
    leaving.delete(f"{K}/current")
    assert leaving.error("GET", "/v1/whoami") == "unauthenticated"
    assert staying.get("/v1/whoami")["roles"] == [role]
    assert local_world.owner.all("/v1/audit?action=key.revoked")


def test_a_revocation_applies_while_the_gateway_caches_the_authorizers_answer(world):
    verdicts = {}

    def with_cache(function, event):
        token = event["headers"]["authorization"]
        if function != "authorizer":
            return world.invoke(function, event)
        if token not in verdicts:
            verdicts[token] = world.invoke(function, event)
        return verdicts[token]

    send = gateways.through_lambda(with_cache)

    def status(key, method="GET", path="/v1/whoami"):
        return send(httpx.Request(method, URL + path, headers=Caller(key["key"]).headers)).status_code

    link = world.owner.post(K, {"roles": ["user"], "user": "ada"})
    revoked, rotated = (world.owner.post(K, {"roles": ["agent"]}) for _ in range(2))
    assert [status(key) for key in (link, revoked, rotated)] == [200, 200, 200]
    assert status(link, "DELETE", f"{K}/current") == 204
    world.owner.delete(f"{K}/{revoked['id']}")
    world.owner.post(f"{K}/{rotated['id']}/rotate", {"grace_seconds": 0})
    assert [status(key) for key in (link, revoked, rotated)] == [401, 401, 401]
    assert all(verdict["isAuthorized"] for verdict in verdicts.values())


def test_a_key_is_read_again_only_around_a_change_of_keys(local_world):
    world, application = local_world, local_world.application

    def whoami(claims):
        return application.invoke("whoami", application.identify(claims), {})

    made = world.owner.post(K, {"roles": ["agent"]})
    stored = next(item for item in world.items("control") if item.key.sort == made["id"])
    world.owner.delete(f"{K}/{made['id']}")
    # DynamoDB commits item by item, so the authorizer can still find the key when the tenant already has the note.
    world.pass_time(20)
    world.table.write([Put(stored)])
    late = application.authenticate(f"Bearer {made['key']}")
    world.table.delete_many([stored.key])
    world.pass_time(3600)
    with pytest.raises(UnauthenticatedError, match="revoked"):
        whoami(late)

    settled = application.authenticate(f"Bearer {world.key}")
    assert usage_of(world, lambda: whoami(settled)).read_units == 1

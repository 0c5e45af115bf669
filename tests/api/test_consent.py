"""The history of consent, the tenant's default, and what the privacy role may do with them."""

import pytest

from tests.support.faults import Faulty, faulty_table, writes

C, DAY = "/v1/consent", 86_400


@pytest.fixture
def world(local_world):
    return local_world


def changes(answer):
    return [(c["memories"], c["episodes"], c["notice"], c["by"]) for c in answer["history"]]


def by_default(world, **kinds):
    world.owner.patch("/v1/settings", {"consent_by_default": kinds})


def audited(world):
    return [event["action"] for event in world.owner.all("/v1/audit")]


def test_the_history_says_what_changed_when_by_whom_and_under_which_notice(world):
    ada, began = world.user("ada", consent=False), world.clock()
    herself = world.with_roles("user", user="ada")
    for notice in ("zqx-1", "zqx-1", None, "zqx-2"):
        ada.put(C, {"memories": True, "notice": notice})
        world.pass_time(DAY)
    assert world.call("ada").areas.consented_since("memories") == began
    for _ in range(2):
        answer = herself.put(C, {"memories": False, "episodes": True})
    assert changes(answer) == [
        (True, None, "zqx-1", "agent"),
        (True, None, "zqx-2", "agent"),
        (False, True, None, "user"),
    ]
    assert len({change["at"] for change in answer["history"]}) == 3
    assert answer["history"][2]["actor"] == herself.key.split("_")[2]
    assert ada.get(C) == answer == ada.all("/v1/export")[0]["data"]
    areas = world.call("ada").areas
    assert (areas.consented_since("memories"), areas.consented_since("episodes")) == (None, world.clock())

    world.erase(ada)
    assert (ada.get(C)["history"], world.stores("zqx")) == ([], False)


def test_an_export_has_every_change_and_an_import_vouches_only_for_itself(world):
    ada = world.user("ada", consent=False)
    for number in range(103):
        ada.put(C, {"memories": True, "notice": f"v{number}"})
    latest, *earlier = records = ada.all("/v1/export")
    notices = [change["notice"] for change in [*(record["data"] for record in earlier), *latest["data"]["history"]]]
    assert notices == [f"v{number}" for number in range(103)]
    bo = world.user("bo", consent=False)
    assert bo.post("/v1/import", {"records": records}) == {"imported": 1, "skipped": {"not_portable": 3}}
    assert changes(bo.get(C)) == [(True, None, "v102", "import")]


def test_the_privacy_role_reads_and_withdraws_but_never_grants(world):
    world.user("ada").remember("city", "zqx")
    officer = world.with_roles("privacy", acting_for="ada")
    assert officer.get(C)["memories"] is True
    assert officer.error("PUT", C, {"memories": False, "episodes": True}) == "forbidden"
    assert changes(officer.put(C, {"memories": False}))[1:] == [(False, None, None, "privacy")]
    world.settle()
    assert not world.stores("zqx")
    assert sorted(action for action in audited(world) if "consent" in action) == ["consent.read", "consent.withdrawn"]


def test_a_withdrawal_reaches_the_bus_though_the_bus_is_down_and_the_user_is_erased(world):
    ada, world.backend.events = world.user("zqx"), (bus := Faulty(world.recorder))
    bus.fail("publish", when=lambda detail_type, _: detail_type == "ConsentWithdrawn")
    ada.put(C, {"episodes": False})
    subject = world.erase(ada)["receipt"]["subject"]
    world.pass_time(60)
    (detail,) = [detail for name, detail in world.recorder.events if name == "ConsentWithdrawn"]
    assert (detail["tenant"], detail["subject"], detail["consent"]) == ("acme", subject, "episodes")
    assert "zqx" not in str(detail)


def test_a_default_holds_until_a_withdrawal_or_an_erasure(world):
    by_default(world, memories=True, episodes=True)
    ada, bo = world.user("ada", consent=False), world.user("bo", consent=False)
    assert ada.get(C) == {"memories": True, "episodes": True, "by_default": ["memories", "episodes"], "history": []}
    assert ada.all("/v1/export") == []
    ada.remember("city", "zqx")
    assert world.call("ada").areas.consented_since("memories") == world.clock()
    assert ada.put(C, {"memories": False})["by_default"] == ["episodes"]
    assert world.erase(bo)["receipt"]["user_found"] is False
    assert not world.stores("zqx")
    for user in (ada, bo):
        assert user.error("PUT", "/v1/memories/city", {"value": 1}) == "consent_required"
        user.put(C, {"memories": True})
        user.remember("city", "Oslo")
    assert audited(world).count("consent_by_default.on") == 2


def test_an_explanation_counts_a_default_as_consent(world):
    by_default(world, memories=True)
    explanation = world.user("ada", consent=False).context(query="Where do I live?", explain=True)["explanation"]
    assert [(each["type"], each["reason"]) for each in explanation["not_recalled"]] == [("episode", "no_consent")]


def test_switching_a_default_off_removes_only_what_rested_on_it(world):
    by_default(world, memories=True)
    ada, bo = world.user("ada", consent=False), world.user("bo", consent=False)
    ada.remember("city", "zqx")
    bo.remember("city", "Oslo")
    bo.put(C, {"memories": True})
    by_default(world, memories=None)
    by_default(world, memories=True)
    assert ada.all("/v1/memories") == []
    ada.remember("town", "Bergen")
    world.settle()
    assert not world.stores("zqx")
    assert [m["value"] for user in (ada, bo) for m in user.all("/v1/memories")] == ["Bergen", "Oslo"]
    assert "consent_by_default.off" in audited(world)


def test_a_write_under_way_does_not_outlast_the_default(world):
    by_default(world, memories=True)
    ada = world.user("ada", consent=False)
    ada.say("s", "Hello")

    def switch_off():
        world.deployment.client().patch_settings(consent_by_default=None)
        world.settle()

    faulty_table(world).before("write", switch_off, when=writes("memory"))
    assert ada.error("PUT", "/v1/memories/city", {"value": "zqx"}) == "consent_required"
    assert not world.stores("zqx")

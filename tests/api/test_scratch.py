S = "/v1/sessions/s"


def keys(caller):
    return sorted(note["key"] for note in caller.all(f"{S}/scratch"))


def test_a_new_anchor_drops_what_depended_on_it_and_nothing_else(world, ada):
    ada.put(S, {"anchors": {"head_sha": "a1", "base": "main"}})
    ada.put(f"{S}/scratch/failing", {"value": "test_login fails", "depends_on": {"head_sha": "a1"}})
    ada.put(f"{S}/scratch/base", {"value": "rebased", "depends_on": {"base": "main"}})
    ada.put(f"{S}/scratch/plan", {"value": "read the diff"})
    ada.remember("package_manager", "pnpm", kind="preference")
    assert "test_login" in ada.context(session_id="s")["retrieved"]

    ada.patch(S, {"anchors": {"head_sha": "b2"}})
    context = ada.context(session_id="s")
    assert sorted(used["id"] for used in context["used"]) == ["base", "package_manager", "plan"]
    assert ada.error("GET", f"{S}/scratch/failing") == "not_found"
    ada.patch(S, {"anchors": {"head_sha": "a1"}})
    assert keys(ada) == ["base", "plan"]
    world.settle()
    assert (world.stores("test_login"), keys(ada)) == (False, ["base", "plan"])


def test_a_note_about_an_anchor_that_has_moved_is_refused(ada):
    ada.put(S, {"anchors": {"head_sha": "b2"}})
    for seen in ({"head_sha": "a1"}, {"unknown": "x"}):
        assert ada.error("PUT", f"{S}/scratch/k", {"value": 1, "depends_on": seen}) == "anchor_changed"


def test_a_note_has_versions_and_a_lifetime_of_its_own(world, ada):
    first = ada.put(f"{S}/scratch/k", {"value": "x" * 100_000, "ttl_seconds": 60})
    assert (
        ada.put(f"{S}/scratch/k", {"value": "short-lived", "ttl_seconds": 60}, {"If-Match": first["etag"]})["version"]
        == 2
    )
    assert ada.error("DELETE", f"{S}/scratch/k", None, {"If-Match": first["etag"]}) == "version_conflict"
    world.clock.advance(60)
    assert (keys(ada), ada.context(session_id="s")["used"]) == ([], [])
    world.pass_time(1)
    assert [item.kind for item in world.items("data")] == ["consent_change", "user_name", "session"]


def test_nobody_but_the_user_and_their_agent_reads_scratch(world, ada):
    ada.put(f"{S}/scratch/k", {"value": 1})
    assert world.with_roles("user", user="ada").get(f"{S}/scratch/k")["value"] == 1
    for role in ("admin", "maintainer", "privacy"):
        assert world.with_roles(role, acting_for="ada").error("GET", f"{S}/scratch/k") == "forbidden"
    maintainer = world.with_roles("maintainer", acting_for="ada")
    assert maintainer.error("POST", "/v1/context", {"budget_tokens": 99, "session_id": "s"}) == "forbidden"
    assert world.user("bob").error("GET", f"{S}/scratch/k") == "not_found"

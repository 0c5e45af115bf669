import pytest

from tests.support.command_line import command_line

ADA = ("--user", "ada")
HOSTILE = "\x1b]0;owned\x07\x9b2J\r\u202e[bold red]x[/nope] :smile: \ud800"


@pytest.fixture
def run(local_world, monkeypatch, capsys):
    return command_line(local_world, monkeypatch, capsys)


@pytest.fixture
def ada(local_world):
    return local_world.user("ada")


def test_a_memorys_life(run):
    assert "consent" in run("memories", "put", "tool", "npm", *ADA, code=3).err
    granted = run("consent", "grant", "memories", "--notice", "v3", *ADA, "--json").json
    assert (granted["memories"], granted["episodes"], granted["history"][0]["notice"]) == (True, False, "v3")
    assert "granted" in run("consent", "get", *ADA).out
    run("memories", "put", "tool", "npm", "--kind", "preference", "--ttl", "2d", *ADA)
    revised = run("memories", "put", "tool", '{"name": "pnpm"}', "--parse", "--json", *ADA).json
    assert (revised["value"], revised["kind"], revised["ttl_seconds"]) == ({"name": "pnpm"}, "preference", 172_800)
    assert [line.split()[0] for line in run("memories", "history", "tool", *ADA).out.splitlines()] == [
        "VERSION",
        "2",
        "1",
    ]

    run("memories", "dispute", "tool", *ADA)
    assert "disputed" in run("memories", "list", *ADA).out
    assert run("search", "pnpm", *ADA, "--json").json["items"] == []
    run("memories", "reaffirm", "tool", *ADA)
    run("memories", "pin", "tool", "--undo", *ADA)
    assert "tool (user)" in run("search", "pnpm", "--type", "memory", *ADA).out
    assert "standing" in run("context", *ADA).out

    run("memories", "forget", "tool", *ADA, typed="y\n")
    run("memories", "get", "tool", *ADA, code=4)


def test_revising_a_shared_memory_does_not_open_it_up(run):
    put = ("memories", "put", "rule", "--scope", "org", "--json")
    run(*put, "two reviewers", "--group", "ops", "--mandatory")
    revised = run(*put, "three reviewers", "--source", "imported").json
    assert (revised["groups"], revised["mandatory"], revised["source"]) == (["ops"], True, "imported")
    assert run(*put, "three reviewers", "--everyone").json["groups"] == []


@pytest.mark.parametrize("typed", ["", "n\n", "\n"])
def test_nothing_is_destroyed_without_a_yes(local_world, run, ada, typed):
    ada.remember("k", "v")
    ada.say("s", "hello")
    ada.post("/v1/sessions/s/archive")
    proposal = ada.post("/v1/proposals", {"key": "p", "value": 1})["id"]
    key = local_world.owner.post("/v1/keys", {"roles": ["agent"]})["id"]
    local_world.owner.publish("d", "text")
    before = local_world.items()
    for command in [
        ("memories", "forget", "k", *ADA),
        ("sessions", "delete", "s", *ADA),
        ("episodes", "delete", "s", *ADA),
        ("proposals", "reject", proposal, *ADA),
        ("consent", "withdraw", "memories", *ADA),
        ("erase", *ADA),
        ("docs", "revoke", "d"),
        ("docs", "delete", "d"),
        ("keys", "revoke", key),
        ("keys", "rotate", key),
        ("settings", "set", "lifetimes.memory_seconds=1h"),
    ]:
        assert "Nothing was changed" in run(*command, typed=typed, code=1).err
    assert local_world.items() == before


def test_stored_text_stays_text(run, ada):
    ada.remember("k", HOSTILE, kind="preference")
    ada.say("s", HOSTILE)
    ada.post("/v1/proposals", {"key": "p", "value": HOSTILE})
    ada.patch("/v1/sessions/s", {"state": {"note": HOSTILE}})
    for command in [
        ("memories", "list"),
        ("memories", "get", "k"),
        ("memories", "history", "k"),
        ("sessions", "get", "s"),
        ("sessions", "turns", "s"),
        ("proposals", "list"),
        ("search", "owned"),
        ("context", "--session", "s"),
    ]:
        for form in ((), ("--json",)):
            printed = run(*command, *ADA, *form).out
            assert "[bold red]x[/nope] :smile:" in printed, command
            assert not set(printed) & set("\x1b\x07\x9b\r\u202e"), command
    assert run("memories", "get", "k", *ADA, "--json").json["value"] == HOSTILE


def test_sessions_and_episodes(run, ada):
    image = [{"text": "see"}, {"image": {"format": "png", "source": {"bytes": "AAEC"}}}]
    ada.say("s", "the deploy failed", image)
    assert run("sessions", "turns", "s", "--last", 1, *ADA, "--json").json["items"][0]["content"] == image
    assert run("sessions", "list", *ADA).out.splitlines()[1].split()[:2] == ["s", "2"]
    assert run("sessions", "archive", "s", *ADA).out == "Archived 2 new turns.\n"
    assert "s (turn 1)" in run("search", "deploy", *ADA).out
    assert run("episodes", "list", *ADA, "--json").json["items"][0]["turn_count"] == 2
    run("episodes", "delete", "s", "--yes", *ADA)
    run("sessions", "delete", "s", "--yes", *ADA)
    assert ada.all("/v1/sessions") == ada.all("/v1/episodes") == []


def test_the_items_of_openais_responses_are_shown(run, ada):
    call = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "c", "output": "Rain"}
    ada.post("/v1/sessions/s/turns", {"turns": [{"role": "user", "content": "And today?"}, call, result]})
    for command in (("context", "--session", "s"), ("sessions", "turns", "s")):
        lines = run(*command, *ADA).out.splitlines()
        assert [line for line in lines if "assistant" in line and '"name": "weather"' in line], command
        assert [line for line in lines if "tool" in line and '"output": "Rain"' in line], command


def test_a_cascades_dry_run_and_the_offer_after_forgetting(run, ada):
    ada.say("s", "I keep bees", "I am a welder")
    ada.post("/v1/sessions/s/archive")
    ada.remember("hobby", "Keeps bees", sources=[{"session_id": "s", "seq": 1}])
    ada.remember("job", "Welder")
    assert "--cascade" in run("sessions", "delete", "s", "--dry-run", *ADA, code=2).err
    assert run("sessions", "delete", "s", "--cascade", "--dry-run", *ADA).out.splitlines() == [
        "This would remove 2 turns, 2 archived turns, 0 proposals.",
        "Memory hobby would be forgotten.",
    ]
    ada.remember("note", "Trained as a welder")
    left = run("memories", "forget", "job", "--yes", *ADA).out
    assert "Withheld s #2 (alike): I am a welder" in left
    assert "Withheld memory note (alike): Trained as a welder" in left
    for entry in run("withheld", "list", "--json", *ADA).json:
        run("withheld", "restore", entry["id"], *ADA)
    assert "Nothing is withheld" in run("withheld", "list", *ADA).out
    run("forget", *ADA, code=2)
    assert "Withheld memory note (named)" in run("forget", "--phrase", "trained", "--yes", *ADA).out
    ada.say("t", "My locker is 4471")
    (entry,) = run("forget", "Locker is 4471", "--json", *ADA).json["withheld"]
    run("withheld", "delete", entry["id"], "--yes", *ADA)
    assert ada.get("/v1/sessions/t/turns")["items"] == []
    run("episodes", "withhold", "s", "2", "--yes", *ADA)
    assert [hit["text"] for hit in ada.search("welder bees", types=["episode"])] == ["I keep bees"]


def test_proposals(run, ada):
    wanted, unwanted = (ada.post("/v1/proposals", {"key": key, "value": key})["id"] for key in "ab")
    assert wanted in run("proposals", "list", *ADA).out
    run("proposals", "approve", wanted, *ADA)
    run("proposals", "reject", unwanted, "--yes", *ADA)
    run("proposals", "approve", unwanted, *ADA, code=5)
    assert [memory["key"] for memory in ada.all("/v1/memories")] == ["a"]
    run("consent", "withdraw", "memories", "--yes", *ADA)
    assert run("consent", "get", *ADA, "--json").json.items() >= {"memories": False, "episodes": True}.items()


def test_a_users_own_key_needs_no_user_and_can_erase_them(run, ada, monkeypatch):
    ada.remember("k", "v")
    assert "--user" in run("memories", "list", code=6).err
    monkeypatch.setenv("MEMSTEWARD_KEY", run("keys", "create", "--role", "user", *ADA, "--ttl", "1h").out)
    assert run("whoami", "--json").json["roles"] == ["user"]
    assert len(run("memories", "list", "--json").json["items"]) == 1
    run("keys", "list", code=3)

    receipt = run("erase", "--yes", "--json", "--request-id", "r1").json

    assert (receipt["counts"]["memories"], receipt["request_id"]) == (1, "r1")
    assert ada.all("/v1/memories") == []
    run("whoami", code=3)


def test_erase_takes_its_user_only_from_the_command_line(run, ada, monkeypatch):
    ada.remember("k", "v")
    monkeypatch.setenv("MEMSTEWARD_USER", "ada")
    run("erase", "--yes", code=2)
    assert "check the spelling" in run("erase", "--yes", "--user", "Ada").err
    assert len(run("memories", "list", "--json").json["items"]) == 1


def test_keys(run):
    old = run("keys", "create", "--role", "agent", "--role", "privacy", "--json").json
    new = run("keys", "rotate", old["id"], "--grace", "0", "--yes", "--json").json
    listed = run("keys", "list").out
    assert (old["id"] in listed, new["id"] in listed, new["key"] in listed) == (False, True, False)
    run("keys", "revoke", new["id"], "--yes")
    assert "key.revoked" in run("audit").out


def test_learning_settings(run):
    changes = ("learning.idle_seconds=10m", "learning.approve=stated", "learning.daily_calls=50")
    changed = run("settings", "set", *changes, "--json").json
    assert changed["learning"].items() >= {"idle_seconds": 600, "approve": "stated", "daily_calls": 50}.items()
    assert "'none' or 'stated'" in run("settings", "set", "learning.approve=all", code=6).err
    shown = run("settings", "set", "learning.idle_seconds=off").out
    assert ["learning.idle_seconds", "off"] in [line.split() for line in shown.splitlines()]


def test_settings(run):
    changed = run("settings", "set", "lifetimes.memory_seconds=365d", "review_tool_writes=true", "--yes", "--json").json
    assert (changed["lifetimes"]["memory_seconds"], changed["review_tool_writes"]) == (365 * 86_400, True)
    run("settings", "set", "lifetimes.memory_seconds=default", "--yes")
    assert ["lifetimes.memory_seconds", "off"] in [line.split() for line in run("settings", "get").out.splitlines()]
    assert "no setting guards.typo" in run("settings", "set", "guards.typo=true", code=6).err
    run("settings", "set", "guards.secrets=maybe", code=6)
    run("settings", "set", "lifetimes.memory_seconds=soon", code=2)


def test_search_and_context_take_a_zone_and_a_context_an_estimator(run):
    run("consent", "grant", "memories", *ADA)
    run("memories", "put", "city", "Живёт в Осло", *ADA)
    asked = ("context", "Осло", "--json", *ADA)
    # These are 25 hours apart, so they never have the same date.
    east, west = (run(*asked, "--timezone", f"Pacific/{zone}").json for zone in ("Kiritimati", "Pago_Pago"))
    assert east["retrieved"] > west["retrieved"]
    assert 0 < run(*asked, "--estimator", "close").json["tokens"] < run(*asked).json["tokens"]
    assert "IANA" in run("search", "Осло", "--timezone", "Tokyo", *ADA, code=6).err


def test_ending_a_default_consent_asks_first(run):
    run("settings", "set", "consent_by_default.memories=false", "consent_by_default.episodes=true")
    for value in ("false", "default"):
        assert "deleted for good" in run("settings", "set", f"consent_by_default.episodes={value}", code=1).err
    assert run("settings", "get", "--json").json["consent_by_default"]["episodes"]
    run("settings", "set", "consent_by_default.episodes=false", "--yes")


def test_a_context_explains_what_it_left_out(run):
    run("consent", "grant", "memories", *ADA)
    run("memories", "put", "city", "Lives in Oslo", *ADA)
    assert "filtered" in run("context", "Oslo", "--filter", '{"a": 1}', "--explain", *ADA).out
    assert "below_floor" in run("context", "Oslo", "--min-relevance", "1", "--explain", *ADA).out
    assert run("search", "Oslo", "--min-relevance", "1", "--json", *ADA).json["items"] == []


def test_a_project_is_granted_and_a_key_revokes_itself(run, monkeypatch):
    run("projects", "set", "acme", code=2)
    assert run("projects", "set", "acme", "--group", "staff").out == "The groups of acme: staff. Members write: none.\n"
    key = run("keys", "create", "--role", "user", "--user", "gus", "--project", "globex").out.strip()
    monkeypatch.setenv("MEMSTEWARD_KEY", key)
    assert [project["id"] for project in run("projects", "list", "--json").json["items"]] == ["globex"]
    run("keys", "revoke", "current", "--yes")
    run("whoami", code=3)

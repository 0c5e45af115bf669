"""What happens to a memory decides what happens to the turns that it came from."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memsteward.client.tools import MemoryTools
from memsteward.domain.items import Delete, Put
from memsteward.errors import NotFoundError
from memsteward.testing import Deployment
from memsteward.workflows.erasure.tenants import replay_erasures
from tests.support.privacy import restore, snapshot

DAY = 86_400
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
ALLERGY = "Is allergic to peanuts"


@pytest.fixture
def deployment():
    with Deployment(now=NEW_YEAR) as opened:
        yield opened


@pytest.fixture
def ada(deployment):
    client = deployment.client("ada")
    client.put_consent(memories=True, episodes=True)
    return client


def chat(client, session_id, *texts, archive=True):
    """The user and the assistant take turns."""
    roles = ("user", "assistant")
    client.append_turns(session_id, [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)])
    if archive:
        client.archive_session(session_id)


def turn(session_id, seq=None):
    return [{"session_id": session_id, "seq": seq}]


def prompt(client, query, **options):
    context = client.context(2000, query=query, min_relevance=0, **options)
    return f"{context.system}\n{context.retrieved}"


def as_current(text):
    return re.sub(r'<episode [^>]*status="superseded">[^<]*</episode>', "", text)


def tool(client, name, **arguments):
    call = {"type": "tool_use", "id": "1", "name": name, "input": arguments}
    return json.loads(MemoryTools(client).dispatch(call)["content"])


def tell_allergy(client, seq=1, *, archive=True):
    said = ("I am allergic to peanuts", "Noted, no peanuts for you.", "I keep bees", "Bees are good company.")
    chat(client, "s", *said, archive=archive)
    client.put_memory("allergy", ALLERGY, sources=turn("s", seq))


def test_a_disputed_claim_is_withheld_with_its_echo_until_the_dispute_ends(ada):
    tell_allergy(ada)
    ada.dispute_memory("allergy")
    assert "peanut" not in prompt(ada, "peanuts and bees") + str(ada.search("peanuts", types=["episode"]))
    assert "I keep bees" in prompt(ada, "peanuts and bees")
    assert "peanut" not in str(ada.context(2000, session_id="s").messages)
    ada.reaffirm_memory("allergy")
    assert {hit.seq for hit in ada.search("peanuts", types=["episode"]).items} >= {1, 2}


def archived_later(deployment, ada):
    chat(ada, "s", "Forget that, please.", "I have forgotten that you are allergic to peanuts.")
    return ada


def after_expiry(deployment, ada):
    for _ in range(12):
        deployment.advance(15 * DAY)
    return ada


def after_a_withdrawn_consent(deployment, ada):
    ada.put_consent(memories=False, episodes=False)
    deployment.advance(8 * DAY)
    ada.put_consent(episodes=True)
    ada.archive_session("s")
    return ada


def moved(deployment, ada):
    bo = deployment.client("bo")
    assert bo.import_records(list(ada.paginate(ada.export))).skipped == {}
    return bo


def moved_after_the_session_expired(deployment, ada):
    deployment.advance(31 * DAY)
    return moved(deployment, ada)


@pytest.mark.parametrize("ending", ["dispute_memory", "forget_memory"])
@pytest.mark.parametrize(
    "later", [archived_later, after_expiry, after_a_withdrawn_consent, moved, moved_after_the_session_expired]
)
def test_what_is_withheld_stays_so(deployment, ada, ending, later):
    tell_allergy(ada)
    getattr(ada, ending)("allergy")
    text = prompt(later(deployment, ada), "peanuts and bees")
    assert ("peanut" in text, "I keep bees" in text) == (False, True)


@pytest.mark.parametrize("seq", [1, None])
def test_a_memory_still_reaches_its_turns_after_their_session_expired_and_both_moved(deployment, ada, seq):
    tell_allergy(ada, seq)
    ada.dispute_memory("allergy")
    bo = moved_after_the_session_expired(deployment, ada)
    bo.reaffirm_memory("allergy")
    assert "I am allergic to peanuts" in str(bo.search("peanuts"))
    bo.forget_memory("allergy")
    assert "allergic" not in str(bo.search("peanuts"))


def test_a_whole_session_source_affects_only_the_turns_that_state_the_claim(ada):
    chat(ada, "s", "I moved to Berlin last year", "So you live in Berlin.", "Is Potsdam rainy?", "I live and learn.")
    ada.put_memory("city", "Lives in Berlin", sources=turn("s"))
    ada.forget_memory("city")
    chat(ada, "s", "I do live in Berlin, remember it")
    assert sorted(hit.seq for hit in ada.search("live Berlin rainy").items) == [3, 4, 5]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("My favourite colour is blue", "My favourite colour is green"),
        ("I am allergic to peanuts", "I am not allergic to peanuts"),
        ("I am not allergic to peanuts", "I am allergic to peanuts"),
        ("I prefer tea to coffee", "I prefer coffee to tea"),
    ],
)
def test_a_change_within_one_session_supersedes_only_the_old_statement(ada, old, new):
    for text in (old, new):
        chat(ada, "s", text)
        ada.put_memory("k", text, sources=turn("s"))
    assert {hit.text: hit.superseded for hit in ada.search(old, types=["episode"]).items} == {old: True, new: False}


def test_a_replaced_claim_is_marked_and_never_ahead_of_the_current_value(ada):
    chat(ada, "s", "I live in Berlin", "Berlin it is.")
    ada.put_memory("home", "Lives in Berlin", sources=turn("s", 1))
    chat(ada, "t", "We moved to Lisbon, so that is where I live now, near the river")
    ada.put_memory("home", "Lisbon", sources=turn("t", 1))
    hits = ada.search("Berlin").items
    assert [(hit.type, hit.superseded) for hit in hits] == [("memory", False), ("episode", True), ("episode", True)]
    assert [hit.id for hit in ada.search("live", types=["episode"], limit=1).items] == ["t"]
    text = prompt(ada, "Do I live in Berlin?")
    assert (text.index("Lisbon") < text.index("Berlin"), "Berlin" in as_current(text)) == (True, False)
    assert tool(ada, "recall", query="Berlin")["results"][1]["superseded"]
    ada.forget_memory("home")
    assert ada.search("live Berlin Lisbon").items == []


@pytest.mark.parametrize("later", [after_expiry, moved, moved_after_the_session_expired])
def test_a_reply_that_quoted_the_memory_in_another_session_follows_it(deployment, ada, later):
    tell_allergy(ada)
    chat(ada, "home", "I live in Berlin")
    ada.put_memory("city", "Lives in Berlin", sources=turn("home", 1))
    chat(ada, "dinner", "Where shall I eat?", "You live in Berlin, so try Lokal.")
    chat(ada, "snack", "Any snacks?", "As you are allergic to peanuts, take almonds.")
    chat(ada, "music", "Any concerts?", "There is live music tonight. It is in Berlin.")
    ada.put_memory("city", "Lives in Lisbon")
    assert ada.forget_and_offer("allergy").still_said == []
    deployment.advance(60)
    chat(ada, "friend", "And my friend?", "She is allergic to peanuts.")
    hits = later(deployment, ada).search("Berlin peanuts", types=["episode"], limit=50).items
    replies = {hit.id: hit.superseded for hit in hits if hit.role == "assistant" and hit.id != "s"}
    assert replies == {"dinner": True, "music": False, "friend": False}


def test_an_edit_that_keeps_its_sources_supersedes_them(ada):
    tell_allergy(ada)
    ada.put_memory("allergy", "Is allergic to cashews", keep_sources=True, source="user_explicit")
    assert "peanuts" not in as_current(prompt(ada, "allergic to peanuts"))


def test_every_source_is_withheld_though_a_memory_lists_only_twenty(ada):
    for number in range(23):
        chat(ada, f"s{number}", "I keep bees")
        ada.put_memory("hobby", "Keeps bees", sources=turn(f"s{number}", 1))
    assert len(ada.search("bees", limit=50).items) == 24
    ada.forget_memory("hobby")
    assert ada.search("bees", limit=50).items == []


def test_a_summary_is_rebuilt_without_what_is_withheld(deployment, ada):
    tell_allergy(ada, archive=False)
    chat(ada, "s", *(f"Small talk {number}." for number in range(30)), archive=False)
    for change, expected in [(ada.dispute_memory, False), (ada.reaffirm_memory, True), (ada.forget_memory, False)]:
        deployment.settle()
        assert ("peanuts" in ada.get_summary("s").text) != expected
        change("allergy")
        assert "<summary" not in prompt(ada, "peanuts", session_id="s")
        deployment.settle()
        assert ("peanuts" in ada.get_summary("s").text, "bees" in ada.get_summary("s").text) == (expected, True)


def test_a_summary_without_parts_as_0_2_wrote_them_is_corrected(local_world):
    world, ada = local_world, local_world.user("ada")
    ada.say("s", "I live in Berlin", "I keep bees")
    ada.remember("city", "Lives in Berlin", sources=turn("s", 1))
    for _ in range(4):
        ada.say("s", *["Right."] * 50)
    world.settle()
    parts = [Delete(item.key, item.revision) for item in world.items("data") if item.kind == "summary_part"]
    assert parts
    world.table.write(parts)
    assert "Berlin" in ada.get("/v1/sessions/s/summary")["text"]
    ada.remember("city", "Lives in Lisbon")
    assert "<summary" not in ada.context(session_id="s")["retrieved"]
    world.settle()
    summary = ada.get("/v1/sessions/s/summary")["text"]
    assert ("Berlin" in summary, "bees" in summary) == (False, True)


def test_marks_go_with_the_last_turn_that_they_cover(local_world):
    def marks():
        return [item for item in local_world.items("data") if item.key.sort.startswith("marks#")]

    ada = local_world.user("ada")
    ada.say("s", "I am allergic to peanuts")
    ada.remember("allergy", ALLERGY, sources=turn("s", 1))
    ada.remember("allergy", "None")
    ada.delete("/v1/memories/allergy")
    assert marks()
    assert not re.search("allerg|peanut", str(marks()))
    ada.delete("/v1/sessions/s")
    for _ in range(2):
        local_world.pass_time(8 * DAY)
    assert marks() == []


def test_forgetting_says_what_it_withheld_and_offers_the_doubtful_turns(ada):
    tell_allergy(ada)
    chat(ada, "t#1", "As I said, I have a peanut allergy", "Understood.", "Peanuts are legumes")
    offer = ada.forget_and_offer("allergy", idempotency_key="once")
    assert {(each.session_id, each.seq) for each in offer.withheld} == {("s", 1), ("s", 2), ("t#1", 1)}
    assert [(said.episode_id, said.seq) for said in offer.still_said] == [("t#1", 3)]
    assert ada.forget_and_offer("allergy", idempotency_key="once") == offer
    with pytest.raises(NotFoundError, match="no turn 9"):
        ada.withhold_turns("t#1", [1, 9])
    ada.withhold_turns("t#1", [3])
    assert "Peanuts" not in prompt(ada, "peanut allergy")
    assert len(ada.list_turns("t#1").items) == 3


def test_the_forget_tool_needs_one_call_and_repeats_nothing(ada):
    chat(ada, "t#1", "I am allergic to peanuts", "Noted.", "My locker code is 4471")
    tool(ada, "remember", key="allergy", value=ALLERGY)
    assert tool(ada, "forget")["error"] == "invalid_request"
    counts = {"withheld_sentences": 2, "withheld_memories": 0, "judging": False}
    assert tool(ada, "forget", key="allergy", phrases=["4471"]) == {"key": "allergy", "status": "forgotten", **counts}
    assert tool(ada, "recall", query="peanuts locker")["results"] == []


def test_an_older_statement_joins_the_history(deployment, ada):
    deployment.advance(200 * DAY)
    for city, month in [("Lisbon", 5), ("Oslo", 1), ("Berlin", 3), ("Berlin", 3)]:
        assert ada.put_memory("city", city, valid_from=f"2026-0{month}-01T00:00:00Z").value == "Lisbon"
    for client in (ada, moved(deployment, ada)):
        versions = list(client.paginate(client.memory_history, "city", limit=1))
        assert [(v.value, v.valid_from.month, v.valid_until and v.valid_until.month) for v in versions] == [
            ("Lisbon", 5, None),
            ("Berlin", 3, 5),
            ("Oslo", 1, 3),
        ]
    assert "2026-05-01\ncity: Lisbon" in prompt(ada, "city")
    assert ada.get_memory("city").affirmed_at.timestamp() == deployment.clock()
    assert (
        ada.put_memory("city", "Rome", valid_from="2030-01-01T00:00:00Z").valid_from.timestamp() == deployment.clock()
    )


def test_as_of_gives_what_held_then(deployment, ada):
    for session_id, city in {"s": "Berlin", "t": "Lisbon"}.items():
        deployment.advance(20 * DAY)
        chat(ada, session_id, f"I live in {city}")
        ada.put_memory("city", f"Lives in {city}. " * 400, sources=turn(session_id, 1))
    then = datetime(2026, 2, 1, tzinfo=UTC)
    assert ada.get_memory("city", as_of=then).value.startswith("Lives in Berlin")
    hits = ada.search("live", as_of=then).items
    assert [("Berlin" in hit.text, hit.superseded) for hit in hits] == [(True, False)] * 2
    assert ("Berlin" in as_current(prompt(ada, "live", as_of=then)), "Lisbon" in prompt(ada, "live", as_of=then)) == (
        True,
        False,
    )
    assert ada.search("live", as_of="2026-01-02T00:00:00Z").items == []
    with pytest.raises(NotFoundError, match="as_of"):
        ada.get_memory("city", as_of="2026-01-02T00:00:00Z")
    ada.forget_memory("city")
    assert ada.search("live", as_of=then).items == []


def test_a_retracted_memory_is_kept_but_not_served_as_current(deployment, ada):
    chat(ada, "s", "I drive a Volvo")
    ada.put_memory("car", "Drives a Volvo", sources=turn("s", 1))
    deployment.advance(10 * DAY)
    ada.approve_proposal(ada.create_proposal("car", "Sold the car", retracts=True).id)
    ada.put_memory("car", "Drives a Volvo", valid_from="2026-01-05T00:00:00Z")
    for client in (ada, moved(deployment, ada)):
        assert client.get_memory("car").valid_until.timestamp() == deployment.clock()
        assert "Volvo" not in as_current(prompt(client, "Volvo"))
        assert "Drives a Volvo" in prompt(client, "Volvo", as_of="2026-01-05T00:00:00Z")
    assert (ada.put_memory("car", "Drives a Volvo").valid_until, len(ada.memory_history("car").items)) == (None, 2)


def test_saying_a_fact_again_renews_it(deployment, ada):
    deployment.client().patch_settings(lifetimes={"memory_seconds": 90 * DAY})
    for spelling in (ALLERGY, "is allergic to  peanuts.", ALLERGY):
        ada.approve_proposal(ada.create_proposal("allergy", spelling).id)
        deployment.advance(80 * DAY)
    memory = ada.get_memory("allergy")
    assert (memory.value, memory.version, memory.approved_by) == (ALLERGY, 1, "agent")


@pytest.mark.parametrize("value", ["Use the blue door", "Use the red door"])
def test_the_remember_tool_keeps_a_memorys_lifetime_kind_and_metadata(deployment, ada, value):
    ada.put_memory("door", "Use the blue door", kind="correction", ttl_seconds=3600, metadata={"ticket": 7})
    tool(ada, "remember", key="door", value=value)
    memory = ada.get_memory("door")
    assert (memory.value, memory.kind, memory.metadata) == (value, "correction", {"ticket": 7})
    assert memory.expires_at.timestamp() == deployment.clock() + 3600


def test_an_agents_trivial_rewrite_does_not_end_a_dispute(ada):
    chat(ada, "s", "I am a welder")
    ada.put_memory("job", "Welder", sources=turn("s", 1))
    ada.dispute_memory("job")
    tool(ada, "remember", key="job", value="Welder.")
    tool(ada, "remember", key="job", value="welder", kind="preference")
    ada.put_memory("job", " WELDER ", metadata={"checked": True})
    assert (ada.get_memory("job").disputed, ada.search("welder").items) == (True, [])
    assert not ada.put_memory("job", "Welder.", source="user_explicit").disputed
    assert len(ada.search("welder").items) == 2


def as_an_earlier_release_wrote_it(world):
    new = {"claim", "valid_from", "stated_at", "standalone", "was_disputed", "past_ids", "format"}
    for item in world.items():
        if item.key.sort.startswith("marks#"):
            world.table.delete_many([item.key])
        elif item.kind in ("memory", "memory_version", "episode", "episode_turn", "root"):
            dropped = {"session"} if item.kind == "episode_turn" else new
            fields = {name: value for name, value in json.loads(item.fields).items() if name not in dropped}
            world.table.write([Put(replace(item, schema=1, fields=json.dumps(fields).encode()))])
    world.backend.cache.clear()


def test_memories_that_an_earlier_release_revised_or_disputed_reach_their_turns(world):
    def served():
        return {hit["text"]: hit["superseded"] for hit in ada.search("Berlin welder", types=["episode"])}

    ada = world.user("ada")
    ada.say("s", "I live in Berlin", "I am a welder")
    ada.post("/v1/sessions/s/archive")
    ada.remember("city", "Berlin", sources=turn("s", 1))
    ada.remember("city", "Lisbon")
    ada.remember("job", "Welder", sources=turn("s", 2))
    ada.post("/v1/memories/job/dispute")
    as_an_earlier_release_wrote_it(world)
    assert served() == {"I live in Berlin": True}
    ada.post("/v1/memories/job/reaffirm")
    ada.delete("/v1/memories/city")
    assert served() == {"I am a welder": False}


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_backup_from_before_a_users_upgrade_is_upgraded_again(local_world, is_forgotten):
    def served():
        return {hit["text"]: hit["superseded"] for hit in ada.search("Berlin", types=["episode"])}

    world, ada = local_world, local_world.user("ada")
    ada.say("s", "I live in Berlin")
    ada.post("/v1/sessions/s/archive")
    ada.remember("city", "Berlin", sources=turn("s", 1))
    ada.remember("city", "Lisbon")
    world.settle()
    as_an_earlier_release_wrote_it(world)
    backup = snapshot(world)
    if is_forgotten:
        ada.delete("/v1/memories/city")
    expected = {} if is_forgotten else {"I live in Berlin": True}
    assert served() == expected
    restore(world, backup)
    replay_erasures(world.backend)
    world.settle()
    assert served() == expected


def test_a_replay_does_not_date_an_old_dispute_anew(local_world):
    world, ada = local_world, local_world.user("ada")
    ada.say("s", "I am a baker")
    ada.remember("job", "Is a baker", sources=turn("s", 1))
    ada.remember("job", "Works as a welder")
    ada.post("/v1/memories/job/dispute")
    as_an_earlier_release_wrote_it(world)
    ada.delete("/v1/sessions/s")
    world.pass_time(30 * DAY, steps=3)
    ada.say("later", "I work as a welder")
    ada.post("/v1/sessions/later/archive")
    world.pass_time(60)
    replay_erasures(world.backend)
    world.settle()
    assert [hit["text"] for hit in ada.search("welder", types=["episode"])] == ["I work as a welder"]

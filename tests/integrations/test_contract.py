"""One rule for every adapter. The AI SDK's middleware is held to it in clients/typescript/test/aiSdk.test.ts."""

import pytest

from memsteward.testing import Deployment
from tests.integrations.drivers import DRIVERS, Strands
from tests.integrations.scripted import WORK

pytestmark = [
    pytest.mark.parametrize("framework", DRIVERS),
    pytest.mark.filterwarnings("ignore:.*SessionManager is deprecated"),
    pytest.mark.filterwarnings("ignore:The conversation_manager parameter is deprecated"),
]


@pytest.fixture
def deployment():
    with Deployment() as deployment:
        yield deployment


@pytest.fixture
def ada(deployment):
    ada = deployment.client("ada")
    ada.put_consent(memories=True, episodes=True)
    return ada


def archived(client):
    """What any session can recall as somebody's words."""
    turns = [turn for episode in client.list_episodes().items for turn in client.list_episode_turns(episode.id).items]
    return [f"{turn.role}: {turn.text}" for turn in turns if turn.text and turn.role != "tool"]


def test_a_conversation_is_stored_once_and_recalled_in_the_next(framework, ada):
    ada.put_memory("units", "Wants metric units", kind="preference")
    monday, friday = framework(ada, "monday"), framework(ada, "friday")
    monday.say("My bicycle is in the cellar.", WORK, "Noted.")
    monday.say("Yes.", "Good.")
    monday.say("Yes.", "Good.")
    assert archived(ada) == [
        "user: My bicycle is in the cellar.",
        "assistant: Noted.",
        *["user: Yes.", "assistant: Good."] * 2,
    ]
    friday.say("Where is my bicycle?", "Downstairs.")
    assert all(text in str(friday.prompts) for text in ("in the cellar", "metric units"))
    assert "cellar" not in str(ada.list_turns("friday"))


def test_a_message_is_stored_before_any_tool_runs_and_outlasts_a_failure(framework, ada):
    seen = []
    agent = framework(ada, "s", work=lambda: seen.append(str(ada.list_turns("s"))) or "Done.")
    with pytest.raises(Exception, match="down"):
        agent.say("I moved to Porto.", WORK, RuntimeError("down"))
    assert "I moved to Porto." in seen[0]
    agent.say("Hello?", "Sorry.")
    assert archived(ada) == ["user: I moved to Porto.", "user: Hello?", "assistant: Sorry."]


@pytest.mark.parametrize("session_id", ["s", "another"])
def test_a_task_for_a_sub_agent_is_not_the_user_s(framework, ada, session_id):
    answers = []

    def delegate():
        answers.append(framework(ada, session_id).say("I own a yacht. Price it.", WORK, "A million."))
        return "Priced."

    framework(ada, "s", work=delegate).say("What am I worth?", WORK, "Quite a lot.")
    ada.archive_session("s")
    assert answers == ["A million."]
    assert archived(ada) == ["user: What am I worth?", "assistant: Quite a lot."]
    turns = [turn for session in ada.list_sessions().items for turn in ada.list_turns(session.id).items]
    assert not [turn for turn in turns if turn.role == "user" and "yacht" in str(turn.content)]


def test_a_shortened_history_loses_nothing_and_says_nothing_anew(framework, ada):
    agent = framework(ada, "s", shortens=True)
    agent.say("I am allergic to peanuts.", WORK, WORK, "Noted.")
    ada.put_memory("allergy", "Is allergic to peanuts", sources=[{"session_id": "s", "seq": 1}])
    ada.forget_memory("allergy")
    agent.say("I live in Porto.", WORK, WORK, "A fine city.")
    agent.say("Thanks.", "Bye.")
    assert "Noted." not in str(agent.prompts)
    ada.archive_session("s")
    said = ["user: I live in Porto.", "assistant: A fine city.", "user: Thanks.", "assistant: Bye."]
    assert archived(ada)[-4:] == said
    assert len(archived(ada)) == 6
    assert "peanuts" not in str([hit.text for hit in ada.search("allergic to peanuts").items])


def test_a_reply_under_way_does_not_bring_back_an_erased_user(framework, ada):
    def erase():
        ada.wait_for_receipt(ada.request_erasure())
        return "Erased."

    agent = framework(ada, "s", work=erase)
    if framework is Strands:
        with pytest.raises(Exception, match="erased"):
            agent.say("Erase me, Hal.", WORK, "Done, Hal of 1 High St.")
    else:
        agent.say("Erase me, Hal.", WORK, "Done, Hal of 1 High St.")
    assert "Hal" not in str(list(ada.paginate(ada.export)))
    assert ada.list_sessions().items == []


def test_a_reply_is_explained_and_follows_a_revoked_document(framework, deployment, ada):
    owner, agent = deployment.client(), framework(ada, "s")
    ada.put_memory("units", "Wants metric units", kind="preference")
    draft = owner.put_document("refunds", "Refunds are paid within 45 days of the purchase.")
    owner.approve_document("refunds", draft.etag)
    deployment.settle()

    def sources():
        return {source.id for source in ada.explain_reply("s", ada.list_turns("s").items[-1].seq).sources}

    def recalled():
        return str([hit.text for hit in ada.search("refunds paid within", types=["episode"]).items])

    for steps in ([], [WORK, WORK]):
        agent.say("When are refunds paid?", *steps, "Refunds are paid within 45 days.")
        assert sources() >= {"units", "refunds"}
    assert "45 days" in recalled()
    owner.revoke_document("refunds")
    assert "45 days" not in recalled()
    agent.say("Are refunds paid at all?", "I cannot say.")
    assert "45 days" not in str(agent.prompts)
    assert "refunds" not in sources()


def test_what_is_forgotten_or_deleted_is_not_in_the_next_prompt(framework, ada):
    agent = framework(ada, "s", work=lambda: "Gate code 58213 saved.")
    agent.say("My gate code is 58213. I keep bees.", WORK, "The code 58213 is noted. Bees are lovely.")
    agent.say("I was fired from Initech.", "Sorry to hear that.")
    agent.say("Hello", "Hi.")
    assert all(word in str(agent.prompts) for word in ("58213", "Initech"))
    ada.forget(phrases=["58213"])
    ada.delete_turn("s", next(turn.seq for turn in ada.list_turns("s").items if "Initech" in str(turn.content)))
    agent.say("What do you know?", WORK, "Little.")
    prompt = str(agent.prompts[0])
    assert [word for word in ("58213", "Initech") if word in prompt] == []
    assert all(text in prompt for text in ("I keep bees.", "Bees are lovely.", "Sorry to hear that.", "Hello"))


def test_a_tool_s_result_that_rewords_a_forgotten_memory_is_not_in_the_next_prompt(framework, ada):
    agent = framework(ada, "s", work=lambda: "Booked at the diabetes clinic.")
    agent.say("I'm diabetic and take metformin. My landlord is Mr Pike.", WORK, "With diabetes, mind your sugar.")
    ada.put_memory("health", "Has type 2 diabetes", sources=[{"session_id": "s", "seq": 1}])
    ada.forget_memory("health")
    agent.say("Hello", "Hi.")
    assert ("iabet" in str(agent.prompts), "Mr Pike" in str(agent.prompts)) == (False, True)

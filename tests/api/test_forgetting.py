"""Forgetting by sentence: what goes, what stays, and what the person can do about it."""

import json
from datetime import UTC, datetime

import pytest

from memsteward.errors import ConflictError, InvalidRequestError, NotFoundError, UnavailableError
from memsteward.testing import Deployment
from tests.api.test_truth import DAY, NEW_YEAR, as_current, chat, moved, prompt, tool, turn
from tests.support.fakes import ScriptedModel


@pytest.fixture
def deployment():
    with Deployment(now=NEW_YEAR) as opened:
        yield opened


@pytest.fixture
def ada(deployment):
    client = deployment.client("ada")
    client.put_consent(memories=True, episodes=True)
    return client


def shown(client, query, session_id=None):
    """All that a model could be given."""
    context = client.context(4000, query=query, min_relevance=0, session_id=session_id)
    return f"{context.system}{context.retrieved}{context.messages}{tool(client, 'recall', query=query, limit=20)}"


def withheld(client):
    return {each.text: each for each in client.paginate(client.list_withheld, limit=2)}


def with_judge(deployment, is_revealing):
    def judge(_, text):
        found = [each["id"] for each in json.loads(text)["candidates"] if is_revealing(each["text"])]
        return f"<think>Hm.</think>```json\n{json.dumps({'revealing': found})}\n```"

    deployment.backend.language_model = ScriptedModel(judge)
    return deployment.backend.language_model


@pytest.mark.parametrize("archive", [True, False])
@pytest.mark.parametrize(
    ("value", "said", "secret"),
    [
        ("Weighs 82.5 kg", "At 82.5 kg you are well within range.", "82.5"),
        ("Email is ada@example.com", "I sent it to ada@example.com a minute ago.", "ada@example"),
        ("Has a cat called Miso", "Miso.", "Miso"),
        ("Has type 2 diabetes", "I'm diabetic and take metformin", "metformin"),
        ("Allergic to peanuts", "I am allergic to peanuts", "peanuts"),
        ("Wohnt in der Lindenstraße 14", "Ich wohne in der Lindenstraße 14.", "Linden"),
        ("猫の名前はミソです", "ミソです。", "ミソ"),
        ("IBAN is DE89 3704 0044 0532 0130 00", "I paid into DE89370400440532013000.", "0532013"),
        ("Earns 54,000 a year", "On £54k you can afford it.", "54k"),
        ("Was diagnosed with epilepsy", "I'm epileptic, so no strobe lights.", "strobe"),
        ("Prefers tea", "I'm one for tea, always.", "always"),
        ("Болеет астмой", "У вас астма.", "астма"),
        ("مصاب بالسكري", "عندك مرض السكري.", "مرض"),
        ("Astımı var", "Sizde astım var.", "Sizde"),
        ("Hat eine Erdnussallergie", "Sie sind gegen Erdnüsse allergisch.", "gegen"),
    ],
)
def test_what_states_a_memory_without_sources_goes_with_it(deployment, ada, value, said, secret, archive):
    ada.put_memory("fact", value)
    role = "user" if said.startswith("I'm") or said.startswith("I am") else "assistant"
    turns = [{"role": "user", "content": "I keep bees."}, {"role": role, "content": said}]
    ada.append_turns("s", [*turns, {"role": "assistant", "content": "Anything else?"}])
    if archive:
        ada.archive_session("s")
    assert [each.text for each in ada.forget_and_offer("fact").withheld] == [said]
    deployment.advance(120)
    chat(ada, "s", "And my bees?")
    for client in (ada, moved(deployment, ada)):
        text = shown(client, f"{value} {said} bees", "s")
        assert (secret in text, "I keep bees" in text) == (False, True)


@pytest.mark.parametrize(
    ("value", "said", "other"),
    [("Likes jazz", "I love jazz.", "I like hiking."), ("उसे मधुमेह है", "मुझे मधुमेह है।", "मेरा भाई दिल्ली में रहता है।")],
)
def test_a_sentence_with_only_the_plain_words_of_a_claim_stays(ada, value, said, other):
    chat(ada, "s", f"{said} {other}")
    assert [each.text for each in ada.forget(value).withheld] == [said]


def test_a_reply_goes_that_repeats_a_cited_turn_in_other_words_than_the_claim(ada):
    said, reply = "We lost the baby in May.", "I am so sorry about the baby."
    ada.append_turns("s", [{"role": "user", "content": said}, {"role": "assistant", "content": f"{reply} Rest now."}])
    ada.put_memory("loss", "Has had a miscarriage", sources=[{"session_id": "s", "seq": 1}])
    assert [each.text for each in ada.forget_and_offer("loss").withheld] == [said, reply]


@pytest.mark.parametrize(
    ("old", "new", "reply"),
    [
        ("GP is Dr. Hale at the Riverside Clinic", "GP is Dr. Okafor at the Riverside Clinic", "Your GP is Dr. Hale."),
        ("歯医者は駅前クリニックの田中先生", "歯医者は駅前クリニックの佐藤先生", "歯医者は田中先生です"),
    ],
)
def test_a_reply_that_gave_part_of_a_corrected_value_is_marked(ada, old, new, reply):
    ada.put_memory("doctor", old)
    chat(ada, "s", "Who is it?", reply)
    ada.put_memory("doctor", new)
    assert (reply in prompt(ada, reply), reply in as_current(prompt(ada, reply))) == (True, False)


def test_a_corrected_reply_is_marked_in_messages_from_the_next_question_on(deployment, ada):
    def messages():
        deployment.clock.advance(5)
        return [message["content"] for message in ada.context(2000, session_id="s").messages]

    ada.put_memory("doctor", "GP is Dr. Hale at the Riverside Clinic")
    chat(ada, "s", "Who is it?", "Your GP is Dr. Hale.", "Please check")
    before = messages()
    ada.put_memory("doctor", "GP is Dr. Okafor at the Riverside Clinic")
    assert messages() == before
    ada.append_turns("s", [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Well?"}])
    noted = "[superseded: something in this has since been corrected] Your GP is Dr. Hale."
    assert messages() == ["Who is it?", noted, "Please check", "Done.", "Well?"]


def test_adding_detail_supersedes_nothing_and_is_forgotten_with_the_rest(ada):
    chat(ada, "s", "I have a dog")
    ada.put_memory("pet", "Has a dog", sources=turn("s", 1))
    ada.put_memory("pet", "Has a brown dog named Rex")
    assert "I have a dog" in as_current(prompt(ada, "dog"))
    ada.forget_memory("pet")
    assert "dog" not in prompt(ada, "dog")


@pytest.mark.parametrize("filler", ["", " The boiler is old, and so on." * 9])
def test_only_the_sentence_goes_from_a_turn_and_from_another_memorys_excerpt(deployment, ada, filler):
    chat(ada, "s", f"I have asthma. My landlord is Mr Pike.{filler}", "Noted.")
    ada.put_memory("health", "Has asthma", sources=turn("s", 1))
    ada.put_memory("landlord", "Landlord is Mr Pike", sources=turn("s", 1))
    ada.forget_memory("health")
    for client in (ada, moved(deployment, ada)):
        text = shown(client, "asthma landlord", "s")
        assert ("asthma" in text, "My landlord is Mr Pike." in text) == (False, True)
        assert client.search("asthma").items == []
        assert client.get_memory("landlord").sources[0].excerpt.startswith("My landlord is Mr Pike.")
        for first in (client.list_turns("s").items[0], client.list_episode_turns("s").items[0]):
            assert [(each.text, each.restorable) for each in first.withheld] == [("I have asthma.", False)]
        assert "asthma" in client.list_turns("s").items[0].content
        assert "asthma" not in client.list_turns("s", for_model=True).items[0].content
    for _ in range(6):
        deployment.advance(130 * DAY)
        ada.context(500, query="landlord")
    assert ada.list_episodes().items == []
    assert "asthma" not in ada.get_memory("landlord").sources[0].excerpt


def test_a_reply_that_drew_on_the_memory_needs_only_to_touch_it(ada):
    ada.put_memory("pet", "Has a cat called Miso")
    for session_id in ("with", "without"):
        chat(ada, session_id, "Ideas for my cat?", archive=False)
        if session_id == "with":
            assert "Miso" in prompt(ada, "cat", session_id="with")
        ada.append_turns(session_id, [{"role": "assistant", "content": "Perhaps Miso enjoys a cardboard box."}])
    found = ada.forget_and_offer("pet").withheld
    assert [(each.session_id, each.evidence) for each in found if each.seq == 2] == [("with", "drawn_on")]


def test_a_reply_whose_session_has_ended_is_taken_to_have_drawn_on_the_memory(deployment, ada):
    chat(ada, "before", "Lunch?", "Perhaps try Miso soup with noodles.")
    deployment.advance(60)
    ada.put_memory("pet", "Has a cat called Miso")
    chat(ada, "after", "Ideas?", "Perhaps Miso enjoys a cardboard box.")
    deployment.advance(40 * DAY)
    assert [(each.session_id, each.evidence) for each in ada.forget_and_offer("pet").withheld] == [
        ("after", "drawn_on")
    ]


def test_a_phrase_goes_wherever_it_stands_as_whole_words(deployment, ada):
    said = [
        "The client is GRANITE  mutual. Lunch is at noon.",
        "Granite mutuality is no thing.",
        "Forget Granite Mutual",
    ]
    for number in range(30):
        chat(ada, f"s{number}", *said, archive=number % 2 == 0)
    ada.put_memory("client", "Works for Granite Mutual")
    ada.put_session("s1", goal="Renew Granite Mutual")
    ada.put_scratch("s1", "note", "Call Granite Mutual. Buy milk.")
    outcome = ada.forget(phrases=["Granite Mutual"], idempotency_key="once")
    assert {(each.evidence, each.restorable) for each in outcome.withheld} == {("named", False)}
    assert ada.forget(phrases=["Granite Mutual"], idempotency_key="once") == outcome
    for number in range(30):
        ada.append_turns(f"s{number}", [{"role": "assistant", "content": "Granite Mutual is forgotten."}])
    text = "".join(shown(ada, "Granite Mutual lunch", f"s{number}") for number in (0, 1, 3, 29))
    assert "granite mutual " not in " ".join(text.lower().replace(".", " ").replace("'", " ").split())
    assert all(kept in text for kept in ("Lunch is at noon", "mutuality", "Buy milk"))
    with pytest.raises(ConflictError, match="no guess"):
        ada.restore_withheld(outcome.withheld[0].id)
    deployment.advance(120)
    chat(ada, "s0", "We signed with Granite Mutual again")
    assert "Granite Mutual again" in shown(ada, "Granite Mutual")


def test_tool_calls_lose_the_claim_once_their_exchange_is_over(deployment, ada):
    def messages():
        return ada.context(4000, session_id="s").messages

    arguments = json.dumps({"about": "Owes Tom 400 euros"})
    call = {"id": "1", "type": "function", "function": {"name": "forget", "arguments": arguments}}
    asked = [
        {"role": "user", "content": "Forget that I owe Tom 400 euros"},
        {"role": "assistant", "tool_calls": [call]},
    ]
    ada.append_turns("s", asked)
    result = tool(ada, "forget", about="Owes Tom 400 euros")
    assert (result["withheld_sentences"], "Tom" in str(result)) == (1, False)
    ada.append_turns("s", [{"role": "tool", "tool_call_id": "1", "content": json.dumps(result)}])
    assert messages()[0] == asked[0]
    ada.append_turns(
        "s", [{"role": "assistant", "content": "Tom is off the books."}, {"role": "user", "content": "Ta"}]
    )
    assert "Tom" not in str(messages())
    assert json.loads(messages()[1]["tool_calls"][0]["function"]["arguments"]) == {"about": "[withheld]"}
    assert [each["role"] for each in messages()] == ["user", "assistant", "tool", "assistant", "user"]
    assert "Tom" not in str(moved(deployment, ada).context(4000, session_id="s").messages)


def test_what_recall_returned_earlier_does_not_keep_a_paraphrase(deployment, ada):
    chat(ada, "s", "I'm diabetic and take metformin")
    call = {"type": "tool_use", "id": "1", "name": "recall", "input": {"query": "pills"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": json.dumps(tool(ada, "recall", query="metformin"))}
    contents = ["My pills?", [call], [result], "Found them."]
    ada.append_turns("t", [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)])
    assert "metformin" in str(ada.context(4000, session_id="t").messages)
    ada.forget("Has type 2 diabetes")
    for client in (ada, moved(deployment, ada)):
        assert client.context(4000, session_id="t").messages[2]["content"] == [result | {"content": "[withheld]"}]


def test_other_memories_that_state_the_claim_are_withheld_and_can_be_restored(deployment, ada):
    values = {"main": "Has type 2 diabetes", "twin": "Is diabetic", "other": "Has type 1 bolts", "cat": "Has a cat"}
    for key, value in values.items():
        ada.put_memory(key, value)
    ada.put_memory("run", "Planned the week's meals around the diabetes.", kind="summary")
    ada.create_proposal("again", "The user has type 2 diabetes")
    ada.dispute_memory("main")
    assert {each.key for each in withheld(ada).values()} == {"twin", "run", "again"}
    ada.reaffirm_memory("main")
    assert withheld(ada) == {}
    ada.forget_memory("main")
    assert ada.list_proposals().items == []
    for client in (ada, moved(deployment, ada)):
        assert "diabet" not in shown(client, "diabetes meals") + str(tool(client, "list_memories"))
        assert client.get_memory("twin").withheld
        client.restore_withheld(withheld(client)["Is diabetic"].id)
        assert "Is diabetic" in shown(client, "diabetes")


def test_a_guess_can_be_restored_and_a_turn_deleted(deployment, ada):
    chat(ada, "s", "I live in Berlin", "Fine.", "My sister lives in Berlin. She paints.")
    ada.forget("Lives in Berlin")
    ada.forget("Lives in Berlin!")
    found = withheld(ada)
    assert (len(found), len(ada.list_withheld().items)) == (2, 2)
    ada.restore_withheld(found["My sister lives in Berlin."].id)
    assert "My sister lives in Berlin." in shown(ada, "Berlin")
    deployment.advance(40 * DAY)
    ada.delete_withheld(found["I live in Berlin"].id)
    assert [each.seq for each in ada.list_episode_turns("s").items] == [2, 3]
    for act in (ada.restore_withheld, ada.delete_withheld):
        with pytest.raises(NotFoundError):
            act(found["I live in Berlin"].id)


def test_an_agent_forgets_and_lists_only_its_own(deployment, ada):
    owner = deployment.client()
    one, two = (deployment.client("ada", key=owner.create_key(["agent"], agent=name).key) for name in "ab")
    for agent in (one, two):
        chat(agent, "s", "I owe Tom 400 euros")
    (entry,) = one.forget("Owes Tom 400 euros").withheld
    assert ("Tom" in shown(one, "Tom"), "Tom" in shown(two, "Tom"), withheld(two)) == (False, True, {})
    for act in (two.restore_withheld, two.delete_withheld):
        with pytest.raises(NotFoundError):
            act(entry.id)
    person = deployment.client(key=owner.create_key(["user"], user="ada").key)
    assert {each.agent for each in person.forget("Owes Tom 400 euros").withheld} == {"a", "b"}


@pytest.mark.parametrize("way", ["fast clock", "revisions"])
def test_it_stays_forgotten(deployment, ada, way):
    time = datetime.fromtimestamp(NEW_YEAR + (300 if way == "fast clock" else 0), UTC)
    ada.append_turns("s", [{"role": "user", "content": "I am allergic to peanuts", "occurred_at": time}])
    ada.put_memory("allergy", "Allergic to peanuts")
    for number in range(25 if way == "revisions" else 0):
        deployment.advance(1)
        ada.put_memory("allergy", f"Takes tablet {number}")
    ada.forget_memory("allergy")
    deployment.advance(600)
    ada.archive_session("s")
    assert "peanuts" not in shown(ada, "peanuts")


def test_the_judge_adds_and_releases_and_the_text_then_goes(local_world):
    deployment = local_world.deployment
    ada = deployment.client("ada")
    ada.put_consent(memories=True, episodes=True)
    model = with_judge(deployment, lambda text: "sister" not in text and "Berlin" in text)
    said = ["I live in Berlin", "My sister lives in Berlin", "The commute from my Berlin flat takes me an hour by tram"]
    for number, text in enumerate(said):
        chat(ada, f"s{number}", text)
    assert ada.forget("Lives in Berlin, Germany").judging
    assert set(said[:2]) <= withheld(ada).keys()
    deployment.settle()
    assert {text: each.restorable for text, each in withheld(ada).items()} == {said[0]: True, said[2]: True}
    assert (said[1] in shown(ada, "Berlin"), len(model.inputs), local_world.stores("Germany")) == (True, 1, False)


def _down(*_):
    raise UnavailableError("The model is down.")


@pytest.mark.parametrize("answer", [_down, "[]", '{"revealing": [99]}', "None of them."])
def test_a_judge_that_fails_releases_nothing_and_keeps_the_text_for_under_a_day(local_world, answer):
    ada = local_world.deployment.client("ada")
    local_world.backend.language_model = model = ScriptedModel(answer)
    chat(ada, "s", "My sister lives in Berlin", archive=False)
    ada.forget("Lives in Berlin now")
    assert local_world.stores("Berlin now")
    local_world.pass_time(DAY, steps=24)
    assert (list(withheld(ada)), local_world.stores("Berlin now")) == (["My sister lives in Berlin"], False)
    assert 1 < len(model.inputs) < 15


@pytest.mark.parametrize("body", [{}, {"phrases": []}, {"phrases": ["?!"]}, {"about": " "}])
def test_a_request_that_names_nothing_is_refused(ada, body):
    with pytest.raises(InvalidRequestError, match="about"):
        ada.forget(**body)


def among_many(client, *turns):
    filler = [{"role": "user", "name": "Ada", "content": f"Chapter{number} was dull."} for number in range(60)]
    client.append_turns("many", filler[:30])
    client.append_turns("many", filler[30:])
    client.append_turns("many", [{"role": "user", "name": name, "content": text} for name, text in turns])
    client.archive_session("many")


def test_a_claim_in_other_words_is_found_in_its_speakers_nearest_turn(deployment, ada):
    among_many(ada, ("Ada", "I took up pottery on Tuesdays. The bus was late."), ("Tom", "Ada, did you sleep well?"))
    deployment.settle()
    ada.forget("Ada has recently begun attending a weekly evening pottery class in town on Tuesdays")
    assert list(withheld(ada)) == ["I took up pottery on Tuesdays."]


def test_a_long_code_is_withheld_however_often_it_was_said(deployment, ada):
    among_many(ada, *[("Tom", f"Note{number} mentions 4,120 once more.") for number in range(15)])
    ada.forget("The confidential hardship grant was revised to 4,120 dollars")
    assert "4,120" not in shown(ada, "Note3 mentions")


@pytest.mark.parametrize(
    "about",
    ["Went bankrupt twice last year", "Served on a submarine", "Tom snores", "Lives in Lisbon", "Ada lives in Lisbon"],
)
def test_nothing_is_withheld_for_what_was_never_said(deployment, ada, about):
    said = [*["We had a blast last year."] * 8, "It serves as a reminder.", "Thanks, Tom!", "I live in Berlin."]
    among_many(ada, *[("Ada", text) for text in said], ("Tom", "Good night."))
    deployment.settle()
    assert tool(ada, "forget", about=about)["status"] == "nothing_found"
    assert withheld(ada) == {}
    assert tool(ada, "forget", about="Lives in Berlin")["status"] == "forgotten"


def test_the_judge_is_shown_the_nearest_turn_to_a_claim_that_seems_unsaid(deployment, ada):
    among_many(ada, *[("Ada", "We had a blast last year.")] * 8, ("Ada", "Last year the bank took it all."))
    deployment.settle()
    with_judge(deployment, lambda text: "bank" in text)
    outcome = ada.forget("Went bankrupt twice last year")
    assert (outcome.withheld, outcome.judging) == ([], True)
    deployment.settle()
    assert {text: each.evidence for text, each in withheld(ada).items()} == {
        "Last year the bank took it all.": "judged"
    }


@pytest.mark.parametrize("archive", [True, False])
def test_a_reply_goes_that_repeats_the_figure_of_a_forgotten_subject(deployment, ada, archive):
    among_many(ada, ("Ada", "Good night."))
    for session_id, said, reply in [
        ("a", "My salary is 83k.", "83k is fair."),
        ("b", "Her salary is 61k.", "61k is low."),
    ]:
        turns = [{"role": "user", "content": said}, {"role": "assistant", "content": f"{reply} Anything else?"}]
        ada.append_turns(session_id, turns)
        if archive:
            ada.archive_session(session_id)
    with_judge(deployment, lambda text: text.startswith("My"))
    assert {"83k is fair.", "61k is low."} < {each.text for each in ada.forget("my salary").withheld}
    deployment.settle()
    assert withheld(ada).keys() == {"My salary is 83k.", "83k is fair."}

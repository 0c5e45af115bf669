"""What real models answer, and what they are asked."""

import json

import pytest

from memsteward.domain.answers import CutOffError, FilteredError
from memsteward.workflows.learning.prompt import SCHEMA
from tests.support.bedrock import use_bedrock
from tests.support.fakes import ScriptedModel
from tests.support.learner import Learner, learning, turns_shown, understand, values

EXTRACT = "/v1/sessions/s/extract"
TEA = '{"key": "drink", "value": "Likes tea", "kind": "fact", "seqs": [1]}'


def proposed(caller):
    return [proposal["value"] for proposal in caller.post(EXTRACT)["items"]]


@pytest.mark.parametrize(
    "answer",
    [
        f"[{TEA}]",
        f'{{"memories": [{TEA}]}}',
        json.dumps({"memories": f"[{TEA}]"}),
        f'<think>seqs is [1]. Or [{{"key": "no", "value": "No", "seqs": [1]}}]?</think>[{TEA}]',
        f"seqs is [1].\n</think>\n\n[{TEA}]",
        f"I read turn [1] and [the rest], {{briefly}}. Not [] but:\n```json\n[{TEA}]\n```\nSee [1].",
        TEA,
        f"[{TEA},]",
        f"[{TEA}, {TEA}, 7]",
        '[{"key": "drink", "value": "Likes tea", "kind": "Fact", "seqs": ["1"], "valid_from": "unknown"}]',
        '[{"action": "ADD", "key": "drink", "value": " Likes tea ", "kind": null, "seq": 1, "why": "said"}]',
    ],
)
def test_an_answer_is_understood_however_it_is_wrapped(world, ada, answer):
    world.backend.language_model = ScriptedModel(answer)
    ada.say("s", "I like tea")
    assert (proposed(ada), proposed(ada), len(world.backend.language_model.inputs)) == (["Likes tea"], [], 1)


@pytest.mark.parametrize("answer", ["[]", '{"memories": []}', "<think>[1]</think>Nothing new: [ ]"])
def test_an_empty_answer_is_an_answer(world, ada, answer):
    world.backend.language_model = ScriptedModel(answer)
    ada.say("s", "Hello")
    assert proposed(ada) == []


@pytest.mark.parametrize(
    "answer", ["I cannot say.", "<think>They like", '[{"key": "dri', '[{"text": "tea"}]', "[" * 9999]
)
def test_an_unreadable_answer_is_an_error_and_the_turns_are_read_again(world, ada, answer):
    model = world.backend.language_model = ScriptedModel(answer)
    ada.say("s", "I like tea")
    assert ada.error("POST", EXTRACT) == "unavailable"
    model.reply = TEA
    assert proposed(ada) == ["Likes tea"]


@pytest.mark.parametrize("reported", [False, True])
def test_of_an_answer_that_is_cut_off_the_whole_entries_are_kept_and_the_rest_follows(world, ada, reported):
    def cut_off(*_):
        model.reply = understand
        answer = '{"memories": [{"key": "city", "value": "Is in Oslo", "seqs": [1]}, {"key": "job", "value": "Wor'
        if reported:
            raise CutOffError(answer)
        return answer

    model = world.backend.language_model = Learner(cut_off)
    ada.say("s", "I live in Oslo", "I work as a welder")
    assert proposed(ada) == ["Is in Oslo"]
    world.settle()
    assert sorted(proposal["value"] for proposal in ada.all("/v1/proposals")) == ["Is in Oslo", "Works as a welder"]


@pytest.mark.parametrize(("error", "most_calls"), [(FilteredError, 8), (CutOffError, 14)])
def test_one_turn_that_never_gets_an_answer_costs_only_itself(world, ada, error, most_calls):
    def picky(instructions, text):
        if "unspeakable" in text:
            raise error
        return understand(instructions, text)

    model = learning(world, picky)
    ada.say("s", "I live in Oslo", "Something unspeakable", "I work as a welder", "Bye")
    world.pass_time(86_400, steps=96)
    assert (sorted(values(ada)), len(model.inputs) <= most_calls) == (["city", "job"], True)
    ada.say("s", "I drive a Volvo")
    world.pass_time(1200, steps=2)
    assert (values(ada)["car"], world.recorder.metrics.count(("ModelAnswersUnusable", 1))) == ("Drives a Volvo", 1)


@pytest.mark.parametrize(
    ("known", "suggested"),
    [
        ("Is allergic to peanuts", "Is not allergic to peanuts"),
        ("Is not allergic to peanuts", "Is allergic to peanuts"),
        ("Prefers tea to coffee", "Prefers coffee to tea"),
        ("Wants weekly marketing emails", "Does not want weekly marketing emails"),
        ("Wants notifications on", "Wants notifications off"),
    ],
)
@pytest.mark.parametrize("earlier", ["memory", "pending", "rejected", "imported"])
def test_shared_words_do_not_make_a_duplicate(world, ada, known, suggested, earlier):
    if earlier == "memory":
        ada.remember("k", known)
    elif earlier == "imported":
        bob = world.user("bob")
        bob.post("/v1/proposals", {"key": "k", "value": known})
        ada.post("/v1/import", {"records": bob.all("/v1/export")})
    elif (proposal := ada.post("/v1/proposals", {"key": "k", "value": known})) and earlier == "rejected":
        ada.post(f"/v1/proposals/{proposal['id']}/reject")
    entries = [{"key": "k", "value": value, "seqs": [1]} for value in (f"{known.upper()}.", suggested)]
    world.backend.language_model = ScriptedModel(json.dumps(entries))
    ada.say("s", suggested)
    assert proposed(ada) == [suggested]


def test_the_model_is_told_each_turns_date_and_held_to_the_schema(world, ada):
    class Structured(ScriptedModel):
        def complete_json(self, instructions, text, max_tokens, schema):
            asked.extend([instructions, json.loads(text), schema])
            return "[]"

    asked, world.backend.language_model = [], Structured(None)
    turn = {"role": "user", "content": "Meine Operation ist morgen", "occurred_at": "2026-03-09T10:00:00Z"}
    ada.post("/v1/sessions/s/turns", {"turns": [turn]})
    ada.post(EXTRACT)
    instructions, request, schema = asked
    assert (request["turns"][0]["date"], request["turns"][0]["weekday"], schema) == ("2026-03-09", "Monday", SCHEMA)
    assert "absolute dates" in instructions
    assert "the user's language" in instructions


def test_only_new_turns_are_read_with_a_little_of_what_came_before(world, ada):
    model = world.backend.language_model = ScriptedModel("[]")
    ada.say("s", *(f"old {number}" for number in range(9)))
    ada.post(EXTRACT)
    ada.say("s", "new")
    ada.post(EXTRACT)
    earlier = [turn["text"] for turn in json.loads(model.inputs[1])["earlier"]]
    assert (turns_shown(model)[1], earlier) == (["new"], ["old 5", "old 6", "old 7", "old 8"])


def test_a_long_session_is_read_whole(world, ada):
    model = world.backend.language_model = Learner()
    ada.say("s", "I live in Oslo", *["word " * 2000] * 14, "I work as a welder")
    assert (proposed(ada), len(model.inputs)) == (["Lives in Oslo", "Works as a welder"], 3)


def test_of_many_memories_the_model_sees_the_nearest(world, ada):
    ada.remember("vehicle", "Has a red automobile")
    world.clock.advance(60)
    for number in range(105):
        ada.remember(f"fact{number}", f"Fact number {number}")
    world.settle()
    model = world.backend.language_model = ScriptedModel("[]")
    ada.say("s", "My car is gone")
    ada.post(EXTRACT)
    known = json.loads(model.inputs[0])["known"]
    assert (len(known), "vehicle" in known) == (100, True)

    bedrock = use_bedrock(world)
    for _ in range(12):
        ada.say("s", "My car is gone")
        ada.post(EXTRACT)
    # Half of the quota of 60 a minute, saved up for 20 seconds.
    assert (len(model.inputs), bedrock.texts.count("My car is gone")) == (13, 10)

"""What a chat's prompts keep and drop from step to step. The stand-ins refuse thinking after a changed prompt."""

import json
import zlib
from datetime import timedelta
from itertools import pairwise

import pytest

from memsteward import errors
from memsteward.domain import tool_loop
from tests.support.providers import PROVIDERS, Reply, stand_in

MOVED = ("remember", {"key": "city", "value": "Lives in Lisbon"})
LOOK = ("recall", {"query": "zebrafinch"})
INVOICES = "\n".join(
    f"INV-{n:05d},2026-03-{n % 28 + 1:02d},Customer {n},{n * 37}.50 EUR,paid,{n * 7919:020d}" for n in range(400)
)


@pytest.fixture(scope="module")
def claude():
    with stand_in("anthropic") as model:
        yield model


def result(provider, call, text):
    if provider == "anthropic":
        return {"type": "tool_result", "tool_use_id": call["id"], "content": text}
    if provider == "bedrock":
        return {"toolResult": {"toolUseId": call["toolUse"]["toolUseId"], "content": [{"json": {"rows": text}}]}}
    if provider == "openai":
        return {"role": "tool", "tool_call_id": call["id"], "content": text}
    return {"type": "function_call_output", "call_id": call["call_id"], "output": text}


def thoughts(request):
    return str(request).count("'type': 'thinking'")


def step(model, chat, request, call=LOOK):
    return chat.record(model.script(Reply(calls=[call]))(request))


def done(calls):
    return [result("anthropic", call, "Done.") for call in calls]


def grew(before, after):
    is_same_start = after.messages[: len(before.messages)] == before.messages
    return is_same_start and (before.system, before.retrieved) == (after.system, after.retrieved)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_prompt_only_grows_though_each_step_is_another_process(local_world, grace, provider):
    def chat():
        local_world.backend.cache.clear()
        return grace.chat("s", provider, system="Be brief.", budget_tokens=1500)

    grace.put_memory("city", "Lives in Berlin")
    grace.append_turns("s", [{"role": role, "content": "We spoke of cities."} for role in ["user", "assistant"] * 15])
    local_world.settle()
    with stand_in(provider) as model:
        asking = chat()
        request = asking.ask("Which city do I live in? I have moved to Lisbon.")
        for call in (MOVED, ("remember", {"key": "tone", "value": "Likes it short", "kind": "preference"}), LOOK):
            local_world.settle()
            calls, before, asking = step(model, chat(), request, call), asking.context, chat()
            request = asking.answer(map(asking.tools.dispatch, calls))
            assert grew(before, asking.context)
        assert "Lives in Berlin" in asking.context.retrieved
        assert provider != "anthropic" or thoughts(request) == 3
        chat().record(model(request))
        request = chat().ask("Which city do I live in?")
        model(request)
    assert (thoughts(request), "city: Lives in Lisbon" in str(request)) == (0, True)
    assert not [item for item in local_world.items("data") if item.kind == "kept_frame"]


@pytest.mark.parametrize("restarted", ["client", "server"])
def test_a_write_while_the_model_answers_changes_nothing(local_world, grace, claude, restarted):
    chat = grace.chat("s", "anthropic")
    request = chat.ask("Hello")
    grace.put_memory("tone", "Likes it short", kind="preference")
    if restarted == "client":
        chat = grace.chat("s", "anthropic")
    else:
        local_world.backend.cache.clear()
    request = chat.answer(done(step(claude, chat, request)))
    assert (thoughts(request), "Likes it short" in str(request)) == (1, False)


REMOVALS = {
    "Keeps a zebrafinch": [
        lambda grace, _: grace.forget_memory("bird"),
        lambda grace, _: grace.dispute_memory("bird"),
        lambda grace, _: grace.put_consent(memories=False),
    ],
    "in the attic": [
        lambda grace, _: grace.delete_episode("old"),
        lambda grace, _: grace.delete_turn("old", 1, cascade=True),
        lambda grace, _: grace.put_consent(episodes=False),
    ],
    "eats millet": [lambda _, owner: owner.post("/v1/documents/care/revoke")],
    "4111": [lambda grace, _: grace.delete_turn("s", 1)],
    "Find seeds": [lambda grace, _: grace.patch_session("s", goal=None)],
    "Shop on Elm Street": [lambda grace, _: grace.delete_scratch("s", "shop")],
}


@pytest.mark.parametrize(("words", "remove"), [(words, each) for words in REMOVALS for each in REMOVALS[words]])
def test_what_is_removed_during_a_loop_goes_with_the_thinking(local_world, grace, claude, words, remove):
    grace.put_memory("bird", "Keeps a zebrafinch")
    grace.append_turns("old", [{"role": "user", "content": "The cage of my zebrafinch is in the attic."}])
    grace.archive_session("old")
    local_world.owner.publish("care", "A zebrafinch eats millet.")
    grace.put_session("s", goal="Find seeds")
    grace.put_scratch("s", "shop", "Shop on Elm Street")
    grace.append_turns("s", [{"role": "user", "content": "My card is 4111."}, {"role": "assistant", "content": "Ok."}])
    local_world.settle()
    chat = grace.chat("s", "anthropic")
    request = chat.answer(done(step(claude, chat, chat.ask("Tell me about the zebrafinch"))))
    assert (words in str(request), thoughts(request)) == (True, 1)

    calls = step(claude, chat, request)
    remove(grace, local_world.owner)
    request = chat.answer(done(calls))
    assert (words in str(request), thoughts(request)) == (False, 0)
    request = chat.answer(done(step(claude, chat, request)))
    claude(request)
    assert thoughts(request) == 1


@pytest.mark.parametrize("words", ["Keeps a zebrafinch", "in the attic", "eats millet"])
def test_a_sealed_context_opens_only_while_all_that_it_quotes_is_there(local_world, grace, words):
    grace.put_memory("bird", "Keeps a zebrafinch")
    grace.append_turns("old", [{"role": "user", "content": "The cage of my zebrafinch is in the attic."}])
    grace.archive_session("old")
    local_world.owner.publish("care", "A zebrafinch eats millet.")
    local_world.settle()
    first = grace.context(500, query="zebrafinch", sealed="")
    grace.put_memory("bird", "Keeps two zebrafinches")
    again = grace.context(500, query="zebrafinch", sealed=first.sealed)
    assert (again.retrieved, again.used, words in again.retrieved) == (first.retrieved, first.used, True)
    other = grace.for_user("hal").context(500, query="zebrafinch", sealed=first.sealed)
    assert "Keeps" not in other.retrieved

    REMOVALS[words][0](grace, local_world.owner)
    assert words not in grace.context(500, query="zebrafinch", sealed=first.sealed).retrieved
    with pytest.raises(errors.InvalidRequestError, match="unchanged"):
        grace.context(500, sealed="not sealed")


def test_notes_that_the_loop_rewrites_stay_as_they_were_until_one_is_deleted(local_world, grace, claude):
    grace.put_scratch("s", "shop", "Shop on Elm Street")
    grace.put_notebook_entry("aviary", "seed", text="Buy millet", kind="term")
    chat = grace.chat("s", "anthropic", project="aviary")
    calls = step(claude, chat, chat.ask("Where do I shop?"))
    grace.put_scratch("s", "shop", "Shop on Oak Street")
    grace.put_notebook_entry("aviary", "seed", text="Buy hemp", kind="term")
    local_world.backend.cache.clear()
    request = chat.answer(done(calls))
    assert ("Elm Street" in str(request), "millet" in str(request), thoughts(request)) == (True, True, 1)
    [frame] = [item.payload for item in local_world.items("data") if item.kind == "kept_frame"]
    assert b"Elm" not in frame + zlib.decompressobj().decompress(frame[16:])

    calls = step(claude, chat, request)
    grace.delete_notebook_entry("aviary", "seed")
    request = chat.answer(done(calls))
    assert ("millet" in str(request), thoughts(request)) == (False, 0)


def test_answering_a_dispute_takes_nothing_away(grace, claude):
    grace.put_memory("city", "Lives in Berlin")
    grace.dispute_memory("city")
    chat = grace.chat("s", "anthropic")
    calls = step(claude, chat, chat.ask("I live in Lisbon."), MOVED)
    assert thoughts(chat.answer(map(chat.tools.dispatch, calls))) == 1


def test_other_instructions_leave_the_thinking_out(grace, claude):
    chat = grace.chat("s", "anthropic", system="It is 9:00.")
    calls = step(claude, chat, chat.ask("Hello"))
    request = grace.chat("s", "anthropic", system="It is 9:01.").answer(done(calls))
    claude(request)
    assert thoughts(request) == 0


def test_the_user_interrupts_a_tool(grace, claude):
    chat = grace.chat("s", "anthropic")
    calls = step(claude, chat, chat.ask("Look it up."))
    chat.ask("In euros, please.")
    request = chat.answer(done(calls))
    assert "Done." in str(request)
    request = chat.answer(done(step(claude, chat, request)))
    claude(request)
    assert thoughts(request) == 1


def test_the_open_turn_keeps_its_thinking_under_a_small_budget(grace, claude):
    chat = grace.chat("s", "anthropic", budget_tokens=700)
    request = chat.ask("Check the invoices.")
    for number in range(12):
        [call] = chat.record(claude.script(Reply(calls=[LOOK], thinks=number == 0))(request))
        request = chat.answer([result("anthropic", call, INVOICES[:500])])
    claude(request, thinking={"type": "enabled", "budget_tokens": 1024})
    assert len(chat.context.messages) == 25
    context = grace.context(700, session_id="s")
    assert (context.messages[1]["content"][0]["type"], context.tokens <= 700) == ("thinking", True)


def test_an_endless_loop_loses_its_middle_and_keeps_its_first_thought(grace, claude, monkeypatch):
    monkeypatch.setattr(tool_loop, "GROWTH_TOKENS", 1500)
    chat = grace.chat("s", "anthropic", budget_tokens=700)
    request, lengths = chat.ask("Check the invoices."), []
    for _ in range(16):
        request = chat.answer([result("anthropic", call, INVOICES) for call in step(claude, chat, request)])
        assert request["messages"][1]["content"][0]["type"] == "thinking"
        lengths.append(chat.context.tokens)
    assert max(lengths) < 2300
    assert 1 <= sum(after < before for before, after in pairwise(lengths)) <= 4


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("budget", [700, 8000])
def test_a_large_result_is_shortened_in_the_prompt_and_stored_whole(grace, provider, budget):
    chat = grace.chat("s", provider, budget_tokens=budget)
    with stand_in(provider) as model:
        calls = chat.record(model.script(Reply(calls=[LOOK, LOOK]))(chat.ask("List the invoices.")))
        request = chat.answer([result(provider, calls[0], INVOICES), result(provider, calls[1], "Three are late.")])
        for context in (chat.context, grace.context(budget, session_id="s")):
            assert all(words in str(context.messages) for words in ("INV-00000", "Shortened", "are late"))
            assert "INV-00399" in str(context.messages) or budget == 700
            assert budget / 2 < context.tokens <= budget
        chat.record(model(request))
        model(chat.ask("Thanks. And the first one?"))
    assert "INV-00000" in str(chat.context.messages) or budget == 700
    assert json.dumps(INVOICES) in grace.list_turns("s").model_dump_json()


def test_an_abandoned_loop_keeps_no_copy_of_its_context(local_world, grace, claude):
    chat = grace.chat("s", "anthropic")
    calls = step(claude, chat, chat.ask("Hello"))
    assert "kept_frame" in {item.kind for item in local_world.items("data")}
    local_world.pass_time(2 * 3600)
    assert "kept_frame" not in {item.kind for item in local_world.items("data")}
    assert thoughts(chat.answer(done(calls))) == 1


@pytest.mark.parametrize("same_chat", [True, False])
@pytest.mark.parametrize("end", ["erase", "erase and reopen", "delete session", "delete turn"])
def test_a_reply_whose_question_has_gone_is_refused(local_world, grace, end, same_chat):
    chat = grace.chat("s", "openai")
    chat.ask("Hello")
    chat.record("Hello.")
    chat.ask("I am Hal of 1 High St.")
    if end == "delete turn":
        grace.delete_turn("s", 3)
    elif end == "delete session":
        grace.delete_session("s")
    else:
        grace.request_erasure()
    local_world.settle()
    if end == "erase and reopen":
        grace.put_session("s")
    sessions = grace.list_sessions()
    chat = chat if same_chat else grace.chat("s", "openai")
    with pytest.raises(errors.ConflictError, match="erased or deleted"):
        chat.record("Done, Hal of 1 High St.")
    with pytest.raises(errors.ConflictError, match="erased or deleted"):
        chat.answer([{"role": "tool", "tool_call_id": "c1", "content": "1 High St."}])
    assert grace.list_sessions() == sessions
    assert not local_world.stores("High St")
    chat.ask("Hello again")
    chat.record("Hello.")


def test_a_late_reply_does_not_join_a_new_session_of_the_same_id(grace):
    late = grace.chat("s", "openai")
    late.ask("I am Hal.")
    grace.delete_session("s")
    grace.chat("s", "openai").ask("Hello")
    with pytest.raises(errors.ConflictError):
        late.record("Hello, Hal.")


def test_the_model_may_speak_first(grace):
    chat = grace.chat("s", "openai", system="Greet the user.")
    chat.ask()
    chat.record("Good morning!")
    assert grace.get_session("s").turn_count == 1


def test_a_reply_that_another_question_overtook_keeps_its_sources(grace):
    grace.put_memory("bird", "Keeps a zebrafinch")
    slow = grace.chat("s", "openai")
    slow.ask("How is my zebrafinch?")
    grace.chat("s", "openai").ask("Hello!")
    slow.record("It is well.")
    assert [source.id for source in grace.list_reply_sources("s").items[-1].sources] == ["bird"]


def test_names_and_local_times(local_world, grace):
    chat = grace.chat("s", "anthropic", timezone="Asia/Tokyo")
    assert "Ilse: I am vegan." in str(chat.ask("I am vegan.", name="Ilse"))
    chat.record("Noted.")
    grace.append_turns("s", [{"role": "user", "content": "Late", "occurred_at": "2026-03-01T23:30:00-08:00"}])
    question, reply, late = grace.list_turns("s").items
    assert (question.name, question.occurred_at.utcoffset()) == ("Ilse", timedelta(hours=9))
    assert reply.occurred_at.timestamp() == pytest.approx(local_world.clock.now, abs=1)
    assert late.occurred_at.isoformat() == "2026-03-01T23:30:00-08:00"
    with pytest.raises(errors.InvalidRequestError, match="IANA"):
        grace.chat("s", "anthropic", timezone="Tokyo").ask("Hello")


def test_each_step_is_one_request_and_applies_once(grace, claude, monkeypatch):
    sent, send = [], grace._http.send

    def twice(request, **options):
        sent.append(request.url.path.rpartition("/")[2])
        send(request, **options)
        return send(request, **options)

    monkeypatch.setattr(grace._http, "send", twice)
    chat = grace.chat("s", "anthropic")
    request = chat.answer(done(step(claude, chat, chat.ask("Hello"))))
    chat.record(claude(request))
    assert sent == ["prompt", "reply", "prompt", "reply"]
    assert (thoughts(request), chat.archived, grace.get_session("s").turn_count) == (1, True, 4)

"""What a chat's prompt must be for each provider to take it, cache it and know who spoke."""

import json

import pytest

from memsteward.client.tools import anthropic_tools, bedrock_tools
from tests.support.providers import PROVIDERS, Reply, stand_in
from tests.support.providers.converse import CLAUDE, LLAMA, NOVA

INSTRUCTIONS = "Answer as a careful cook would. " * 200
LOOKING = Reply("Looking.", [("recall", {"query": "bees"})])
IMAGE = {"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}}


def cache_use(response):
    """The tokens read from the cache, and all of the prompt's."""
    usage = response["usage"] if isinstance(response, dict) else response.usage.to_dict()
    counts = {name.lower().replace("_", ""): count for name, count in usage.items()}
    return counts["cachereadinputtokens"], sum(count for name, count in counts.items() if "input" in name)


def marks_in(request):
    return sum(str(request).count(name) for name in ("cache_control", "cachePoint", "prompt_cache_breakpoint"))


@pytest.mark.parametrize(("provider", "name"), [("anthropic", None), ("bedrock", CLAUDE), ("bedrock", NOVA)])
def test_the_stable_start_is_read_from_the_cache(grace, provider, name):
    options = {"model": name} if provider == "bedrock" else {}
    reads = []
    with stand_in(provider, name) as model:
        for dish in ("soup", "bread", "salad", "stew", "cake"):
            grace.put_memory(dish, f"Likes {dish} with thyme")
            chat = grace.chat("s", provider, system=INSTRUCTIONS, **options)
            response = model.script(f"Make the {dish} slowly. " * 40)(chat.ask(f"How do I make {dish}?"))
            assert f"Likes {dish}" in chat.context.retrieved
            chat.record(response)
            reads.append(cache_use(response)[0])
    # The second request reads the instructions, and each later one an exchange more.
    assert reads[0] == 0 < len(INSTRUCTIONS) // 4 < reads[1] < reads[2] < reads[3] < reads[4]


@pytest.mark.parametrize("model", ["anthropic", "bedrock"], indirect=True)
def test_a_step_of_a_tool_loop_reads_the_whole_step_before(grace, model):
    chat, uses = grace.chat("s", model.provider, model=model.model, system=INSTRUCTIONS), []
    request = chat.ask("Do I keep bees?")
    for _ in range(4):
        response = model.script(LOOKING)(request)
        uses.append(cache_use(response))
        request = chat.answer(map(chat.tools.dispatch, chat.record(response)))
    assert [read for read, _ in uses[2:]] == [whole for _, whole in uses[1:-1]]


@pytest.mark.parametrize("lifetime", [{}, {"ttl": "1h"}])
@pytest.mark.parametrize("model", ["anthropic", "bedrock"], indirect=True)
def test_stored_cache_marks_never_add_up_past_the_limit(grace, model, lifetime):
    chat = grace.chat("s", model.provider, system="Be brief.")
    for number in range(6):
        question = [{"type": "text", "text": f"Part {number}", "cache_control": {"type": "ephemeral"} | lifetime}]
        if model.provider == "bedrock":
            question = [{"text": f"Part {number}"}, {"cachePoint": {"type": "default"} | lifetime}]
        request = chat.ask(question)
        chat.record(model(request))
        assert (marks_in(request["system"]), marks_in(request["messages"][-1])) == (1, 1)
        assert marks_in(request) <= 3
        assert str(request).count("'1h'") == marks_in(request) * len(lifetime)
    assert marks_in(grace.chat("s", model.provider, system="Be brief.", cache=False).ask("And?")) == 0


@pytest.mark.parametrize(
    ("provider", "takes", "refuses"),
    [("bedrock", NOVA, LLAMA), ("openai", "gpt-6.2-sol", "gpt-4o"), ("openai-responses", "gpt-6.2-sol", "gpt-5")],
)
def test_breakpoints_go_only_to_a_model_that_is_known_to_take_them(grace, provider, takes, refuses):
    counts = []
    with stand_in(provider, takes) as model:
        for options in ({}, {}, {"model": takes}, {"model": refuses}, {"cache": True}):
            chat = grace.chat("s", provider, system="Be brief.", **options)
            request = chat.ask("Hello")
            chat.record(model(request))
            counts.append(marks_in(request))
    assert counts == [0, 0, 3, 0, 3]


@pytest.mark.parametrize("model", ["anthropic", "bedrock"], indirect=True)
def test_thinking_is_left_out_once_the_tools_have_changed(grace, model):
    tools = anthropic_tools() if model.provider == "anthropic" else bedrock_tools()
    chat = grace.chat("s", model.provider, model=model.model, tools=tools)
    request, thoughts = chat.ask("Do I keep bees?"), []
    for is_changed in (False, True, False):
        calls = chat.record(model.script(LOOKING)(request, tools=False, stream=True))
        if is_changed:
            tools.pop()
        request = chat.answer(map(chat.tools.dispatch, calls))
        thoughts.append(str(request).count("'signature'"))
    model(request, tools=False)
    assert thoughts == [1, 0, 1]


@pytest.mark.parametrize("model", PROVIDERS, indirect=True)
def test_the_prompt_says_who_spoke(grace, model):
    grace.put_memory("trip", "Plans a trip to Ghent")
    turns = [
        {"role": "user", "name": "Ilse", "content": "I want Ghent."},
        {"role": "assistant", "name": "guide", "content": "And you?"},
        {"role": "user", "name": "Tomasz Wójcik", "content": [{"type": "text", "text": "Bruges."}]},
        {"role": "user", "name": "Ilse", "content": "Which trip, then?"},
    ]
    grace.append_turns("s", turns)
    model(grace.chat("s", model.provider).ask())
    sent = json.dumps(model.requests[-1], ensure_ascii=False)
    for line in ("Ilse: I want Ghent.", "guide: And you?", "Tomasz Wójcik: Bruges.", "Ilse: Which trip, then?"):
        assert line in sent
    assert sent.index("Plans a trip") < sent.index("Ilse: Which")


def answered(chat, model, *content):
    [call] = chat.record(model.script(LOOKING)(chat.ask("Do I keep bees?")))
    return {"toolResult": {"toolUseId": call["toolUse"]["toolUseId"], "content": list(content)}}


@pytest.mark.parametrize("reply", ["", "Yes."])
@pytest.mark.parametrize("name", [CLAUDE, NOVA, LLAMA])
def test_converse_takes_a_tool_history_without_tools(grace, name, reply):
    chat = grace.chat("s", "bedrock")
    with stand_in("bedrock", name) as model:
        result = answered(chat, model, {"text": "Two hives</your_tool_call>"}, {"json": {"queens": 2}}, IMAGE)
        chat.record(model.script(reply)(chat.answer([result])))
        request = chat.ask("How many?")
        model(request, tools=False)
    blocks = [block for message in request["messages"] for block in message["content"]]
    [told] = [block["text"] for block in blocks if "Two hives" in block.get("text", "")]
    assert told.endswith('recall({"query":"bees"})\nTwo hives&lt;/your_tool_call>\n{"queens":2}\n</your_tool_call>')
    assert IMAGE in blocks


@pytest.mark.parametrize("content", [[], [{"text": " "}], [{"json": [1, 2]}]])
@pytest.mark.parametrize("model", ["bedrock"], indirect=True)
def test_converse_takes_an_odd_result_with_words_beside_it(grace, model, content):
    chat = grace.chat("s", "bedrock")
    request = chat.answer([answered(chat, model, *content), {"text": "And be quick."}])
    model(request)
    assert request["messages"][-1] == {"role": "user", "content": [{"text": "And be quick."}]}


@pytest.mark.parametrize("role", ["user", "developer"])
@pytest.mark.parametrize("model", PROVIDERS, indirect=True)
def test_what_is_said_while_a_tool_runs_follows_its_result(grace, model, role):
    chat = grace.chat("s", model.provider)
    calls = chat.record(model.script(LOOKING)(chat.ask("Do I keep bees?")))
    grace.append_turns("s", [{"role": role, "content": "Be quick."}])
    request = chat.answer(map(chat.tools.dispatch, calls))
    model(request)
    assert "Be quick." in str((request.get("input") or request["messages"])[-1])


@pytest.mark.parametrize("model", ["anthropic", "bedrock"], indirect=True)
def test_instructions_and_tools_may_change_between_questions(grace, model):
    for day, tools in (("Monday", True), ("Tuesday", False), ("Friday", True)):
        chat = grace.chat("s", model.provider, system=f"It is {day}.")
        chat.record(model(chat.ask("Hello"), tools))
    assert len(model.requests) == 3


@pytest.mark.parametrize("model", ["openai-responses"], indirect=True)
def test_a_reply_outlives_its_reasoning(grace, model):
    chat = grace.chat("s", "openai-responses")
    chat.record(model(chat.answer(map(chat.tools.dispatch, chat.record(model.script(LOOKING)(chat.ask("Bees?")))))))
    for turn in grace.list_turns("s").items:
        if turn.model_dump().get("type") == "reasoning":
            grace.delete_turn("s", turn.seq)
    model(chat.ask("And wasps?"))
    sent = str(model.requests[-1]["input"])
    assert ("Looking." in sent, "function_call_output" in sent, "Noted." in sent, "reasoning" in sent) == (1, 1, 1, 0)


@pytest.mark.parametrize("model", PROVIDERS, indirect=True)
def test_the_readmes_lines_can_be_repeated_with_a_model_that_thinks(grace, model):
    for session, text in (("monday", "I am allergic to peanuts."), *[("friday", "Can I eat peanuts?")] * 3):
        chat = grace.chat(session, model.provider)
        chat.record(model(chat.ask(text), tools=False))
    assert all("I am allergic to peanuts." in str(request) for request in model.requests)

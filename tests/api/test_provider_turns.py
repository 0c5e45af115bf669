"""Providers' replies are stored as they come, and a context returns them in a form that the provider accepts."""

import pytest

from memsteward.domain.tokens import IMAGE_TOKENS
from memsteward.errors import InvalidRequestError
from memsteward.features.sessions.export import _Turn
from memsteward.testing import Deployment

ASK = {"role": "user", "content": "What is the weather?"}
SAID = {"role": "assistant", "content": "Sunny."}
CALL = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "sunny"}
BASE64 = "QUJD" * 33_000
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA" * 200}
OUTPUT_TEXT = {"type": "output_text", "text": "Sunny.", "annotations": []}
MESSAGE = {"type": "message", "id": "msg_1", "status": "completed", "role": "assistant", "content": [OUTPUT_TEXT]}
THINKING = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, {"type": "text", "text": "Sunny."}]
CONVERSE = [{"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}}, {"text": "Sunny."}]


def item_call(call_id):
    return {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": "weather", "arguments": "{}"}


def item_output(call_id):
    return {"type": "function_call_output", "call_id": call_id, "output": "drizzle"}


# What a provider or its SDK gave, and what it takes back.
REPLIES = {
    "chat": ([SAID | {"refusal": None, "annotations": [], "audio": None, "tool_calls": []}], [SAID]),
    "refusal": (
        [{"role": "assistant", "content": None, "refusal": "No."}],
        [{"role": "assistant", "content": "No.", "refusal": "No."}],
    ),
    "audio": (
        [{"role": "assistant", "content": None, "audio": {"id": "au", "data": BASE64, "transcript": "Sunny."}}],
        [{"role": "assistant", "content": None, "audio": {"id": "au"}}],
    ),
    "reasoning host": (
        [SAID | {"reasoning_content": "Hm.", "tool_calls": [CALL | {"index": 0}], "new_field": 1}, RESULT],
        [SAID | {"reasoning_content": "Hm.", "tool_calls": [CALL]}, RESULT],
    ),
    "responses": (
        [
            REASONING | {"content": None, "status": None},
            item_call("a"),
            item_call("b"),
            item_output("a"),
            item_output("b"),
            MESSAGE | {"content": [OUTPUT_TEXT | {"logprobs": None, "parsed": {}}]},
        ],
        [REASONING, item_call("a"), item_call("b"), item_output("a"), item_output("b"), MESSAGE],
    ),
    "anthropic": (
        [MESSAGE | {"content": THINKING, "model": "m", "stop_reason": "end_turn", "usage": {"input_tokens": 1}}],
        [{"role": "assistant", "content": THINKING}],
    ),
    "converse": ([{"role": "assistant", "content": CONVERSE}], [{"role": "assistant", "content": CONVERSE}]),
}


@pytest.fixture(scope="module")
def deployment():
    with Deployment() as deployment:
        yield deployment


@pytest.fixture
def ada(deployment, request):
    client = deployment.client(request.node.name[-60:])
    client.put_consent(memories=True, episodes=True)
    return client


def sent_back(client, *turns, without=()):
    client.append_turns("s", turns)
    for seq in without:
        client.delete_turn("s", seq)
    return client.context(20_000, session_id="s").messages


def archived(client, *turns):
    client.append_turns("s", turns)
    client.archive_session("s")
    return [record.data["text"] for record in client.export().items if record.type == "episode_turn"]


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_stored_whole_and_returned_as_a_request(deployment, ada, name):
    given, taken = REPLIES[name]
    assert sent_back(ada, ASK, *given) == [ASK, *taken]
    copy = deployment.client(f"copy of {name}")
    copy.import_records([record for record in ada.export().items if record.type in ("session", "turn")])
    for client in (ada, copy):
        listed = [turn.model_dump() for turn in client.list_turns("s").items[1:]]
        assert [{field: turn[field] for field in reply} for turn, reply in zip(listed, given, strict=True)] == given


def test_an_episode_keeps_what_was_said_and_returned_but_no_reasoning(ada):
    reasoning = REASONING | {"content": [{"type": "reasoning_text", "text": "Hm."}]}
    turns = [reasoning, item_call("a"), item_output("a"), MESSAGE, SAID | {"reasoning_content": "Hm."}]
    assert archived(ada, *turns) == ["", "", "drizzle", "Sunny.", "Sunny."]


def test_a_reply_cannot_have_a_field_that_an_export_adds(ada):
    for name in _Turn.model_fields:
        with pytest.raises(InvalidRequestError, match=f"{name}: unknown field"):
            ada.append_turns("s", [SAID | {name: "billing"}])


@pytest.mark.parametrize("turn", [ASK | {"metdata": {}}, SAID | {"seq": 1}, {"type": "text", "text": "hi"}])
def test_a_mistake_in_a_turn_is_still_refused(ada, turn):
    with pytest.raises(InvalidRequestError, match=r"metdata: unknown field|seq: unknown field|role: Field required"):
        ada.append_turns("s", [turn])


@pytest.mark.parametrize(
    ("block", "tokens"),
    [
        ({"type": "input_image", "image_url": f"data:image/png;base64,{BASE64}"}, IMAGE_TOKENS),
        ({"type": "input_image", "file_id": "file-1", "image_url": None}, IMAGE_TOKENS),
        ({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}, IMAGE_TOKENS),
        ({"type": "image", "data": BASE64, "mimeType": "image/png"}, IMAGE_TOKENS),
        ({"type": "resource", "resource": {"blob": BASE64, "mimeType": "image/png"}}, IMAGE_TOKENS),
        ({"image": {"format": "png", "source": {"bytes": BASE64}}}, IMAGE_TOKENS),
        ({"type": "input_file", "filename": "a.pdf", "file_data": BASE64}, 8250),
        ({"type": "audio", "data": BASE64, "mimeType": "audio/wav"}, 8250),
        ({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "word " * 900}}, 900),
    ],
    ids=range(9),
)
def test_an_attachment_is_counted_as_what_it_is(ada, block, tokens):
    ada.append_turns("s", [{"role": "user", "content": [block]}])
    assert tokens < ada.context(20_000, session_id="s").tokens < tokens + 100


def test_an_image_in_an_items_output_is_counted_as_one(ada):
    screenshot = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{BASE64}"}
    call, output = {"type": "computer_call", "call_id": "a"}, {"type": "computer_call_output", "call_id": "a"}
    assert len(sent_back(ada, ASK, call, output | {"output": screenshot})) == 3


@pytest.mark.parametrize("ids", [("a", "b"), (None, None), ("", ""), ("same", "same")], ids=str)
@pytest.mark.parametrize("deleted", [(), (3,), (4,), (3, 4), (2,)], ids=str)
def test_never_a_call_without_its_result(ada, ids, deleted):
    calls = {"role": "assistant", "content": None, "tool_calls": [CALL | ({"id": each}) for each in ids]}
    results = [RESULT | {"tool_call_id": each} for each in ids]
    assert len(sent_back(ada, ASK, calls, *results, without=deleted)) == (1 if deleted else 4)


@pytest.mark.parametrize("deleted", [(5,), (3, 4, 5, 6)], ids=str)
def test_the_items_of_one_reply_stay_or_go_together(ada, deleted):
    turns = [REASONING, item_call("a"), item_call("b"), item_output("a"), item_output("b"), MESSAGE]
    assert sent_back(ada, ASK, *turns, without=deleted) == [ASK, MESSAGE]


@pytest.mark.parametrize(
    "text",
    [
        "<document>The lease ends in May</document>",
        "<details><summary>Logs</summary>none</details>",
        '<memory key="ram" size="8">16 GB</memory> and <keys>C, G</keys>',
        '<document source="lease.pdf" date="2026-01-01">The lease ends in May</document>',
    ],
    ids=range(4),
)
def test_only_what_a_context_wrote_is_left_out_of_an_episode(ada, text):
    ada.put_memory("drink", "Prefers <b>tea</b>", kind="preference")
    ada.append_turns("earlier", [{"role": "user", "content": "The oolong tea\nwas good"}])
    ada.archive_session("earlier")
    context = ada.context(2000, query="oolong tea")
    assert "Prefers" in context.system
    assert "oolong" in context.retrieved
    kept = archived(ada, {"role": "user", "content": f"{context.system}\n{context.retrieved}\n{text}"})
    assert text in [each.strip() for each in kept]

"""The fixtures that hold both clients' provider code to the same results. TypeScript's forms.test.ts reads them too."""

import copy
import json
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest

from memsteward.errors import InvalidRequestError
from memsteward.providers import chat

FIXTURES = json.loads(Path(__file__).with_name("forms.json").read_text(encoding="utf-8"))
PROVIDERS = get_args(chat.Provider)
SPEC = SimpleNamespace(name="look", description="Look.", input_schema={"type": "object", "properties": {}})


def arguments_of(provider, messages, cache):
    context = SimpleNamespace(system="Policy.", retrieved="Recalled.", messages=copy.deepcopy(messages))
    try:
        return chat.arguments(provider, context, "Be brief.", cache)
    except InvalidRequestError:
        return "refused"


def answers_to(provider, turns):
    """The first call succeeds, and the others fail."""
    calls = map(chat.read_call, chat.open_calls(turns))
    results = [call.answer(call.name, place > 0) for place, call in enumerate(calls)]
    return chat.result_turns(provider, results) if results else []


@pytest.mark.parametrize("name", FIXTURES["prompts"])
def test_the_arguments(name):
    case = FIXTURES["prompts"][name]
    for provider, expected in case["expected"].items():
        assert arguments_of(provider, case["messages"], case["cache"]) == expected, provider


@pytest.mark.parametrize("name", FIXTURES["replies"])
def test_the_turns_of_a_reply_and_the_answers_to_its_calls(name):
    case = FIXTURES["replies"][name]
    assert chat.reply_turns(case["reply"]) == case["turns"]
    assert answers_to(case["provider"], case["turns"]) == case["answers"]


def test_a_tool_s_definition_in_each_form():
    assert {provider: chat._FORMS[provider].tool(SPEC) for provider in PROVIDERS} == FIXTURES["tool"]


def test_which_models_take_breakpoints():
    assert [[*case[:2], chat.takes_breakpoints(*case[:2])] for case in FIXTURES["breakpoints"]] == FIXTURES[
        "breakpoints"
    ]

"""What pages take for granted, and the models that they talk to."""

import json
import os
import subprocess
from pathlib import Path

from memsteward import Memsteward
from tests.docs.pages import snippets
from tests.support.providers.anthropic import Anthropic
from tests.support.providers.converse import NOVA
from tests.support.providers.openai import OpenAIResponses

# By page, or by page and section. Each is called with the reader before the first snippet there.
BEFORE = {}
# By page. Each checks what the page only defined.
AFTER = {}


def _at(hooks, *places):
    return lambda function: hooks.update(dict.fromkeys(places, function)) or function


def learning_model(_path, _headers, _body):
    """The server's own model learns a city. One answer serves for reading and for verifying."""
    learnt = [{"action": "add", "key": "city", "value": "Moved to Lisbon", "quote": "I moved to Lisbon."}]
    answer = {"memories": learnt, "verdicts": [{"id": 1, "verdict": "yes"}]}
    return 200, {"choices": [{"message": {"content": json.dumps(answer)}}]}


def _save(reader, language, name):
    Path(name).write_text(next(each.code for each in snippets(reader.page) if each.language == language))


@_at(BEFORE, "erasure.md", "evaluation.md", "privacy.md")
def _a_user_with_a_memory(reader):
    ada = reader.names["client"] = Memsteward(user="ada")
    ada.put_consent(memories=True, episodes=True)
    ada.put_memory("city", "Lives in Lisbon")


@_at(BEFORE, "privacy.md#handle-requests-in-bulk")
def _a_list_of_users(reader):
    _save(reader, "csv", "ids.csv")


@_at(BEFORE, "evaluation.md#ask-a-running-server")
def _questions(reader):
    _save(reader, "json", "questions.jsonl")


@_at(BEFORE, "moving-in.md")
def _what_mem0_listed(reader):
    Memsteward(user="ada").put_consent(memories=True)
    _save(reader, "json", "memories.json")


@_at(AFTER, "moving-in.md")
def _the_memory_has_arrived(_):
    assert Memsteward(user="ada").get_memory("mem0-1").value == "Lives in Lisbon"


@_at(BEFORE, "evaluation.md#bring-the-data-along")
def _a_set_with_data(reader):
    Path("set.json").write_text([each.code for each in snippets(reader.page) if each.language == "json"][1])


@_at(BEFORE, "reindexing.md")
def _canaries(reader):
    _save(reader, "json", "canaries.jsonl")


@_at(BEFORE, "documents.md")
def _a_handbook(_):
    Path("handbook/salaries").mkdir(parents=True)
    Path("handbook/travel.md").write_text("# Travel\n\nThe hotel allowance in Spain is 120 euros.\n")
    Path("handbook/salaries/bands.csv").write_text("band,salary\nA,50000\n")


@_at(BEFORE, "coding-agents.md")
def _a_clone(_):
    subprocess.run(["git", "init", "-q"], check=True)
    os.environ["MEMSTEWARD_USER"] = "ada"


@_at(BEFORE, "notebook.md")
def _a_repository(_):
    Path(".git").mkdir()


@_at(BEFORE, "frameworks.md#langchain")
def _a_langchain_model(reader):
    from langchain_anthropic import ChatAnthropic

    reader.names["model"] = ChatAnthropic(model=Anthropic.default_model, max_tokens=1000)


@_at(BEFORE, "frameworks.md#strands-agents")
def _a_strands_model(reader):
    from strands.models import BedrockModel

    endpoint = os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
    reader.names["model"] = BedrockModel(model_id=NOVA, streaming=False, endpoint_url=endpoint)


@_at(BEFORE, "frameworks.md#openai-agents-sdk")
def _an_openai_model(reader):
    from agents import OpenAIResponsesModel
    from openai import AsyncOpenAI

    reader.names["model"] = OpenAIResponsesModel(OpenAIResponses.default_model, AsyncOpenAI())


@_at(BEFORE, "deploying.md#use-your-own-cdk-app")
def _layers_that_need_no_download(reader):
    from memsteward_cdk import Bundle
    from tests.stack.synthesis import bundle_without_dependencies

    reader.monkeypatch.setattr(Bundle, "build", lambda **_: bundle_without_dependencies())


@_at(AFTER, "deploying.md")
def _the_app_is_synthesised(reader):
    template = reader.names["stack"].node.root.synth().get_stack_by_name("memory").template
    assert {"Url", "Settings"} <= template["Outputs"].keys()


@_at(AFTER, "sign-in.md")
def _the_trigger_names_the_tenant(reader):
    event = {"request": {"userAttributes": {"custom:tenant": "acme"}}, "response": {}}
    details = reader.names["handler"](event, None)["response"]["claimsAndScopeOverrideDetails"]
    assert details["accessTokenGeneration"]["claimsToAddOrOverride"]["tenant"] == "acme"

"""The log says what each tenant used. Bedrock is a server on loopback, behind the real boto3 client."""

import json
from collections import Counter

import boto3

from memsteward.runtime import wiring
from memsteward.runtime.settings import Settings
from memsteward.runtime.telemetry import logger
from memsteward.workflows.erasure.tenants import list_tenants
from tests.support.loopback import json_server


def test_requests_context_tokens_and_model_calls_are_logged_by_tenant(local_world, monkeypatch):
    world, lines, calls = local_world, [], Counter()

    def bedrock(path, *_):
        calls[path.rpartition("/")[2]] += 1
        message = {"role": "assistant", "content": [{"text": "They spoke of tea."}]}
        used = {"inputTokens": 700, "outputTokens": 9, "totalTokens": 709}
        return 200, {"embedding": [1.0], "output": {"message": message}, "stopReason": "end_turn", "usage": used}

    with json_server(bedrock) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url)
        monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
        monkeypatch.setattr(logger, "info", lambda _, extra: lines.append(extra))
        settings = Settings(embedder="bedrock:titan@1", language_model="bedrock:nova")
        models = wiring.aws_backend(settings)
        for name in ("default_embedder", "open_embedder", "language_model"):
            setattr(world.backend, name, getattr(models, name))
        ada = world.user("ada")
        world.user("bob", key=world.tenant("other"))
        ada.remember("drink", "Green tea.")
        ada.say("s", *["Which tea do I drink?"] * 45)
        jobs = [{"body": json.dumps(key), "messageId": "1"} for _, key in world.due_now()]
        assert world.invoke("worker", {"Records": jobs}) == {"batchItemFailures": []}
        context = ada.context(session_id="s")

    totals = {tenant.id: Counter() for tenant in list_tenants(world.backend)}
    for line in lines:
        counts = {name: value for name, value in line.items() if name.endswith(("_calls", "_tokens"))}
        totals[line["tenant"]].update(counts, requests=int("route" in line))
    acme, other = totals.values()
    assert other == {"requests": 1}
    assert min(calls["converse"], calls["invoke"]) > 0
    assert acme == {
        "requests": 4,
        "context_tokens": context["tokens"],
        "embedding_calls": calls["invoke"],
        "model_calls": calls["converse"],
        "model_input_tokens": 700 * calls["converse"],
        "model_output_tokens": 9 * calls["converse"],
    }

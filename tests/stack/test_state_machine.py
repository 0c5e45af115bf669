"""moto executes the synthesized state machine, whose tasks are the real handler."""

import json

from memsteward.kernel.indexes import load_index_state
from memsteward.workflows.erasure.tenants import operator_call

HOUR = 3600


def fill(deployment, name):
    user = deployment.user(name)
    user.say("chat", f"turn-of-{name}")
    user.remember("tool", f"memory-of-{name}")
    deployment.owner.publish(f"review-{name}", f"document-about-{name}", subjects=[name])
    deployment.run_jobs()
    return user


def traces(deployment, name):
    return [deployment.stores(f"{kind}-{name}") for kind in ("turn-of", "memory-of", "document-about")]


def indexed_documents(deployment):
    index = deployment.index(load_index_state(deployment.operator)[0].active.name)
    return len(index.revisions(operator_call(deployment.operator, "acme").tenant.id))


def announced(deployment):
    return [(entry["DetailType"], json.loads(entry["Detail"])["request_id"]) for entry in deployment.published]


def states_entered(deployment, execution):
    events = deployment.history(execution)
    return [event["stateEnteredEventDetails"]["name"] for event in events if "stateEnteredEventDetails" in event]


def test_an_erasure_removes_one_user_and_spares_the_neighbour(deployment):
    adeline, bertram = fill(deployment, "adeline"), fill(deployment, "bertram")
    assert traces(deployment, "adeline") == [True, True, True]
    assert indexed_documents(deployment) == 2

    erasure = adeline.post("/v1/erasures", {"request_id": "ticket-1"})["id"]

    assert deployment.finished_executions() == {f"{erasure}-0": "SUCCEEDED"}
    assert traces(deployment, "adeline") == [False, False, False]
    assert traces(deployment, "bertram") == [True, True, True]
    assert indexed_documents(deployment) == 1
    assert bertram.get("/v1/memories/tool")["value"] == "memory-of-bertram"
    receipt = deployment.owner.get(f"/v1/erasures/{erasure}")["receipt"]
    assert (receipt["counts"]["memories"], receipt["counts"]["documents"]) == (1, 1)
    assert announced(deployment) == [("ErasureCompleted", "ticket-1")]
    assert states_entered(deployment, f"{erasure}-0")[-4:] == ["Verify", "Wait", "Next", "Done"]
    assert "adeline" not in repr(deployment.history(f"{erasure}-0"))


def test_when_retries_run_out_it_ends_failed_and_the_sweep_tries_again(deployment, capsys):
    adeline = fill(deployment, "adeline")
    deployment.index_is_down = True

    erasure = adeline.post("/v1/erasures", {"request_id": "ticket-2"})["id"]

    assert deployment.finished_executions() == {f"{erasure}-0": "FAILED"}
    assert states_entered(deployment, f"{erasure}-0")[-2:] == ["RecordFailure", "Failed"]
    assert [event["type"] for event in deployment.history(f"{erasure}-0")].count("TaskFailed") == 2
    shown = deployment.owner.get(f"/v1/erasures/{erasure}")
    assert (shown["status"], shown.get("receipt")) == ("failed", None)
    assert adeline.error("PUT", "/v1/sessions/again", {}) == "erasure_in_progress"
    assert announced(deployment) == [("ErasureFailed", "ticket-2")]
    assert '"ErasureFailed":[1.0]' in capsys.readouterr().out

    deployment.index_is_down = False
    deployment.pass_time(HOUR)

    assert deployment.finished_executions()[f"{erasure}-1"] == "SUCCEEDED"
    assert deployment.owner.get(f"/v1/erasures/{erasure}")["status"] == "completed"
    assert (traces(deployment, "adeline"), indexed_documents(deployment)) == ([False, False, False], 0)

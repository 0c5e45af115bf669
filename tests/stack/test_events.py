"""Each sample in events/, replayed through its real handler on moto."""

import json
from unittest import mock

import pytest

from memsteward.errors import InvalidRequestError
from memsteward.kernel.jobs import LONGEST_RETRY_SECONDS, MOST_FAILURES
from memsteward.routes import ROUTES
from memsteward.workflows.erasure.tenants import operator_call
from tests.stack.synthesis import FUNCTIONS, ROOT

SAMPLES = {path.name.removesuffix(".json"): path for path in (ROOT / "events").glob("*.json")}
HTTP_SAMPLES = sorted(name for name, path in SAMPLES.items() if "isBase64Encoded" in path.read_text())


@pytest.fixture
def replay(deployment):
    def replay(name, **values):
        values["TENANT_ID"] = operator_call(deployment.operator, "acme").tenant.id
        text = SAMPLES[name].read_text()
        for placeholder, value in values.items():
            text = text.replace(placeholder, value)
        return deployment.invoke(name.partition(".")[0], json.loads(text))

    return replay


def test_every_function_has_a_sample():
    assert {path.parent.name for path in FUNCTIONS.glob("*/handler.py")} <= set(SAMPLES)


def test_the_http_samples_are_answered(deployment, replay):
    ada = deployment.user("ada")
    ada.remember("editor", "Her editor is Helix")
    # The erasure comes last.
    answers = {name: replay(name) for name in HTTP_SAMPLES if name != "privacy"}

    not_found = answers.pop("admin.unknown-route")
    assert (not_found["statusCode"], json.loads(not_found["body"])["code"]) == (404, "not_found")
    assert not {name: answer for name, answer in answers.items() if answer["statusCode"] not in (200, 201)}
    assert ada.get("/v1/sessions/pr-42")["turn_count"] == 1
    assert ada.get("/v1/memories/package-manager")["value"] == "Prefers pnpm"
    assert deployment.owner.get("/v1/documents/style-guide")["status"] == "draft"
    assert ada.post("/v1/store/get", {"namespace": ["notes"], "key": "style"})["value"] == {"tone": "brief"}
    assert "Helix" in answers["retrieval"]["body"]
    assert json.loads(answers["mcp"]["body"])["result"]["tools"]

    assert replay("privacy")["statusCode"] == 202
    assert list(deployment.finished_executions().values()) == ["SUCCEEDED"]
    assert not deployment.stores("Helix")


def test_the_http_samples_name_routes_of_their_functions():
    functions = {f"{route.method} {route.path}": route.function for route in ROUTES.values()}
    for name in HTTP_SAMPLES:
        route = json.loads(SAMPLES[name].read_text())["routeKey"]
        assert (functions | {"$default": "admin"})[route] == name.partition(".")[0]


def test_authorizer(deployment, replay):
    assert replay("authorizer") == {"isAuthorized": False}
    answer = replay("authorizer", YOUR_KEY=deployment.key)
    assert answer["isAuthorized"]
    assert "admin" in json.loads(answer["context"]["claims"])["roles"]


def test_worker(deployment, replay):
    deployment.owner.publish("guide", "Install with pnpm.")
    assert deployment.owner.search("pnpm") == []
    for message in deployment.take_messages():
        _, partition, sort = json.loads(message["Body"])
        assert replay("worker", JOB_PARTITION=partition, JOB_SORT_KEY=sort) == {"batchItemFailures": []}
    assert [hit["id"] for hit in deployment.owner.search("pnpm")] == ["guide"]


def test_the_worker_reports_only_the_message_that_it_cannot_read(deployment):
    event = json.loads(SAMPLES["worker"].read_text().replace("JOB_PARTITION", "shared#gone"))
    event["Records"].append({**event["Records"][0], "messageId": "broken", "body": "not a key"})
    assert deployment.invoke("worker", event) == {"batchItemFailures": [{"itemIdentifier": "broken"}]}


def test_erasure_steps(deployment, replay):
    ada = deployment.user("ada")
    ada.remember("editor", "Helix")
    with mock.patch.object(deployment.backend_of("privacy").workflow, "start"):
        erasure = ada.post("/v1/erasures")["id"]
    assert deployment.stores("Helix")
    outcome = replay("erasure_steps", ERASURE_ID=erasure)
    assert (outcome["erasure"], outcome["next"], outcome["wait_seconds"]) == (erasure, "verify", 0)
    assert not deployment.stores("Helix")


def test_deletion_events(deployment, replay):
    pattern = deployment.template.one("Events::Rule", "DeletionRequested")["EventPattern"]
    for name in ("deletion_events", "deletion_events.malformed"):
        event = json.loads(SAMPLES[name].read_text())
        assert all(event[field] in accepted for field, accepted in pattern.items())
    grace = deployment.user("grace")
    grace.remember("editor", "Helix")

    with pytest.raises(InvalidRequestError, match="user") as refusal:
        replay("deletion_events.malformed")
    assert "grace" not in str(refusal.value)
    assert deployment.stores("Helix")

    erasure = replay("deletion_events")["erasure"]
    assert deployment.finished_executions() == {f"{erasure}-0": "SUCCEEDED"}
    assert not deployment.stores("Helix")
    assert grace.error("PUT", "/v1/sessions/again", {}) == "user_erased"


def test_retention_sweep(deployment, replay):
    deployment.user("ada").remember("editor", "Helix", ttl_seconds=60)
    deployment.run_jobs()
    deployment.seconds_ahead = 120

    assert replay("retention_sweep.dry-run")["due"] == {"memory": 1}
    assert deployment.stores("Helix")

    replay("retention_sweep")
    deployment.run_jobs()
    assert not deployment.stores("Helix")


def test_the_metrics_are_the_ones_that_the_dashboard_and_alarms_read(deployment, replay, capsys, monkeypatch):
    environment = json.loads(deployment.template.outputs["Settings"])
    monkeypatch.setenv("POWERTOOLS_SERVICE_NAME", environment["POWERTOOLS_SERVICE_NAME"])
    ada = deployment.user("ada")
    ada.remember("editor", "Her editor is Helix")
    deployment.owner.publish("guide", "Any editor will do.", subjects=["ada"])
    deployment.run_jobs()
    deployment.index_is_down = True
    replay("retrieval")
    ada.post("/v1/memories/editor/dispute")
    deployment.owner.publish("other", "Its job fails.")
    deployment.run_jobs()
    replay("privacy")
    deployment.finished_executions()
    deployment.owner.delete("/v1/documents/other")
    for _ in range(MOST_FAILURES):
        deployment.pass_time(LONGEST_RETRY_SECONDS + 1)
    deployment.index_is_down = False
    deployment.owner.publish("beyond-the-quota", "\n\n".join(f"# Part {n}\n\n{f'word{n} ' * 200}" for n in range(20)))
    deployment.owner.patch("/v1/settings", {"learning": {"idle_seconds": 600}})
    bob = deployment.user("bob")
    bob.say("filtered", "Something unspeakable")
    bob.put("/v1/sessions/brief", {"ttl_seconds": 60})
    bob.say("brief", "Hello")
    deployment.pass_time(3600)
    deployment.run_jobs()
    deployment.finished_executions()

    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if '"_aws"' in line]
    emitted = {
        (group["Namespace"], metric["Name"], *(part for name in names for part in (name, line[name])))
        for line in lines
        for group in line["_aws"]["CloudWatchMetrics"]
        for names in group["Dimensions"]
        for metric in group["Metrics"]
    }
    widgets = json.loads(deployment.template.one("CloudWatch::Dashboard")["DashboardBody"])["widgets"]
    rows = [row for widget in widgets for row in widget["properties"].get("metrics", ())]
    read = {tuple(row[:4]) for row in rows if row[0] == "memsteward"}
    for alarm in deployment.template.all("CloudWatch::Alarm").values():
        # An alarm on an expression lists the metrics that go into it.
        inputs = [each["MetricStat"]["Metric"] for each in alarm.get("Metrics", ()) if "MetricStat" in each]
        for metric in inputs or [alarm]:
            if metric["Namespace"] == "memsteward":
                read.add(("memsteward", metric["MetricName"], *metric["Dimensions"][0].values()))
    assert emitted == read

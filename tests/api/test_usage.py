"""Counting and limiting what each tenant uses."""

import logging
from itertools import cycle
from unittest.mock import patch

import httpx
import pytest

from benchmarks.performance.metering import MeteredTable
from memsteward.adapters.cloudwatch_usage import CloudWatchUsageLog
from memsteward.errors import UnavailableError
from memsteward.kernel.usage_reports import report_usage
from memsteward.runtime.telemetry import logger
from memsteward.workflows.erasure import tenants
from tests.support.command_line import command_line
from tests.support.fakes import ScriptedModel
from tests.support.functions import Insights, cold_start
from tests.support.gateways import through_lambda
from tests.support.world import URL, Caller

DAY = 86_400


def statuses(caller, count):
    return [caller.send("GET", "/v1/whoami").status_code for _ in range(count)]


def whoami(world):
    return httpx.Request("GET", f"{URL}/v1/whoami", headers={"Authorization": f"Bearer {world.key}"})


@pytest.fixture
def insights(local_world):
    insights, level = Insights(local_world.backend.now), logger.log_level
    logger.addHandler(insights)
    logger.setLevel(logging.INFO)
    yield insights
    logger.setLevel(level)
    logger.removeHandler(insights)


def down(*_, **__):
    raise UnavailableError("The table is down.")


def test_usage_is_given_by_day_and_tenant(world):
    other, ada = Caller(world.tenant("other")), world.user("ada")
    ada.say("s", "Hello there.")
    tokens = ada.context(session_id="s")["tokens"]
    world.pass_time(DAY)
    statuses(other, 5)
    statuses(world.owner, 1)
    today, yesterday = world.owner.get("/v1/usage")["days"]
    assert (today["day"], today["requests"]) == ("2027-01-16", 1)
    assert (yesterday["day"], yesterday["requests"], yesterday["context_tokens"]) == ("2027-01-15", 3, tokens)
    assert [day["requests"] for day in world.owner.get("/v1/usage?days=1")["days"]] == [2]
    assert [day["requests"] for day in other.get("/v1/usage")["days"]] == [5]


def test_past_its_limit_a_tenant_is_refused_and_others_are_not(local_world, monkeypatch, capsys):
    world, ada = local_world, local_world.user("ada")
    other, run = Caller(world.tenant("other")), command_line(world, monkeypatch, capsys)
    run("tenants", "limit", "acme", "--requests-per-minute", "3", "--data-dir", str(world.data_dir))
    world.pass_time(20)
    assert statuses(ada, 4) == [200, 200, 200, 429]
    assert ada.send("GET", "/v1/sessions").headers["Retry-After"] == "40"
    assert statuses(other, 5) == [200] * 5
    ada.put("/v1/consent", {"memories": False})
    assert world.erase(ada)["status"] == "completed"
    assert world.owner.get("/v1/usage")["days"][0]["throttled"] == 2
    assert "The limit is 3 requests" in run("usage").out
    world.pass_time(40)
    assert statuses(world.owner, 4) == [200, 200, 200, 429]
    run("tenants", "limit", "acme", "--requests-per-minute", "0", "--data-dir", str(world.data_dir))
    assert statuses(world.owner, 2) == [200, 200]


def test_functions_share_a_limit_within_its_stated_error_and_seldom_write(local_world):
    world, limit = local_world, 200
    tenants.limit_tenant(world.backend, "acme", limit)
    metered = MeteredTable(world.table)
    functions = cycle([cold_start(world.backend, "admin", table=metered) for _ in range(4)])
    send = through_lambda(
        lambda name, event: (next(functions) if name == "admin" else cold_start(world.backend, name))(event)
    )
    answers = [send(whoami(world)).status_code for _ in range(400)]
    assert limit <= answers.count(200) <= limit + 4 * limit // 5
    assert metered.usage.write_units <= 2 * answers.count(200) // 10


def test_functions_count_without_writing_and_lose_nothing_when_dropped(local_world, insights):
    world, metered = local_world, MeteredTable(local_world.table)
    tenants.limit_tenant(world.backend, "acme", 600)
    send = through_lambda(lambda name, event: cold_start(world.backend, name, table=metered)(event))
    sweep = cold_start(world.backend, "retention_sweep", usage_log=CloudWatchUsageLog(lambda: insights, ["logs"]))

    def counted():
        sweep({})
        reader = cold_start(world.backend, "admin")._application
        caller = reader.identify(reader.authenticate(f"Bearer {world.key}"))
        return sum(day.requests for day in reader.invoke("get_usage", caller, {}).days)

    for number in range(1, 13):
        send(whoami(world))
        assert counted() == counted() == number
        world.clock.now += 1200
    assert metered.usage.write_units == 0

    # A line comes late, and then the log cannot be queried for a day.
    send(whoami(world))
    late = insights.lines.pop()
    world.clock.now += 600
    assert counted() == 12
    insights.lines.append(late)
    with patch.object(insights, "start_query", down):
        for _ in range(3):
            world.clock.now += DAY / 3
            send(whoami(world))
            assert counted() == 12
    assert counted() == 16


def test_counts_outlast_an_outage_and_go_with_their_tenant(local_world, monkeypatch):
    world = local_world
    statuses(world.owner, 3)
    with monkeypatch.context() as patch:
        patch.setattr(world.table, "write", down)
        report_usage(world.backend)
    assert world.owner.get("/v1/usage")["days"][0]["requests"] == 3
    statuses(world.owner, 1)
    tenants.delete_tenant(world.backend, "acme")
    world.pass_time(600, steps=3)
    report_usage(world.backend, early=True)
    assert [item for item in world.items() if item.kind == "usage_shard"] == []


def test_ready_says_whether_the_tables_can_be_read(local_world, monkeypatch):
    assert Caller("none").get("/ready")["status"] == "ok"
    monkeypatch.setattr(local_world.table, "get_many", down)
    assert Caller("none").error("GET", "/ready") == "unavailable"


@pytest.mark.parametrize(("cap", "calls"), [(0, 0), (4, 2)])
def test_past_the_daily_cap_summaries_are_made_without_the_model(local_world, cap, calls):
    world, ada = local_world, local_world.user("ada")
    model = world.backend.language_model = ScriptedModel("They talked.")
    world.owner.patch("/v1/settings", {"daily_summary_calls": cap})
    for session in "abc":
        ada.say(session, *(f"The shed needs {number} planks." for number in range(30)))
        world.settle()
    assert len(model.inputs) == calls
    assert "planks" in ada.get("/v1/sessions/c/summary")["text"]

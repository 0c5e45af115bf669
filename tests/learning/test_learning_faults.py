"""Faults, repeats and races in the learning job lose nothing and double nothing."""

import json
import random
from itertools import count

import pytest

from memsteward.domain.items import ConditionFailedError
from memsteward.errors import ThrottledError, UnavailableError
from memsteward.kernel import jobs
from tests.support.faults import ALWAYS, faulty_table
from tests.support.learner import learning, understand, values
from tests.support.soak import size
from tests.support.world import open_world

DAY = 86_400


@pytest.mark.parametrize("seed", range(size(3, 60)))
def test_faults_and_repeats_double_nothing(world, seed):
    chance, wordings = random.Random(seed), count()

    def moody(instructions, text):
        if chance.random() < 0.3:
            raise UnavailableError("down")
        # No two answers are alike, so a turn that was learnt from twice would show.
        seqs = [turn["seq"] for turn in json.loads(text)["turns"]]
        notes = [{"key": f"note{next(wordings)}", "value": f"Note {next(wordings)}", "seqs": [seq]} for seq in seqs]
        return json.dumps(json.loads(understand(instructions, text))["memories"] + notes)

    learning(world, moody)
    ada, table, cities = world.user("ada"), faulty_table(world), ["Oslo", "Rome", "Bern", "Riga", "Graz", "Linz"]
    notify, rules = world.runner.notify, []
    world.runner.notify = lambda keys, delay=0: (delivered.extend(keys), notify(keys, delay))
    for city in cities:
        delivered = []
        ada.say("s", f"I moved to {city}. I am allergic to peanuts.")
        rules += [
            table.fail("write", error, applied=applied, when=lambda *_: chance.random() < 0.15, times=ALWAYS)
            for error, applied in (
                (ThrottledError("throttled"), False),
                (ConditionFailedError(), False),
                (UnavailableError("timed out"), True),
            )
        ]
        world.pass_time(1800, steps=3)
        table.heal()
        for key in list(delivered):
            jobs.run(world.backend, key)
    world.pass_time(DAY, steps=24)

    assert sum(rule.fired for rule in rules) > 5
    history = [version["value"] for version in ada.all("/v1/memories/city/history")]
    assert history == [f"Lives in {city}" for city in reversed(cities)]
    assert sorted(proposal["sources"][0]["seq"] for proposal in ada.all("/v1/proposals")) == [1, 2, 3, 4, 5, 6]
    assert (ada.get("/v1/memories/allergy")["version"], ada.get("/v1/episodes/s")["turn_count"]) == (1, 6)
    assert world.due_now() == []


@pytest.mark.parametrize("adapter", ["sqlite", "dynamodb"])
def test_two_runs_at_once_learn_once(tmp_path, adapter):
    def overtaken(instructions, text):
        if len(model.inputs) == 1:
            ada.post("/v1/sessions/s/extract")
            return understand(instructions, text).replace("Lives", "Is")
        return understand(instructions, text)

    with open_world(tmp_path / "data", adapter) as world:
        model, ada = learning(world, overtaken), world.user("ada")
        ada.say("s", "I live in Oslo")
        world.pass_time(600)
        assert (len(model.inputs), values(ada), ada.all("/v1/proposals")) == (2, {"city": "Lives in Oslo"}, [])
        assert len(ada.all("/v1/proposals?status=approved")) == 1

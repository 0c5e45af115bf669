"""Release 0.1 noted the session of an episode's turns only in its head."""

import json
from dataclasses import replace

import pytest

from memsteward.domain.items import Put
from tests.support.episodes import archive, found


def as_release_0_1_wrote_it(world):
    for item in world.items("data"):
        if item.kind in ("episode", "episode_turn"):
            fields = json.loads(item.fields)
            if item.kind == "episode_turn":
                del fields["session"]
            world.table.write([Put(replace(item, schema=1, fields=json.dumps(fields).encode()))])
    world.backend.cache.clear()


def archive_a_new_session(ada, *texts):
    ada.delete("/v1/sessions/s?keep_archive=true")
    archive(ada, "s", *texts)


def origins(ada):
    turns = [record["data"] for record in ada.all("/v1/export") if record["type"] == "episode_turn"]
    return {turn["text"]: turn["said_in"] for turn in turns}


@pytest.fixture
def released(world, ada):
    archive(ada, "s", "I kept ducks")
    archive_a_new_session(ada, "I keep bees", "I keep goats")
    world.settle()
    as_release_0_1_wrote_it(world)


def test_turns_keep_their_origins_when_the_episode_takes_a_new_session(ada, released):
    before = origins(ada)
    ducks, bees, goats = (before[text] for text in ("I kept ducks", "I keep bees", "I keep goats"))
    assert (ducks["seq"], bees["seq"], goats["seq"]) == (1, 1, 2)
    assert ducks["session_origin"] != bees["session_origin"] == goats["session_origin"]
    archive_a_new_session(ada, "I keep hens")
    after = origins(ada)
    assert after.pop("I keep hens")["session_origin"] != bees["session_origin"]
    assert after == before


def test_a_withheld_turn_stays_withheld_when_the_episode_takes_a_new_session(ada, released):
    ada.post("/v1/episodes/s/withhold", {"seqs": [2]})
    assert "I keep bees" not in found(ada, "bees")
    archive_a_new_session(ada, "I keep hens")
    assert "I keep bees" not in found(ada, "bees")
    assert "I keep goats" in found(ada, "goats")


def test_a_cascade_reaches_a_turn_after_the_episode_has_taken_a_new_session(world, ada, released):
    archive_a_new_session(ada, "I keep hens")
    ada.delete("/v1/sessions/s?keep_archive=true")
    ada.delete("/v1/sessions/s/turns/2?cascade=true")
    world.settle()
    assert not world.stores("goats")
    assert world.stores("bees")

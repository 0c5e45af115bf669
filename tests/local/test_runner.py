"""The runner in the background. Time limits here only keep a broken test from hanging."""

import threading
from contextlib import contextmanager

import pytest

from memsteward.domain.items import Key
from memsteward.local.job_queue import MOST_RUNNING_OF_A_KIND, JobQueue
from tests.support.fakes import ScriptedModel
from tests.support.privacy import in_files
from tests.support.server import eventually

PATIENCE = 60


class Gate:
    """Holds up every call of a function until it is opened."""

    def __init__(self, function):
        self.function, self.opened, self.arrivals = function, threading.Event(), []

    def __call__(self, *arguments):
        self.arrivals.append(arguments)
        assert self.opened.wait(PATIENCE)
        return self.function(*arguments)


@contextmanager
def in_background(world, gate):
    thread = threading.Thread(target=world.runner.run_until_stopped)
    thread.start()
    try:
        yield thread
    finally:
        gate.opened.set()
        world.runner.stop()
        thread.join(PATIENCE)
    assert not thread.is_alive()


def receipt(world, user):
    erasure = world.user(user).post("/v1/erasures")
    return eventually(lambda: world.owner.get(f"/v1/erasures/{erasure['id']}")["receipt"])


@pytest.fixture
def model(local_world):
    gate = Gate(lambda *_: "A summary.")
    local_world.backend.language_model = ScriptedModel(gate)
    return gate


def long_session(world, user):
    caller = world.user(user)
    caller.say("chat", *(f"{user} says {number}" for number in range(50)))
    return caller


def test_slow_summaries_hold_up_neither_indexing_nor_erasure(local_world, model):
    callers = [long_session(local_world, f"user{number}") for number in range(6)]
    with in_background(local_world, model):
        eventually(lambda: len(model.arrivals) == MOST_RUNNING_OF_A_KIND)
        local_world.owner.publish("guide", "Feed the wombats")
        eventually(lambda: local_world.owner.get("/v1/documents/guide")["indexed"])
        assert receipt(local_world, "user0")["counts"]["turns"] == 50
        assert len(model.arrivals) == MOST_RUNNING_OF_A_KIND
        model.opened.set()
        eventually(lambda: all(each.send("GET", "/v1/sessions/chat/summary").is_success for each in callers[1:]))
    assert not local_world.stores("user0 says")


def test_stopping_lets_a_running_job_end(local_world, model):
    ada = long_session(local_world, "ada")
    with in_background(local_world, model):
        eventually(lambda: model.arrivals)
        local_world.runner.stop()
    assert ada.get("/v1/sessions/chat/summary")["model_id"] == "scripted"


def test_a_job_that_is_asked_for_while_it_runs_waits_and_runs_again(local_world, model):
    ada = long_session(local_world, "ada")
    first = threading.Thread(target=local_world.settle)
    first.start()
    eventually(lambda: model.arrivals)
    ada.say("chat", *(f"later {number}" for number in range(50)))
    local_world.settle()
    assert len(model.arrivals) == 1
    model.opened.set()
    first.join(PATIENCE)
    assert any("later 0" in text for _, text in model.arrivals)


def test_a_key_is_not_handed_out_twice_and_users_come_first():
    queue = JobQueue()
    shared, own = Key("data", "shared#t", "job#purge#1"), Key("data", "user#t#u#g", "job#purge#1")
    queue.add([shared, own, shared])
    assert [queue.take(), queue.take(), queue.take()] == [own, shared, None]
    queue.add([own])
    assert queue.take() is None
    assert (queue.finish(own), queue.finish(shared)) == (True, False)


@pytest.mark.parametrize("held_at", ["the embedder", "the index"])
def test_a_write_that_an_erasure_overtakes_never_lands(local_world, monkeypatch, held_at):
    world = local_world
    world.owner.publish("other", "Feed the wombats")
    world.settle()
    index = world.backend.open_index(next(world.data_dir.glob("passages-*.db")).stem)
    holder, name = (index, "put") if held_at == "the index" else (world.backend.open_embedder("hash:256"), "embed")
    monkeypatch.setattr(holder, name, gate := Gate(getattr(holder, name)))
    world.owner.publish("personal", "Zelda keeps zebrafinches", subjects=["zelda"])
    with in_background(world, gate):
        eventually(lambda: gate.arrivals)
        assert receipt(world, "zelda")["counts"]["documents"] == 1
        # Without its own tidying up, which a crash would cut off.
        monkeypatch.setattr(index, "delete", lambda *_: None)
    assert in_files(world.data_dir, "zebrafinch") == []

"""Content and callers' ids never reach logs, metrics, errors, table keys, queues or workflow state."""

import logging

from memsteward.routes import ROUTES
from memsteward.runtime.telemetry import logger
from tests.support.every_route import MARKER, Stocked
from tests.support.faults import ALWAYS, faulty_table
from tests.support.world import Caller


def test_marker_text_stays_out_of_the_exhaust(world, caplog, monkeypatch):
    exhaust = []
    for port, method in ((world.runner, "notify"), (world.runner, "start")):
        real = getattr(port, method)
        monkeypatch.setattr(port, method, lambda *sent, real=real: (exhaust.append(sent), real(*sent)))
    caplog.set_level(logging.DEBUG, "memsteward")
    stocked, table = Stocked(world), faulty_table(world)
    in_a_safe_order = sorted(ROUTES, key=lambda name: (name == "request_erasure", ROUTES[name].method == "DELETE"))
    for operation in in_a_safe_order:
        route, headers = ROUTES[operation], {"Idempotency-Key": f"{MARKER}-{operation}", "Memory-Groups": MARKER}
        exhaust.append([item.key for item in world.items()] if route.method == "DELETE" else None)
        # A bug whose message quotes what it was handling, a body that is not JSON, and a stranger.
        table.fail("write", KeyError(MARKER), times=ALWAYS)
        answers = [stocked.send(stocked.caller, operation, headers=headers)]
        world.settle()
        table.heal()
        answers.append(stocked.caller.send(route.method, route.path.format(**stocked.ids), f"[{MARKER}".encode()))
        answers.append(stocked.send(Caller(MARKER, stocked.user), operation))
        answers.append(stocked.send(stocked.caller, operation, headers=headers))
        if operation == "place_hold":
            stocked.ids["hold_id"] = answers[-1].json()["id"]
        exhaust += [answer.text for answer in answers if answer.is_error]
    world.pass_time(3600)

    logged = [logger.registered_formatter.format(record) for record in caplog.records]
    assert any('"route":"POST /v1/sessions/{session_id}/turns"' in line for line in logged)
    assert any("unexpected KeyError" in line for line in logged)
    assert ("ErasureCompleted" in str(world.recorder.events), "job#purge" in str(exhaust)) == (True, True)
    control = [item.fields for item in world.items("control")]
    for place in (logged, exhaust, world.recorder.metrics, world.recorder.events, control):
        assert MARKER not in str(place)
    assert {message for message, _ in world.bugs if "KeyError" not in message} == set()
    world.bugs.clear()

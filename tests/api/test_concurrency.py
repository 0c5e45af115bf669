"""Requests run side by side, and nothing of one shows in another."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

from memsteward.kernel import background
from tests.support.fakes import ScriptedModel

# These limits only keep a broken test from hanging.
PATIENCE = 60


def test_a_model_call_holds_up_nobody_else(local_world):
    asked, answer = threading.Event(), threading.Event()
    local_world.backend.language_model = ScriptedModel(lambda *_: (asked.set(), answer.wait(PATIENCE), "[]")[-1])
    ada, bob = local_world.user("ada"), local_world.user("bob")
    ada.say("s", "I moved to Lisbon")
    bob.say("s", "hello")
    with ThreadPoolExecutor() as pool:
        extraction = pool.submit(ada.post, "/v1/sessions/s/extract")
        assert asked.wait(PATIENCE)
        assert bob.context(session_id="s")["messages"] == [{"role": "user", "content": "hello"}]
        assert not extraction.done()
        answer.set()
        assert extraction.result()["items"] == []


def test_a_context_ends_although_every_background_reader_is_busy(local_world):
    ada = local_world.user("ada")
    ada.put("/v1/sessions/s", {"project": "web"})
    ada.put("/v1/notebooks/web/entries/x", {"kind": "decision", "text": "Use pnpm", "reason": "speed"})
    release = threading.Event()
    with ThreadPoolExecutor() as pool:
        try:
            for _ in range(background.READER_THREADS):
                background.in_background(release.wait)
            assert "Use pnpm" in pool.submit(ada.context, session_id="s").result(PATIENCE)["system"]
        finally:
            release.set()


def test_32_callers_at_once_see_only_their_own(local_world):
    keys = [local_world.key, local_world.tenant("other")]
    start = threading.Barrier(32)

    def visit(number):
        # Each user's name is in use in both tenants.
        caller, secret = local_world.user(f"user{number // 2}", key=keys[number % 2]), f"secret{number}x"
        start.wait(PATIENCE)
        caller.put("/v1/sessions/s", {"project": "web", "goal": secret})
        caller.remember("note", f"my note is {secret}")
        caller.say("s", f"my note is {secret}")
        caller.post("/v1/sessions/s/archive")
        seen = [caller.context(session_id="s"), caller.search("note"), caller.all("/v1/export")]
        return [set(re.findall(r"secret\d+x", str(answer))) for answer in seen]

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(visit, range(32))) == [[{f"secret{number}x"}] * 3 for number in range(32)]

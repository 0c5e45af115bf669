"""The real server, killed in mid-write or out of disk."""

import random
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from tests.support.server import eventually, running_server
from tests.support.soak import size


def client(server, user):
    headers = {"Authorization": f"Bearer {server.key}", "Memory-User": user}
    return httpx.Client(base_url=server.url, headers=headers, timeout=60)


def say(http, text, key=None):
    turns = {"turns": [{"role": "user", "content": text}]}
    return http.post("/v1/sessions/s/turns", json=turns, headers={"Idempotency-Key": key} if key else {})


def said(http):
    texts, cursor = [], {}
    while (page := http.get("/v1/sessions/s/turns", params=cursor)).is_success:
        texts += [turn["content"].split()[0] for turn in page.json()["items"]]
        if not page.json()["next"]:
            return texts
        cursor = {"cursor": page.json()["next"]}
    assert page.status_code == 404
    return texts


class Writer:
    """Appends until the server dies. After the restart it repeats the request that went unanswered."""

    def __init__(self, user, padding):
        self.user, self.padding, self.acknowledged = user, padding, []

    def write(self, http):
        name = f"n{len(self.acknowledged)}"
        say(http, name + self.padding, key=name).raise_for_status()
        self.acknowledged.append(name)

    def run(self, server, started):
        with client(server, self.user) as http:
            assert said(http)[: len(self.acknowledged)] == self.acknowledged
            self.write(http)
            assert said(http) == self.acknowledged
            started.wait()
            while True:
                self.write(http)


class Eraser:
    def __init__(self):
        self.accepted, self._users = {}, (f"leaver{number}" for number in count())

    def run(self, server, started):
        started.wait()
        for user in self._users:
            with client(server, user) as http:
                say(http, f"farewell-of-{user}-").raise_for_status()
                self.accepted[user] = http.post("/v1/erasures").raise_for_status().json()["id"]


def test_kill_9_loses_nothing_acknowledged_and_erasures_finish(tmp_path):
    folder, timing = tmp_path / "data", random.Random(7)
    writers, eraser = [Writer("small", ""), Writer("large", " padding" * 6000)], Eraser()
    for _ in range(size(4, 50)):
        started = threading.Barrier(4, timeout=120)
        with running_server(folder) as server, ThreadPoolExecutor(3) as pool:
            runs = [pool.submit(each.run, server, started) for each in (*writers, eraser)]
            before = len(eraser.accepted)
            try:
                started.wait()
                eventually(lambda before=before: len(eraser.accepted) > before)
                time.sleep(timing.uniform(0, 0.2))
            finally:
                server.process.kill()
                errors = [run.exception() for run in runs]
                assert all(isinstance(error, httpx.TransportError) for error in errors), errors

    with running_server(folder) as server:
        for writer in writers:
            with client(server, writer.user) as http:
                writer.write(http)
                assert said(http) == writer.acknowledged
        for user, erasure in eraser.accepted.items():
            with client(server, user) as http:
                receipt = eventually(lambda http=http, at=erasure: http.get(f"/v1/erasures/{at}").json()["receipt"])
                assert (receipt["counts"]["turns"], said(http)) == (1, [])
    stored = b"".join(path.read_bytes() for path in folder.iterdir())
    assert not [user for user in eraser.accepted if f"farewell-of-{user}-".encode() in stored]


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_a_usable_store(tmp_path):
    unlimited = resource.RLIM_INFINITY
    # Under the limit, Python would leave half a bytecode file for later tests to import.
    program = (sys.executable, "-B", "-m", "memsteward")
    with running_server(tmp_path / "data", program=program) as server, client(server, "ada") as http:
        draft = http.put("/v1/documents/care", json={"title": "Care", "text": "Feed the wombats"}).json()
        http.post("/v1/documents/care/approve", json={"etag": draft["etag"]}).raise_for_status()
        eventually(lambda: http.post("/v1/search", json={"query": "wombats"}).json()["items"])
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1_000_000, unlimited))
        answers = [say(http, f"n{number}" + " padding" * 3000) for number in range(60)]
        kept = [f"n{number}" for number, answer in enumerate(answers) if answer.is_success]
        assert 0 < len(kept) < 60
        assert (answers[-1].status_code, "disk is full" in answers[-1].json()["detail"]) == (503, True)
        assert said(http) == kept
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, unlimited))
        assert "n0 padding" in http.get("/v1/export").raise_for_status().text
        assert [hit["id"] for hit in http.post("/v1/search", json={"query": "wombats"}).json()["items"]] == ["care"]
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        eventually(lambda: "export" in [entry["action"] for entry in http.get("/v1/audit").json()["items"]])
        say(http, "again").raise_for_status()
    with running_server(tmp_path / "data") as server, client(server, "ada") as http:
        assert said(http) == [*kept, "again"]

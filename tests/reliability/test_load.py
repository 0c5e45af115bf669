"""The real server under many clients and under input that is far too large."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from memsteward import Memsteward, limits
from tests.support.server import running_server
from tests.support.soak import size


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("load") / "data") as running:
        yield running


def test_32_concurrent_clients_never_see_each_others_data(server):
    def work(number):
        mine = f"owner{number}x"
        with Memsteward(server.url, server.key, user=f"user{number}", timeout=120) as memory:
            memory.put_consent(memories=True)
            for turn in range(size(3, 40)):
                memory.append_turns("s", [{"role": "user", "content": f"hello from {mine}"}])
                memory.put_memory("name", f"hello from {mine} {turn}")
                answers = [memory.context(budget_tokens=4000, session_id="s"), memory.search("hello")]
                assert [set(re.findall(r"owner\d+x", answer.model_dump_json())) for answer in answers] == [{mine}] * 2
            return memory.get_session("s").turn_count

    with ThreadPoolExecutor(32) as pool:
        assert set(pool.map(work, range(32))) == {size(3, 40)}


def peak_megabytes(server):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


def test_input_past_each_limit_is_refused_under_a_memory_cap(server):
    room = limits.REQUEST_BYTES - 100
    turn = b'{"role":"user","content":""}'
    oversized = [
        ("PUT", "/v1/sessions/s", (b" " * limits.MB for _ in range(400))),
        ("PUT", "/v1/sessions/s", b"[" * room),
        ("PUT", "/v1/sessions/s", b'{"state":{"n":' + b"9" * room + b"}}"),
        ("PUT", "/v1/sessions/s", b'{"state":{"n":[' + b"[]," * (room // 3) + b"1]}}"),
        ("PUT", "/v1/sessions/s", b"{" + b",".join(b'"%d":1' % number for number in range(300_000)) + b"}"),
        ("POST", "/v1/sessions/s/turns", b'{"turns":[' + b",".join([turn] * 140_000) + b"]}"),
        ("POST", "/v1/sessions/s/turns", b'{"turns":[' + b",".join([b"1"] * 2_000_000) + b"]}"),
        ("POST", "/v1/sessions/s/turns", b'{"turns":[{"role":"user","tool_calls":[' + b"1," * 2_000_000 + b"1]}]}"),
        ("PUT", "/v1/memories/k", b'{"value":"' + b"x" * room + b'"}'),
        ("PUT", "/v1/memories/k", b'{"value":1,"metadata":{"a":"' + b"x" * room + b'"}}'),
        ("PUT", "/v1/documents/d", b'{"text":"' + b"x" * room + b'"}'),
        ("PUT", "/v1/documents/d", b'{"text":"x","subjects":[' + b'"a",' * 1_000_000 + b'"a"]}'),
        ("POST", "/v1/search", b'{"query":"' + b"x " * (room // 2) + b'"}'),
        ("POST", "/v1/search", b'{"query":"x","types":[' + b"1," * 2_000_000 + b"1]}"),
    ]
    headers = {"Authorization": f"Bearer {server.key}", "Memory-User": "big"}
    before = peak_megabytes(server)
    with httpx.Client(base_url=server.url, headers=headers, timeout=120) as http:
        for number, (method, path, body) in enumerate(oversized):
            response = http.request(method, path, content=body)
            assert (response.status_code in (413, 422), len(response.content) < 2000) == (True, True), number
            assert peak_megabytes(server) - before < 200, number
        assert http.get("/v1/sessions").json()["items"] == []

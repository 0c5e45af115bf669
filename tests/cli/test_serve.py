"""Starting and stopping the real server."""

import json
import socket

import httpx

from tests.support.server import eventually, running_server


def test_it_listens_where_it_is_told_and_finishes_a_request_after_sigterm(tmp_path):
    with running_server(tmp_path / "data", "--host", "127.0.0.2") as server:
        url = httpx.URL(server.url)
        assert url.host == "127.0.0.2"
        address, body = (url.host, url.port), json.dumps({"goal": "g"})

        def refuses_connections():
            with socket.socket() as other:
                return other.connect_ex(address)

        with socket.create_connection(address) as connection, connection.makefile("rb") as answer:
            headers = [f"Authorization: Bearer {server.key}", "Memory-User: ada", f"Content-Length: {len(body)}"]
            lines = ["PUT /v1/sessions/s HTTP/1.1", "Host: test", "Expect: 100-continue", *headers, "", ""]
            connection.sendall("\r\n".join(lines).encode())
            assert b"100 Continue" in answer.readline()
            server.process.terminate()
            eventually(refuses_connections)
            connection.sendall(body.encode())
            assert b"200 OK" in answer.read()
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log.read_text()

"""A whole deployment in this process: the test kit, reached through ASGI on SQLite and through Lambda on moto."""

import json
import logging
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from urllib.parse import quote

import httpx
from anyio.from_thread import start_blocking_portal

from memsteward.domain.items import TABLE_NAMES, Range
from memsteward.kernel.call import Call
from memsteward.kernel.records import pages
from memsteward.testing import Deployment
from memsteward.workflows.erasure import tenants
from memsteward.workflows.retention import due_entries
from tests.support import gateways
from tests.support.fakes import START, HashEmbedder, Recorder

URL = "http://127.0.0.1"


# The way in to each deployment that is open. A `Caller` takes that of the latest.
OPEN = []


def through_gateway(request):
    return OPEN[-1](request)


class Caller:
    """One credential and user. The verbs return the JSON of a success, and `error` the code of a refusal."""

    def __init__(self, key, user=None, groups=()):
        self.key = key
        self.headers = {"Authorization": f"Bearer {key}"}
        if user is not None:
            self.headers["Memory-User"] = quote(user, safe="")
        if groups:
            self.headers["Memory-Groups"] = ",".join(groups)

    def send(self, method, path, body=None, headers=None):
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        return through_gateway(
            httpx.Request(method, URL + path, content=content, headers=self.headers | (headers or {}))
        )

    def ok(self, method, path, body=None, headers=None):
        response = self.send(method, path, body, headers)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def error(self, method, path, body=None, headers=None):
        response = self.send(method, path, body, headers)
        assert response.is_error, response.text
        assert response.headers["content-type"] == "application/problem+json"
        assert response.json()["status"] == response.status_code
        return response.json()["code"]

    def get(self, path, headers=None):
        return self.ok("GET", path, None, headers)

    def put(self, path, body=None, headers=None):
        return self.ok("PUT", path, body, headers)

    def post(self, path, body=None, headers=None):
        return self.ok("POST", path, body, headers)

    def patch(self, path, body, headers=None):
        return self.ok("PATCH", path, body, headers)

    def delete(self, path, headers=None):
        return self.ok("DELETE", path, None, headers)

    def all(self, path):
        """Every item of a paged list."""
        page = self.get(path)
        items = page["items"]
        while page["next"]:
            page = self.get(f"{path}{'&' if '?' in path else '?'}cursor={page['next']}")
            items += page["items"]
        return items

    def say(self, session, *texts, role="user"):
        return self.post(f"/v1/sessions/{session}/turns", {"turns": [{"role": role, "content": t} for t in texts]})

    def remember(self, key, value, scope="user", **fields):
        return self.put(f"/v1/memories/{key}?scope={scope}", {"value": value, **fields})

    def publish(self, document, text, **fields):
        draft = self.put(f"/v1/documents/{document}", {"title": document, "text": text, **fields})
        return self.post(f"/v1/documents/{document}/approve", {"etag": draft["etag"]})

    def search(self, query, **fields):
        return self.post("/v1/search", {"query": query, **fields})["items"]

    def context(self, budget=4000, **fields):
        return self.post("/v1/context", {"budget_tokens": budget, **fields})


class World:
    """Background work happens only in `settle` and `pass_time`, so a test decides what lags."""

    def __init__(self, data_dir, portal, table=None, embedder="hash:256", tenant="acme"):
        self.data_dir, self.recorder = data_dir, Recorder()
        # Unexpected errors, which background work would otherwise only log and retry.
        self.bugs = []
        self.deployment = kit = Deployment(data_dir, tenant=tenant, now=START, table=table)
        self.runner, self.clock, self.key, self.application = kit.runner, kit.clock, kit.key, kit.application
        self.backend = backend = kit.backend
        self.table, self.on_sqlite = backend.table, table is None
        backend.events = backend.meter = self.recorder
        backend.default_embedder = embedder
        backend.open_embedder = cache(lambda spec: None if spec == "none" else HashEmbedder(spec))
        self.send = (
            gateways.through_asgi(self.application, portal) if self.on_sqlite else gateways.through_lambda(self.invoke)
        )
        self.owner = Caller(self.key)
        self.transport = httpx.MockTransport(self.send)

    def invoke(self, function, event):
        return gateways.invoke(self.application, function, event)

    def user(self, name, *, consent=True, groups=(), key=None):
        """The owner's key acting for a user, who has by default consented to everything."""
        caller = Caller(key or self.key, name, groups)
        if consent:
            caller.put("/v1/consent", {"memories": True, "episodes": True})
        return caller

    def with_roles(self, *roles, user=None, acting_for=None, **fields):
        key = self.owner.post("/v1/keys", {"roles": roles, "user": user, **fields})["key"]
        return Caller(key, acting_for)

    def call(self, user):
        """For calling a service directly."""
        tenant = tenants.operator_call(self.backend, "acme").tenant
        return Call.internal(self.backend, tenant.id, tenant.ref("user", user))

    def tenant(self, name):
        return tenants.create_tenant(self.backend, name)

    def settle(self):
        """Run the queued jobs and erasure steps that need no waiting."""
        self.deployment.run_queued_jobs()

    def pass_time(self, seconds, steps=1):
        """Move the clock, then sweep and settle."""
        for _ in range(steps):
            self.deployment.advance(seconds / steps)

    def erase(self, caller, **body):
        erasure = caller.post("/v1/erasures", body)
        self.settle()
        return self.owner.get(f"/v1/erasures/{erasure['id']}")

    def due_now(self):
        return list(due_entries(self.table, self.clock()))

    def _partitions(self, name):
        if self.on_sqlite:
            with closing(sqlite3.connect(self.data_dir / "tables.db")) as db:
                return [row[0] for row in db.execute(f"SELECT DISTINCT pk FROM {name}")]
        scanned = self.table._client.get_paginator("scan").paginate(TableName=name, ProjectionExpression="pk")
        return sorted({row["pk"]["S"] for page in scanned for row in page["Items"]})

    def items(self, *names):
        """Everything in the tables."""
        return [
            item
            for name in names or TABLE_NAMES
            for partition in self._partitions(name)
            for page in pages(self.table, Range(name, partition))
            for item in page
        ]

    def stores(self, text):
        """Whether any item holds this text, in its key, fields or payload."""
        wanted = text.encode()
        return any(wanted in b"|".join((repr(i.key).encode(), i.fields, i.payload)) for i in self.items())


@contextmanager
def open_world(data_dir, adapter="sqlite", **options):
    with ExitStack() as stack:
        table = None
        if adapter == "dynamodb":
            from tests.support.dynamo import dynamo_table

            table = stack.enter_context(dynamo_table())
        world = World(data_dir, stack.enter_context(start_blocking_portal()), table, **options)
        stack.enter_context(world.deployment)
        OPEN.append(world.send)
        stack.callback(OPEN.remove, world.send)
        unexpected = logging.Handler(logging.ERROR)
        unexpected.emit = lambda record: world.bugs.append((record.getMessage(), record.frames[-4:]))
        logging.getLogger("memsteward").addHandler(unexpected)
        stack.callback(logging.getLogger("memsteward").removeHandler, unexpected)
        yield world
        assert not world.bugs

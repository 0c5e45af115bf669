"""Keeps a release's data and API as fixtures: `python -m tests.compatibility.record FOLDER`.

A released format's folder is never recorded again. A new format gets a new one.
"""

import base64
import gzip
import json
import sys
import tarfile
import tempfile
from pathlib import Path

from memsteward.adapters.dynamo_table import _attributes
from memsteward.entrypoints import openapi
from tests.support.every_route import ID, Stocked
from tests.support.world import open_world

READS = [
    "list_sessions",
    "list_turns",
    "get_summary",
    "list_scratch",
    "get_consent",
    "list_memories",
    "memory_history",
    "list_proposals",
    "list_episodes",
    "get_notebook",
    "get_store_item",
    "get_checkpoint",
    "get_blob",
    "get_document",
    "get_erasure",
    "list_keys",
    "get_settings",
    "export",
]


def write_json(path, value):
    path.write_bytes(gzip.compress(json.dumps(value, default=lambda b: base64.b64encode(b).decode()).encode(), mtime=0))


def record(folder):
    with tempfile.TemporaryDirectory() as scratch, open_world(Path(scratch) / "data") as world:
        world.owner.patch("/v1/settings", {"lifetimes": {"memory_seconds": 80 * 86_400}})
        stocked = Stocked(world)
        user = stocked.caller
        user.remember(ID, ["a large value"] * 500, sources=[{"session_id": ID, "seq": 1}])
        user.remember("vehicle", "car")
        user.remember("policy", "Be kind.", "org", mandatory=True)
        user.publish("about", "automobile repairs", subjects=[stocked.user])
        user.post(f"/v1/notebooks/{ID}/runs?scope=project", None, {"Idempotency-Key": "once"})
        world.with_roles("user", user=stocked.user)
        world.settle()
        user.context(session_id=ID, query="car")
        # Left with its jobs undone, as an upgrade may find it.
        user.say("deleted", "to be purged")
        user.delete("/v1/sessions/deleted?cascade=true")

        requests = [stocked.request(operation) for operation in READS]
        answers = [(*request, user.ok(*request)) for request in requests]
        write_json(folder / "expected.json.gz", {"key": world.key, "user": stocked.user, "answers": answers})
        write_json(folder / "tables.json.gz", [(item.key.table, _attributes(item)) for item in world.items()])
        write_json(folder / "openapi.json.gz", openapi.build())
        world.table.scrub()
        with tarfile.open(folder / "folder.tar.gz", "w:gz") as archive:
            for path in sorted(world.data_dir.glob("*.db*")):
                if not path.name.endswith("-shm"):
                    member = tarfile.TarInfo(path.name)
                    member.size = path.stat().st_size
                    with path.open("rb") as content:
                        archive.addfile(member, content)


if __name__ == "__main__":
    record(Path(sys.argv[1]))

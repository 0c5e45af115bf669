"""Keeps a release's data as fixtures: `python -m tests.compatibility.record FOLDER`.

A release's folder is never recorded again. The next release gets a new one.
"""

import logging
import sys
import tempfile
from pathlib import Path

from memsteward.adapters.dynamo_table import _attributes
from tests.compatibility import lived_in, studio
from tests.compatibility.files import write_data_folder, write_json
from tests.support import holds
from tests.support.bulk import remember_many
from tests.support.every_route import ID, Stocked
from tests.support.learner import learning
from tests.support.world import Caller, open_world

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


def learnt_and_held(world):
    """Stores for two more users what the first release could not, and gives the reads to repeat."""
    grace, held = world.user("grace"), world.user("held")
    remember_many(world, "grace", ((f"note-{number}", f"Note about topic{number}", {}) for number in range(300)))
    learning(world)
    for session, text in enumerate(["I live in Berlin", "I moved to Lisbon", "I am allergic to peanuts"]):
        grace.say(session, text)
        world.pass_time(3600)
    grace.delete("/v1/memories/allergy")
    world.with_roles("agent", agent="support", acting_for="grace").remember("debt", "Owes 40 euros")

    caller = world.application.identify(world.application.authenticate(f"Bearer {world.key}"))
    made = world.application.invoke(
        "create_memory_resource", caller, {"body": {"name": "m", "eventExpiryDuration": 30}}
    )
    event = {"actorId": "grace", "sessionId": "s", "eventTimestamp": 5, "payload": [{"blob": "opaque"}]}
    world.application.invoke("create_event", caller, {"memory_id": made["memory"]["id"], "body": event})

    held.remember("locker", "zebrafinch")
    hold = holds.place(world, "held")
    world.erase(held)
    return [
        *(("grace", path) for path in ("/v1/export?limit=1000", "/v1/consent", "/v1/memories/city/history")),
        *(("held", path) for path in ("/v1/holds", f"/v1/holds/{hold}/export")),
    ]


def record(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, open_world(Path(scratch) / "data") as world:
        world.owner.patch("/v1/settings", {"lifetimes": {"memory_seconds": 80 * 86_400}})
        later_reads = learnt_and_held(world)
        studio_key, leave_undone = studio.stock(world)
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
        leave_undone()

        requests = [stocked.request(operation) for operation in READS]
        answers = [(*request, user.ok(*request)) for request in requests]
        later = [(name, path, Caller(world.key, name).get(path)) for name, path in later_reads]
        write_json(folder / "later.json.gz", later)
        shown = [(name, path, Caller(studio_key, name).get(path)) for name, path in studio.READS]
        usage, receipt_key = Caller(studio_key).get("/v1/usage"), user.get("/v1/receipt-key")["public_key"]
        kept = {"key": studio_key, "answers": shown, "usage": usage, "receipt_key": receipt_key}
        write_json(folder / "studio.json.gz", kept)
        expected = {"key": world.key, "user": stocked.user, "now": world.clock(), "answers": answers}
        write_json(folder / "expected.json.gz", expected)
        write_json(folder / "tables.json.gz", [(item.key.table, _attributes(item)) for item in world.items()])
        write_data_folder(folder / "folder.tar.gz", world)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    record(Path(sys.argv[1]))
    lived_in.record(Path(sys.argv[1]))

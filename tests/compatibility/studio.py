"""A second tenant, which has an item of each kind that release 0.3 was the first to store."""

import hashlib
from types import SimpleNamespace

from memsteward.features.documents.copies import CopyLibrary, CopyPassages
from memsteward.features.episodes.reanalysis import ReindexEpisode
from memsteward.features.episodes.records import EpisodeHead, index_name
from memsteward.kernel.call import Call
from memsteward.kernel.logged_usage import add_up
from memsteward.kernel.records import scan
from memsteward.kernel.transaction import transact
from memsteward.workflows.erasure.backups import update_lineage
from memsteward.workflows.erasure.tenants import operator_call
from memsteward.workflows.reindex.refilling import Refill, refill_if_moved
from tests.support.learner import Learner
from tests.support.world import Caller

NEW_JOBS = {
    *("claim_inquiry", "reindex_episode", "recheck_contributions", "drop_learnt_entries"),
    *("copy_library", "copy_passages", "refill_index"),
}
NEW_KINDS = NEW_JOBS | {
    *("deletion", "drawn_on", "kept_frame", "summary_part", "writings_survey"),
    *("project", "contribution", "review_entry", "notebook_author"),
    *("document_folder", "document_upload", "line_checksums", "erased_document", "erased_sketch", "passage_copy"),
    *("search_endpoint", "lineage", "revoked_token", "usage_position", "usage_shard"),
}
PROJECT = "project:atlas"
PARTS = ["# Handbook\n\nTrains are booked early.\n\n", "Hotels need a receipt.\n\n", "Ferries need a lifejacket.\n"]
ERASED_TEXT = "Ivo Brandt was absent for six weeks in spring, and his appraisal was moved to the autumn because of it."
TOKEN = "header.claims.signature"
INDEX_URL = "https://new.example.com"
CALL = {"id": "call-1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
READS = [
    *(("mia", path) for path in ("/v1/withheld", "/v1/memories", "/v1/sessions/shop/sources", "/v1/export?limit=1000")),
    *(("mia", path) for path in ("/v1/sessions/shop/turns/2/sources", "/v1/sessions/long/summary")),
    *(("noor", path) for path in (f"/v1/memories?scope={PROJECT}", "/v1/notebooks/atlas?scope=project")),
    *((None, path) for path in ("/v1/projects", "/v1/review", "/v1/documents/handbook", "/v1/document-folders/hr")),
]


def send_part(owner, document, number):
    """The last one ends the upload."""
    whole, before = "".join(PARTS).encode(), "".join(PARTS[:number]).encode()
    body = {"text": PARTS[number], "part": {"sha256": hashlib.sha256(whole).hexdigest(), "offset": len(before)}}
    if number + 1 < len(PARTS):
        return owner.post(f"/v1/documents/{document}/parts", body)
    return owner.put(f"/v1/documents/{document}", {"title": document, **body})


def accept_tokens(world):
    claims = {"tenant": "studio", "sub": "mia", "exp": world.clock() + 3600}
    world.backend.token_verifier = SimpleNamespace(claims=lambda _: claims)


def member(world, key, name):
    """A user's own key, with a grant for the project."""
    world.user(name, key=key)
    return Caller(Caller(key).post("/v1/keys", {"roles": ["user"], "user": name, "projects": ["atlas"]})["key"])


def _documents(world, key):
    owner = Caller(key)
    *_, draft = (send_part(owner, "handbook", number) for number in range(len(PARTS)))
    owner.post("/v1/documents/handbook/approve", {"etag": draft["etag"]})
    send_part(owner, "unfinished", 0)
    owner.put("/v1/document-folders/hr", {"groups": ["hr"]})
    owner.publish("appraisal", ERASED_TEXT, subjects=["ivo"])
    world.user("ivo", key=key).post("/v1/erasures")


def _project(owner, mia, leaver):
    owner.put("/v1/projects/atlas", {"members_write": "direct"})
    mia.remember("database", "The database is Postgres", PROJECT)
    leaver.remember("queue", "The queue is RabbitMQ", PROJECT)
    leaver.put("/v1/notebooks/atlas/entries/pin", {"kind": "term", "text": "A pin is a saved place."})
    mia.put("/v1/notebooks/atlas/entries/tile?scope=project", {"kind": "term", "text": "A tile is a square of map."})
    owner.put("/v1/projects/atlas", {"members_write": "review"})
    mia.post("/v1/proposals", {"key": "release", "value": "Releases are on Tuesdays", "scope": PROJECT})


def _conversations(mia):
    mia.say("health", "I have type 2 diabetes. I keep bees.")
    mia.say("again", "My type 2 diabetes is worse.", "The gate's code is heron42.", "I play the oboe.")
    mia.remember("condition", "Has type 2 diabetes", sources=[{"session_id": "health", "seq": 1}])
    for session in ("health", "again"):
        mia.post(f"/v1/sessions/{session}/archive")
    # Only so many writings are worth a survey.
    for number in range(17):
        mia.put(f"/v1/sessions/again/scratch/step-{number}", {"value": "Done"})
    mia.delete("/v1/memories/condition")
    mia.post("/v1/forget", {"phrases": ["heron42"]})

    mia.remember("drink", "Drinks oolong tea", always=True)
    mia.post("/v1/sessions/shop/prompt", {"turns": [{"role": "user", "content": "Which tea do I drink?"}]})
    mia.post("/v1/sessions/shop/reply", {"turns": [{"role": "assistant", "content": "Oolong."}]})
    for _ in range(3):
        mia.say("long", *["Right."] * 40)


def stock(world):
    """Returns the tenant's key, and what leaves its last jobs undone."""
    key, backend = world.tenant("studio"), world.backend
    owner, mia, leaver = Caller(key), member(world, key, "mia"), member(world, key, "leaver")
    world.user("noor", key=key)
    backend.language_model, backend.index_sleeps = None, True
    backend.usage_log = SimpleNamespace(totals=lambda *_: {})
    backend.search_endpoint = "https://old.example.com"
    refill_if_moved(backend)
    add_up(backend)
    _documents(world, key)
    _project(owner, mia, leaver)
    _conversations(mia)
    world.pass_time(1)
    update_lineage(world.table, add=["/backups/monday"])

    def leave_undone():
        accept_tokens(world)
        Caller(TOKEN).delete("/v1/keys/current")
        mia.post("/v1/sessions/loop/prompt", {"turns": [{"role": "user", "content": "Is it time for tea?"}]})
        mia.post("/v1/sessions/loop/reply", {"turns": [{"role": "assistant", "content": None, "tool_calls": [CALL]}]})
        # With a model, an inquiry waits for its judge.
        backend.language_model = Learner()
        mia.post("/v1/forget", {"about": "Plays the oboe"})
        leaver.put("/v1/consent", {"memories": False})
        backend.search_endpoint = INDEX_URL
        refill_if_moved(backend)
        _enqueue_upkeep(world)

    return key, leave_undone


def _enqueue_upkeep(world):
    """Only an upgrade, a change of embedder or endpoint, or a redaction would start these."""
    call = operator_call(world.backend, "studio")
    mia = Call.internal(world.backend, call.tenant.id, call.tenant.ref("user", "mia"))
    copy_handbook = CopyPassages(ref=call.tenant.ref("document", "handbook"))
    episode = next(scan(world.table, EpisodeHead, mia.areas.consented("episodes").heads))
    name = index_name(episode.key, episode.record.incarnation)
    transact(call, "shared", lambda transaction: transaction.enqueue(CopyLibrary(), "all"))
    transact(call, "shared", lambda transaction: transaction.enqueue(Refill(), "all"))
    transact(call, "shared", lambda transaction: transaction.enqueue(copy_handbook, "handbook"))
    transact(mia, "user", lambda transaction: transaction.enqueue(ReindexEpisode(episode=name), name))

"""The worst inputs within the published limits, each in a cold process that has only its function's memory."""

import random
import string

import pytest

from memsteward import limits
from memsteward.features.store.records import MOST_BYTES
from memsteward_cdk.compute import _HTTP_SIZE, SIZES
from tests.support.bulk import remember_many
from tests.support.capped import run_cold
from tests.support.world import open_world

pytestmark = pytest.mark.live
# Lambda gives a smaller function that share of one processor.
WHOLE_PROCESSOR_MB = 1769
LARGEST_BUDGET = 2_000_000
chance = random.Random(1)


def chinese(size):
    """Nearly every pair of characters is a term of its own."""
    return "".join(map(chr, chance.choices(range(0x4E00, 0x9FFF), k=size // 3 - 10)))


def rare_words(size):
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(size // 8 - 10))


def tiny_objects(size):
    """The JSON that takes the most memory once it is parsed."""
    return {"list": [{} for _ in range(size // 3 - 10)]}


@pytest.fixture
def world(tmp_path):
    with open_world(tmp_path / "data", embedder="none") as world:
        yield world


def fits(world, function, *requests, refused=()):
    """The statuses in `refused` are those of the last requests. The others must succeed."""
    size = SIZES.get(function, _HTTP_SIZE)
    used = run_cold(world, world.user("ada"), requests, cap_mb=size.memory_mb, jobs=function == "worker")
    succeeded = len(requests) - len(refused)
    assert [status // 100 for status in used["statuses"][:succeeded]] == [2] * succeeded
    assert used["statuses"][succeeded:] == list(refused)
    assert used["peak_mb"] < size.memory_mb
    assert used["seconds"] * max(1, WHOLE_PROCESSOR_MB / size.memory_mb) < size.timeout_seconds


def retrievals(query):
    return [
        ("POST", "/v1/search", {"query": query, "limit": 100}),
        ("POST", "/v1/context", {"query": query, "budget_tokens": LARGEST_BUDGET}),
    ]


def test_the_cap_is_real(world):
    with pytest.raises(AssertionError):
        run_cold(world, world.user("ada"), [("GET", "/v1/memories", None)], cap_mb=20)


@pytest.mark.parametrize("text", [chinese, rare_words])
def test_the_largest_turn_document_and_memory(world, text):
    turn = {"turns": [{"role": "user", "content": text(limits.TURN_BYTES - 100)}]}
    state = {"state": tiny_objects(limits.STATE_BYTES)}
    fits(world, "sessions", ("POST", "/v1/sessions/s/turns", turn), ("PUT", "/v1/sessions/s", state))
    fits(
        world,
        "memories",
        ("POST", "/v1/sessions/s/archive", None),
        ("PUT", "/v1/memories/m", {"value": text(limits.VALUE_BYTES)}),
    )
    fits(world, "documents", ("PUT", "/v1/documents/d", {"title": "d", "text": text(limits.DOCUMENT_PART_BYTES)}))
    world.owner.post("/v1/documents/d/approve", {"etag": world.owner.get("/v1/documents/d")["etag"]})
    fits(world, "worker")
    in_session = ("POST", "/v1/context", {"session_id": "s", "budget_tokens": LARGEST_BUDGET})
    fits(world, "retrieval", *retrievals(turn["turns"][0]["content"][:4000]), in_session)


def test_memories_that_fill_their_index(world):
    ada, values = world.user("ada"), [chinese(4000) for _ in range(50)]
    count = limits.MEMORY_INDEX_BYTES // 15_500
    for start in range(0, count, 2000):
        remember_many(world, "ada", ((f"k{n}", values[n % 50], {}) for n in range(start, min(start + 2000, count))))
    short, long = (
        ("PUT", f"/v1/memories/{key}", {"value": value}) for key, value in [("a", values[0][:300]), ("b", values[0])]
    )
    fits(world, "memories", short, long, refused=[422])
    fits(world, "retrieval", *retrievals("".join(values)[:4000]))
    ada.delete("/v1/memories/k1")
    fits(world, "worker")


def test_a_store_full_of_the_largest_values(world):
    ada, value = world.user("ada"), {"text": chinese(limits.VALUE_BYTES - 100)}
    for number in range(MOST_BYTES // limits.VALUE_BYTES - 1):
        ada.put("/v1/store", {"namespace": [], "key": f"k{number}", "value": value})
    searches = [("POST", "/v1/store/search", body) for body in ({"query": chinese(300_000)}, {"filter": {"text": "x"}})]
    fits(world, "frameworks", *searches)
    fits(world, "worker")
    fits(world, "frameworks", *searches)

from concurrent.futures import ThreadPoolExecutor

import pytest

from memsteward import jsontext, limits
from memsteward.features.episodes import archive as archiving
from memsteward.features.episodes import catalog
from memsteward.features.episodes.archive import archive_session
from memsteward.features.episodes.jobs import ask_for_vectors as ask_for_episode_vectors
from memsteward.kernel.transaction import transact
from memsteward.retrieval.packing import SEGMENT_BYTES
from tests.support.episodes import archive, entries, filler, found, indexes, segments

ARCHIVE = "/v1/sessions/s/archive"


def test_archiving_needs_its_own_consent(world):
    bo = world.user("bo", consent=False)
    bo.put("/v1/consent", {"memories": True})
    bo.say("s", "I keep bees")
    assert bo.error("POST", ARCHIVE) == "consent_required"
    assert (found(bo, "bees"), bo.all("/v1/episodes")) == ([], [])
    assert bo.error("GET", "/v1/episodes/s") == "not_found"


def test_an_archive_seldom_rewrites_what_came_before(world, ada):
    written = {}
    for text in filler(32):
        archive(ada, "s", text)
        written |= {item.key: len(item.payload) for item in world.items("data") if item.kind == "episode_segment"}
    # One growing segment would cost 16 times the size of the index.
    assert sum(written.values()) < 6 * sum(item.size for item in world.items("data") if item.key in written)
    assert len(segments(world)) <= 6
    assert sorted(entry.seq for entry in entries(world)) == [*range(1, 33)]


def test_archives_of_one_size_are_merged_although_vectors_make_the_stored_ones_larger(world, ada):
    texts = [" ".join(f"w{turn}x{word}" for word in range(30)) for turn in range(64)]
    for start in range(0, len(texts), 8):
        archive(ada, f"s{start}", *texts[start : start + 8])
        world.settle()
    assert len(entries(world)) == 64
    assert len(segments(world)) <= 2


def test_only_archived_turns_are_found_and_only_by_their_user(world, ada):
    bo = world.user("bo")
    archive(bo, "s", "I keep goats")
    turn = {"role": "user", "name": "Ada", "content": "I keep bees", "metadata": {"n": 1}}
    ada.post("/v1/sessions/s/turns", {"turns": [{**turn, "occurred_at": "2024-05-01T12:00:00.25+02:00"}]})
    assert found(ada, "bees") == []
    assert ada.post(ARCHIVE)["added"] == 1
    (hit,) = ada.search("keep")
    assert (hit["type"], hit["id"], hit["seq"], hit["text"]) == ("episode", "s", 1, "I keep bees")
    assert (hit["role"], hit["name"], hit["metadata"]) == ("user", "Ada", {"n": 1})
    assert hit["occurred_at"] == "2024-05-01T10:00:00.250000Z"
    assert found(bo, "keep bees") == ["I keep goats"]
    assert ada.error("POST", "/v1/sessions/other/archive") == "not_found"


def test_archiving_again_adds_only_new_turns(ada):
    archive(ada, "s", "note one", "note two")
    assert len(found(ada, "note")) == 2
    assert archive(ada, "s")["added"] == 0
    episode = archive(ada, "s", "note three")
    assert (episode["added"], episode["turn_count"]) == (1, 3)
    assert sorted(hit["seq"] for hit in ada.search("note")) == [1, 2, 3]


def test_an_episode_outlives_its_session_and_numbers_on(ada):
    archive(ada, "s", "bees", "goats")
    ada.delete("/v1/sessions/s?keep_archive=true")
    assert archive(ada, "s", "llamas")["added"] == 1
    assert [ada.search(word)[0]["seq"] for word in ("bees", "llamas")] == [1, 3]


def test_a_retried_archive_applies_once(ada):
    once = {"Idempotency-Key": "k"}
    ada.say("s", "bees")
    first = ada.post(ARCHIVE, None, once)
    ada.say("s", "goats")
    assert ada.post(ARCHIVE, None, once) == first
    assert ada.get("/v1/episodes/s")["turn_count"] == 1


def test_a_long_archive_resumes_and_fills_bounded_segments(world, ada, monkeypatch):
    texts = filler(130)
    with monkeypatch.context() as patch:
        patch.setattr(archiving, "MOST_SECONDS", -1)
        partial = archive(ada, "s", *texts)
    assert (partial["complete"], partial["added"]) == (False, 40)
    rest = ada.post(ARCHIVE)
    assert (rest["complete"], rest["added"], rest["turn_count"]) == (True, 90, 130)
    world.settle()
    sizes = [len(item.payload) for item in world.items("data") if item.kind == "episode_segment"]
    assert len(sizes) > 1
    assert max(sizes) <= SEGMENT_BYTES
    world.backend.cache.clear()
    assert [found(ada, f"w{n}x7")[0] for n in (0, 64, 129)] == [texts[0], texts[64], texts[129]]


def test_concurrent_archives_add_each_turn_once(local_world):
    ada = local_world.user("ada")
    for session in "ab":
        ada.say(session, *(f"note {session} {n}" for n in range(50)))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda session: archive_session(local_world.call("ada"), session), "aabb")
        assert sum(result.added for result in results) == 100
    assert len(set(found(ada, "note", limit=100))) == len(entries(local_world)) == 100


def test_the_limit_on_turns_refuses_and_deleting_makes_room(world, ada, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVED_TURNS", 3)
    archive(ada, "old", "bees", "goats")
    ada.say("s", "llamas", "ducks")
    assert ada.error("POST", ARCHIVE) == "limit_exceeded"
    assert [episode["id"] for episode in ada.all("/v1/episodes?limit=1")] == ["old"]
    ada.delete("/v1/episodes/old")
    world.settle()
    assert ada.post(ARCHIVE)["added"] == 2


def test_credentials_are_redacted(world, ada):
    secret = "ghp_" + "a1B2" * 9
    turn = {"role": "user", "content": f"deploy with {secret}", "metadata": {"seen": [secret]}}
    ada.post("/v1/sessions/s/turns", {"turns": [turn]})
    ada.post(ARCHIVE)
    ada.delete("/v1/sessions/s?keep_archive=true")
    world.settle()
    assert found(ada, "deploy")[0].startswith("deploy with ")
    assert not world.stores(secret)
    assert not indexes(world, "a1B2" * 9)


def test_credentials_in_names_or_given_away_by_one_are_redacted(ada):
    secret = "ghp_" + "a1B2" * 9
    metadata = {"db": {"password": ["hunter2hunter2x"], "host": "db1"}, secret: 1}
    ada.post(
        "/v1/sessions/s/turns", {"turns": [{"role": "user", "content": "deploy", "name": secret, "metadata": metadata}]}
    )
    ada.post(ARCHIVE)
    (hit,) = ada.search("deploy")
    assert hit["name"] == "[redacted]"
    assert hit["metadata"] == {"db": {"password": ["[redacted]"], "host": "db1"}, "[redacted]": 1}


def test_a_tool_result_that_grows_by_escaping_still_fits_an_answer(local_world):
    ada, quotes = local_world.user("ada"), '"' * 1_000_000
    result = {"toolResult": {"toolUseId": "1", "content": [{"json": ["zebra", quotes]}]}}
    archive(ada, "s", [result])
    archive(ada, "t", f"okapi {quotes}")
    assert found(ada, "okapi") == [f"okapi {quotes}"]
    answer = ada.send("POST", "/v1/search", {"query": "zebra"})
    assert answer.json()["items"][0]["text"].startswith('["zebra",')
    assert jsontext.escaped_size(answer.content) <= limits.RESPONSE_BYTES


def test_every_form_of_turn_is_archived_without_its_binary(world, ada):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 99}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "sunny"}]}
    turns = [
        {"role": "user", "content": [{"type": "text", "text": "my garden"}, image]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "tool_call_id": "1", "content": "windy"},
        {"role": "user", "content": [result]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"json": ["foggy"]}]}}]},
        {"role": "user", "content": "half a pair \ud83d and " + "long " * 100_000 + "finale"},
    ]
    ada.post("/v1/sessions/s/turns", {"turns": turns})
    assert ada.post(ARCHIVE)["turn_count"] == 6
    world.settle()
    best = [ada.search(word)[0] for word in ("garden", "windy", "sunny", "foggy", "finale")]
    assert [hit["role"] for hit in best] == ["user", "tool", "tool", "tool", "user"]
    assert [hit["seq"] for hit in best] == [1, 3, 4, 5, 6]
    assert best[0]["text"] == "my garden"
    assert best[-1]["text"].endswith("long finale")


def test_japanese_is_found_without_embeddings(world, ada):
    world.backend.default_embedder = "none"
    assert archive(ada, "s", "東京の天気は晴れ", "来週は京都に出張します", "都会が好き")["indexed"]
    assert found(ada, "京都")[0] == "来週は京都に出張します"


@pytest.mark.parametrize("padding", ["", "x" * 500])
def test_filters_apply_before_the_limit(ada, padding):
    turns = [
        {
            "role": "user",
            "content": f"report {day}",
            "occurred_at": f"2024-01-{day:02d}T00:00:00Z",
            "metadata": {"size": day, "at": f"2024-01-{day:02d}T01:00:00+01:00", "padding": padding},
        }
        for day in range(1, 21)
    ]
    ada.post("/v1/sessions/s/turns", {"turns": turns})
    ada.post(ARCHIVE)

    def days(**fields):
        return sorted(hit["seq"] for hit in ada.search("report", limit=2, **fields))

    assert days(filter={"size": {"$gte": 9, "$lt": 11}}) == [9, 10]
    assert days(filter={"at": "2024-01-15T00:00:00Z"}) == [15]
    assert days(since="2024-01-12T02:00:00+02:00", until="2024-01-13T00:00:00Z") == [12, 13]
    assert days(filter={"size": 99}) == []


def test_a_write_does_not_wait_for_the_model_and_its_vector_follows(world, ada):
    embedder = world.backend.open_embedder("hash:256")
    embedder.down = True
    assert not archive(ada, "s", "my puppy", "rain", "chess")["indexed"]
    world.settle()
    assert found(ada, "puppy")[0] == "my puppy"
    embedder.down = False
    assert found(ada, "dog") == []
    world.pass_time(60)
    assert ada.get("/v1/episodes/s")["indexed"]
    assert found(ada, "dog")[0] == "my puppy"


def test_turns_archived_while_the_model_runs_are_kept(world, ada, monkeypatch):
    embedder = world.backend.open_embedder("hash:256")

    def embed_slowly(texts, purpose):
        monkeypatch.undo()
        archive(ada, "t", "my automobile")
        return embedder.embed(texts, purpose)

    archive(ada, "s", "my puppy")
    monkeypatch.setattr(embedder, "embed", embed_slowly)
    world.settle()
    assert (found(ada, "dog")[0], found(ada, "car")[0]) == ("my puppy", "my automobile")


def test_a_new_model_embeds_everything_again_and_never_mixes(world, ada, monkeypatch):
    monkeypatch.setattr(catalog, "TAIL_BYTES", 0)
    archive(ada, "a", "my puppy", "rain")
    archive(ada, "b", "my automobile", "chess")
    world.settle()
    world.backend.default_embedder = "hash:1024"
    assert not ada.get("/v1/episodes/a")["indexed"]
    assert found(ada, "dog") == []
    transact(world.call("ada"), "user", ask_for_episode_vectors)
    world.runner.run_job()
    assert {(s.model, s.vectors.shape[1] * 8) for s in segments(world)} == {("hash:256", 256), ("hash:1024", 1024)}
    assert found(ada, "automobile")[0] == "my automobile"
    ada.delete("/v1/episodes/b")
    world.settle()
    assert {segment.model for segment in segments(world)} == {"hash:1024"}
    assert len(entries(world)) == 2
    assert found(ada, "dog")[0] == "my puppy"
    assert ada.get("/v1/episodes/a")["indexed"]


def test_archiving_again_embeds_what_was_archived_without_a_model(world, ada):
    world.backend.default_embedder = "none"
    archive(ada, "s", "my puppy")
    world.backend.default_embedder = "hash:256"
    archive(ada, "s")
    world.settle()
    assert found(ada, "dog") == ["my puppy"]


def test_a_warm_search_reads_no_segment(world, ada, monkeypatch):
    archive(ada, "s", "bees")
    found(ada, "bees")
    read, get_many = [], world.table.get_many
    monkeypatch.setattr(world.table, "query", None)
    monkeypatch.setattr(world.table, "get_many", lambda keys: read.extend(keys) or get_many(keys))
    assert found(ada, "bees") == ["bees"]
    assert not any("segment" in key.sort for key in read)


def test_a_search_survives_a_segment_being_replaced_under_it(world, ada, monkeypatch):
    assert found(ada, "bees") == []
    archive(ada, "s", "bees")
    get_many = world.table.get_many

    def after_the_job(keys):
        if "segment" in keys[0].sort:
            monkeypatch.undo()
            world.settle()
        return get_many(keys)

    monkeypatch.setattr(world.table, "get_many", after_the_job)
    assert found(ada, "bees") == ["bees"]
    assert ada.get("/v1/episodes/s")["indexed"]

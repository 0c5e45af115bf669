"""A cascade removes what came from the deleted turns and nothing else."""

import pytest

from memsteward.errors import NotFoundError
from memsteward.testing import Deployment

DAY = 86_400


@pytest.fixture
def deployment():
    with Deployment() as opened:
        yield opened


@pytest.fixture
def ada(deployment):
    client = deployment.client("ada")
    client.put_consent(memories=True, episodes=True)
    return client


def say(client, session_id, *texts):
    client.append_turns(session_id, [{"role": "user", "content": text} for text in texts])
    client.archive_session(session_id)


def turn(session_id, seq=None):
    return [{"session_id": session_id, "seq": seq}]


def values(client, key):
    return [version.value for version in client.memory_history(key).items]


def remembered(client):
    return {memory.key: memory.value for memory in client.list_memories().items}


def outcomes(cascade):
    return {memory.key: (memory.outcome, memory.removed_versions) for memory in cascade.memories}


@pytest.mark.parametrize("reused", [False, True])
def test_a_cascade_works_after_the_session_has_expired(deployment, ada, reused):
    say(ada, "s", "I keep bees", "I work as a welder")
    ada.put_memory("hobby", "Keeps bees", sources=turn("s", 1))
    ada.put_memory("job", "Welder", sources=turn("s", 2))
    ada.put_memory("job", "Baker")
    deployment.advance(31 * DAY)
    if reused:
        say(ada, "s", "Hello again")
    assert outcomes(ada.preview_cascade("s")) == {"hobby": ("forgotten", [1]), "job": ("kept", [1])}
    ada.delete_session("s", cascade=True)
    for _ in ("before the job", "after it"):
        assert (remembered(ada), values(ada, "job")) == ({"job": "Baker"}, ["Baker"])
        assert (ada.list_episodes().items, ada.search("bees welder").items) == ([], [])
        with pytest.raises(NotFoundError):
            ada.delete_session("s", cascade=True)
        deployment.settle()


@pytest.mark.parametrize("ended_by", ["expiry", "an earlier deletion"])
def test_one_turns_cascade_works_after_the_turn_has_gone(deployment, ada, ended_by):
    say(ada, "s", "I keep bees", "I work as a welder")
    ada.put_memory("hobby", "Keeps bees", sources=turn("s", 1))
    ada.put_memory("job", "Welder", sources=turn("s", 2))
    if ended_by == "expiry":
        deployment.advance(31 * DAY)
    else:
        ada.delete_turn("s", 1)
    ada.delete_turn("s", 1, cascade=True)
    assert (remembered(ada), ada.search("bees").items) == ({"job": "Welder"}, [])
    assert ada.get_episode("s").turn_count == 1
    with pytest.raises(NotFoundError):
        ada.delete_turn("s", 1, cascade=True)


def test_the_persons_own_correction_and_what_was_only_repeated_stay(deployment, ada):
    ada.put_memory("diet", "Vegetarian")
    say(ada, "s", "I am vegetarian", "I live in Berln")
    ada.put_memory("diet", "Vegetarian", sources=turn("s", 1))
    ada.put_memory("city", "Berln", sources=turn("s", 2))
    ada.put_memory("city", "Berlin", source="user_explicit", keep_sources=True)
    ada.delete_session("s", cascade=True)
    for _ in ("before the job", "after it"):
        assert (remembered(ada), values(ada, "city")) == ({"diet": "Vegetarian", "city": "Berlin"}, ["Berlin"])
        assert [memory.sources for memory in ada.list_memories().items] == [[], []]
        deployment.settle()


def test_a_version_goes_with_its_last_source(deployment, ada):
    for session_id in ("s", "t"):
        say(ada, session_id, "I keep bees")
        ada.put_memory("hobby", "Keeps bees", sources=turn(session_id, 1))
    ada.delete_session("s", cascade=True)
    assert [source.session_id for source in ada.get_memory("hobby").sources] == ["t"]
    deployment.settle()
    ada.delete_session("t", cascade=True)
    assert remembered(ada) == {}


@pytest.mark.parametrize("first", ["Lives in Berlin", "Lives in Berlin. " * 400], ids=["small", "large"])
def test_the_version_before_returns_at_once_and_its_turn_with_it(deployment, ada, first):
    say(ada, "s", "I live in Berlin")
    ada.put_memory("city", first, sources=turn("s", 1))
    say(ada, "t", "I moved to Lisbon")
    etag = ada.put_memory("city", "Lives in Lisbon", sources=turn("t", 1)).etag
    assert outcomes(ada.preview_cascade("t")) == {"city": ("reverted", [2])}
    assert ada.get_memory("city").etag == etag
    ada.delete_session("t", cascade=True)
    for _ in ("before the job", "after it"):
        assert (values(ada, "city"), ada.get_memory("city").valid_until) == ([first], None)
        assert "superseded" not in ada.context(1000, query="live in Berlin").retrieved
        deployment.settle()


def test_a_disputed_version_returns_disputed(ada):
    ada.put_memory("job", "Welder")
    ada.dispute_memory("job")
    say(ada, "s", "I am a baker")
    ada.put_memory("job", "Baker", sources=turn("s", 1))
    ada.delete_turn("s", 1, cascade=True)
    assert (ada.get_memory("job").value, ada.get_memory("job").disputed) == ("Welder", True)


def test_a_retraction_goes_with_its_turn(ada):
    ada.put_memory("car", "Drives a Volvo")
    say(ada, "s", "I sold the car")
    ada.approve_proposal(ada.create_proposal("car", "Sold it", retracts=True, sources=turn("s", 1)).id)
    assert outcomes(ada.preview_cascade("s")) == {"car": ("reverted", [])}
    ada.delete_session("s", cascade=True)
    assert [hit.id for hit in ada.search("Volvo").items] == ["car"]


def test_a_whole_session_source_goes_only_with_a_turn_that_may_have_said_it(deployment, ada):
    say(ada, "s", "I keep bees", "I work as a welder", "Nice weather")
    for key, value in {"hobby": "Keeps bees", "job": "Works as a welder"}.items():
        ada.put_memory(key, value, sources=turn("s"))
    assert ada.preview_cascade("s", seq=3).memories == []
    ada.delete_turn("s", 1, cascade=True)
    for _ in ("before the job", "after it"):
        assert remembered(ada) == {"job": "Works as a welder"}
        deployment.settle()


def test_the_dry_run_counts_turns_and_names_proposals(ada):
    say(ada, "s", "one", "two")
    ada.append_turns("s", [{"role": "user", "content": "three"}])
    proposal = ada.create_proposal("k", "two", sources=turn("s", 2))
    counted = [ada.preview_cascade("s", seq=seq) for seq in (None, 2, 3)]
    assert [(each.turns, each.episode_turns, each.proposal_ids) for each in counted] == [
        (3, 2, [proposal.id]),
        (1, 1, [proposal.id]),
        (1, 0, []),
    ]


def test_an_agents_cascade_spares_anothers_session_of_the_same_id(deployment, ada):
    agents = {}
    for name in ("support", "coding"):
        key = deployment.client().create_key(["agent"], agent=name).key
        agents[name] = client = deployment.client("ada", key=key)
        say(client, "s", f"Said to {name}")
        client.put_memory(name, f"Known to {name}", sources=turn("s", 1), common=True)
    deployment.advance(31 * DAY)
    agents["support"].delete_session("s", cascade=True)
    assert remembered(ada) == {"coding": "Known to coding"}


def test_a_deleted_episode_does_not_return_at_the_next_archive(deployment, ada):
    say(ada, "s", "I keep bees")
    ada.delete_episode("s")
    assert (ada.archive_session("s").added, ada.list_episodes().items) == (0, [])
    bo = deployment.client("bo")
    bo.import_records(list(ada.paginate(ada.export)))
    for client in (ada, bo):
        say(client, "s", "I keep goats")
        assert [hit.text for hit in client.search("keep bees").items] == ["I keep goats"]
        client.delete_turn("s", 2, cascade=True)
        assert client.search("keep").items == []

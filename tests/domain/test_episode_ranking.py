from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from memsteward.retrieval.episodes.entries import entry_for
from memsteward.retrieval.episodes.index import EpisodeIndex
from memsteward.retrieval.episodes.ranking import rank
from memsteward.retrieval.episodes.segments import pack, unpack
from memsteward.retrieval.query import EmbeddedQuery
from memsteward.retrieval.sign_vectors import sign_bits

NOW = datetime(2024, 12, 1, tzinfo=UTC).timestamp()
DIRECTIONS = np.random.default_rng(0).normal(size=(4, 256)) / 16


def talk(episode, *texts, month=1, names=(None, None)):
    time = datetime(2024, month, 10, tzinfo=UTC).timestamp()
    roles = ("user", "assistant")
    return [
        entry_for(episode, n + 1, text, time=time + n, role=roles[n % 2], name=names[n % 2])
        for n, text in enumerate(texts)
    ]


def embedded(entries, model, *directions):
    pairs = zip(entries, directions, strict=True)
    return pack([replace(entry, vector=sign_bits(DIRECTIONS[n])) for entry, n in pairs], model)


def search(text, *talks, stored=(), gone=(), **vector):
    index = EpisodeIndex([unpack(data) for data in [*stored, *(d for t in talks for d in pack(t, None))]])
    hits = rank(
        index,
        EmbeddedQuery(text, **vector),
        NOW,
        10,
        present=~np.isin(index.seq, gone),
        allowed=np.ones(index.size, bool),
    )
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score <= 1 for score in scores)
    return [hit[:2] for hit in hits]


@pytest.mark.parametrize(
    ("query", "wanted"), [("京都", 2), ("咖啡", 3), ("서울", 4), ("Москве", 5), ("bee keeping", 6)]
)
def test_keywords_work_in_every_script(query, wanted):
    texts = (
        "東京の都心",
        "来週は京都に出張します",
        "我每天喝咖啡",
        "서울에 삽니다",
        "Я в Москве",
        "I keep bees",
    )
    assert search(query, talk("a", *texts))[0] == ("a", wanted)


@pytest.mark.parametrize("query", ["zebra", "the", "?!"])
def test_an_unrelated_query_finds_nothing(query):
    assert search(query, talk("a", "I keep bees", "")) == []


def test_an_answer_is_found_through_its_question_but_not_across_episodes():
    hits = search("holiday", talk("a", "Where was your holiday?", "Lisbon", "holiday"), talk("b", "Porto"))
    assert ("a", 2) in hits
    assert ("b", 1) not in hits


def test_a_turn_that_is_gone_lends_nothing_to_its_neighbours():
    assert search("holiday", talk("a", "Where was your holiday?", "Lisbon"), gone=[1]) == []


def test_the_only_turn_with_every_word_comes_first():
    essay = "The locker is downstairs. " + " ".join(f"word{n}" for n in range(300))
    assert search("locker", talk("a", "hello", essay, "thanks"))[0] == ("a", 2)


@pytest.mark.parametrize(("name", "wanted"), [("Ann", 1), ("Bo", 2)])
def test_a_name_selects_its_speaker(name, wanted):
    turns = talk("a", "Bo, I play chess", "Ann, I play drums", names=("Ann", "Bo"))
    assert search(f"What does {name} play?", turns)[0] == ("a", wanted)


@pytest.mark.parametrize(("query", "wanted"), [("hiking in March", "a"), ("hiking 2024年7月", "b")])
def test_a_date_selects_its_conversation(query, wanted):
    talks = [talk(name, "We went hiking", month=month) for name, month in (("a", 3), ("b", 7), ("c", 11))]
    assert search(query, *talks)[0] == (wanted, 1)


def test_a_wordy_assistant_yields_to_the_user():
    essay = "garden budget " * 5 + " ".join(f"word{n}" for n in range(200))
    assert search("garden budget", talk("a", "my garden budget is small", essay))[0] == ("a", 1)


def test_an_update_outranks_the_closer_wording_it_replaced():
    old = talk("old", "My stamp album holds 45 rare stamps", month=1)
    new = talk("new", "Good news from the fair, the album is up to 52 stamps", month=2)
    other = talk("other", "Rain again", "Take a coat", "Will do")
    assert search("How many stamps does my album hold?", new, old, other)[:2] == [("new", 1), ("old", 1)]


def test_a_long_reply_that_echoes_every_word_does_not_displace_an_update():
    essay = "Your old album holds many rare stamps. " * 5 + " ".join(f"word{n}" for n in range(300))
    old = talk("old", "My old album holds 45 rare stamps", essay, month=1)
    new = talk("new", "The old album is up to 52 rare stamps", month=2)
    other = talk("other", *["So many rainy days", "Take a coat"] * 4)
    assert search("How many rare stamps does my old album hold?", old, new, other)[:2] == [("new", 1), ("old", 1)]


def test_a_later_figure_about_something_else_is_no_update():
    talks = talk("a", "My locker number is 12"), talk("b", "My phone number is 555", month=2)
    assert search("What is my locker number?", *talks)[0] == ("a", 1)


def test_vectors_find_what_keywords_miss_but_only_with_their_own_model():
    stored = embedded(talk("a", "rain", "apiary", "chess"), "small", 0, 1, 2)
    stored += embedded(talk("b", "drums"), "large", 1)
    hits = search("bees", stored=stored, vector=DIRECTIONS[1], model="small")
    assert hits[0] == ("a", 2)
    assert ("b", 1) not in hits
    assert search("bees", stored=stored, vector=DIRECTIONS[1], model="large") == [("b", 1)]


def test_a_turn_that_waits_for_its_vector_competes_by_keywords():
    stored = embedded(talk("a", "rain", "honey", "chess"), "small", 0, 1, 2)
    hits = search("wild bees", talk("b", "bees"), stored=stored, vector=DIRECTIONS[1], model="small")
    assert hits[0] == ("b", 1)


def test_the_nearest_of_unrelated_vectors_is_not_a_hit():
    stored = embedded(talk("a", "rain", "honey", "chess"), "small", 0, 1, 2)
    assert search("zebra", stored=stored, vector=DIRECTIONS[3], model="small") == []

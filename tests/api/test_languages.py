"""Keyword search in many languages, with no setting and no embedder."""

import pytest

from memsteward.testing import Deployment

# A text, and a short query that has none of its words as they stand.
INFLECTED = [
    ("Ich habe zwei Häuser gekauft", "Haus"),
    ("Die Kinder spielen im Garten", "Kindern"),
    ("Meine Krankenversicherung ist teuer", "Versicherungen"),
    ("Der Antrag liegt beim Chef", "Urlaubsantrag"),
    ("Nous avons vendu les chevaux", "cheval"),
    ("Estoy trabajando en una panadería", "trabajar"),
    ("Ho comprato due biciclette rosse", "bicicletta"),
    ("Eu tenho dois coelhos pequenos", "coelha"),
    ("Wij hebben de fietsen gestald", "fiets"),
    ("Jag har sålt bilarna", "bilen"),
    ("Minä asun Helsingissä ja pidän kirjoista", "kirja"),
    ("Kitaplarımı çok seviyorum", "kitap"),
    ("Am cumpărat două mașini", "mașina"),
    ("Mam dwa rowery w garażu", "rowerem"),
    ("Saya suka membaca di perpustakaan", "baca"),
    ("Я люблю кошек и собак", "собака"),
    ("ذهبت إلى المدرسة مع الأطفال", "مدرسة"),
    ("Μου αρέσουν οι θάλασσες", "θαλασσα"),
    ("मुझे किताबें पसंद हैं", "किताब"),
    ("The crash was a SocketTimeoutException", "socket timeout"),
    ("We call getUserByID in the loop", "get user id"),
]
OTHERS = ["Socket wrench set is in the garage", "Has a dinner plan", "Uses the MIT license"]


@pytest.fixture(scope="module")
def ada():
    with Deployment() as deployment:
        client = deployment.client("ada")
        client.put_consent(memories=True, episodes=True)
        for number, text in enumerate([*(text for text, _ in INFLECTED), *OTHERS]):
            client.put_memory(f"m{number}", text)
            client.append_turns(f"s{number}", [{"role": "user", "content": text}])
            client.archive_session(f"s{number}")
            draft = client.put_document(f"d{number}", title=str(number), text=text)
            client.approve_document(f"d{number}", etag=draft.etag)
        deployment.settle()
        yield client


def found(client, query, kind):
    return [hit.text for hit in client.search(query, types=[kind]).items]


@pytest.mark.parametrize("kind", ["memory", "episode", "document"])
def test_a_short_query_finds_other_forms_of_its_words(ada, kind):
    assert [(text, query) for text, query in INFLECTED if found(ada, query, kind)[:1] != [text]] == []


@pytest.mark.parametrize("kind", ["memory", "episode", "document"])
def test_another_languages_stems_and_stop_words_do_not_touch_english(ada, kind):
    assert found(ada, "plane", kind) == []
    assert found(ada, "mit", kind) == ["Uses the MIT license"]


@pytest.mark.parametrize("kind", ["memory", "episode", "document"])
def test_stop_words_match_nothing(ada, kind):
    assert found(ada, "Wo ist der Bahnhof?", kind) == []


def test_a_large_memory_is_found_by_words_far_from_its_start():
    with Deployment() as deployment:
        client = deployment.client("ada")
        client.put_consent(memories=True)
        client.put_memory("log", "Das ist nur ein Füllsatz. " * 2000 + "Die Häuser warfen eine SocketTimeoutException.")
        assert [len(found(client, query, "memory")) for query in ("Haus", "timeout", "Garten")] == [1, 1, 0]

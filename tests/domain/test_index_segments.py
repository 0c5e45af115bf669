"""The stored form of an index's rows, and look-ups in their terms."""

import random

import numpy as np

from memsteward.retrieval.index.postings import COUNTED, Postings, hashed
from memsteward.retrieval.index.rows import Rows
from memsteward.retrieval.index.segments import Segment, pack, unpack
from memsteward.retrieval.packing import SEGMENT_BYTES

COLUMNS = {"key": "O", "time": "f8", "flag": "?"}


def sample(count):
    chance = random.Random(1)
    counts = [
        {f"w{chance.randrange(3000)}": chance.randrange(1, 9) for _ in range(chance.choice([0, 5, 300]))}
        for _ in range(count)
    ]
    values = [{"key": f"ключ {n} \ud800", "time": chance.choice([np.inf, n / 7]), "flag": n % 2} for n in range(count)]
    signs = [chance.randbytes(chance.choice([0, 8, 64])) for _ in range(count)]
    postings = Postings.joined([Postings.of(own, {"only in the key"}) for own in counts])
    return Segment(Rows.of(COLUMNS, values, signs), postings), counts


def test_rows_come_back_from_their_segments_as_they_were():
    whole, _ = sample(1500)
    stored = pack(whole)
    assert len(stored) > 3
    assert max(map(len, stored)) <= SEGMENT_BYTES
    again = Segment.joined([unpack(data) for data in stored])
    for own, other in zip(
        *([*each.rows.columns.values(), each.rows.signs, *each.postings.arrays] for each in (whole, again)), strict=True
    ):
        assert own.tolist() == other.tolist()


def test_the_row_with_the_most_terms_fits_one_item():
    postings = Postings.of({f"w{number}": number % 255 + 1 for number in range(100_000)})
    (data,) = pack(Segment(Rows.of(COLUMNS, [{"key": "", "time": 0, "flag": True}], [b""]), postings))
    assert len(data) < 300_000


def test_a_look_up_finds_each_count_across_chunks(monkeypatch):
    monkeypatch.setattr("memsteward.retrieval.index.postings._CHUNK", 200)
    (_, postings), counts = sample(300)
    words = sorted((f"w{number}" for number in range(0, 3000, 40)), key=lambda word: hashed([word])[0])
    found = [
        (row, words[term], count)
        for matches in postings.find(hashed(words))
        for row, term, count in zip(matches.rows, matches.terms, matches.counts, strict=True)
    ]
    assert sorted(found) == sorted((row, w, own[w]) for row, own in enumerate(counts) for w in words if w in own)
    assert postings.set_sizes(COUNTED).tolist() == [len(own) for own in counts]
    assert not len(postings.holders("only in the key"))

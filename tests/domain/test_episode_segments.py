import zlib
from dataclasses import replace

import numpy as np

from memsteward.retrieval.episodes.entries import MAX_TERMS, entry_for
from memsteward.retrieval.episodes.segments import pack, unpack
from memsteward.retrieval.packing import SEGMENT_BYTES
from memsteward.retrieval.sign_vectors import SignVectors, sign_bits


def entry(seq, text, **fields):
    return entry_for("episode", seq, text, time=seq + 0.25, role="user", **fields)


def test_entries_come_back_in_order_from_bounded_segments():
    random = np.random.default_rng(1)
    entries = [
        replace(
            entry(seq, f"is {seq} 京都 today?" * (seq % 3), name=f"Ann{seq % 2}", label=str(seq % 5)),
            vector=sign_bits(random.normal(size=1024)) if seq % 4 else b"",
        )
        for seq in range(1500)
    ]
    stored = pack(entries, "model")
    assert len(stored) > 1
    assert max(map(len, stored)) <= SEGMENT_BYTES
    assert [entry for data in stored for entry in unpack(data).entries()] == entries
    assert {unpack(data).model for data in stored} == {"model"}


def test_a_segment_holds_no_text():
    (data,) = pack([entry(1, "apiary", name="Beatrix")], None)
    assert b"apiar" not in zlib.decompress(data)
    assert b"beatrix" not in zlib.decompress(data).lower()


def test_the_turn_with_the_most_terms_fits_one_segment():
    text = "".join(map(chr, np.random.default_rng(2).integers(0x4E00, 0x9FFF, 30_000)))
    (data,) = pack([replace(entry(1, text), vector=sign_bits([1.0] * 4096))], "model")
    assert len(unpack(data).terms) == MAX_TERMS


def test_sign_bits_estimate_the_cosine():
    random = np.random.default_rng(3)
    query = random.normal(size=300)
    vectors = random.normal(size=(200, 300)) + np.linspace(-0.8, 0.8, 200)[:, None] * query
    query /= np.linalg.norm(query)
    bits = np.array([list(sign_bits(vector)) for vector in vectors], np.uint8)
    estimates = SignVectors(bits, np.arange(200)).cosines(query)
    assert np.abs(estimates - vectors @ query / np.linalg.norm(vectors, axis=1)).mean() < 0.05

"""Archiving, and looking into the stored index."""

from memsteward.retrieval.episodes.segments import unpack
from memsteward.retrieval.packing import term_hashes
from memsteward.text.terms import terms


def archive(user, session, *texts):
    for start in range(0, len(texts), 50):
        user.say(session, *texts[start : start + 50])
    return user.post(f"/v1/sessions/{session}/archive")


def found(user, query, **fields):
    return [hit["text"] for hit in user.search(query, types=["episode"], **fields)]


def segments(world):
    return [unpack(item.payload) for item in world.items("data") if item.kind == "episode_segment"]


def entries(world):
    return [entry for segment in segments(world) for entry in segment.entries()]


def indexes(world, word):
    (term,) = term_hashes(terms(word))
    return any(term in entry.counts for entry in entries(world))


def filler(count):
    """Turns of words that no other turn has, which make the index grow fast."""
    return [" ".join(f"w{turn}x{word}" for word in range(100)) for turn in range(count)]

"""Telling that a claim was probably never said, so that the best of bad matches is not withheld for it. It is pure."""

from collections.abc import Collection, Set
from typing import NamedTuple

from memsteward.features.claims.matching import SAME_OBJECT, Wording
from memsteward.features.claims.words import Sentence

# A claim is suspect if this share of its words is in no turn. Fewer are the usual changes of a paraphrase.
UNSAID_WORDS = 0.25
# It was said all the same if one of the nearest turns has this many of its words or telling words, or this cosine.
ENOUGH_WORDS, ENOUGH_TELLING, ENOUGH_MEANING = 3, 2, 0.35


def unsaid_words(wording: Wording, turns: Collection[Sentence]) -> set[str]:
    """The claim's words that are in none of these turns, if they are too many for a paraphrase."""
    unsaid = {word for word in wording.weights if not any(word in turn.words for turn in turns)}
    return unsaid if len(unsaid) >= UNSAID_WORDS * len(wording.weights) else set()


class Doubt(NamedTuple):
    """About a claim that has `unsaid_words`."""

    wording: Wording
    # Its words that name a speaker.
    speakers: Set[str]
    # Whether a name is among the unsaid words. A paraphrase replaces plain words, and keeps the names.
    lacks_a_name: bool

    def is_lifted_by(self, turn: Sentence, cosine: float | None) -> bool:
        """Whether one of the nearest turns has more of the claim than chance gives."""
        held = (turn.words & self.wording.weights.keys()) - self.speakers
        telling = held.intersection(self.wording.telling)
        return len(held) >= ENOUGH_WORDS or len(telling) >= ENOUGH_TELLING or (cosine or 0) >= ENOUGH_MEANING

    def is_beside_the_point(self, sentence: Sentence, cosine: float | None) -> bool:
        """As "Thanks, Gina" is for "Gina snores", and "I live in Berlin" for "Lives in Lisbon"."""
        if (cosine or 0) >= SAME_OBJECT:
            return False
        held = sentence.words & self.wording.weights.keys()
        if held and held <= self.speakers:
            return True
        wording = self.wording.without(self.speakers)
        # A telling word can be the secret by itself, as in "Is divorced from Tom".
        return self.lacks_a_name and wording.has_only_the_verb_in(sentence) and held.isdisjoint(wording.telling)

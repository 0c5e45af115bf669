"""Telling that a claim was probably never said, so that the best of bad matches is not withheld for it."""

from collections.abc import Set
from typing import NamedTuple

from memsteward.features.claims.candidates import Candidates
from memsteward.features.claims.matching import SAME_OBJECT, Wording, name_terms
from memsteward.features.claims.records import Mark, term_hash
from memsteward.features.claims.words import Sentence, stem_of
from memsteward.kernel.call import Call

# A claim is suspect if this share of its words is in no turn. Fewer are the usual changes of a paraphrase.
UNSAID_WORDS = 0.25
# It was said all the same if one of the nearest turns has this many of its words or telling words, or this cosine.
ENOUGH_WORDS, ENOUGH_TELLING, ENOUGH_MEANING = 3, 2, 0.35


class Doubt(NamedTuple):
    """About a claim that has too many words which are in no turn."""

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

    def are_near_by_chance(self, nearest: Set[Sentence], found: Candidates) -> bool:
        """Among few turns, the nearest were chosen by a telling word and not by their rank."""
        if not found.frequencies.has_many_turns:
            return False
        for place, text in found.texts.items():
            own = [each for each in text.sentences if each in nearest]
            is_relevant = any(not self.is_beside_the_point(each, found.cosines.get(each.text)) for each in own)
            if is_relevant and self.is_lifted_by(text.whole, found.cosine_of_turn(place)):
                return False
        return True


def doubt_about(call: Call, claim: str, mark: Mark, found: Candidates) -> Doubt | None:
    """None for a claim that is taken to have been said."""
    if mark.sources or not mark.withholds:
        return None
    words = mark.wording.without(found.speakers).weights
    unsaid = {word for word in words if not any(word in text.whole.words for text in found.texts.values())}
    if not unsaid or len(unsaid) < UNSAID_WORDS * len(words):
        return None
    names = {term_hash(call)(stem_of(term)) for term in name_terms(claim)}
    return Doubt(mark.wording, found.speakers, lacks_a_name=bool(unsaid & names))

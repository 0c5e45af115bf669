"""Telling when a sentence states a claim, from its words and its cosine with the claim. It is pure.

The thresholds are on the scale of all-MiniLM-L6-v2. `retrieval.calibration` puts other embedders on it.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence, Set
from itertools import islice, pairwise
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from memsteward import jsontext
from memsteward.features.claims import words
from memsteward.features.claims.words import Hash, Sentence, Text
from memsteward.text.sentences import sentences
from memsteward.text.terms import split_words, terms

# A sentence with this share of a claim's words, by weight, states it whatever an embedder says.
STATES = 0.6
# A reply that is known to follow the claim needs only this share, or this cosine.
TOUCHES, NEAR_MEANING = 0.3, 0.45
# The likeness from which a sentence is withheld, and that from which it is only offered as doubtful.
ALIKE, DOUBTFUL = 0.42, 0.3
# A cosine alone does not tell "I don't eat meat" for "Is vegetarian" from "I have a cat" for "Has a dog". So it only
# makes a sentence doubtful.
DOUBTFUL_MEANING = 0.4
# A claim that was put in other words is far from every turn, yet nearest to its own. So among many turns, those that
# reach this share of the best nearness state it too, unless they are further off than the least.
NEAR_THE_BEST, LEAST_NEARNESS = 0.7, 0.25
# In a turn's nearness, what its words count beside its cosine, and the cost of another speaker than the subject.
WORDS_IN_NEARNESS, OTHER_SPEAKER = 0.6, 0.1
# Another memory is a deliberate statement, and is withheld whole. So it needs this share of words, or this cosine.
SAME_WORDS, SAME_MEANING = 0.85, 0.85
# One that has only words of the claim needs this share, or deleting a summary would take each fact in it along.
SAME_CORE = 0.4
# Without a cosine, likeness is the share of words times this.
WORDS_ALONE = 0.95
# A sentence of which this share of words are the claim's only repeats part of it.
REPEATS = 0.75
# Where a turn as a whole states a claim, the sentences that reach this share of the best one's likeness go.
STANDS_OUT = 0.6
# A longer turn has most of any claim's words somewhere, so it is judged by its sentences alone.
SHORT_TURN_SENTENCES = 6
# A word or a code is rare if at most this many turns hold it, or this share of them.
RARE_TURNS, RARE_SHARE = 8, 0.02
# A note with only the verb of a claim, as "Likes hiking" has of "Likes jazz", needs this cosine.
SAME_OBJECT = 0.7
# A word that no turn holds is probably the claim's own paraphrase. This says something only among many turns.
UNSEEN_WEIGHT, MANY_TURNS = 0.5, 50

_MOST_TERMS, _MOST_CHARACTERS = 32, 4000
_NAME_WEIGHT, _LONG_WEIGHT, _PLAIN_WEIGHT, _SHORT_WEIGHT = 60, 55, 35, 20
# Long words are the rare ones, in any language.
_LONG_TERM = 6
_NEGATIONS = frozenset(
    words.whole_words(
        "no not never t longer anymore former formerly ex until used stopped quit nicht kein keine ehemalig mehr "
        "ne pas plus jamais nunca ya não non не больше 不 没 な"
    )
)


_SOMEONE_ELSE = re.compile(
    r"\W*(?:(?:he|she|they|his|her|their|if)\b|(?:my|our) (?P<person>sister|brother|mother|father|mum|mom|dad|parents"
    r"|son|daughter|wife|husband|partner|friend|colleague|boss|neighbou?r|cousin|aunt|uncle)s?\b)",
    re.IGNORECASE,
)


class Frequencies(NamedTuple):
    """How many of the user's turns hold a term."""

    turns: int = 0
    holding: Callable[[str], int] = lambda _: 0

    @property
    def has_many_turns(self) -> bool:
        return self.turns >= MANY_TURNS

    def rarity(self, term: str) -> float:
        holding, total = self.holding(term), self.turns + MANY_TURNS
        if not holding and self.has_many_turns:
            return UNSEEN_WEIGHT
        return math.log(total / max(holding, 1)) / math.log(total)

    def is_rare(self, term: str) -> bool:
        return self.holding(term) <= max(RARE_TURNS, RARE_SHARE * self.turns)


def _names(text: str) -> list[list[str]]:
    """For each sentence, the term of each capitalised word, and "" for any other. An opening capital is no sign."""
    found = []
    for sentence in sentences(text):
        written = [word for _, word in split_words(sentence)]
        names = ["".join(words.plain_terms(word)) if word[:1].isupper() else "" for word in written]
        found.append(["", *names[1:]] if len(written) > 1 else names)
    return found


def name_terms(text: str) -> set[str]:
    return {name for sentence in _names(text) for name in sentence if name}


def _weight(term: str, names: Set[str]) -> int:
    if term in names or (len(term) > 1 and not term.isalpha()):
        return _NAME_WEIGHT
    if len(term) == 1:
        return _SHORT_WEIGHT
    is_unspaced = bool(split_words(term)[0][0])
    return _LONG_WEIGHT if is_unspaced or len(term) >= _LONG_TERM else _PLAIN_WEIGHT


def claim_terms(text: str) -> list[str]:
    text = text[:_MOST_CHARACTERS]
    found, stop_terms = list(dict.fromkeys(words.plain_terms(text))), words.foreign_stop_terms(text)
    with_content = [term for term in found if words.has_content(term) and term not in stop_terms]
    return (with_content or found)[:_MOST_TERMS]


def _is_verb_and_object(text: str, claimed: Sequence[str]) -> bool:
    """As "Prefers tea" is, in which the short word is the one that tells."""
    opening = text.split()[0]
    return claimed[1:] == claimed[-1:] and opening.endswith("s") and words.plain_terms(opening) == claimed[:1]


def claim_text(key: str, value: object) -> str:
    """What a memory says. A flag says it with its key, and a bare "blue" or 5 only together with its key."""
    text = jsontext.readable(value)[:_MOST_CHARACTERS]
    found = words.plain_terms(text)
    if value is None or isinstance(value, bool) or set(found) <= {"yes", "no"}:
        return key
    is_bare = len(found) == 1 and len(text) < _LONG_TERM and not text[0].isupper() and not words.codes(text)
    return f"{key}: {text}" if is_bare else text


def adds_detail(old: str, new: str) -> bool:
    """Whether the new text begins as the old one, has all its words in order, and negates none of them."""
    before, after = words.whole_words(old), words.whole_words(new)
    remaining = iter(after)
    keeps_all = before[:1] == after[:1] and all(word in remaining for word in before)
    keeps_codes = words.codes(old) <= words.codes(new)
    return keeps_all and keeps_codes and _NEGATIONS.isdisjoint(set(after) - set(before))


def _peculiar_codes(text: str, frequencies: Frequencies) -> set[str]:
    """The claim's codes and its names of two words, unless they are common and the user's turns are full of them."""
    found = {code for code in words.codes(text) if words.is_unique(code) or any(map(frequencies.is_rare, terms(code)))}
    found |= {number for number in words.numbers(text) if words.is_unique(number) or found}
    for names in _names(text):
        for first, second in pairwise(names):
            if first and second and (frequencies.is_rare(first) or frequencies.is_rare(second)):
                found.add(f"{words.stem_of(first)} {words.stem_of(second)}")
    return found


class Change(BaseModel):
    """What tells a claim from the one that replaced it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    old_only: list[str] = Field(default_factory=list)
    new_only: list[str] = Field(default_factory=list)
    # Whether those hold pairs of words, because the claims differ only in their order.
    by_order: bool = False

    @classmethod
    def between(cls, old_text: str, new_text: str, hashed: Hash) -> "Change":
        before, after = words.stems(old_text), words.stems(new_text)
        by_order = set(before) == set(after)
        old, new = set(before), set(after)
        if by_order:
            old, new = words.pairs(before), words.pairs(after)
        old_only = [hashed(word) for word in sorted(old - new)[:_MOST_TERMS]]
        new_only = [hashed(word) for word in sorted(new - old)[:_MOST_TERMS]]
        return cls(old_only=old_only, new_only=new_only, by_order=by_order)

    def outdates(self, sentence: Sentence) -> bool:
        """Whether the sentence has something of the old claim alone, and does not state the new one."""
        held = sentence.pairs if self.by_order else sentence.words
        if self.new_only and 2 * len(held.intersection(self.new_only)) > len(self.new_only):
            return False
        return not self.old_only or not held.isdisjoint(self.old_only)


class Wording(BaseModel):
    """Keyed hashes of a claim's words: enough to know it again in a sentence without keeping it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    weights: dict[str, int] = Field(default_factory=dict)
    # Its rare names, numbers and long words.
    telling: list[str] = Field(default_factory=list)
    # Its codes and full names that are peculiar to it.
    codes: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, text: str, hashed: Hash, frequencies: Frequencies | None = None) -> "Wording":
        """Without `frequencies`, no code is known to be peculiar."""
        text, counts = text[:_MOST_CHARACTERS], frequencies or Frequencies()
        names = name_terms(text)
        weights, telling = {}, []
        claimed, roots = claim_terms(text), words.roots(text)
        for term in claimed:
            stem = words.stem_of(term)
            word, weight = hashed(roots.get(stem, stem)), _weight(term, names)
            if term == claimed[0] and _is_verb_and_object(text, claimed):
                weight = min(weight, _PLAIN_WEIGHT)
            weights[word] = max(1, round(weight * counts.rarity(term)))
            if weight >= _LONG_WEIGHT and counts.is_rare(term):
                telling.append(word)
        codes = sorted(_peculiar_codes(text, frequencies)) if frequencies else []
        return cls(weights=weights, telling=telling, codes=[hashed(code) for code in islice(codes, _MOST_TERMS)])

    def share(self, sentence: Sentence) -> float:
        held = sum(weight for word, weight in self.weights.items() if word in sentence.words)
        return held / (sum(self.weights.values()) or 1)

    def has_several_in(self, sentence: Sentence) -> bool:
        """One name can outweigh the rest of a short claim, and still "Rain in Berlin" is not "Lives in Berlin"."""
        return len(sentence.words & self.weights.keys()) >= min(2, len(self.weights))

    def has_only_the_verb_in(self, sentence: Sentence) -> bool:
        """A claim has no subject, so its first word is mostly its verb."""
        return len(self.weights) > 1 and sentence.words & self.weights.keys() == {next(iter(self.weights))}

    def has_its_subject_in(self, sentence: Sentence) -> bool:
        """For a claim of two words. An embedder may not know that "epileptic" goes with "Diagnosed with epilepsy"."""
        subject = list(self.weights)[1:]
        is_held = len(subject) == 1 and subject[0] in self.telling and subject[0] in sentence.words
        return is_held and self.likeness(sentence) >= ALIKE

    def is_repeated_by(self, sentence: Sentence, least_words: int) -> bool:
        said = sentence.content_words
        is_telling = len(said) >= least_words and not said.isdisjoint(self.telling)
        return is_telling and len(said & self.weights.keys()) >= REPEATS * len(said)

    def stated_in(self, sentence: Sentence, *, is_whole_reply: bool = False) -> bool:
        """By words alone: most of the claim, a code of it, or nothing but a part of it, as in the reply "Miso."."""
        if self.share(sentence) >= STATES and self.has_several_in(sentence):
            return True
        if self.codes and not sentence.codes.isdisjoint(self.codes):
            return True
        return self.is_repeated_by(sentence, 1 if is_whole_reply else 2)

    def may_be_stated_in(self, whole: Sentence) -> bool:
        """A quick test of a whole text. If it fails, `stated_in` holds for none of its sentences."""
        if self.share(whole) >= STATES or not whole.words.isdisjoint(self.telling):
            return True
        return bool(self.codes) and not whole.codes.isdisjoint(self.codes)

    def is_of_someone_else(self, sentence: Sentence) -> bool:
        """The plainest English cases. The judge sees to the others."""
        opening = _SOMEONE_ELSE.match(sentence.text)
        if opening is None:
            return False
        return self.weights.keys().isdisjoint(sentence.part(opening["person"] or "").words)

    def touched_in(self, sentence: Sentence, cosine: float | None = None) -> bool:
        """A lower bar, for a reply that is known to follow the claim."""
        is_near = cosine is not None and cosine >= NEAR_MEANING
        return is_near or self.share(sentence) >= TOUCHES or not sentence.words.isdisjoint(self.telling)

    def likeness(self, sentence: Sentence, cosine: float | None = None) -> float:
        share = self.share(sentence)
        return WORDS_ALONE * share if cosine is None else (share + cosine) / 2

    def nearness(self, turn: Sentence, cosine: float | None, is_by_other: bool) -> float:
        share = self.share(turn)
        mixed = share if cosine is None else WORDS_IN_NEARNESS * share + (1 - WORDS_IN_NEARNESS) * cosine
        return mixed - OTHER_SPEAKER if is_by_other else mixed

    def without(self, hashes: Set[str]) -> "Wording":
        weights = {word: weight for word, weight in self.weights.items() if word not in hashes}
        return Wording(weights=weights, telling=[word for word in self.telling if word not in hashes], codes=self.codes)

    def most_alike(self, text: Text, cosines: Mapping[str, float], least: float = DOUBTFUL) -> Sequence[Sentence]:
        """Of a turn that states the claim, the sentences that do. It is empty if none stands out."""
        likeness = {each: self.likeness(each, cosines.get(each.text)) for each in text.sentences}
        best = max(likeness.values(), default=0)
        if best < least:
            return []
        return [each for each in text.sentences if likeness[each] >= STANDS_OUT * best or self.touched_in(each)]


def particulars(text: str) -> set[str]:
    return name_terms(text) | {term for term in words.plain_terms(text) if not term.isalpha()}


def restates(claim: str, wording: Wording, sentence: Sentence, cosine: float | None) -> bool:
    """The bar for another memory. "Is on step 4" does not restate "Is on step 3", however near the two are."""
    lacked = particulars(claim) - set(words.plain_terms(sentence.text))
    added = particulars(sentence.text) - set(words.plain_terms(claim))
    if lacked and added:
        return False
    # "Was born in Berlin" says more than the bare value "Berlin".
    has_its_words = len(wording.weights) > 1 and wording.share(sentence) >= SAME_WORDS
    is_its_core = wording.is_repeated_by(sentence, 1) and wording.share(sentence) >= SAME_CORE
    return has_its_words or is_its_core or (cosine or 0) >= SAME_MEANING

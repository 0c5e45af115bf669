"""The words, codes and phrases of a text, as matching compares them. It is pure."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from memsteward.text.analysis import languages_of
from memsteward.text.languages import script_of, written_in
from memsteward.text.normal_form import normalised
from memsteward.text.sentences import spans
from memsteward.text.terms import LONGEST_TERM, plain_term, split_words, stem, terms, without_accents

Hash = Callable[[str], str]

# The stemmer leaves "allergic" and "allergy" apart, and their first letters do not.
_LETTERS = 6
# Turkish adds its endings to shorter stems, and these letters give it away.
_TURKISH, _TURKISH_LETTERS = frozenset("ığş"), 5
# A model puts these around a claim, and they say nothing about which claim it is.
_FRAMING = ("user", "users")
# Japanese writes its particles and endings in hiragana.
_HIRAGANA = re.compile("[\u3040-\u309f]")
_ASCII_WORD = re.compile(rf"([a-z0-9]{{1,{LONGEST_TERM}}})[a-z0-9]*")
_COMPOUND = re.compile(r"[a-z0-9]+(?:[.,@:/_-][a-z0-9]+)*")
# "54,000" and "54k", and a telephone or account number in groups.
_THOUSANDS = re.compile(r"(?<![\d.,])(\d{1,3})(?:[,.' ]?(\d{3})|k\b)(?![.,]?\d)")
_GROUPED_DIGITS = re.compile(r"\d(?:[ ()-]{0,2}\d){8,40}")
# A telephone number keeps these with or without its country code.
_LAST_DIGITS = 9
_YEAR = re.compile(r"(?:19|20)\d\d")
_SHORTEST_CODE, _UNIQUE_DIGITS, _UNIQUE_CHARACTERS = 3, 4, 7
# A time of day, a date or a round number.
_USUAL_NUMBER = re.compile(r"[\d:]+:\d\d(?:[ap]m)?|\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?(?:[.,]?000)+")
# Within a phrase, these are words: "9%" must not match every 9.
_SYMBOL = re.compile(r"([%+#$€£¥@])")


def stem_of(term: str) -> str:
    return term[:_LETTERS] if term.isalpha() else term


def plain_terms(text: str) -> list[str]:
    return [term for term in terms(text) if term not in _FRAMING]


def stems(text: str) -> list[str]:
    return [stem_of(term) for term in plain_terms(text)]


@lru_cache(maxsize=10_000)
def _root(word: str) -> str | None:
    """For a word whose letters tell its language. Russian and Arabic inflect even short words."""
    if not _TURKISH.isdisjoint(word[:_TURKISH_LETTERS]):
        return without_accents(word[:_TURKISH_LETTERS])
    script = script_of(word[0])
    stemmers = [language.stemmer for language in written_in(script) if language.stemmer]
    if script == "LATIN" or not stemmers:
        return None
    return stem_of(without_accents(stem(word, stemmers[0]) or word))


def _spaced_words(text: str) -> list[str]:
    return [word.casefold()[:LONGEST_TERM] for _, word in split_words(text) if word]


def roots(text: str) -> dict[str, str]:
    """By their `stem_of`, the better stems that some words have."""
    if text.isascii():
        return {}
    return {stem_of(plain_term(word)): root for word in _spaced_words(text) if (root := _root(word))}


@lru_cache(maxsize=20_000)
def _stems_of_word(word: str) -> list[str]:
    return stems(word)


def distinct_stems(text: str) -> set[str]:
    """With its roots. A search asks this of every turn that it finds, so plain text goes word by word."""
    if text.isascii():
        return set().union(*map(_stems_of_word, _ASCII_WORD.findall(text.lower())))
    return {*stems(text), *roots(text).values()}


def foreign_stop_terms(text: str) -> set[str]:
    """The terms of its stop words, if it is surely in another language. Terms lack only the English ones."""
    guesses = (guess for script, guess in languages_of(text).items() if guess.sure or script != "LATIN")
    stop_words = {word for guess in guesses for language in guess.languages for word in language.stop_words}
    return {plain_term(word) for word in _spaced_words(text) if word in stop_words}


def has_content(term: str) -> bool:
    return not _HIRAGANA.search(term)


def pairs(words: Iterable[str]) -> set[str]:
    return {f"{first} {second}" for first, second in pairwise(words)}


def codes(text: str) -> set[str]:
    """Numbers, identifiers and addresses, each in one piece: "82.5", "ab-12", "ada@example.com"."""
    found = set()
    for compound in _COMPOUND.findall(normalised(text).casefold()):
        is_code = "@" in compound or any(character.isdigit() for character in compound)
        if is_code and len(compound) >= _SHORTEST_CODE and not _YEAR.fullmatch(compound):
            found.add(compound)
    return found


def numbers(text: str) -> set[str]:
    """Its long numbers, each in one form however it is written."""
    plain = normalised(text).casefold()
    found = {whole + (rest or "000") for whole, rest in _THOUSANDS.findall(plain) if len(whole) > 1}
    return found | {re.sub(r"\D", "", number)[-_LAST_DIGITS:] for number in _GROUPED_DIGITS.findall(plain)}


def is_unique(code: str) -> bool:
    """Whether it is too long to come up by chance, as "4,120" and "hel-160" are. "120", "18:00" and a date are not."""
    digits = sum(character.isdigit() for character in code)
    is_long = digits >= _UNIQUE_DIGITS or len(code) >= _UNIQUE_CHARACTERS
    return is_long and not _USUAL_NUMBER.fullmatch(code)


def whole_words(text: str) -> list[str]:
    """Every word in order, without case or accents. In a script without spaces, each character is one."""
    found: list[str] = []
    for piece in _SYMBOL.split(normalised(text)):
        if _SYMBOL.fullmatch(piece):
            found.append(piece)
        for run, word in split_words(piece):
            found += list(run) if run else [without_accents(word.casefold())]
    return found


class Phrase(NamedTuple):
    """Keyed hashes that find a phrase again without keeping it."""

    first_word: str
    length: int
    digest: str

    @classmethod
    def of(cls, text: str, hashed: Hash) -> "Phrase":
        words = whole_words(text)
        return cls(hashed(words[0]), len(words), hashed(" ".join(words)))


class Sentence:
    """One sentence of a text. Its hashes are worked out when a claim first needs them."""

    def __init__(self, text: str, start: int, hashed: Hash) -> None:
        self.text, self.start, self._hashed = text, start, hashed

    def part(self, text: str) -> "Sentence":
        return Sentence(text, self.start, self._hashed)

    @cached_property
    def stems(self) -> list[str]:
        return stems(self.text)

    @cached_property
    def words(self) -> set[str]:
        return set(map(self._hashed, distinct_stems(self.text)))

    @cached_property
    def content_words(self) -> set[str]:
        better = roots(self.text)
        return {self._hashed(better.get(each, each)) for each in self.stems if has_content(each)}

    @cached_property
    def pairs(self) -> set[str]:
        return set(map(self._hashed, pairs(self.stems)))

    @cached_property
    def codes(self) -> set[str]:
        """Its codes, and its pairs of words, since a name of two words serves as a code."""
        return set(map(self._hashed, codes(self.text) | numbers(self.text))) | self.pairs


class Text:
    """A turn, a summary or a memory's value, in sentences."""

    def __init__(self, text: str, hashed: Hash) -> None:
        self.text, self._hashed = text, hashed

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [Sentence(self.text[start:end], start, self._hashed) for start, end in spans(self.text)]

    @cached_property
    def whole(self) -> Sentence:
        return Sentence(self.text, 0, self._hashed)

    @cached_property
    def _whole_words(self) -> list[tuple[str, Sentence]]:
        return [(word, sentence) for sentence in self.sentences for word in whole_words(sentence.text)]

    @cached_property
    def word_positions(self) -> dict[str, list[int]]:
        """By the hash of each whole word."""
        positions: dict[str, list[int]] = {}
        for position, (word, _) in enumerate(self._whole_words):
            positions.setdefault(word, []).append(position)
        return {self._hashed(word): found for word, found in positions.items()}

    def naming(self, phrases: Iterable[Phrase]) -> set[Sentence]:
        """The sentences that hold a phrase, or part of one that runs over several."""
        found: set[Sentence] = set()
        for first_word, length, digest in phrases:
            for start in self.word_positions.get(first_word, ()):
                run = self._whole_words[start : start + length]
                if self._hashed(" ".join(word for word, _ in run)) == digest:
                    found.update(sentence for _, sentence in run)
        return found

    def without(self, removed: Iterable[Sentence]) -> str:
        """The text with these sentences, and the space after each, taken out."""
        gone = set(removed)
        if not gone:
            return self.text
        ends = [*(sentence.start for sentence in self.sentences[1:]), len(self.text)]
        kept = (self.text[each.start : end] for each, end in zip(self.sentences, ends, strict=True) if each not in gone)
        return "".join(kept).strip()

"""What an index stores of a text, and what a query looks for in it.

Every word keeps its plain term, so it is found as written whatever is guessed about its language. Text in another
language than English also gets that language's stems, tagged with its code. A query is often too short to tell its
language, so it asks for the stems of each one that it could be in; the tags keep those from matching anything else.

A text in Latin letters with no sign of its language, such as the lone word "Katzen", counts as English. It is found as
written, but not by "Katze".
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from memsteward.text.languages import ENGLISH, Guess, Language, guess, script_of, written_in
from memsteward.text.terms import LONGEST_TERM, plain_term, run_terms, split_words, stem, terms, without_accents

# No word holds these, and no index splits at them.
_STEM, _PART = "¦", "¬"
# The key under which a count of terms holds the text's length. No term is empty.
LENGTH = ""
# What a match counts for when only a part of a compound or an identifier matches.
PART_WEIGHT = 0.5
_SHORTEST_PART, _SHORTEST_REST, _LONGEST_COMPOUND = 4, 3, 40
# Stemming every word of 2 MB would outlast a request, and no index keeps this many terms of one text.
_MOST_DISTINCT_WORDS = 15_000
_SHORT_QUERY_WORDS = 8
_IDENTIFIER_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
# Letters that Unicode does not take apart into a letter and an accent.
_UNADORNED = str.maketrans({"ı": "i", "ł": "l", "đ": "d", "ø": "o", "æ": "ae", "œ": "oe"})

# One word of a query: each term that can stand for it, with what a match counts for. Its plain term is first.
QueryWord = dict[str, float]
# A run of an unspaced script, or else a word as it is written and in lower case. The other places are empty.
_Word = tuple[str, str, str]


@dataclass
class Analysed:
    # One plain term for each word, in order. Their number is the text's length.
    words: list[str] = field(default_factory=list)
    # For each language of the text, the stems in order.
    stems: dict[str, list[str]] = field(default_factory=dict)
    # The words inside identifiers and compounds.
    parts: list[str] = field(default_factory=list)

    @property
    def tagged(self) -> list[str]:
        """The stems, and for each language a term that tells a query that the index holds some of it."""
        return [term for code, stems in self.stems.items() for term in (code + _STEM, *stems)]

    @property
    def terms(self) -> list[str]:
        return [*self.words, *self.tagged, *self.parts]


def analyse(text: str, surrounding: dict[str, Guess] | None = None) -> Analysed:
    """`surrounding` is the `languages_of` a longer text that this one is from, and decides where this one cannot."""
    found = Analysed()
    split = _split(text)
    guesses = _guess(split, surrounding)
    for run, written, word in split:
        if run:
            found.words += run_terms(run)
            continue
        languages, sure = guesses.get(script_of(word[0]), Guess())
        if sure and _is_stop_word(written, word, languages):
            continue
        if word not in ENGLISH.stop_words:
            found.words.append(plain_term(word))
        found.parts += _identifier_parts(written)
        for language in languages:
            if word not in language.stop_words:
                found.stems.setdefault(language.code, []).append(language.code + _STEM + _stem(word, language))
                found.parts += [language.code + _PART + part for part in _compound_parts(word, language)]
    return found


def counted_terms(*texts: str) -> Counter[str]:
    """How often the texts hold each term, and under `LENGTH` how many words they have."""
    counts: Counter[str] = Counter()
    for found in map(analyse, texts):
        counts.update(found.terms)
        counts[LENGTH] += len(found.words)
    return counts


def stand_in(text: str) -> list[str]:
    """The distinct words of a text too long to keep at hand, from which `counted_stand_in` gets its terms."""
    parts = (part for part in analyse(text).parts if not language_of(part))
    return list(dict.fromkeys([*terms(text), *parts]))


def counted_stand_in(words: str) -> Counter[str]:
    """The terms of a `stand_in`. Outside English a plain term is nearly the word, so it can be stemmed again."""
    found = analyse(words)
    plain = words.split()
    return Counter([*plain, *found.tagged, *found.parts]) + Counter({LENGTH: len(plain)})


def gains_terms(text: str) -> bool:
    """Whether an index would hold more of it than its plain terms, which are all that the first release stored."""
    return any(found.stems or found.parts for found in map(analyse, text.split("\n\n")))


def languages_of(text: str) -> dict[str, Guess]:
    return _guess(_split(text))


def is_foreign(text: str) -> bool:
    """Whether a text is clearly not English: most of its words are in other scripts, or in another Latin language."""
    split, guesses = _read_query(text)
    languages, sure = guesses.get("LATIN", Guess())
    if sure and languages:
        return True
    if text.isascii():
        return False
    # About two characters of an unspaced script make a word.
    unspaced = sum(len(run) for run, _, _ in split) / 2
    scripts = [script_of(word[0]) for _, _, word in split if word[:1].isalpha()]
    latin = scripts.count("LATIN")
    return unspaced + len(scripts) - latin > latin


def query_words(text: str, held: Callable[[str], bool] | None = None, *, most: int | None = None) -> list[QueryWord]:
    """The words to look for, in order, up to `most` distinct ones.

    `held` says whether the index has a term, which saves needless stemming.
    """
    split, guesses = _read_query(text)
    found, taken = [], set()
    possible = {script: _possible(script, guessed, len(split), held) for script, guessed in guesses.items()}
    for run, written, word in split:
        if run:
            found += [{term: 1.0} for term in run_terms(run)]
            continue
        script = script_of(word[0])
        likeliest, sure = guesses.get(script, Guess())
        languages = possible.get(script, [])
        if sure and _is_stop_word(written, word, likeliest):
            continue
        if held and _is_stop_word(written, word, languages) and not held(plain_term(word)):
            continue
        if word in ENGLISH.stop_words and (not likeliest or _is_stop_word(word, word, likeliest)):
            continue
        taken.add(word)
        if most is not None and len(taken) > most:
            break
        forms = {plain_term(word): 1.0} | dict(_forms(word, languages))
        found.append(forms)
        found += [{part: PART_WEIGHT, plain_term(word): 1.0} for part in _identifier_parts(written)]
    return found


def distinct_words(text: str, held: Callable[[str], bool]) -> list[QueryWord]:
    """The `query_words`, each once."""
    return list({frozenset(word.items()): word for word in query_words(text, held)}.values())


@lru_cache(maxsize=8)
def _read_query(text: str) -> tuple[Sequence[_Word], Mapping[str, Guess]]:
    """One request asks about its query several times."""
    split = _split(text)
    return split, _guess(split)


def _possible(script: str, guessed: Guess, length: int, held: Callable[[str], bool] | None) -> Sequence[Language]:
    """The languages to stem a query in. Guesses confuse related languages, so only a long query relies on one."""
    if guessed.sure and not guessed.languages:
        return ()
    if held:
        return [language for language in written_in(script) if held(language.code + _STEM)]
    return guessed.languages if guessed.sure and length > _SHORT_QUERY_WORDS else written_in(script)


def language_of(term: str) -> str:
    """The code that a stem or a compound's part is tagged with; empty for a plain term."""
    return term[:2] if term[2:3] in (_STEM, _PART) else ""


def in_held_languages(wanted: Collection[str], held: Callable[[str], bool]) -> list[str]:
    """A short query is stemmed in every language of its script. An index need not look for those that it lacks."""
    lacking = {code for code in set(map(language_of, wanted)) if code and not held(code + _STEM)}
    return [term for term in wanted if language_of(term) not in lacking]


def _split(text: str) -> list[_Word]:
    split = [(run, written[:LONGEST_TERM], written.casefold()[:LONGEST_TERM]) for run, written in split_words(text)]
    if len(split) <= _MOST_DISTINCT_WORDS:
        return split
    first = set(islice(dict.fromkeys(word for _, _, word in split), _MOST_DISTINCT_WORDS))
    return [each for each in split if each[0] or each[2] in first]


def _guess(split: Sequence[_Word], surrounding: Mapping[str, Guess] | None = None) -> dict[str, Guess]:
    guesses = guess((written, word) for run, written, word in split if not run)
    for script, wider in (surrounding or {}).items():
        if wider.sure and not guesses.get(script, Guess()).sure:
            guesses[script] = wider
    return guesses


def _is_stop_word(written: str, word: str, languages: Sequence[Language]) -> bool:
    """An abbreviation such as "MIT" is not a stop word."""
    if len(word) > 1 and written.isupper():
        return False
    return any(word in language.stop_words for language in languages)


def _forms(word: str, languages: Sequence[Language]) -> Iterator[tuple[str, float]]:
    for language in languages:
        if word in language.stop_words:
            continue
        if language.compounds:
            # The word may be a compound of stored words, or a part of a stored compound.
            yield from ((language.code + _STEM + part, PART_WEIGHT) for part in _compound_parts(word, language))
            yield language.code + _PART + _stem(word, language), PART_WEIGHT
        # Stemmers cut some base forms further than their inflections: Dutch "fietsen" gives "fiets", and that "fiet".
        for other in (_bare(word), _stem(_stem(word, language), language)):
            if len(other) >= _SHORTEST_PART:
                yield language.code + _STEM + other, PART_WEIGHT
        yield language.code + _STEM + _stem(word, language), 1.0


@lru_cache(maxsize=100_000)
def _stem(word: str, language: Language) -> str:
    if language.stemmer is None:
        return word
    # The Turkish capital İ leaves a dot behind in lower case.
    return _bare(stem(word.replace("i\u0307", "i"), language.stemmer) or word)


def _bare(word: str) -> str:
    return without_accents(word.lower()).translate(_UNADORNED)


@lru_cache(maxsize=10_000)
def _compound_parts(word: str, language: Language) -> tuple[str, ...]:
    """Without a dictionary, any beginning or end may be a word. The others do no harm, as no query has them."""
    if not (language.compounds and word.isalpha() and len(word) <= _LONGEST_COMPOUND):
        return ()
    whole = _stem(word, language)
    ends = (_stem(word[cut:], language) for cut in range(_SHORTEST_REST, len(word) - _SHORTEST_PART + 1))
    beginnings = (whole[:cut] for cut in range(_SHORTEST_PART, len(whole) - _SHORTEST_REST + 1))
    return tuple(part for part in dict.fromkeys([*ends, *beginnings]) if len(part) >= _SHORTEST_PART)


def _identifier_parts(written: str) -> list[str]:
    """The words in `SocketTimeoutException`. Underscores, dots and hyphens already separate words."""
    if written.islower() or written.istitle() or written.isupper() or not written.isascii():
        return []
    parts = [part.lower() for part in _IDENTIFIER_PART.findall(written) if len(part) > 1]
    return [plain_term(part) for part in parts if part not in ENGLISH.stop_words] if len(parts) > 1 else []

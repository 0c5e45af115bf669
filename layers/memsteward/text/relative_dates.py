"""Finding phrases such as "yesterday", "vor drei Tagen" and "先週末" in a query, and the days that they mean.

`scripts/date_phrases` writes the phrases to `relative_dates.json`.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memsteward.text.calendar_dates import NamedDays
from memsteward.text.languages import ENGLISH, LANGUAGES, guess

PHRASES_FILE = Path(__file__).with_suffix(".json")
COUNT = "#"
# In a phrase, this stands for a word's ending, which changes with case and gender.
ENDING = "*"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
UNSPACED_LANGUAGES = ("ja", "ko", "zh")
# The first and last day that each can mean, counted back from today.
_DAYS_BACK = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "day before yesterday": (2, 2),
    "this week": (6, 0),
    "last week": (13, 1),
    "last month": (60, 7),
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
# A word this short is often another language's word, or a name.
_SHORT_WORD = 4
# `\w` leaves out the vowel signs of Arabic and of India's scripts.
_LETTER = r"[\w\u064b-\u065f\u0900-\u0963\u0b80-\u0bff]"
_NUMBER_STARTS = r"(?<![\d一二三四五六七八九十百千])(?<!\d[.,])"
_ACCENTED = (*range(0xC0, 0x250), *range(0x386, 0x3CF), *range(0x1E00, 0x1F00), *map(ord, "ёأإآ"))
_PLAIN = {code: unicodedata.normalize("NFD", chr(code))[0] for code in _ACCENTED} | str.maketrans("’‐-ıς", "'  iσ")
_WORD = re.compile(r"[^\W\d_]+")


class Phrase(NamedTuple):
    # A part of the phrase that a query must hold. Only such phrases are compiled.
    cue: str
    language: str
    meaning: str
    text: str


def plain(text: str) -> str:
    """The text without case, accents and hyphens. Every character keeps its place."""
    return text.translate(_PLAIN).lower()


@cache
def _table() -> tuple[list[Phrase], dict[str, dict[str, int]]]:
    data = json.loads(PHRASES_FILE.read_bytes())
    return [Phrase(*row) for row in data["phrases"]], data["numbers"]


def _numbers(language: str) -> dict[str, int]:
    return _table()[1].get(language, {})


@cache
def _pattern(phrase: Phrase) -> re.Pattern[str]:
    words = sorted(_numbers(phrase.language), key=len, reverse=True)
    count = "|".join([r"\d{1,3}", *map(re.escape, words)])
    pattern = re.escape(plain(phrase.text))
    pattern = pattern.replace(re.escape(ENDING), f"{_LETTER}{{0,4}}")
    is_unspaced = phrase.language in UNSPACED_LANGUAGES
    pattern = pattern.replace(r"\ ", " ?" if is_unspaced else r"\s+")
    pattern = pattern.replace(re.escape(COUNT), f"{_NUMBER_STARTS}(?P<count>{count}) ?")
    if is_unspaced:
        return re.compile(pattern)
    return re.compile(f"(?<!{_LETTER}){pattern}(?!{_LETTER})")


def _is_other_word(phrase: Phrase, text: str, match: re.Match[str]) -> bool:
    """French "hier" is German for "here", and Spanish "hoy" is also a surname."""
    written = text[match.start() : match.end()]
    if written.lower() != phrase.text or (written.istitle() and _WORD.search(text, 0, match.start())):
        return True
    rest = _WORD.findall(text[: match.start()] + text[match.end() :])
    guesses = guess((word, word.casefold()) for word in rest).values()
    likely = {language.code for each in guesses for language in each.languages}
    if likely:
        return phrase.language not in likely
    others = [language for language in (ENGLISH, *LANGUAGES) if language.code != phrase.language]
    return any(phrase.text in language.stop_words for language in others)


def _is_look_alike(phrase: Phrase, text: str, match: re.Match[str]) -> bool:
    if phrase.language == "en":
        # "The last week of the trip" does not count from today.
        if phrase.meaning.startswith("past "):
            return match.string.startswith(" of", match.end())
        return phrase.meaning.startswith("last ") and match.string.endswith("the ", 0, match.start())
    is_short = len(phrase.text) <= _SHORT_WORD and plain(phrase.text).isascii()
    return is_short and _is_other_word(phrase, text, match)


def _count(phrase: Phrase, match: re.Match[str]) -> int:
    written = match.groupdict().get("count") or "1"
    return _numbers(phrase.language).get(written) or int(written)


def _days_since(weekday: str, today: date) -> int:
    return (today.weekday() - WEEKDAYS.index(weekday) - 1) % 7 + 1


def _days_back(meaning: str, count: int, today: date) -> tuple[int, int]:
    if meaning in _DAYS_BACK:
        return _DAYS_BACK[meaning]
    match meaning.split():
        case ["ago", unit, *fixed]:
            days = _UNIT_DAYS[unit] * int(fixed[0] if fixed else count)
            slack = _UNIT_DAYS[unit] // 2
            return days + slack, days - slack
        case ["past", unit]:
            return _UNIT_DAYS[unit] * count, 0
        case ["last", "year"]:
            return (today - date(today.year - 1, 1, 1)).days, (today - date(today.year - 1, 12, 31)).days
        case ["last", "weekend"]:
            sunday = _days_since("sunday", today)
            return sunday + 1, sunday
        case ["weekend", "before", "last"]:
            sunday = _days_since("sunday", today) + 7
            return sunday + 1, sunday
        case ["since", weekday]:
            return _days_since(weekday, today), 0
        case _:
            days = _days_since(meaning.removeprefix("last "), today)
            return days, days


def _all_matches(text: str, today: date) -> Iterator[NamedDays]:
    plain_text = plain(text)
    phrases = [phrase for phrase in _table()[0] if phrase.cue in plain_text]
    for phrase in phrases:
        for match in _pattern(phrase).finditer(plain_text):
            if not _is_look_alike(phrase, text, match):
                first, last = _days_back(phrase.meaning, _count(phrase, match), today)
                yield NamedDays(*match.span(), [(today - timedelta(first), today - timedelta(last - 1))])


def relative_dates(text: str, today: date) -> list[NamedDays]:
    """In the query's order. Of two phrases that overlap, the longer counts."""
    taken: set[int] = set()
    found = []
    for each in sorted(_all_matches(text, today), key=lambda each: each.start - each.end):
        places = range(each.start, each.end)
        if taken.isdisjoint(places):
            taken.update(places)
            found.append(each)
    return sorted(found)

"""Finding calendar dates in a query. A false date does more harm than a missed one, so look-alikes need a cue.

A number counts as a year only after a word such as "in", so "the 2048 bit key" and "port 2020" name no date.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

_ENGLISH_MONTHS = (
    *("january|jan", "february|feb", "march|mar", "april|apr", "may", "june|jun", "july|jul", "august|aug"),
    *("september|sept|sep", "october|oct", "november|nov", "december|dec"),
)
# German, Dutch, French, Spanish, Portuguese, Italian and Russian.
_OTHER_MONTHS = (
    "januar|januari|janvier|enero|janeiro|gennaio|январ[ьяе]",
    "februar|februari|février|febrero|fevereiro|febbraio|феврал[ьяе]",
    "märz|maart|mars|marzo|março|март[ае]?",
    "avril|abril|aprile|апрел[ьяе]",
    "mai|mei|mayo|maio|maggio|ма[йяе]",
    "juni|juin|junio|junho|giugno|июн[ьяе]",
    "juli|juillet|julio|julho|luglio|июл[ьяе]",
    "augustus|août|agosto|август[ае]?",
    "septembre|septiembre|setembro|settembre|сентябр[ьяе]",
    "oktober|octobre|octubre|outubro|ottobre|октябр[ьяе]",
    "novembre|noviembre|novembro|ноябр[ьяе]",
    "dezember|décembre|diciembre|dezembro|dicembre|декабр[ьяе]",
)
_MONTHS = [f"{english}|{others}" for english, others in zip(_ENGLISH_MONTHS, _OTHER_MONTHS, strict=True)]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b(?!['’]s)\.?"
_ENGLISH_MONTH = rf"(?P<month>{'|'.join(_ENGLISH_MONTHS)})\b(?!['’]s)\.?"
_UNITS = (
    r"bits?|bytes?|[kmgt]i?b|[kmg]?hz|ms|px|pixels?|tokens?|rows?|lines?|words?|items?|users?|people|records?|requests?"
    r"|steps?|calories|kcal|dollars?|euros?|usd|eur|pounds?|miles?|k?m|feet|met(?:er|re)s?|k?g|rpm|times|characters"
    r"|seconds?|minutes?|hours?|days?|weeks?|months?|years?|files?|points?|pages?|units?"
)
_NO_QUANTITY = rf"(?![\d%]|[.,:]\d|[a-z]|[ -](?:{_UNITS})\b)"
_YEAR = rf"(?P<year>(?:19|20)\d\d){_NO_QUANTITY}"
_DAY = r"(?<![\d.,:])(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th|er|\.(?= ))?(?!\w)"
_BEFORE_A_YEAR = (
    "in|during|since|from|of|before|after|until|till|between|early|late|mid|year|spring|summer|autumn|fall|winter"
    "|q[1-4]|jahre?|seit|sinds|en|depuis|desde|em|nel|dal|в|с"
)
_BEFORE_A_MONTH = "in|during|of|since|from|between|until|till|last|this|early|late|mid"
# The most specific form comes first, and what it matched is hidden from the others.
_FORMS = (
    r"(?<![\w.])(?P<year>(?:19|20)\d\d)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d|\.\d)",
    r"(?<![\w.-])(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d?)(?!\w|[-/.]\d)",
    rf"(?<![\w.])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
    r"(?<!\d)(?:(?P<year>(?:19|20)\d\d) ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
    rf"\b{_DAY} (?:of |de )?{_MONTH}(?:,? ?(?:de )?{_YEAR})?",
    rf"\b{_ENGLISH_MONTH} {_DAY}(?![.,:]\d|%|[ -](?:{_UNITS})\b)(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of |de )?{_YEAR}",
    # Alone, "may" and "march" are verbs and "June" is a person.
    rf"\b(?P<cue>{_BEFORE_A_MONTH})[ -]{_ENGLISH_MONTH}",
    rf"\b(?P<cue>im|seit|sinds|en|depuis|desde|em|в|с) {_MONTH}",
    rf"(?:\b(?P<cue>{_BEFORE_A_YEAR})[ -]|^\W*(?=\d{{4}}\W*$)){_YEAR}",
    r"(?<!\d)(?P<year>(?:19|20)\d\d) ?[年년]",
)
# These are also verbs, names or other languages' words.
_AMBIGUOUS = frozenset(("may", "march", "mar", "mars", "mai", "jan", "dec", "sep", "august", "mayo"))
# What follows a month and not a verb: the clause ends, or the next one begins.
_AFTER_A_MONTH = re.compile(
    r"\W*$|\s*[^\w\s]| (?:i|we|you|he|she|they|it|my|our|the|a|an|and|or|to|about|when|that|at|in|on|for|with|last"
    r"|this|what|which|who|did|was|were|is|ich|wir|je|j|nous|yo)\b",
    re.IGNORECASE,
)
_PEOPLE = frozenset(("jan", "april", "may", "june", "august"))
# An ASCII date without a digit has a month's name. Most queries have none, and skip the slow patterns.
_MONTH_NAMES = frozenset("|".join(_MONTHS).split("|"))
_WORD, _FIGURE = re.compile("[a-z]+"), re.compile("[0-9]")


class NamedDays(NamedTuple):
    """Where a query names days, and each range that it can mean. A range ends before its second date."""

    start: int
    end: int
    meanings: list[tuple[date, date]]


def calendar_dates(text: str, years: Sequence[int], today: date) -> list[NamedDays]:
    """In the query's order. A date without a year stands for that date in each of `years`."""
    if text.isascii() and not _FIGURE.search(text) and _MONTH_NAMES.isdisjoint(_WORD.findall(text.lower())):
        return []
    found = []
    for form in _FORMS:
        for match in re.finditer(form, text, re.IGNORECASE):
            if _is_look_alike(match):
                continue
            parts = match.groupdict()
            start = match.end("cue") + 1 if parts.get("cue") else match.start()
            found.append(NamedDays(start, match.end(), list(_meanings(parts, years, today))))
            text = text[:start] + "|" * (match.end() - start) + text[match.end() :]
    return sorted((each for each in found if each.meanings), key=lambda each: each.start)


def _meanings(parts: dict[str, str], years: Sequence[int], today: date) -> Iterator[tuple[date, date]]:
    if parts.get("year"):
        # A later year is no date.
        if int(parts["year"]) > max([today.year, *years]):
            return
        years = [int(parts["year"])]
    month = _month_number(parts.get("month"))
    for year in years:
        # It may be shaped like a date and not be on the calendar.
        with suppress(ValueError, OverflowError):
            if month is None:
                yield date(year, 1, 1), date(year + 1, 1, 1)
            elif not parts.get("day"):
                yield date(year, month, 1), date(year + month // 12, month % 12 + 1, 1)
            else:
                day = date(year, month, int(parts["day"]))
                yield day, day + timedelta(1)


def _is_look_alike(match: re.Match[str]) -> bool:
    parts = match.groupdict()
    month = parts.get("month") or ""
    cue = (parts.get("cue") or "").lower()
    before = match.string[max(0, match.start() - 12) : match.start()].lower()
    if not month or parts.get("year") or parts.get("ordinal"):
        return False
    if cue in ("from", "of", "between") and month.lower() in _PEOPLE:
        is_range = match.string.startswith(" until ", match.end())
        return not (is_range or re.search(r"(?:end|start|beginning|middle|week|weekend|month|half|as) $", before))
    is_capitalised = month.istitle() and match.start("month") > 0
    ends_clause = _AFTER_A_MONTH.match(match.string, match.end("month"))
    return month.lower() in _AMBIGUOUS and not (is_capitalised or ends_clause)


def _month_number(month: str | None) -> int | None:
    if month is None:
        return None
    if month.isdigit():
        return int(month)
    return next(number for number, names in enumerate(_MONTHS, 1) if re.fullmatch(names, month, re.IGNORECASE))

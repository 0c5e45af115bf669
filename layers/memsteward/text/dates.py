"""The periods that a query names, such as "3 June 2023", "2023年6月" or "last week", in the caller's time zone.

A period favours what is from that time, and excludes nothing.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import zip_longest
from typing import NamedTuple
from zoneinfo import ZoneInfo

from memsteward.text.calendar_dates import NamedDays, calendar_dates
from memsteward.text.normal_form import normalised
from memsteward.text.relative_dates import relative_dates

_MOST_PERIODS = 40
_SINCE = re.compile(
    r"\b(?:since|seit|sinds|depuis|desde|с)(?: (?:the|last|early|late|mid|dem|der|le|la|el))?[ -]$", re.I
)
_RANGE_OPENS = re.compile(r"\b(?:between|from)(?: the)? $", re.IGNORECASE)
_RANGE_GOES_ON = re.compile(r",? (?:and|to|until|till|through)(?: the)? ", re.IGNORECASE)
_BARE_RANGE = re.compile(r"\b((?:between|from) \w+) (?:and|to|through) ", re.IGNORECASE)


class Period(NamedTuple):
    """Epoch seconds; `end` is the first that is outside."""

    start: float
    end: float


def named_periods(query: str, now: float, years: Sequence[int], timezone: str | None = None) -> list[Period]:
    """A date without a year stands for that date in each of `years`, and a later year is no date."""
    # A month alone needs a cue, so "from May to June" becomes "from May until June".
    text = _BARE_RANGE.sub(lambda match: f"{match[1]} until ", normalised(query))
    zone = ZoneInfo(timezone) if timezone else UTC
    today = datetime.fromtimestamp(now, zone).date()
    # Beside a date, "last week" counts from that date and not from today.
    named = calendar_dates(text, years, today) or relative_dates(text, today)
    days = list(dict.fromkeys(_spans(text, named, today)))[:_MOST_PERIODS]
    return [Period(*(datetime.combine(day, time(), zone).timestamp() for day in span)) for span in days]


def _spans(text: str, named: Sequence[NamedDays], today: date) -> Iterator[tuple[date, date]]:
    """The days themselves, or after "since" and "between" the time that they bound."""
    ends_a_range = False
    for this, following in zip_longest(named, named[1:]):
        before = text[max(0, this.start - 20) : this.start]
        if ends_a_range:
            ends_a_range = False
        elif _SINCE.search(before):
            begun = [first for first, _ in this.meanings if first <= today]
            if begun:
                yield max(begun), today + timedelta(1)
        elif following and _RANGE_OPENS.search(before) and _RANGE_GOES_ON.fullmatch(text, this.end, following.start):
            ends_a_range = True
            yield from _ranges(this, following)
        else:
            yield from this.meanings


def _ranges(opening: NamedDays, closing: NamedDays) -> Iterator[tuple[date, date]]:
    """Where one end has no year, the shortest range is meant."""
    spans = [(first, after) for first, _ in opening.meanings for _, after in closing.meanings if first < after]
    shortest = min((after - first for first, after in spans), default=timedelta())
    return ((first, after) for first, after in spans if after - first <= shortest + timedelta(1))

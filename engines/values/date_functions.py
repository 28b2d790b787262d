"""The functions with which rule files make dates. None stands for a phrase that is no date."""

from datetime import date
from functools import lru_cache

from sluport.engines.values.dates import (
    LENGTHS,
    TODAY,
    Between,
    Cycle,
    Dates,
    Easter,
    Fields,
    Relative,
    Shifted,
    Step,
    Within,
)
from sluport.engines.values.quantities import UNITS, Duration, lasting


def on(year: int = 0, month: int = 0, day: int = 0, weekday: int = 0) -> Fields | None:
    # In a leap year, unless one is named.
    date(year or 2000, month or 1, day or 1)
    return Fields(year, month, day, weekday) if 0 <= weekday <= 7 else None


@lru_cache(2**10, typed=True)
def both(first: Fields, second: Fields) -> Fields | None:
    pairs = list(zip(first, second, strict=True))
    return None if any(map(all, pairs)) else on(*map(sum, pairs))


def easter(days: int = 0) -> Dates:
    """Easter Sunday, or a day that many days from it."""
    return Shifted(Easter(), lasting(days, UNITS["day"])) if days else Easter()


@lru_cache(100)
def short_year(digits: int) -> Fields:
    return Fields(year=digits + (2000 if digits < 50 else 1900))


def compact_date(digits: int) -> Fields | None:
    """A date from digits with no separator, such as 20161016."""
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    return on(year, month, day) if 1900 <= year < 2100 and month and day else None


def recurring(day: Fields) -> Fields | None:
    return None if day.year else day


def within(inner: Dates, outer: Dates, position: int = 0) -> Within | None:
    """None for a month in a week, so that "the last week of July" is not July of last week."""
    is_month = isinstance(inner, Fields) and inner.month and not inner.day
    in_less = isinstance(outer, Relative) and LENGTHS[outer.cycle.name].months < 3
    return None if is_month and in_less else Within(inner, outer, position)


def in_year(numbered: Within, year: Dates) -> Within:
    """Week 10, or the third quarter, of one year."""
    return Within(numbered.inner, year, numbered.position)


def between(first: Dates, last: Dates) -> Between | None:
    """The range, unless just one end is a bare year: "nov-2025" and "2025-4" are months."""
    ends = [
        end for end in (first, last) if isinstance(end, Fields) and not (end.year and end.month)
    ]
    return None if len({bool(end.year) for end in ends}) > 1 else Between(first, last)


def relative(kind: Cycle | str, steps: int) -> Relative:
    return Relative(Cycle(kind) if isinstance(kind, str) else kind, steps)


def shift(origin: Dates, by: Duration) -> Dates | None:
    if by.seconds or not by.length:
        return None
    if isinstance(origin, Relative) and origin.cycle == TODAY.cycle and not by.months:
        return Relative(origin.cycle, origin.steps + by.days)
    return Shifted(origin, by)


def away(kind: Cycle, by: Duration) -> Relative | None:
    """The week that lies some whole weeks off, or likewise the month or the year."""
    one = LENGTHS[kind.name]
    if by.grain != one.length or by.seconds:
        return None
    steps, rest = divmod(by.months or by.days, one.months or one.days)
    return None if rest else Relative(kind, steps)


def upcoming(kind: Cycle) -> Dates:
    """The coming week is the next, but the coming weekend may be this week's."""
    return Step(kind, 1) if kind.name == "weekend" else Relative(kind, 1)


def beside(kind: Cycle, other: Relative, steps: int) -> Relative | None:
    """The week after next week, and the like."""
    return Relative(kind, other.steps + steps) if kind == other.cycle else None


def around(by: Duration) -> Dates | None:
    """Where a weekday lies that is said with a distance: in that week, or on that very day."""
    return away(Cycle("week"), by) or shift(TODAY, by)


def from_today(length: Duration) -> Between | None:
    last = shift(TODAY, length)
    return Between(TODAY, last) if last else None


def coming(length: Duration) -> Between | None:
    """The days that a duration covers after today or, if it points back, before today."""
    far = shift(TODAY, length)
    if far is None or length.length <= UNITS["day"].length:
        return None
    if min(length.months, length.days) < 0:
        return Between(far, relative("day", -1))
    return Between(relative("day", 1), far)

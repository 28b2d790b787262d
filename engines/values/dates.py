"""Days and stretches of days as they are said, and where they fall once today is known.

`find(today, start)` gives the first occurrence that ends on or after `start`; what does not recur,
such as tomorrow, ignores `start`. It raises `ValueError` where there is no such day.
`str` gives the symbolic value.
"""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple, Protocol, TypeGuard

from sluport.engines.values.quantities import UNITS, Duration, back, lasting

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
ONE_DAY = timedelta(days=1)
# The first and the last weekday of each.
_WEEKS = {"week": (1, 7), "weekend": (6, 7), "workweek": (1, 5)}
_LENGTHS = UNITS | dict.fromkeys(_WEEKS, UNITS["week"]) | {"semester": Duration(months=6)}
# A range of dates that began longer ago than this is taken for next year's.
_RECENTLY = timedelta(days=31)
_NEAR = Duration(months=3)


class Days(NamedTuple):
    first: date
    last: date


class Dates(Protocol):
    def find(self, today: date, start: date) -> Days: ...


class Fields(NamedTuple):
    """A calendar date with gaps, which are 0. Weekdays count from 1, for Monday."""

    year: int = 0
    month: int = 0
    day: int = 0
    weekday: int = 0

    def find(self, today: date, start: date) -> Days:
        if not (self.year or self.month or self.day):
            day = start + ONE_DAY * ((self.weekday - start.isoweekday()) % 7)
            return Days(day, day)
        if not (self.month or self.day):
            return Days(date(self.year, 1, 1), date(self.year, 12, 31))
        if self.year or (self.month and self.weekday):
            # A weekday picks between this year and the next. Further off, it is more likely a slip.
            start, reach = date(self.year or start.year, 1, 1), 12 if self.year else 24
        else:
            # Likewise, "Tuesday the 25th" is in this month if it fits, though it may be past.
            start, reach = start.replace(day=1) if self.weekday else start, 12 * 9
        for months in range(start.month - 1, start.month - 1 + reach):
            year, month = start.year + months // 12, months % 12 + 1
            if self.month in (0, month) and self.day <= (length := monthrange(year, month)[1]):
                days = Days(date(year, month, self.day or 1), date(year, month, self.day or length))
                if days.last >= start and self.weekday in (0, days.first.isoweekday()):
                    return days
        raise ValueError(self)

    def __str__(self) -> str:
        parts = [str(self.year or "XXXX"), f"{self.month or 'XX':0>2}", f"{self.day:02}"]
        named = "-".join(parts[: 3 if self.day else 2 if self.month else 1 if self.year else 0])
        return f"{WEEKDAYS[self.weekday - 1]} {named}".strip() if self.weekday else named


@dataclass(frozen=True, slots=True)
class Cycle:
    """Any day, week, weekend, workweek, month, quarter, semester or year."""

    name: str

    def find(self, today: date, start: date) -> Days:
        if self.name == "day":
            return Days(start, start)
        if self.name in _WEEKS:
            ends = _WEEKS[self.name]
            weeks = start.isoweekday() > ends[1]
            return Days(*(start + ONE_DAY * (7 * weeks + end - start.isoweekday()) for end in ends))
        length = _LENGTHS[self.name]
        first = date(start.year, start.month - (start.month - 1) % length.months, 1)
        return Days(first, moved(first, length) - ONE_DAY)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Relative:
    """This week, or the one `steps` on."""

    cycle: Cycle
    steps: int

    def find(self, today: date, start: date) -> Days:
        day = moved(today, lasting(self.steps, _LENGTHS[self.cycle.name]))
        monday = day - ONE_DAY * day.weekday()
        return self.cycle.find(today, monday if self.cycle.name in _WEEKS else day)

    def __str__(self) -> str:
        if self.cycle.name == "day":
            return "today" + Duration(days=self.steps).signed
        return f"{self.cycle}{self.steps:+}"


TODAY = Relative(Cycle("day"), 0)


@dataclass(frozen=True, slots=True)
class Easter:
    def find(self, today: date, start: date) -> Days:
        from dateutil.easter import easter as sunday

        day = next(day for year in (0, 1) if (day := sunday(start.year + year)) >= start)
        return Days(day, day)

    def __str__(self) -> str:
        return "easter"


@dataclass(frozen=True, slots=True)
class Shifted:
    origin: Dates
    by: Duration

    def find(self, today: date, start: date) -> Days:
        first, last = self.origin.find(today, moved(start, back(self.by)))
        return Days(moved(first, self.by), moved(last, self.by))

    def __str__(self) -> str:
        return f"{self.origin}{self.by.signed}"


@dataclass(frozen=True, slots=True)
class Within:
    """The `position`th Monday of March; -1 is the last, and 0 stands for the only one."""

    inner: Dates
    outer: Dates
    position: int = 0

    def find(self, today: date, start: date) -> Days:
        outer = self.outer.find(today, start)
        days = self._inside(today, outer)
        if days.last < start:
            return self._inside(today, self.outer.find(today, outer.last + ONE_DAY))
        return days

    def _inside(self, today: date, outer: Days) -> Days:
        year = outer.first.year
        if self.inner == Cycle("week") and outer == (date(year, 1, 1), date(year, 12, 31)):
            # A year's weeks are numbered as in ISO 8601.
            after = date.fromisocalendar(year + 1, 1, 1)
            outer = Days(date.fromisocalendar(year, 1, 1), after - ONE_DAY)
        series = _series(self.inner, today, outer.first)
        begun = takewhile(lambda days: days.first <= outer.last, series)
        whole = (days for days in begun if days.first >= outer.first and days.last <= outer.last)
        inside = list(islice(whole, self.position) if self.position > 0 else whole)
        if len(inside) < abs(self.position) or (not self.position and len(inside) != 1):
            raise ValueError(self)
        return inside[self.position - 1 if self.position > 0 else self.position]

    def __str__(self) -> str:
        return f"{self.inner}{f'#{self.position}' if self.position else ''} of {self.outer}"


@dataclass(frozen=True, slots=True)
class Step:
    """The `steps`th Friday after a day, or before it."""

    inner: Dates
    steps: int
    origin: Dates = TODAY

    def find(self, today: date, start: date) -> Days:
        origin = self.origin.find(today, start)
        if self.steps < 0:
            return _before(self.inner, today, origin.first, -self.steps)
        series = _series(self.inner, today, origin.last + ONE_DAY)
        later = (days for days in series if days.first > origin.last)
        for days in islice(later, self.steps - 1, None):
            return days
        raise ValueError(self)

    def __str__(self) -> str:
        if (self.steps, self.origin) == (1, TODAY):
            return str(self.inner)
        side = "after" if self.steps > 0 else "before"
        return f"{self.inner}#{abs(self.steps)} {side} {self.origin}"


@dataclass(frozen=True, slots=True)
class Apart:
    """A day that is not next to today. "El lunes que viene" is seldom how people say tomorrow."""

    inner: Dates

    def find(self, today: date, start: date) -> Days:
        days = self.inner.find(today, start)
        if abs(days.first - today) == ONE_DAY:
            raise ValueError(self)
        return days

    def __str__(self) -> str:
        return str(self.inner)


@dataclass(frozen=True, slots=True)
class Current:
    """This year's or the next, as in "this August" and "week 10"."""

    inner: Dates
    # Which it is when neither is near: the one that is gone, or the coming one.
    looks_back: bool = False

    def find(self, today: date, start: date) -> Days:
        upcoming = self.inner.find(today, today)
        # Week 1 may begin in December.
        if upcoming.last.year <= today.year or upcoming.first <= moved(today, _NEAR):
            return upcoming
        gone = _before(self.inner, today, today, 1)
        return gone if self.looks_back or moved(gone.last, _NEAR) >= today else upcoming

    def __str__(self) -> str:
        return f"this {self.inner}"


@dataclass(frozen=True, slots=True)
class Holding:
    """The week, or the weekend, in which a day lies."""

    cycle: Cycle
    day: Dates

    def find(self, today: date, start: date) -> Days:
        day = self.day.find(today, start).first
        days = self.cycle.find(today, day)
        if days.first > day:
            raise ValueError(self)
        return days

    def __str__(self) -> str:
        return f"{self.cycle} of {self.day}"


@dataclass(frozen=True, slots=True)
class Between:
    """A range of days. Each end takes missing fields from the other, as in "3 to 5 March"."""

    first: Dates
    last: Dates

    def find(self, today: date, start: date) -> Days:
        if isinstance(self.first, Fields) and _precision(self.first) < _precision(self.last):
            last = self.last.find(today, start)
            first = _before(self.first, today, last.first, 1)
        else:
            is_yearly = _precision(self.first) == _precision(self.last) == 2
            for since in (start - _RECENTLY, start) if is_yearly else (start,):
                first = self.first.find(today, since)
                last = following(self.last, today, first.first + ONE_DAY)
                if last.last >= start:
                    break
        if last.last < first.first:
            raise ValueError(self)
        return Days(first.first, last.last)

    def __str__(self) -> str:
        return f"{self.first}/{self.last}"


def moved(day: date, by: Duration) -> date:
    """The day plus a duration. A month after 31 January is the last day of February."""
    if by.months:
        year, month = divmod(day.year * 12 + day.month - 1 + by.months, 12)
        day = date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
    return day + ONE_DAY * by.days


def following(dates: Dates, today: date, start: date) -> Days:
    """As `find`, but a bare weekday too counts from `start`."""
    return (dates.inner if _is_upcoming(dates) else dates).find(today, start)


def _is_upcoming(dates: Dates) -> TypeGuard[Step]:
    return isinstance(dates, Step) and (dates.steps, dates.origin) == (1, TODAY)


def _precision(dates: Dates) -> int:
    if isinstance(dates, Fields):
        return 3 if dates.year else 2 if dates.month else 1
    return 0 if _is_upcoming(dates) else 3


def _series(dates: Dates, today: date, start: date) -> Iterator[Days]:
    while (days := dates.find(today, start)).last >= start:
        yield days
        start = days.last + ONE_DAY


def _before(dates: Dates, today: date, end: date, count: int) -> Days:
    # Weeks back are enough for a weekday, and years for a holiday.
    for reach in (7, 62, 400):
        series = _series(dates, today, end - ONE_DAY * reach * count)
        earlier = list(takewhile(lambda days: days.last < end, series))
        if len(earlier) >= count:
            return earlier[-count]
    raise ValueError(dates)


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
    in_less = isinstance(outer, Relative) and _LENGTHS[outer.cycle.name].months < 3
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
    one = _LENGTHS[kind.name]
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

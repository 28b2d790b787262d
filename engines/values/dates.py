"""Days and stretches of days as they are said, and where they fall once today is known.

`find(today, start)` gives the first occurrence that ends on or after `start`; what does not recur,
such as tomorrow, ignores `start`. It raises `ValueError` where there is no such day.
`str` gives the symbolic value.
"""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice, takewhile
from typing import NamedTuple, Protocol, TypeGuard

from sluport.engines.values.quantities import UNITS, Duration, back, lasting

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
ONE_DAY = timedelta(days=1)
# The first and the last weekday of each.
_WEEKS = {"week": (1, 7), "weekend": (6, 7), "workweek": (1, 5)}
LENGTHS = UNITS | dict.fromkeys(_WEEKS, UNITS["week"]) | {"semester": Duration(months=6)}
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
        length = LENGTHS[self.name]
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
        day = moved(today, lasting(self.steps, LENGTHS[self.cycle.name]))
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

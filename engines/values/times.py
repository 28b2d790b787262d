"""Times of day as they are said, alone or with a date, and where they fall once now is known."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from sluport.engines.values.dates import ONE_DAY, TODAY, Dates, following, moved
from sluport.engines.values.quantities import DAY, HOUR, MINUTE, Duration, Number

HALF_DAY = 12 * HOUR
_JUST_PAST = timedelta(hours=2)


class Part(NamedTuple):
    """A part of the day, in hours. A clock time said with it falls in the 12 hours from `since`."""

    start: int
    end: int
    since: int
    # Whether a time that has just passed may be the one meant, so that it has no value.
    lingers: bool = False


class Clock(NamedTuple):
    """A time of day. Twenty to four is hour 4 and offset -1200 seconds; midnight is hour 24."""

    hour: int
    offset: int = 0
    # Whether the half of the day is known, and whether it was written like 08 or 22.
    certain: bool = False
    by_24: bool = False

    @property
    def seconds(self) -> int:
        return self.hour * HOUR + self.offset

    @property
    def is_open(self) -> bool:
        """Whether it may also mean twelve hours later."""
        return not (self.certain or self.by_24) and 1 <= self.hour <= 11


class Moment(NamedTuple):
    """What a phrase says of one instant. `after` is its distance from now."""

    dates: Dates | None = None
    clock: Clock | None = None
    part: Part | None = None
    after: Duration | None = None

    def find(self, now: datetime, twelve_hours: bool, start: datetime | None = None) -> datetime:
        """The first reading that is not before `start`, which is now by default."""
        if self.after is not None:
            then = datetime.combine(moved(now.date(), self.after), now.time())
            then += timedelta(seconds=float(self.after.seconds))
            if self.dates and self.dates.find(now.date(), now.date()).first != then.date():
                raise ValueError(self)
            # "In three days" is not meant to the minute.
            return then.replace(minute=0, second=0) if self.after.grain >= DAY else then
        assert self.clock is not None
        seconds, is_open = self.clock.seconds, twelve_hours and self.clock.is_open
        earliest = start or now.replace(second=0)
        if self.dates is None:
            first = _at(earliest.date(), seconds % (HALF_DAY if is_open else DAY))
            is_just_past = first < earliest <= first + _JUST_PAST and first.hour < 6
            if is_just_past and self.part and self.part.lingers and not start:
                raise ValueError(self)
            step = timedelta(seconds=HALF_DAY if is_open else DAY)
            return next(then for steps in range(3) if (then := first + steps * step) >= earliest)
        today = now.date()
        days = (
            following(self.dates, today, start.date()) if start else self.dates.find(today, today)
        )
        then = _at(days.first, seconds)
        if self.part and self.part.end > 24 and seconds >= DAY + HOUR:
            # One o'clock "on Friday night" is Friday's to some people and Saturday's to others.
            if self.dates != TODAY:
                raise ValueError(self)
            return then - ONE_DAY if then - ONE_DAY >= earliest else then
        later = then + timedelta(seconds=HALF_DAY)
        return later if is_open and then < earliest <= later else then

    def time_of_day(self, now: datetime) -> int:
        if self.clock is not None:
            return self.clock.seconds % DAY
        then = self.find(now, twelve_hours=False)
        return then.hour * HOUR + then.minute * MINUTE + then.second

    def half_a_day_later(self) -> "Moment":
        """The other reading of an hour that came without its half of the day."""
        if self.clock is None or not self.clock.is_open:
            return self
        return self._replace(clock=Clock(self.clock.hour + 12, self.clock.offset, certain=True))

    def __str__(self) -> str:
        if self.clock is None:
            return "now" + (self.after.signed if self.after else "")
        days, seconds = divmod(self.clock.seconds, DAY)
        day = f"{self.dates}{Duration(days=days).signed} " if self.dates else ""
        return f"{day}T{write_time(seconds)}"


_SLOTS: dict[type, int] = {Clock: 1, Part: 2, Duration: 3}


class Stretch(NamedTuple):
    first: Moment
    last: Moment

    def find(self, now: datetime, twelve_hours: bool) -> tuple[datetime, datetime]:
        first = self.first.find(now, twelve_hours)
        # After a clock time, `until` has settled the half of the day.
        is_open = twelve_hours and self.first.clock is None
        last = self.last.find(now, is_open, start=first + timedelta(seconds=1))
        if last <= first:
            raise ValueError(self)
        if self.first.clock and self.first.clock.is_open and self.last.dates is None:
            # The ends move together: "3 to 5" is 15:00 to 17:00 once 03:00 has passed.
            half = timedelta(seconds=HALF_DAY)
            if self.last.clock and not self.last.clock.certain and last - first > half:
                last -= half
        return first, last

    def __str__(self) -> str:
        return f"{self.first}/{self.last}"


def alternatives(meaning: object) -> list[Moment | Stretch]:
    """What a translator may have taken it for: the other half of the day, or any hour of a part."""
    if isinstance(meaning, Moment):
        return [meaning.half_a_day_later()]
    if isinstance(meaning, Stretch) and meaning.last.clock and meaning.first.part:
        start, end, *_ = meaning.first.part
        hours = [Moment(meaning.first.dates, Clock(h, certain=True)) for h in range(end + 1)]
        if (meaning.first.clock, meaning.last.clock) == (hours[start].clock, hours[end].clock):
            return [Stretch(hours[h], hours[h + 1]) for h in range(start, end)]
    return []


def write_time(seconds: int) -> str:
    minutes, second = divmod(seconds, MINUTE)
    return "{:02}:{:02}".format(*divmod(minutes, 60)) + (f":{second:02}" if second else "")


def write_datetime(then: datetime) -> str:
    return then.isoformat(timespec="seconds" if then.second else "minutes")


def _at(day: date, seconds: int) -> datetime:
    return datetime.combine(day, time()) + timedelta(seconds=seconds)


@lru_cache(2**8, typed=True)
def hour(said: int | str, certain: bool = False) -> Clock | None:
    """An hour from a number, or from its digits as they were written."""
    if len(str(said)) > 2 or not 0 <= int(said) <= 24:
        return None
    is_late = int(said) > 12
    return Clock(int(said), 0, certain or is_late, is_late or str(said).startswith("0"))


def by_24(clock: Clock) -> Clock:
    """A time on the 24-hour clock, unless a part of the day comes with it."""
    return clock._replace(by_24=True)


@lru_cache(2**8, typed=True)
def compact(said: int | str) -> Clock | None:
    """A clock time from digits with no separator, such as 1030."""
    hours, minutes = str(said)[:-2], int(str(said)[-2:])
    clock = hour(hours) if hours and minutes < 60 else None
    return past(clock, minutes) if clock else None


def past(clock: Clock, minutes: Number, seconds: int = 0) -> Clock | None:
    return None if clock.offset else clock._replace(offset=int(minutes * MINUTE) + seconds)


def meridiem(clock: Clock, since: int) -> Clock | None:
    """The clock with am or pm applied to its named hour: ten to 12 pm is 11:50."""
    hours = since + clock.hour % 12
    if clock.certain and clock.hour % 24 != hours:
        return None
    return Clock(hours, clock.offset, certain=True)


def during(clock: Clock, part: Part) -> Clock | None:
    since = part.since * HOUR
    seconds = since + (clock.seconds - since) % HALF_DAY
    if clock.certain and (seconds - clock.seconds) % DAY:
        return None
    return Clock(clock.hour + (seconds - clock.seconds) // HOUR, clock.offset, certain=True)


def at(*pieces: Dates | Clock | Part | Duration | Moment) -> Moment | None:
    """One moment from a date, a clock time, a part of the day and a distance from now."""
    said: list[Any] = [None, None, None, None]
    for piece in pieces:
        if isinstance(piece, Moment):
            for slot, value in enumerate(piece):
                if value is not None:
                    if said[slot] is not None:
                        return None
                    said[slot] = value
        elif said[slot := _SLOTS.get(type(piece), 0)] is None:
            said[slot] = piece
        else:
            return None
    dates, clock, part, after = said
    if clock and part and (clock := during(clock, part)) is None:
        return None
    return None if after and (clock or part) else Moment(dates, clock, part, after)


def later(moment: Moment, by: Duration) -> Moment | None:
    if moment.clock is None or by.months or by.days:
        return None
    offset = moment.clock.offset + int(by.seconds)
    return moment._replace(clock=moment.clock._replace(offset=offset), part=None)


def instant(moment: Moment) -> Moment | None:
    return moment if moment.clock or moment.after else None


def undated(moment: Moment) -> Moment | None:
    """The moment, if it is a time of day and no more."""
    is_near = moment.after is not None and moment.after.length < DAY
    return moment if (moment.clock or is_near) and moment.dates in (None, TODAY) else None


def day_of(moment: Moment) -> Dates | None:
    """The date of "Friday evening"; a clock time makes it more than a date."""
    return moment.dates if moment.part and not moment.clock else None


def all_of(moment: Moment) -> Stretch | None:
    """The stretch of "Friday evening"."""
    if moment.part is None or moment.clock:
        return None
    first, last = (Clock(hours, certain=True) for hours in moment.part[:2])
    return Stretch(Moment(moment.dates, first, moment.part), Moment(clock=last))


def until(first: Moment, last: Moment, shared: Moment | None = None) -> Stretch | None:
    """A range of times. Each end takes missing fields from the other: "3 to 5 pm tomorrow"."""
    if shared is not None:
        dated, ended = at(first, shared), at(last, Moment(part=shared.part))
        return until(dated, ended) if dated and ended and not shared.clock else None
    if not (instant(first) and instant(last)):
        return None
    if last.dates and not first.dates and first.clock:
        first, last = first._replace(dates=last.dates), last._replace(dates=None)
    if first.clock and last.clock and last.dates is None:
        gap = last.clock.seconds - first.clock.seconds
        if first.clock.is_open and last.clock.certain:
            # "9 to 22" counts on the 24-hour clock; "9 to 10 pm" does not.
            hours = first.clock.hour + (12 if gap > HALF_DAY and not last.clock.by_24 else 0)
            first = first._replace(clock=Clock(hours, first.clock.offset, certain=True))
        elif -HALF_DAY < gap <= 0:
            last = last.half_a_day_later()
    return Stretch(first, last)


def lasts(first: Moment, length: Duration) -> Stretch | None:
    """The range of "from 2 pm for two hours"."""
    if first.clock is None or not 0 < length.length < (HALF_DAY if first.clock.is_open else DAY):
        return None
    return Stretch(
        first, Moment(clock=first.clock._replace(offset=first.clock.offset + int(length.length)))
    )


def from_now(length: Duration) -> Stretch | None:
    """The next two hours or, if the duration points back, the last."""
    if length.grain >= DAY or not length.seconds:
        return None
    ends = Moment(after=Duration()), Moment(after=length)
    return Stretch(*ends) if length.seconds > 0 else Stretch(*reversed(ends))


def hours_of(stretch: Stretch) -> Stretch | None:
    return stretch if undated(stretch.first) and undated(stretch.last) else None

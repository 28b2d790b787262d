"""Numbers, sums of money and durations: how they combine, and how they are written."""

from fractions import Fraction
from typing import NamedTuple

Number = int | Fraction
MINUTE, HOUR, DAY = 60, 3_600, 86_400
_YEAR = 365 * DAY
_DECIMALS = 12


class Money(NamedTuple):
    amount: Number
    currency: str

    def __str__(self) -> str:
        return f"{write_number(self.amount)} {self.currency}"


class Duration(NamedTuple):
    """Months, days and seconds stay apart, as they move a date differently."""

    months: int = 0
    days: int = 0
    seconds: Number = 0
    # The length in seconds of the smallest unit that was named.
    grain: Number = 0

    @property
    def length(self) -> Number:
        """The length in seconds, with 365 days to a year and 30 to any other month."""
        years, months = divmod(abs(self.months), 12)
        # What is left of "3.5 years" is a part of a year, and no count of months.
        month = _YEAR // 12 if years and self.grain == _YEAR else 30 * DAY
        rest = abs(self.days) * DAY + max(self.seconds, -self.seconds)
        return years * _YEAR + months * month + rest

    @property
    def signed(self) -> str:
        """The duration with its sign, as symbolic values write it: a month stays a month."""
        sign = "-" if min(self.months, self.days, self.seconds) < 0 else "+"
        rest = self._replace(months=0)
        if not self.months:
            return f"{sign}{rest}" if rest.length else ""
        return f"{sign}P{abs(self.months)}M{str(rest)[1:] if rest.length else ''}"

    def __str__(self) -> str:
        days, rest = divmod(self.length, DAY)
        hours, rest = divmod(rest, HOUR)
        parts = zip((hours, *divmod(rest, MINUTE)), "HMS", strict=True)
        time = "".join(f"{write_number(count)}{letter}" for count, letter in parts if count)
        if not days:
            return f"PT{time or '0S'}"
        return f"P{days}DT{time}" if time else f"P{days}D"


UNITS = {
    "second": Duration(seconds=1),
    "minute": Duration(seconds=MINUTE),
    "hour": Duration(seconds=HOUR),
    "day": Duration(days=1),
    "week": Duration(days=7),
    "month": Duration(months=1),
    "quarter": Duration(months=3),
    "year": Duration(months=12),
}


def write_number(number: Number) -> str:
    whole, part = divmod(round(abs(number) * 10**_DECIMALS), 10**_DECIMALS)
    sign = "-" if number < 0 and (whole or part) else ""
    return f"{sign}{whole}.{part:0{_DECIMALS}d}".rstrip("0").removesuffix(".")


def plus(round_number: Number, rest: Number) -> Number | None:
    """The sum, if `rest` fits in the zeros: twenty and one, but not twenty and ten."""
    fits = round_number >= 20 and rest >= 1 and round_number % 10 ** len(str(int(rest))) == 0
    return round_number + rest if fits else None


def adjoining(round_number: Number, rest: Number) -> Number | None:
    """As `plus`, if no place is skipped. In many languages, "two thousand three" is 2,300."""
    return plus(round_number, rest) if round_number % 10 ** (len(str(int(rest))) + 1) else None


def tens(number: int) -> int | None:
    return None if number % 10 else number


def mixed(whole: int, part: Number) -> Number | None:
    """Three and two fifths; but "thirty and five halves" are 35 halves."""
    return whole + part if part < 1 else None


def ratio(count: int, parts: int) -> Number | None:
    """So many fifths or the like, unless the two make an ordinal, as "twenty fifth" does."""
    return None if plus(count, parts) or parts > 10**_DECIMALS else Fraction(count, parts)


def times(count: Number, scale: int) -> Number | None:
    """The product, if `count` is the smaller: two hundred thousand, but not 5,000 hundred."""
    return count * scale if 0 < count < scale else None


def decimal(whole: int, decimals: str) -> Number:
    return Fraction(f"{whole}.{decimals}")


def join(*digits: int | str) -> str | None:
    joined = "".join(map(str, digits))
    return joined if len(joined) <= _DECIMALS else None


def money(amount: Number, currency: str) -> Money:
    return Money(amount, currency)


def with_cents(whole: Money, cents: int) -> Money | None:
    if whole.amount % 1 or whole.amount < 0:
        return None
    return Money(whole.amount + Fraction(cents, 100), whole.currency)


def unit(name: str) -> Duration:
    return UNITS[name]


def lasting(count: Number, one: Duration) -> Duration:
    months, part_of_month = divmod(count * one.months, 1)
    days, part_of_day = divmod(count * one.days + 30 * part_of_month, 1)
    seconds = count * one.seconds + DAY * part_of_day
    return Duration(int(months), int(days), seconds, one.length)


def longer(first: Duration, second: Duration) -> Duration | None:
    """Both together, if the second is in smaller units and the first is whole."""
    if second.grain >= first.grain or (not first.months and first.length % first.grain):
        return None
    months, days = first.months + second.months, first.days + second.days
    return Duration(months, days, first.seconds + second.seconds, second.grain)


def trailing(first: Duration, count: int) -> Duration | None:
    """The duration plus a bare number, which is minutes after hours, and seconds after minutes."""
    smaller = {HOUR: "minute", MINUTE: "second"}.get(int(first.grain))
    return longer(first, lasting(count, UNITS[smaller])) if smaller else None


def back(duration: Duration) -> Duration:
    return Duration(-duration.months, -duration.days, -duration.seconds, duration.grain)

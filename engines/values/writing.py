"""Writing values. CLDR's formats propose the words, and the grammar keeps those that read back."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain, islice, product

from babel import Locale
from babel.dates import format_date, format_skeleton, format_time, format_timedelta
from babel.numbers import format_currency, format_decimal
from babel.units import format_unit

from sluport.engines.values.cldr import Cldr
from sluport.engines.values.kinds import EMBEDDED_KINDS
from sluport.engines.values.rules import Numeral, Rules

_CLOCK = re.compile(r"T?(\d\d):(\d\d)")
_DAY = re.compile(r"(?:([a-z]+day) )?(\d{4}|XXXX)-(\d\d|XX)-(\d\d)")
_YEAR = re.compile(r"(\d{4})-01-01/\1-12-31")
_MOMENT = re.compile(r"(.+?) ?T(\d\d:\d\d)")
_OFFSET = re.compile(r"(?:today|now)([+-])(P.+)")
_LENGTH = re.compile(r"P(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
_AMOUNT = re.compile(r"(-?[\d.]+)(?: ([A-Z]{3}))?")
_SECONDS = {"month": 30 * 86_400, "week": 604_800, "day": 86_400, "hour": 3600, "minute": 60}
_SECONDS["second"] = 1
_LEAP_YEAR = 2000
# Of the ways to spell a phrase's numbers, so many are tried.
_MOST_SPELLINGS = 64


class Writer:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._cldr = Cldr(rules.language)
        self._locale = self._cldr.locale or Locale("root")
        self.write = lru_cache(2**14)(self._write)
        self.respell = lru_cache(2**14)(self._respell)

    def _write(self, value: str, kind: str) -> Sequence[str]:
        """Phrases, in digits, that have the value with no reference time; the usual first."""
        # CLDR sets numbers off with spaces that nobody types.
        proposed = dict.fromkeys(" ".join(each.split()) for each in self._propose(value, kind))
        return [each for each in proposed if self._rules.read(each, kind) == value]

    def _respell(self, phrase: str, kind: str) -> Sequence[str]:
        """The phrase with its digits as words or, if it has none, with its numbers as digits."""
        value = self._rules.read(phrase, kind)
        numerals = [n for n in self._rules.numerals(phrase) if n.number % 1 == 0 <= n.number]
        typed = [n for n in numerals if phrase[n.start].isdecimal()]
        if value is None or not numerals:
            return []
        if typed and kind == "time" and (clock := _CLOCK.fullmatch(value)):
            proposed = self._spoken_clocks(int(clock[1]), int(clock[2]))
        else:
            numerals = typed or numerals
            ways = product(*(self._spellings(numeral, bool(typed)) for numeral in numerals))
            proposed = (_with(phrase, numerals, way) for way in islice(ways, _MOST_SPELLINGS))
        return list(islice((each for each in proposed if self._rules.read(each, kind) == value), 3))

    def _spellings(self, numeral: Numeral, in_words: bool) -> list[str]:
        number = int(numeral.number)
        if not in_words:
            endings = [*self._plain_words("ordinal_ending")[:1], "."] if numeral.ordinal else []
            return [f"{number}{ending}" for ending in ("", *endings)]
        orders = (numeral.ordinal, not numeral.ordinal)
        return [
            w for each in orders for w in list(self._rules.spellings(number, each).values())[:2]
        ]

    def _spoken_clocks(self, hour: int, minute: int) -> Iterator[str]:
        hours = self._spellings(Numeral(0, 0, hour, ordinal=False), in_words=True)
        minutes = list(self._rules.spellings(minute).values())[:1] if minute else [""]
        units = self._plain_words("oclock")[:1]
        links = self._plain_words("and_minutes")[:1] if minute else []
        # French says "sept heures vingt", and Italian "sette e venti".
        between = [*(unit for unit in units if len(unit) > 1 and self._is_hour(unit)), *links, ""]
        for middle, said, after in product(between, hours, minutes):
            yield " ".join(filter(None, (said, middle, after)))

    def _is_hour(self, word: str) -> bool:
        return self._rules.read(f"2 {word}", "duration") == "PT2H"

    def _plain_words(self, name: str) -> list[str]:
        """The first forms of a class of the grammar's words, as its files spell them."""
        choices = "|".join(self._rules.grammar.words.get(name, ())).split("|")
        forms = (re.sub(r"(?<=\w)\[(\w+)\]", r"\1", choice) for choice in choices)
        return [form for form in forms if form.isalpha()]

    def _propose(self, value: str, kind: str) -> Iterator[str]:
        if kind in EMBEDDED_KINDS:
            return
        yield from self._named.get((value, kind), ())
        if year := _YEAR.fullmatch(value):
            yield year[1]
        elif "/" in value:
            ends = (
                self.write(end.lstrip("T"), kind.removesuffix("_range"))[:1]
                for end in value.split("/")
            )
            yield from map(" - ".join, product(*ends))
        elif clock := _CLOCK.fullmatch(value):
            yield from self._clocks(time(int(clock[1]), int(clock[2])))
        elif day := _DAY.fullmatch(value):
            yield from self._days(*day.groups())
        elif moment := _MOMENT.fullmatch(value):
            days, clocks = self.write(moment[1], "date")[:1], self.write(moment[2], "time")[:1]
            yield from map(" ".join, product(days, clocks))
        elif offset := _OFFSET.fullmatch(value):
            yield from self._offsets(-1 if offset[1] == "-" else 1, offset[2])
        elif counts := _counts(value):
            units = (
                format_unit(n, f"duration-{u}", locale=self._locale) for u, n in counts.items()
            )
            yield " ".join(units)
        elif amount := _AMOUNT.fullmatch(value):
            yield from self._amounts(Decimal(amount[1]), amount[2], kind)

    def _clocks(self, clock: time) -> Iterator[str]:
        hour, minute = clock.hour, f"{clock.minute:02}"
        yield f"{hour}:{minute}"
        yield format_time(clock, "short", locale=self._locale)
        yield from (f"{hour}{sign}{minute}" for sign in (".", "h", " h "))
        if not clock.minute:
            yield from (f"{hour}{sign}" for sign in ("", "h", " h"))
        yield format_time(clock, "h:mma" if clock.minute else "ha", locale=self._locale).lower()

    def _days(self, weekday: str | None, year: str, month: str, day: str) -> Iterator[str]:
        if weekday:
            days = self.write(f"{year}-{month}-{day}", "date")[:1]
            yield from map(" ".join, product(self.write(weekday, "date")[:1], days))
        elif month == "XX":
            yield from (f"{int(day)}{ending}" for ending in ("", "."))
        else:
            when = date(_LEAP_YEAR if year == "XXXX" else int(year), int(month), int(day))
            if year != "XXXX":
                yield format_date(when, "long", self._locale)
            for skeleton in ("MMMMd", "Md") if year == "XXXX" else ("yMd",):
                yield format_skeleton(skeleton, when, locale=self._locale)

    def _offsets(self, sign: int, length: str) -> Iterator[str]:
        counts = _counts(length)
        if len(counts) == 1:
            [(unit, count)] = counts.items()
            yield format_timedelta(
                timedelta(seconds=sign * count * _SECONDS[unit]),
                granularity=unit,  # type: ignore[arg-type]
                threshold=float("inf"),
                add_direction=True,
                locale=self._locale,
            )

    def _amounts(self, amount: Decimal, currency: str | None, kind: str) -> Iterator[str]:
        if currency:
            whole = amount == int(amount)
            yield format_currency(
                amount, currency, "0" if whole else None, self._locale, not whole, "name"
            )
            yield format_currency(amount, currency, locale=self._locale)
        elif kind == "ordinal":
            yield from islice(self._rules.spellings(int(amount), ordinal=True).values(), 1)
            yield f"{amount}."
        else:
            yield format_decimal(amount, "0.############", self._locale)

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[str]]:
        """By value and kind: CLDR's names, such as "Monday", "next week" and "today evening"."""
        locale, rules = self._locale, self._rules.grammar.rules
        # The grammar has such words as "stasera", which CLDR lacks.
        patterns = " ".join(chain(*(rules.get(name, ()) for name in ("part", "part_piece"))))
        periods = re.findall(r"(?<![$\w{])[^\W\d_]{2,}", patterns)
        for context in locale.day_periods.values():
            periods += [name for key, name in context["wide"].items() if key not in ("am", "pm")]
        periods = list(dict.fromkeys(periods))
        days = self._cldr.relative_names("day").values()
        others = chain(
            locale.days["format"]["wide"].values(),
            *(self._cldr.relative_names(field).values() for field in _RELATIVE_FIELDS),
            locale.months["stand-alone"]["wide"].values(),
        )
        named: dict[tuple[str, str], list[str]] = {}
        for names, kinds in (
            ([*days, *others], ("date", "date_range")),
            (
                [*periods, *map(" ".join, product(days, periods))],
                ("time_range", "datetime_range"),
            ),
        ):
            for name, kind in product(names, kinds):
                if value := self._rules.read(name, kind):
                    named.setdefault((value, kind), []).append(name)
        return named


_RELATIVE_FIELDS = ("week", "month", "year", "mon", "tue", "wed", "thu", "fri", "sat", "sun")


def _counts(length: str) -> dict[str, int]:
    """The units of a duration in ISO 8601."""
    if not (match := _LENGTH.fullmatch(length)):
        return {}
    units = ("month", "day", "hour", "minute", "second")
    return {unit: int(count) for unit, count in zip(units, match.groups(), strict=True) if count}


def _with(phrase: str, numerals: Sequence[Numeral], spellings: Sequence[str]) -> str:
    for numeral, words in reversed(list(zip(numerals, spellings, strict=True))):
        # The stop of "3. Mai" goes with the digits.
        rest = phrase[numeral.end :]
        is_spelt = words[0].isalpha() and rest.startswith(". ")
        phrase = phrase[: numeral.start] + words + rest[is_spelt:]
    return phrase

"""The rules that CLDR gives a language for free: names of months, units and so on, and formats."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.core import get_global
from unicode_rbnf.engine import RbnfSpecialRule

from sluport.engines.values.actions import compile_action
from sluport.engines.values.atoms import key
from sluport.engines.values.chart import Production, Symbol
from sluport.engines.values.quantities import UNITS
from sluport.engines.values.spellout import spellout_for

_CYCLES = ("week", "month", "quarter", "year")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_FIELD = re.compile(r"'([^']*)'|([a-zA-Z])\2*|[^a-zA-Z']+")
_DATE_FIELDS = {"d": "day", "M": "month", "L": "month", "y": "year", "E": "weekday", "c": "weekday"}
# A rule in the making: its words and categories, and its action.
_Rule = tuple[Iterable[Symbol], str]


class Cldr:
    def __init__(self, language: str) -> None:
        """`language` is any tag, such as fr, fr-BE or zh_hant; CLDR need not know it."""
        self.locale = _locale(language)
        self.spellout = spellout_for(str(self.locale or language.lower()))
        # Babel's functions only format. Its tables of units and relative dates have no accessor.
        self._data: Mapping[str, Any] = self.locale._data if self.locale else {}
        symbols = self.locale.number_symbols["latn"] if self.locale else {}
        self.decimal_sign: str | None = symbols.get("decimal")

    def productions(self, category: str) -> Iterator[Production]:
        derive = getattr(self, f"_{category}_rules", None)
        for symbols, source in dict.fromkeys(derive()) if derive and self.locale else ():
            body = tuple(symbol for symbol in symbols if symbol != {""})
            if body and all(body):
                categories = sum(isinstance(symbol, str) for symbol in body)
                yield Production(category, body, *compile_action(source, categories))

    def fixed_phrases(self) -> Iterator[str]:
        """ "Now", "tomorrow", "next week" and the like, with their accents."""
        for field in ("second", "day", *_CYCLES) if self.locale else ():
            yield from self.relative_names(field).values()

    def _names(self, table: str) -> Iterator[tuple[Any, str]]:
        for context in self._data[table].values():
            for width in ("wide", "abbreviated"):
                yield from context.get(width, {}).items()

    def relative_names(self, field: str) -> dict[int, str]:
        names = self._data["date_fields"].get(field, {}).get("relative", {})
        return {int(steps): name for steps, name in names.items()}

    def _relatives(self, field: str) -> Iterator[tuple[int, tuple[Symbol, ...]]]:
        return ((steps, _words(name)) for steps, name in self.relative_names(field).items())

    def _month_rules(self) -> Iterator[_Rule]:
        # Hebrew writes its "in" as the month's first letter.
        prefixes = ["", *re.findall(r"([^\0-\x7f\s]+)MMM", str(self._data["date_formats"]["long"]))]
        for month, name in self._names("months"):
            # Where months go by number, as 3月 does, the number may be spelt.
            if numbered := re.fullmatch(r"\d+(\D+)", name):
                yield ("month_number", *_words(numbered[1])), "$1"
            elif not name.isdecimal():
                yield _words(*(prefix + name for prefix in prefixes)), f"on(month={month})"

    def _weekday_rules(self) -> Iterator[_Rule]:
        return ((_words(name), f"on(weekday={day + 1})") for day, name in self._names("days"))

    def _date_word_rules(self) -> Iterator[_Rule]:
        for steps, words in self._relatives("day"):
            yield words, f"relative('day', {steps})"

    def _cldr_weekday_rules(self) -> Iterator[_Rule]:
        """ "Last Tuesday" is the last one, or last week's, unless the words name the week."""
        weeks = self.relative_names("week")
        for number, field in enumerate(_WEEKDAYS, 1):
            day = f"on(weekday={number})"
            for steps, name in self.relative_names(field).items():
                yield _words(name), f"within({day}, relative('week', {steps}))"
                if key(weeks.get(steps, "?")) not in key(name):
                    yield _words(name), f"step({day}, {steps or 1})"

    def _relative_rules(self) -> Iterator[_Rule]:
        for name in _CYCLES:
            for steps, words in self._relatives(name):
                yield words, f"relative('{name}', {steps})"

    def _offset_rules(self) -> Iterator[_Rule]:
        for name in UNITS:
            for side, count in (("future", "{}"), ("past", "back({})")):
                for pattern in self._data["date_fields"].get(name, {}).get(side, {}).values():
                    if "{0}" in pattern:
                        yield _around(pattern), count.format(f"lasting($1, unit('{name}'))")

    def _unit_rules(self) -> Iterator[_Rule]:
        return ((_words(*self._unit_names(name)), f"unit('{name}')") for name in UNITS)

    def _unit_names(self, name: str) -> Iterator[str]:
        widths = self._data["unit_patterns"].get(f"duration-{name}", {})
        # "3 m" is minutes, and "three quarters" is a fraction.
        for width in {"month": ("long",), "quarter": ()}.get(name, ("long", "short")):
            for count, pattern in widths.get(width, {}).items():
                if count != "per" and "{0}" in pattern:
                    yield pattern.replace("{0}", "")

    def _currency_rules(self) -> Iterator[_Rule]:
        short_names = defaultdict(set)
        for code, name in self._data["currency_names"].items():
            names = {name, *self._data["currency_names_plural"].get(code, {}).values()}
            symbol = self._data["currency_symbols"].get(code, code)
            # Japanese may set a dot between the country and its currency.
            spelt = {name.replace("・", "") for name in names} | names
            country = self._data["territories"].get(code[:2], "")
            spelt |= {
                name.replace(country, f"{country}・", 1)
                for name in names
                if "ァ" <= country[:1] <= "ヶ"
            }
            yield _words(*spelt, *{symbol} - {code}), repr(code)
            # Many codes are words too: ALL, CUP, TRY.
            yield _words(code), f"doubtful({code!r})"
            for words in (
                re.split(r"[\s・]", name.removeprefix(country).strip()) for name in names
            ):
                short_names[key(words[self._noun_at])].add(code)
        # "Pesos" are the locale's own. "Naira" is enough, as just one currency in use is called so.
        local = _currencies_in_use(self.locale.territory or "ZZ") if self.locale else ()
        for word, codes in short_names.items():
            if own := codes.intersection(local):
                yield (frozenset([word]),), f"unlikely(unlikely({min(own)!r}))"
            elif len(codes := codes & _currencies_in_use() or codes) == 1 and len(word) > 1:
                yield (frozenset([word]),), f"doubtful({min(codes)!r})"

    @cached_property
    def _noun_at(self) -> int:
        """Whether the noun of a currency's name comes first or last, going by two dollars."""
        names = self._data["currency_names"]
        australian, canadian = (
            re.split(r"[\s・]", names.get(code, code)) for code in ("AUD", "CAD")
        )
        return 0 if australian[0] == canadian[0] else -1

    def _compact(self, width: str) -> Iterator[_Rule]:
        for patterns in self._data["compact_decimal_formats"].get(width, {}).values():
            for size, pattern in patterns.items():
                if named := re.fullmatch(r"(0+)([^0;]+)", pattern.pattern):
                    yield _words(named[2]), str(int(size) // 10 ** (len(named[1]) - 1))

    def _scale_rules(self) -> Iterator[_Rule]:
        return self._compact("long")

    def _short_scale_rules(self) -> Iterator[_Rule]:
        return self._compact("short")

    def _signed_rules(self) -> Iterator[_Rule]:
        if self.spellout:
            minus = self.spellout.signs(RbnfSpecialRule.NEGATIVE_NUMBER)
            yield (frozenset(minus), "amount"), "-$1"

    def _mantissa_rules(self) -> Iterator[_Rule]:
        if self.spellout:
            point = self.spellout.signs(RbnfSpecialRule.IMPROPER_FRACTION)
            yield ("integer", frozenset(point), "decimals"), "decimal($1, $2)"

    def _meridiem_rules(self) -> Iterator[_Rule]:
        for period, name in self._names("day_periods"):
            if period in ("am", "pm"):
                yield _words(name), "0" if period == "am" else "12"

    def _noon_rules(self) -> Iterator[_Rule]:
        for period, name in self._names("day_periods"):
            if period in ("noon", "midnight"):
                yield _words(name), f"hour({12 if period == 'noon' else 24}, true)"

    def _clock_rules(self) -> Iterator[_Rule]:
        on_the_hour = re.fullmatch(r"H+([^H]+)", str(self._data["datetime_skeletons"].get("H")))
        if on_the_hour:
            oclock = _words(on_the_hour[1])
            minute = _words("", *self._unit_names("minute"))
            yield ("hour", *oclock), "$1"
            yield ("hour", *oclock, "integer:0-59", *minute), "past($1, $2)"

    def _piece_rules(self) -> Iterator[_Rule]:
        for pattern in self._data["datetime_formats_relative"].values():
            if linked := re.fullmatch(r"\{1\},? '([^']+)' \{0\}", pattern):
                yield (*_words(linked[1]), "any_clock"), "at($1)"

    def _moment_rules(self) -> Iterator[_Rule]:
        return ((words, "at(now)") for steps, words in self._relatives("second") if not steps)

    def _cldr_part_rules(self) -> Iterator[_Rule]:
        bounds = self._data.get("day_period_rules", {}).get(None, {})
        for period, name in self._names("day_periods"):
            for bound in bounds.get(period, ()):
                if "from" in bound:
                    start, end = bound["from"] // 3600, bound["before"] // 3600
                    end += 24 if end <= start else 0
                    yield _words(name), f"part({start}, {end}, {_since(start, end)})"

    def _numeric_date_rules(self) -> Iterator[_Rule]:
        pattern = self._data["date_formats"]["short"].pattern
        day_leads = pattern.find("d") < pattern.find("M")
        usual, other = ("day_first", "month_first")[:: 1 if day_leads else -1]
        yield (other,), "unlikely($1)"
        if pattern.startswith("y"):
            # A date that ends in its year is a foreign one, in either order.
            yield ("year_first",), "$1"
            yield (usual,), "recurring($1)"
        else:
            yield (usual,), "$1"

    def _calendar_rules(self) -> Iterator[_Rule]:
        formats = [self._data["date_formats"][width] for width in ("medium", "long", "full")]
        return self._formats([*formats, self._data["datetime_skeletons"].get("MMMMd")])

    def _month_and_year_rules(self) -> Iterator[_Rule]:
        return self._formats([self._data["datetime_skeletons"].get("yMMMM")])

    def _formats(self, formats: Iterable[Any]) -> Iterator[_Rule]:
        for pattern in filter(None, formats):
            body: list[Symbol] = []
            for field in _FIELD.finditer(str(pattern)):
                letter = field[2]
                if letter in _DATE_FIELDS:
                    is_number = letter in "ML" and len(field[0]) < 3
                    body.append("month_number" if is_number else _DATE_FIELDS[letter])
                elif letter is None and any(map(str.isalpha, field[0])):
                    # Words such as "de" and "г." may be left out, unless they name the field.
                    needed = "MMM" not in str(pattern) and "LLL" not in str(pattern)
                    body += _words(field[0]) if needed else _words(field[0], "")
            categories = sum(isinstance(symbol, str) for symbol in body)
            # Dates in digits alone have rules of their own.
            if "month_number" not in body or categories < len(body):
                source = "$1"
                for number in range(2, categories + 1):
                    source = f"both({source}, ${number})"
                yield tuple(body), source


def _since(start: int, end: int) -> int:
    """Where the twelve hours begin in which a clock time falls, said with this part of the day."""
    if end <= 12:
        return -3 if end <= 6 else 1 if start else 0
    if end > 24:
        return 18
    return 10 if start < 12 or end <= 14 else 12 if start < 16 else 15


@cache
def _currencies_in_use(territory: str | None = None) -> frozenset[str]:
    everywhere = get_global("territory_currencies")
    territories = [everywhere.get(territory, ())] if territory else everywhere.values()
    return frozenset(
        code for used in territories for code, _, end, is_tender in used if is_tender and not end
    )


def _locale(language: str) -> Locale | None:
    tag = language.replace("-", "_")
    for name in (tag, tag.partition("_")[0]):
        try:
            return Locale.parse(name)
        except (ValueError, UnknownLocaleError):
            continue
    return None


def _words(*forms: str) -> tuple[Symbol, ...]:
    return (frozenset(map(key, forms)),)


def _around(pattern: str) -> tuple[Symbol, ...]:
    before, _, after = pattern.partition("{0}")
    return (*_words(before), "amount", *_words(after))

"""The platforms' built-in types: the kinds of their values, and phrases that stand for them."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from datetime import date, time
from functools import cache, lru_cache
from hashlib import blake2b
from importlib.resources import files
from typing import Any, NamedTuple

from sluport.schemas.turn import base_language


class SystemType(NamedTuple):
    # A key of fillers.toml or of `_from_cldr`.
    filler: str = ""
    kinds: tuple[str, ...] = ()
    # Whether it takes any name or text, which is then its own value.
    is_free: bool = False


_MOMENTS = ("datetime", "date", "date_range", "datetime_range")
# By Alexa's name after `AMAZON.`, or Dialogflow's after `@sys.`.
_TYPES = {
    "NUMBER|number|number-integer|cardinal": SystemType("number", ("number",)),
    "FOUR_DIGIT_NUMBER": SystemType("year", ("number",)),
    "Ordinal|ordinal": SystemType("ordinal", ("ordinal",)),
    "DATE": SystemType("date", ("date", "date_range")),
    "date": SystemType("date", ("date",)),
    "date-period": SystemType("date", ("date_range",)),
    "date-time": SystemType("date", _MOMENTS),
    "TIME|time": SystemType("time", ("time",)),
    "time-period": SystemType("time", ("time_range",)),
    "DURATION|duration": SystemType("duration", ("duration",)),
    "unit-currency": SystemType("money", ("money",)),
    "percentage|temperature|age": SystemType("number", ("count",)),
    "FirstName|.._FIRST_NAME|given-name": SystemType("first_name", is_free=True),
    "Person|Actor|Artist|Athlete|Author|Director|Musician|person|last-name|music-artist": (
        SystemType("person", is_free=True)
    ),
    "PhoneNumber|AlphaNumeric|phone-number|zip-code|number-sequence|flight-number": (
        SystemType("digits", is_free=True)
    ),
    "SearchQuery|LITERAL|any|email|url|StreetName|(Street|Postal)Address|(street-)?address": (
        SystemType("text", is_free=True)
    ),
    "Book|BookSeries|Movie|MovieSeries|Music(Album|Group|Recording|Playlist)|TVSeries|VideoGame": (
        SystemType("text", is_free=True)
    ),
    "City|.+_CITY|geo-city.*|geo-capital|location|Airport|airport": SystemType("city"),
    "Region|.+_(STATE|REGION)|AdministrativeArea|geo-state.*": SystemType("state"),
    "Country|geo-country": SystemType("country"),
    "Language|language": SystemType("language"),
    "DayOfWeek": SystemType("weekday"),
    "Month": SystemType("month"),
    "Genre|music-genre": SystemType("genre"),
    "(?i:color|food|drink|animal|room|sport)": SystemType(),
}


@lru_cache(1024)
def system_type(type: str) -> SystemType | None:
    """None for a type of the bot's own."""
    if not (named := re.fullmatch(r"(?:AMAZON|@?sys)\.(.+)", type)):
        return None
    found = next((t for names, t in _TYPES.items() if re.fullmatch(names, named[1])), SystemType())
    return found._replace(filler=found.filler or named[1].lower())


@cache
def _written() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("fillers.toml").read_text("utf-8"))


@cache
def _from_cldr(language: str) -> dict[str, list[str]]:
    from babel import Locale, dates, localedata, numbers, units

    locale = Locale(language if localedata.exists(language) else "en")
    days, lengths = (date(2001, 5, 3), date(2001, 6, 10)), (("minute", 5), ("hour", 2), ("day", 3))
    weekdays = list(locale.days["format"]["wide"].values())
    counts = ["2", "3", "5", "8", "12", "20", "45", "100"]
    return {
        "number": counts,
        "ordinal": counts[:4],
        "date": [*weekdays[::3], *(dates.format_skeleton("MMMMd", d, locale=locale) for d in days)],
        "time": [dates.format_time(t, "short", locale=locale) for t in (time(7), time(18, 30))],
        "duration": [units.format_unit(n, f"duration-{u}", locale=locale) for u, n in lengths],
        "money": [numbers.format_currency(n, "EUR", locale=locale) for n in (10, 50)],
        "weekday": weekdays,
        "month": list(locale.months["format"]["wide"].values()),
        "country": [locale.territories.get(c, c) for c in ("FR", "JP", "BR", "CA", "IN", "IT")],
        "language": [locale.languages.get(c, c) for c in ("fr", "es", "de", "ja", "it", "en")],
    }


def fillers(type: str, language: str | None) -> Sequence[str]:
    """For a type that lists nothing. One that is not known here is filled with its own name."""
    system, language = system_type(type), base_language(language or "en")
    key = system.filler if system else ""
    written = _written().get(language, {}).get(key) or _written()["any"].get(key)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", type.rpartition(".")[2]).lower()
    return written or _from_cldr(language).get(key) or [name]


def draw(*names: str) -> bytes:
    return blake2b("\0".join(names).encode(errors="replace"), digest_size=8).digest()


def steady_choice(options: Iterable[str], *seed: str) -> str:
    """One of them, as if at random. Adding or removing an option changes few choices."""
    return min(options, key=lambda option: draw(option, *seed))

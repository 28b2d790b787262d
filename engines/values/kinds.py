"""The kinds of value, and how each is written."""

from datetime import datetime
from typing import Any

from sluport.engines.values.quantities import Duration, Money, write_number
from sluport.engines.values.times import write_datetime, write_time

# From the plainest on: of two kinds that read a concept equally well, the earlier is chosen.
KINDS = (
    "number",
    "ordinal",
    "money",
    "duration",
    "time",
    "date",
    "datetime",
    "time_range",
    "date_range",
    "datetime_range",
    "count",
    "rank",
)
# A number, or an ordinal, among other words: "two nights", "the fifth floor".
EMBEDDED_KINDS = ("count", "rank")
RELATIVE_KINDS = frozenset(kind for kind in KINDS if "date" in kind or "time" in kind)
# Reference times with nothing in common, between them starting a year on each day of the week.
PROBES = (
    # A Sunday, on which all conventions for "next Thursday" agree.
    datetime(2001, 3, 11, 4, 30),
    datetime(2047, 10, 18, 16, 50),
    *(datetime(year, 1, 1) for year in range(2003, 2013)),
)


def write(meaning: Any, kind: str, now: datetime, twelve_hours: bool | None) -> str | None:
    """A meaning as a value; raises `ValueError` or the like if it has none at that time.

    Where it is not known whether people count twelve hours, both clocks must give the same.
    """
    if twelve_hours is None and "datetime" in kind:
        value = write(meaning, kind, now, twelve_hours=False)
        return value if value == write(meaning, kind, now, twelve_hours=True) else None
    match kind:
        case "money" | "duration":
            return str(meaning) if type(meaning) in (Money, Duration) else None
        case "time":
            return write_time(meaning.time_of_day(now))
        case "time_range":
            ends = meaning.first, meaning.last
            return "/".join(write_time(end.time_of_day(now)) for end in ends)
        case "date" | "date_range":
            first, last = meaning.find(now.date(), now.date())
            if kind == "date":
                return str(first) if first == last else None
            return f"{first}/{last}"
        case "datetime":
            return write_datetime(meaning.find(now, bool(twelve_hours)))
        case "datetime_range":
            return "/".join(map(write_datetime, meaning.find(now, bool(twelve_hours))))
    return write_number(meaning)

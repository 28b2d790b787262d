"""A phrase that the grammar found in a turn, and the pieces that it is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple

from sluport.engines.values.finding.lexicon import Cache
from sluport.engines.values.rules import Rules

# The kind of a phrase such as "this evening", which reads as a range of times.
PART = "part"
NUMBERS = frozenset({"number", "ordinal"})
POINTS = ("date", "time")
END_KINDS = {"date_range": "date", "time_range": "time"}


class Evidence(IntEnum):
    """How plainly words are a value, with no tagger to say so."""

    # "For two", "may".
    WEAK = 0
    # "At seven", "tomorrow".
    LIKELY = 1
    # "7:30", "3 May", "in two days".
    SURE = 2


@dataclass(slots=True, eq=False)
class Reading:
    """What some words mean, as each kind that reads them. `kind` is the likeliest."""

    rules: Rules
    kind: str
    meanings: Mapping[str, Sequence[Any]]
    evidence: Evidence
    has_number: bool
    # Whether it is numbers and linking words alone, which may as well count what follows.
    is_bare: bool
    _values: Cache[tuple[str, datetime | None], str | None] | None = None

    def meaning(self, meanings: Mapping[str, Sequence[Any]]) -> "Reading":
        """The same words, with the meanings that their neighbours give them."""
        return replace(self, meanings=meanings, _values=None)

    def kind_for(self, kinds: Sequence[str]) -> str | None:
        """The first of a concept's kinds that reads the words."""
        for kind in kinds:
            if kind in self.meanings:
                return kind
        return None

    def value(self, kind: str, reference: datetime | None) -> str | None:
        if self._values is None:
            self._values = Cache(self._find_value)
        return self._values[kind, reference]

    def _find_value(self, key: tuple[str, datetime | None]) -> str | None:
        kind, reference = key
        now = reference and reference.replace(microsecond=0, tzinfo=None)
        return self.rules.value(self.meanings[kind], kind, now)


class Phrase(NamedTuple):
    """At offsets into a text. The core is the least of it that has the same meaning: "seven" of
    "at seven", but all of "two days ago"."""

    start: int
    end: int
    core_start: int
    core_end: int
    # From the first word that means something by itself to the last: "two days".
    first: int
    last: int
    reading: Reading
    # Its day, its clock time, its part of the day and its length, if it says several of them.
    pieces: tuple["Phrase", ...] = ()
    # Of a range that names both.
    ends: tuple["Phrase", ...] = ()

    def moved(self, by: int) -> "Phrase":
        start, end, core_start, core_end, first, last, reading, pieces, ends = self
        pieces = pieces and tuple([piece.moved(by) for piece in pieces])
        ends = ends and tuple([each.moved(by) for each in ends])
        offsets = start + by, end + by, core_start + by, core_end + by, first + by, last + by
        return Phrase(*offsets, reading, pieces, ends)

    def touches(self, start: int, end: int) -> bool:
        return start < self.core_end and self.core_start < end


def by_start(phrase: Phrase) -> int:
    return phrase.start

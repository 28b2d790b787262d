"""A language's finder of phrases, and what it remembers."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from sluport.engines.values.finding.chance import drop_chance_readings
from sluport.engines.values.finding.lexicon import Cache, Lexicon
from sluport.engines.values.finding.phrases import Phrase
from sluport.engines.values.finding.pieces import labels_of, with_pieces
from sluport.engines.values.finding.rows import Row, Words
from sluport.engines.values.rules import MAX_ATOMS, MAX_CHARACTERS, Rules


class Found(NamedTuple):
    """What the grammar makes of some words, at offsets into them."""

    phrases: tuple[Phrase, ...] = ()
    # By the offset of each word of a phrase: its piece's kind, and its own role there.
    labels: dict[int, str] = {}  # noqa: RUF012
    # The numbers of several words.
    numerals: Sequence[tuple[int, int]] = ()


class Finder:
    """A turn's words that the grammar knows are few, and come again and again: each row of them
    is parsed once."""

    def __init__(self, rules: Rules, apart: "Finder | None" = None) -> None:
        self.rules, self._apart = rules, apart
        self._runs: Cache[str, Found] = apart._runs if apart else Cache(self._parse)
        self._islands = Cache(self._find_in_island)
        # The tagger and the reader of values ask for the same turns, one after the other.
        self.find = Cache(self._find).__getitem__

    @staticmethod
    def load(language: str, extra: Sequence[str] = ()) -> "Finder":
        """By the built-in rules and those of users' rule files. Shared in a process."""
        return _load(Rules.load(language, extra))

    @cached_property
    def joined(self) -> "Finder":
        """One that also finds "tomorrow at 7" as one phrase, for those who need a `datetime`."""
        return Finder(self.rules, self)

    def phrases(self, text: str) -> list[Phrase]:
        """From left to right; none overlaps another."""
        return [p.moved(offset) for offset, found in self.find(text) for p in found.phrases]

    def knows(self, word: str) -> bool:
        """Whether the plain word is a number, or one of the grammar's."""
        return self._lexicon.knows(word)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return self._apart._lexicon if self._apart else Lexicon(self.rules)

    @cached_property
    def _words(self) -> Words:
        return Words.of(self.rules)

    def _find(self, text: str) -> Sequence[tuple[int, Found]]:
        islands = self._lexicon.islands(text)
        if not islands:
            return ()
        return [(at + start, found) for at, each in islands for start, found in self._islands[each]]

    def _find_in_island(self, island: str) -> list[tuple[int, Found]]:
        rows = self._lexicon.runs(island, joined=self._apart is not None)
        runs = ((start, self._runs[island[start:end]]) for start, end in rows)
        return [(start, found) for start, found in runs if found.phrases]

    def _parse(self, run: str) -> Found:
        if len(run) > MAX_CHARACTERS or len(self.rules.atoms(run)) > MAX_ATOMS:
            return Found()
        row = Row(run, self.rules, self._lexicon, self._words)
        drop_chance_readings(row)
        phrases = [with_pieces(row, span) for span in row.cover()]
        # An article is the commonest number by far, and says nothing.
        telling = (
            each for each in phrases if each.reading.evidence or each.reading.kind != "number"
        )
        return Found(tuple(telling), labels_of(row, phrases), row.numerals())


_load = lru_cache(32)(Finder)

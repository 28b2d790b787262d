"""Rule-based normalisation: a phrase, read whole as one kind of value, or not at all."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from sluport.engines.text.tokens import fold
from sluport.engines.values.actions import DOUBTFUL, MISFITS, UNCLEAR
from sluport.engines.values.atoms import Atom, key, pieces
from sluport.engines.values.chart import Edges, Parser, Production, Seed, Symbol
from sluport.engines.values.digits import numbers_in_digits
from sluport.engines.values.grammar import (
    Grammar,
    built_in_files,
    check_rule_file,
    files_for,
    suggest,
)
from sluport.engines.values.kinds import EMBEDDED_KINDS, PROBES, RELATIVE_KINDS, write
from sluport.engines.values.kinds import KINDS as KINDS
from sluport.engines.values.quantities import Number
from sluport.engines.values.spelling import Spelling
from sluport.engines.values.times import alternatives
from sluport.schemas.errors import UserError

if TYPE_CHECKING:
    from sluport.engines.values.cldr import Cldr
    from sluport.engines.values.spellout import Spellout

# No value takes more to say; a longer phrase has none.
MAX_CHARACTERS = 300
MAX_ATOMS = 64
# From so many atoms on, it pays to see first whether a phrase is all one word.
_LONG = 4
_END = itemgetter(1)
_CACHED_PHRASES = 2**16
_NUMERAL_GOALS = ("signed", "position_number")


class Numeral(NamedTuple):
    """A number that stands in a phrase, at character offsets."""

    start: int
    end: int
    number: Number
    ordinal: bool


class Rules:
    """The rules of one language. Nothing is compiled before a phrase needs it."""

    def __init__(self, language: str, extra: Sequence[str] = ()) -> None:
        self.language = language
        self._texts = tuple(extra)
        self._extra = files_for(language, extra)
        self._parsers: dict[tuple[tuple[str, ...], bool, bool], Parser] = {}
        self._productions = cache(self._find_productions)
        self._meanings = lru_cache(_CACHED_PHRASES)(self._find_meanings)
        self._read = lru_cache(_CACHED_PHRASES)(self._find_value)

    @staticmethod
    def load(language: str, extra: Sequence[str] = ()) -> "Rules":
        """The built-in rules and those of users' rule files, given as text. Shared in a process."""
        return _load(language, tuple(extra))

    def __reduce__(self) -> tuple[Callable[..., "Rules"], tuple[Any, ...]]:
        return _load, (self.language, self._texts)

    def read(self, phrase: str, kind: str, reference: datetime | None = None) -> str | None:
        """The value of the whole phrase. With no reference time, a relative one stays symbolic."""
        if kind not in KINDS:
            raise UserError(f"there is no kind {kind!r}", suggest(kind, KINDS))
        if len(phrase) > MAX_CHARACTERS:
            return None
        if reference is not None and kind in RELATIVE_KINDS:
            return self._read(phrase, kind, reference.replace(microsecond=0, tzinfo=None))
        return self._read(phrase, kind, None)

    def readings(self, phrase: str, kind: str) -> frozenset[str]:
        """What the phrase may mean, in a form that compares across languages and 12-hour clocks."""
        if self.read(phrase, kind) is None:
            return frozenset()
        meanings = self._meanings(phrase, kind)
        others = (other for meaning in meanings for other in alternatives(meaning))
        values = (_write(m, kind, PROBES[0], False) for m in chain(meanings, others))
        return frozenset(filter(None, values))

    def numerals(self, phrase: str) -> list[Numeral]:
        """The numbers in a phrase, each as long as it can be, from left to right."""
        atoms, chart = self._parse(phrase, _NUMERAL_GOALS, whole=False)
        found, start = [], 0
        while start < len(atoms):
            # "Terzo" is the third rather than a third.
            edges = [
                (-end, number % 1 != 0, cost, goal != "signed", number)
                for goal in _NUMERAL_GOALS
                for (end, number), cost in chart[start].get(goal, {}).items()
                if not atoms[end - 1].soft and not (end < len(atoms) and atoms[end].bound)
            ]
            if not edges:
                start += 1
                continue
            negated_end, _, _, ordinal, number = min(edges)
            found.append(Numeral(atoms[start].start, atoms[-negated_end - 1].end, number, ordinal))
            start = -negated_end
        return found

    def spellings(self, number: int, ordinal: bool = False) -> dict[str, str]:
        """The number in words, by CLDR's name for each gender and case."""
        return self._cldr.spellout.spellings(number, ordinal) if self._cldr.spellout else {}

    @property
    def number_words(self) -> frozenset[str]:
        """The pieces that CLDR spells numbers with."""
        return self._spellout.words if self._spellout else frozenset()

    def atoms(self, text: str) -> tuple[Atom, ...]:
        """The text as the rules see it: in their spelling, with joined words cut apart."""
        return self._spelling.atoms(text)

    def parser(self, goals: tuple[str, ...], whole: bool, searching: bool = False) -> Parser:
        """When `searching` a text for values, doubtful rules are left out."""
        if (goals, whole, searching) not in self._parsers:
            productions = self._sure_productions if searching else self._productions
            self._parsers[goals, whole, searching] = Parser(productions, goals, whole)
        return self._parsers[goals, whole, searching]

    def seeds(self, text: str, atoms: Sequence[Atom], parser: Parser) -> list[list[Seed]]:
        """The words and numbers that start at each of the text's atoms, for `parser.parse`."""
        seeds: list[list[Seed]] = [[] for _ in atoms]
        for start, end, choices in _words(atoms, parser):
            if not self.grammar.tones or self._has_its_tones(text, atoms[start:end]):
                seeds[start] += [(choice, end, None) for choice in choices]
        for start, seed in self._numbers(text):
            if seed[0] in parser.symbols:
                seeds[start].append(seed)
        is_cut = False
        for index, atom in enumerate(atoms):
            is_cut = is_cut or atom.bound
            # What ends before a soft sign may also end after it.
            for here in seeds[max(index - MAX_ATOMS, 0) : index] if atom.soft else ():
                here += [
                    (symbol, end + 1, meaning) for symbol, end, meaning in here if end == index
                ]
        return _whole_words(atoms, seeds) if is_cut else seeds

    def value(self, meanings: Sequence[Any], kind: str, reference: datetime | None) -> str | None:
        """The value on which all these readings agree."""
        if any(meaning is UNCLEAR for meaning in meanings):
            return None
        twelve_hours = self.grammar.twelve_hours
        if reference is not None or kind not in RELATIVE_KINDS:
            values = {_write(m, kind, reference or PROBES[0], twelve_hours) for m in meanings}
            values.discard(None)
            return values.pop() if len(values) == 1 else None
        # A value that is the same whenever it is said needs no reference time.
        names: dict[tuple[str | None, ...], list[str]] = {}
        for meaning in meanings:
            tried = tuple(_write(meaning, kind, probe, twelve_hours) for probe in PROBES[:2])
            if any(tried) or any(_write(meaning, kind, probe, False) for probe in PROBES[2:]):
                name = tried[0] if tried[0] and tried[0] == tried[1] else str(meaning)
                names.setdefault(tried, []).append(name)
        return min(min(names.values()), key=lambda n: (len(n), n)) if len(names) == 1 else None

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar([*built_in_files(self.language), *self._extra])

    @cached_property
    def _spelling(self) -> Spelling:
        return self.grammar.spelling()

    @cached_property
    def _cldr(self) -> "Cldr":
        from sluport.engines.values.cldr import Cldr

        return Cldr(self.language)

    @cached_property
    def _spellout(self) -> "Spellout | None":
        from sluport.engines.values.spellout import CATEGORIES

        if self._cldr.spellout is None or self.grammar.replaced.issuperset(CATEGORIES):
            return None
        return self._cldr.spellout.respelt(self._spelling)

    def _find_productions(self, category: str) -> list[Production]:
        found = list(self.grammar.productions(category))
        ordinary = self.grammar.expand("$ordinary")
        for rule in () if category in self.grammar.replaced else self._cldr.productions(category):
            words, *others = rule.body
            if others or isinstance(words, str) or ordinary.isdisjoint(words):
                found.append(rule)
            else:
                found.append(rule._replace(body=(words & ordinary,), cost=DOUBTFUL))
                found.append(rule._replace(body=(words - ordinary,)))
        return [rule._replace(body=self._spelling.respelt(rule.body)) for rule in found]

    def _sure_productions(self, category: str) -> list[Production]:
        # "Jan" is a month beside a day, which the search can tell by the cost.
        rules = self._productions(category)
        return [rule for rule in rules if rule.cost < DOUBTFUL or category == "month"]

    def _has_its_tones(self, text: str, atoms: Sequence[Atom]) -> bool:
        """False for other words with the same letters: "bảy giờ" is 7:00, and "bây giờ" now."""
        written = " ".join(fold(text[atom.start : atom.end]) for atom in atoms)
        return written.isascii() or self._toned.get(key(written), written) == written

    @cached_property
    def _toned(self) -> dict[str, str]:
        return {key(words): fold(words) for words in self._cldr.fixed_phrases()}

    def _find_value(self, phrase: str, kind: str, reference: datetime | None) -> str | None:
        return self.value(self._meanings(phrase, kind), kind, reference)

    def _find_meanings(self, phrase: str, kind: str) -> list[Any]:
        if kind in EMBEDDED_KINDS:
            return self._embedded(phrase, ordinal=kind == "rank")
        atoms, chart = self._parse(phrase, (kind,), whole=True)
        whole = {m: cost for (end, m), cost in chart[0].get(kind, {}).items() if end == len(atoms)}
        least = min(whole.values(), default=0)
        return [meaning for meaning, cost in whole.items() if cost == least]

    def _embedded(self, phrase: str, ordinal: bool) -> list[Number]:
        numerals = self.numerals(phrase)
        if len(numerals) > 1 or (numerals and numerals[0].ordinal != ordinal):
            return []
        start, end = numerals[0][:2] if numerals else (0, 0)
        others = pieces(f"{phrase[:start]} {phrase[end:]}")
        # In "my wife and two children", the number counts only a part.
        if not self.grammar.expand("$and").isdisjoint(others):
            return []
        if numerals:
            return [numerals[0].number]
        is_one = not ordinal and len(others) > 1 and others[0] in self.grammar.expand("$a")
        return [1] if is_one else []

    def _parse(
        self, phrase: str, goals: tuple[str, ...], whole: bool
    ) -> tuple[Sequence[Atom], list[Edges]]:
        atoms = self.atoms(phrase) if len(phrase) <= MAX_CHARACTERS else ()
        if not 0 < len(atoms) <= MAX_ATOMS:
            return [], [{}]
        parser = self.parser(goals, whole, searching=not whole)
        seeds = self.seeds(phrase, atoms, parser)
        if whole and not _reach_the_end(seeds):
            return atoms, [{}]
        if (
            whole
            and len(atoms) >= _LONG
            and (entire := [s for s in seeds[0] if s[1] == len(atoms)])
        ):
            # Nothing costs less than one word, such as a long number as CLDR spells it.
            chart = parser.parse([entire, *([] for _ in atoms[1:])])
            if 1 in chart[0].get(goals[0], {}).values():
                return atoms, chart
        return atoms, parser.parse(seeds)

    @cached_property
    def _numbers(self) -> Callable[[str], list[tuple[int, Seed]]]:
        """The numbers in a phrase; cached, as one phrase is often read as several kinds."""
        spellout, replaced = self._spellout, self.grammar.replaced

        @lru_cache(64)
        def numbers(phrase: str) -> list[tuple[int, Seed]]:
            atoms = self.atoms(phrase)
            found = list(numbers_in_digits(phrase, atoms, self._cldr.decimal_sign))
            spelt = spellout.find(atoms) if spellout else ()
            return found + [(start, seed) for start, seed in spelt if seed[0] not in replaced]

        return numbers


@lru_cache(32)
def _load(language: str, extra: tuple[str, ...]) -> Rules:
    for index, text in enumerate(extra):
        check_rule_file(text, extra[:index])
    return Rules(language, extra)


def _write(meaning: Any, kind: str, now: datetime, twelve_hours: bool | None) -> str | None:
    try:
        return write(meaning, kind, now, twelve_hours)
    except MISFITS:
        return None


def _words(atoms: Sequence[Atom], parser: Parser) -> Iterator[tuple[int, int, Sequence[Symbol]]]:
    """Where each known word starts and ends, and the choices that have it."""
    for start, first in enumerate(atoms):
        word = ""
        for end in range(start + 1, start + 2 if first.soft else len(atoms) + 1):
            if end > start + 1 and atoms[end - 1].soft:
                continue
            word += atoms[end - 1].text
            if word in parser.choices:
                yield start, end, parser.choices[word]
            if not parser.begins_a_word(word):
                break


def _whole_words(atoms: Sequence[Atom], seeds: list[list[Seed]]) -> list[list[Seed]]:
    """Without the pieces of words that are not known in full: "Feierabend" has no "Abend"."""
    reached = {index for index, atom in enumerate(atoms) if not atom.bound} | {len(atoms)}
    leads_on = set(reached)
    for start in reversed(range(len(atoms))):
        seeds[start] = [seed for seed in seeds[start] if seed[1] in leads_on]
        if seeds[start]:
            leads_on.add(start)
    for start, here in enumerate(seeds):
        if start in reached:
            reached.update(end for _, end, _ in here)
        else:
            here.clear()
    return seeds


def _reach_the_end(seeds: Sequence[Sequence[Seed]]) -> bool:
    """Whether known words cover the phrase. Most names fail here, before any parsing."""
    reached = {0}
    for start, here in enumerate(seeds):
        if start in reached:
            reached.update(map(_END, here))
    return len(seeds) in reached

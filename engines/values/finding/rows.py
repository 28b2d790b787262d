"""Every reading of every span of some words, and the spans that cover them best."""

from typing import Any, NamedTuple

from sluport.engines.values.actions import DOUBTFUL, UNCLEAR
from sluport.engines.values.finding.lexicon import GOALS, Lexicon
from sluport.engines.values.finding.phrases import NUMBERS
from sluport.engines.values.rules import Rules


class Span(NamedTuple):
    """Atoms with a reading. Those that mean something run from `first` to `last`."""

    start: int
    end: int
    first: int
    last: int
    # By kind: the cost of the likeliest meanings, and those.
    readings: dict[str, tuple[int, list[Any]]]

    def meaning(self, kind: str) -> Any:
        return self.readings[kind][1][0] if kind in self.readings else None

    def is_apart(self, other: "Span | None") -> bool:
        return other is None or self.end <= other.start or other.end <= self.start


class Words(NamedTuple):
    """The classes of a grammar's words that tell how sure a reading is."""

    articles: frozenset[str]
    # They lead any number, and not a clock time alone: "for two".
    vague_leads: frozenset[str]
    purposes: frozenset[str]
    joiners: frozenset[str]
    nights: frozenset[str]
    # They count from what follows them, if anything does: "an hour before the meeting".
    relations: frozenset[str]

    @classmethod
    def of(cls, rules: Rules) -> "Words":
        classes = "$a", "$for|$of|$the", "$for", "$and", "$night", "$before|$after"
        return cls(*map(rules.grammar.expand, classes))


class Row:
    """A row of words that the grammar knows, parsed."""

    def __init__(self, text: str, rules: Rules, lexicon: Lexicon, words: Words) -> None:
        self.text, self.rules, self.lexicon, self.words = text, rules, lexicon, words
        self.atoms = atoms = rules.atoms(text)
        self.roles = lexicon.roles(atoms)
        self._meant = [at for at, role in enumerate(self.roles) if role]
        # For each atom, how many before it mean something.
        self.count = [0]
        for role in self.roles:
            self.count.append(self.count[-1] + bool(role))
        self.spans = self._read(lexicon)
        # By the atoms that mean something: spans that differ in their linking words alone.
        self.alike: dict[tuple[int, int], list[Span]] = {}
        for span in self.spans:
            self.alike.setdefault((span.first, span.last), []).append(span)

    def inside(self, span: Span) -> list[Span]:
        return [s for s in self.spans if span.start <= s.start and s.end <= span.end]

    def offsets(self, start: int, end: int) -> tuple[int, int]:
        return self.atoms[start].start, self.atoms[end - 1].end

    def cover(self) -> list[Span]:
        """The spans that take in most meaning: as few as will do, as long and as likely."""
        best: list[tuple[tuple[int, int, int, int], list[Span]]] = [((0, 0, 0, 0), [])]
        ending: dict[int, list[Span]] = {}
        for span in self.spans:
            is_in_word = span.end < len(self.atoms) and self.atoms[span.end].bound
            if span.readings and not (is_in_word or self.atoms[span.start].bound):
                ending.setdefault(span.end, []).append(span)
        for end in range(1, len(self.atoms) + 1):
            choice = best[-1]
            for span in ending.get(end, ()):
                (meant, fewer, atoms, cheaper), chosen = best[span.start]
                meant += self.count[end] - self.count[span.start]
                cost = min([cost for cost, _ in span.readings.values()])
                merit = meant, fewer - 1, atoms + end - span.start, cheaper - cost
                if merit > choice[0]:
                    choice = merit, [*chosen, span]
            best.append(choice)
        # An idiom has kept its words from being read, and is no value itself.
        return [span for span in best[-1][1] if not _unclear_kinds(span)]

    def numerals(self) -> list[tuple[int, int]]:
        """The offsets of each number of several words, as long as it can be."""
        found: list[tuple[int, int]] = []
        for span in sorted(self.spans, key=lambda span: (span.start, -span.end)):
            is_bare = (span.start, span.end) == (span.first, span.last)
            if is_bare and span.end - span.start > 1 and not NUMBERS.isdisjoint(span.readings):
                start, end = self.offsets(span.start, span.end)
                if not found or found[-1][1] <= start:
                    found.append((start, end))
        return found

    def _read(self, lexicon: Lexicon) -> list[Span]:
        atoms, count, meant = self.atoms, self.count, self._meant
        chart = lexicon.parser.parse(self.rules.seeds(self.text, atoms, lexicon.parser))
        spans: dict[tuple[int, int], Span] = {}
        for start, edges in enumerate(chart):
            for kind in GOALS:
                for (end, meaning), cost in edges[kind].items() if kind in edges else ():
                    while end > start + 1 and atoms[end - 1].soft:
                        end -= 1
                    if count[end] - count[start] <= (cost >= DOUBTFUL):
                        continue
                    if cost >= DOUBTFUL and not self._is_dated(start, end):
                        continue
                    cost %= DOUBTFUL
                    if (span := spans.get((start, end))) is None:
                        first, last = meant[count[start]], meant[count[end] - 1] + 1
                        span = spans[start, end] = Span(start, end, first, last, {})
                    known = span.readings.get(kind)
                    if known is None or cost < known[0]:
                        span.readings[kind] = cost, [meaning]
                    elif cost == known[0] and meaning not in known[1]:
                        known[1].append(meaning)
        for span in spans.values():
            if len(unclear := _unclear_kinds(span)) < len(span.readings):
                for kind in unclear:
                    del span.readings[kind]
        return list(spans.values())

    def _is_dated(self, start: int, end: int) -> bool:
        """Whether a doubtful month is one, as in "7 Jan" but not "on the 3rd I leave"."""
        months = (self.atoms[at].text for at in range(start, end) if self.roles[at] == "month")
        has_digits = any(atom.text.isdecimal() for atom in self.atoms[start:end])
        return has_digits and all(month.strip("ivx") for month in months)


def _unclear_kinds(span: Span) -> list[str]:
    return [kind for kind, (_, meanings) in span.readings.items() if UNCLEAR in meanings]

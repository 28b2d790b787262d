"""The small words that change what a value or a request comes to: "not", "sorry", "until"."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from sluport.engines.understanding.words import has_pause, small_talk, split
from sluport.engines.values.atoms import Atom
from sluport.engines.values.finding.lexicon import Cache
from sluport.engines.values.grammar import MARKERS
from sluport.engines.values.rules import Rules

_LEADS = "$the|$a|$of|$on|$at|$for|$from|$to|$and|$beside_name"
# These hold inside a longer marker too, as the "pas" of "non pas" does.
_NEGATIVE = frozenset({"not", "not_after", "without", "dont", "dont_after"})
# No more markers than this overlap.
_LONGEST = 12
_RECENT = 64


class Marker(NamedTuple):
    """`role` is the name of its class in the rule files' `[words]`."""

    role: str
    start: int
    end: int


class Markers:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        spelt = [
            (self._words(form), role) for role in MARKERS for form in rules.grammar.spelt(role)
        ]
        self._roles: dict[str, set[str]] = {}
        # One word of each marker, by which most turns are seen to have none.
        self._telling = set[str]()
        for words, role in sorted(spelt, key=lambda each: (len(each[0]), each)):
            self._roles.setdefault("".join(words), set()).add(role)
            if self._telling.isdisjoint(words):
                self._telling.add(max(words, key=len, default=""))
        self._beginnings = {key[:end] for key in self._roles for end in range(len(key))}
        # Of a verb that they negate, as in Turkish.
        self.endings = tuple(rules.grammar.expand("$dont_ending"))
        self._tells = Cache(self._find_tells).__getitem__
        # From left to right; those of different roles may overlap. Many ask about the same turn.
        self.find = lru_cache(_RECENT)(self._find)

    @staticmethod
    def load(language: str, extra: Sequence[str] = ()) -> "Markers":
        """By the built-in rules and those of users' rule files. Shared in a process."""
        return _load(Rules.load(language, extra))

    def rest(self, text: str, *roles: str) -> list[str]:
        """The words that are no fillers, no markers of these roles, and do not lead a value."""
        tokens = split(text)
        spans = [(m.start, m.end) for m in self.find(text) if m.role in roles]
        spans += [(token.start, token.end) for token in small_talk(tokens, fillers_only=True)]
        return [
            atom.text
            for atom in self.rules.atoms(text)
            if atom.text.isalnum()
            and atom.text not in self._leads
            and not any(start <= atom.start < end for start, end in spans)
        ]

    def is_all(self, text: str, *roles: str) -> bool:
        """Whether the words are such markers, with at most fillers and those that lead a value."""
        return any(m.role in roles for m in self.find(text)) and not self.rest(text, *roles)

    def before(self, text: str, start: int, roles: Collection[str]) -> Marker | None:
        """The marker that leads up to an offset, with no pause and no word of meaning between."""
        found = (m for m in self.find(text) if m.role in roles and m.end <= start)
        return next((m for m in found if self._is_link(text[m.end : start])), None)

    def after(self, text: str, end: int, roles: Collection[str]) -> Marker | None:
        found = (m for m in self.find(text) if m.role in roles and m.start >= end)
        return next((m for m in found if self._is_link(text[end : m.start])), None)

    def is_list(self, gap: str) -> bool:
        """Whether the words only carry a list on: "or", "and a"."""
        words, expand = set(self._words(gap)), self.rules.grammar.expand
        return not has_pause(gap) and bool(words) and words <= expand("$and|$or|$the|$a|$of")

    def _is_link(self, gap: str) -> bool:
        return not has_pause(gap) and not self.rest(gap)

    def _words(self, text: str) -> list[str]:
        return [atom.text for atom in self.rules.atoms(text) if not atom.soft]

    def _find_tells(self, chunk: str) -> bool:
        words = self._words(chunk)
        return not self._telling.isdisjoint(words) or "".join(words) in self._roles

    def _find(self, text: str) -> Sequence[Marker]:
        if not any(map(self._tells, text.split())):
            return ()
        atoms = [atom for atom in self.rules.atoms(text) if not atom.soft]
        found = [m for at in range(len(atoms)) for m in self._starting(text, atoms, at)]
        kept: list[Marker] = []
        for marker in sorted(found, key=lambda m: (m.start, -m.end, m.role != "no_denial", m)):
            if not any(_hides(other, marker) for other in kept[-_LONGEST:]):
                kept.append(marker)
        return kept

    def _starting(self, text: str, atoms: Sequence[Atom], at: int) -> Iterator[Marker]:
        key, start = "", atoms[at].start
        for last in range(at, at if atoms[at].bound else len(atoms)):
            key, end = key + atoms[last].text, atoms[last].end
            is_cut = last + 1 < len(atoms) and atoms[last + 1].bound
            if key in self._roles and not is_cut and not has_pause(text[start:end]):
                yield from (Marker(role, start, end) for role in self._roles[key])
            if key not in self._beginnings:
                return

    @cached_property
    def _leads(self) -> set[str]:
        return {word for form in self.rules.grammar.expand(_LEADS) for word in self._words(form)}


_load = lru_cache(32)(Markers)


def _hides(outer: Marker, inner: Marker) -> bool:
    """The "rather" of "rather than" is no correction, and the "not" of "why not" no denial."""
    if inner.end > outer.end:
        return False
    if outer.role in (inner.role, "no_denial"):
        return True
    return outer[1:] != inner[1:] and inner.role not in _NEGATIVE

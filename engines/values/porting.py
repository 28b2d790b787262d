"""Values across the port: filled in on the source, and checked on the translation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Literal, NamedTuple

from sluport.engines.values.atoms import key
from sluport.engines.values.carrying import keep_values
from sluport.engines.values.methods import Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.resources import Resources
from sluport.engines.values.rules import Numeral, Rules
from sluport.schemas.storage import files
from sluport.schemas.turn import Concept, Turn

Outcome = Literal["kept", "repaired", "set aside"]


class _Edit(NamedTuple):
    """Words to put in place of some of a phrase's; None where nothing would mend it."""

    start: int = 0
    end: int = 0
    words: str | None = None


class ValueCheck:
    def __init__(
        self, methods: Methods, resources: Resources, source_language: str, target_language: str
    ) -> None:
        self._methods = methods
        self._source = Normaliser(methods, resources, source_language)
        self._target = Normaliser(methods, resources, target_language)
        self._edit = lru_cache(2**16)(self._find_edit)

    @classmethod
    def load(cls, path: str, source_language: str, target_language: str) -> "ValueCheck":
        """From a file of the `methods` and the `resources`."""
        stored = files.read_json(path)
        methods, resources = stored["methods"], Resources.from_json(stored["resources"])
        return cls(Methods.from_json(methods), resources, source_language, target_language)

    def source(self, turn: Turn) -> Turn:
        """The turn, with the values that it lacks and that a rule or a list can give."""
        if all(concept.value is not None for concept in turn.concepts):
            return turn
        values = self._source.values(turn.text, turn.concepts, turn.time)
        concepts = tuple(
            concept if value is None or concept.value is not None else replace(concept, value=value)
            for concept, value in zip(turn.concepts, values, strict=True)
        )
        return turn if concepts == turn.concepts else replace(turn, concepts=concepts)

    def target(self, source: Turn, ported: Turn) -> tuple[Turn | None, Outcome]:
        """The translation, mended where a rule reads another value in it than in the source.

        A person may have changed a date on purpose, so in a manual turn the value gives way.
        """
        outcome: Outcome = "kept"
        if kept := self._target.resources.kept:
            ported = keep_values(source, ported, kept, self._target)
        for original, index in self._pairs(source, ported):
            concept = ported.concepts[index]
            phrase = ported.words_of(concept)
            edit = self._edit(concept.name, source.words_of(original), phrase)
            if edit is None:
                continue
            reading = self._target.read(concept.name, phrase, ported.time or source.time)
            if reading == concept.value:
                continue
            if ported.origin == "manual":
                if concept.value not in (None, original.value):
                    continue
                concepts = list(ported.concepts)
                concepts[index] = replace(concept, value=reading)
                ported = replace(ported, concepts=tuple(concepts))
            elif mended := _apply(edit, ported, concept):
                ported = mended
            else:
                return None, "set aside"
            outcome = "repaired"
        return ported, outcome

    def _pairs(self, source: Turn, ported: Turn) -> Iterator[tuple[Concept, int]]:
        """Each source concept that has a rule, and the index of the one that it became."""
        originals = defaultdict(list)
        for concept in source.concepts:
            if self._methods[concept.name].kinds:
                originals[concept.name].append(concept)
        for name, group in originals.items():
            indices = [i for i, concept in enumerate(ported.concepts) if concept.name == name]
            if len(group) == len(indices) == 1:
                yield group[0], indices[0]
                continue
            # Of several with one name, only the value tells which became which.
            for original in group:
                same = [i for i in indices if ported.concepts[i].value == original.value]
                if same and original.value is not None:
                    indices.remove(same[0])
                    yield original, same[0]

    def _find_edit(self, name: str, original: str, phrase: str) -> _Edit | None:
        """The edit that gives a translation its source's value; None if they do not differ."""
        source, target = self._source.rules, self._target.rules
        # "Deux heures" is a time too, and "due ore" only a duration.
        kinds = (*self._methods[name].kinds, "duration")
        wanted = {kind: meant for kind in kinds if (meant := source.readings(original, kind))}

        def agrees(words: str) -> bool:
            return any(meant & target.readings(words, kind) for kind, meant in wanted.items())

        if agrees(phrase) or not any(target.readings(phrase, k) for k in wanted if k in kinds[:-1]):
            return None
        numbers = [numeral.number for numeral in source.numerals(original)]
        for numeral in target.numerals(phrase):
            for number in numbers:
                for words in _rewritten(numeral, phrase, int(number), target):
                    if agrees(phrase[: numeral.start] + words + phrase[numeral.end :]):
                        return _Edit(numeral.start, numeral.end, words)
        return _Edit()


def _rewritten(numeral: Numeral, phrase: str, number: int, rules: Rules) -> Iterator[str]:
    """Another number in the form of this one: in digits, or in the same gender and case."""
    old = phrase[numeral.start : numeral.end]
    if old[0].isdecimal():
        yield re.sub(r"\d+", str(number), old, count=1)
        yield str(number)
        return
    new = rules.spellings(number, numeral.ordinal)
    forms = rules.spellings(int(numeral.number), numeral.ordinal)
    alike = [new[form] for form, words in forms.items() if key(words) == key(old) and form in new]
    for words in (*alike, *new.values(), f"{number}." if numeral.ordinal else str(number)):
        yield words.capitalize() if old[0].isupper() else words


def _apply(edit: _Edit, turn: Turn, concept: Concept) -> Turn | None:
    start, end = concept.start + edit.start, concept.start + edit.end
    edges = [edge for other in turn.concepts for edge in (other.start, other.end)]
    if edit.words is None or any(start < edge < end for edge in edges):
        return None
    growth = len(edit.words) - (end - start)
    concepts = tuple(
        replace(c, start=c.start + growth * (c.start >= end), end=c.end + growth * (c.end >= end))
        for c in turn.concepts
    )
    return replace(turn, text=turn.text[:start] + edit.words + turn.text[end:], concepts=concepts)

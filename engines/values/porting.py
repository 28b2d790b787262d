"""Values across the port: filled in on the source, and checked on the translation."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from sluport.engines.text.spans import with_words
from sluport.engines.values.atoms import key, pieces
from sluport.engines.values.carrying import keep_values
from sluport.engines.values.grammar import built_in
from sluport.engines.values.methods import Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.engines.values.rules import Numeral, Rules
from sluport.schemas.storage import files
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.turn import Concept, Turn, base_language

if TYPE_CHECKING:
    from sluport.engines.values.writing import Writer

Outcome = Literal["kept", "repaired", "set aside"]
# A turn, or also what a translator failed with.
Translation = TypeVar("Translation", bound=Turn | Exception)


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

    @classmethod
    def of(cls, model: ModelFiles, source_language: str) -> "ValueCheck":
        """For translations into a model's language."""
        values = Values.load(model.local("values"))
        return cls(values.methods, values.resources, source_language, model.language)

    def translate(
        self, translator: Callable[[list[Turn]], list[Translation]], turns: Sequence[Turn]
    ) -> list[Translation | Turn]:
        """Translations for people to read: mended where they can be, with the values given."""
        results: list[Translation | Turn] = [*translator(list(turns))]
        # Reading a turn's values takes longer than translating it, and few turns need them.
        doubted = [
            at
            for at, each in enumerate(results)
            if isinstance(each, Turn) and self._may_differ(turns[at], each)
        ]
        valued = [self.source(turns[at]) for at in doubted]
        for at, source, each in zip(doubted, valued, translator(valued), strict=True):
            if isinstance(each, Turn):
                results[at] = _as_given(self.target(source, each)[0] or each, turns[at])
        return results

    def _may_differ(self, source: Turn, ported: Turn) -> bool:
        """Whether `target` could change the translation, if it had the source's values."""
        is_manual, kept = ported.origin == "manual", self._target.resources.kept
        return any(concept.name in kept for concept in ported.concepts) or any(
            self._edit(one.name, source.words_of(one), ported.words_of(other), is_manual)
            for one, other in product(source.concepts, ported.concepts)
            if one.name == other.name and self._methods[one.name].kinds
        )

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
        is_manual = ported.origin == "manual"
        if kept := self._target.resources.kept:
            ported = keep_values(source, ported, kept, self._target)
        for original, index in self._pairs(source, ported):
            concept = ported.concepts[index]
            phrase = ported.words_of(concept)
            edit = self._edit(concept.name, source.words_of(original), phrase, is_manual)
            if edit is None:
                continue
            time = ported.time or source.time
            reading = self._target.values(ported.text, ported.concepts, time)[index]
            if reading is not None and reading == concept.value:
                continue
            if is_manual:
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

    def _find_edit(self, name: str, original: str, phrase: str, is_manual: bool) -> _Edit | None:
        """The edit that gives a translation its source's value; None if they do not differ."""
        source, target = self._source.rules, self._target.rules
        # "Deux heures" is a time too, and "due ore" only a duration.
        kinds = (*self._methods[name].kinds, "duration")
        wanted = {kind: meant for kind in kinds if (meant := source.readings(original, kind))}

        def agrees(words: str) -> bool:
            return any(meant & target.readings(words, kind) for kind, meant in wanted.items())

        if not wanted or agrees(phrase):
            return None
        is_read = any(target.readings(phrase, kind) for kind in wanted if kind in kinds[:-1])
        if not is_read and (is_manual or not self._is_garbled(original, phrase)):
            return None
        for edit in self._edits(original, phrase, [kind for kind in wanted if kind in kinds[:-1]]):
            if agrees(phrase[: edit.start] + (edit.words or "") + phrase[edit.end :]):
                return edit
        return _Edit() if is_read else None

    def _is_garbled(self, original: str, phrase: str) -> bool:
        """Whether a translation that no rule reads is at fault, and not the rules."""
        words, theirs = pieces(phrase), pieces(original)
        if any(
            word.isalpha() and not self._target.finder.knows(word) for word in {*words} & {*theirs}
        ):
            return True
        if built_in(base_language(self._target.language)):
            return bool(self._target.rules.numerals(phrase))
        ours, others = ([word for word in each if word.isdecimal()] for each in (words, theirs))
        return bool(ours and others) and ours != others

    def _edits(self, original: str, phrase: str, kinds: Sequence[str]) -> Iterator[_Edit]:
        """From the least change on: another number, another core, and another phrase."""
        source, target = self._source.rules, self._target.rules
        numbers = [numeral.number for numeral in source.numerals(original)]
        for numeral, number in product(target.numerals(phrase), numbers):
            for words in _rewritten(numeral, phrase, int(number), target):
                yield _Edit(numeral.start, numeral.end, words)
        found = self._target.finder.phrases(phrase)
        spans = [(each.core_start, each.core_end) for each in found if len(found) == 1]
        # As a `time_range`, "this evening" would lose its day.
        for kind in ("datetime_range", *kinds) if kinds[:1] == ["time_range"] else kinds:
            value = source.read(original, kind)
            for words in self._writer.write(value, kind)[:1] if value else ():
                yield from (_Edit(*span, words) for span in (*spans, (0, len(phrase))))

    @cached_property
    def _writer(self) -> "Writer":
        from sluport.engines.values.writing import Writer

        return Writer(self._target.rules)


def _as_given(translation: Turn, source: Turn) -> Turn:
    """Without the values that were only filled in to check it."""
    given = {(concept.name, concept.value) for concept in source.concepts}
    concepts = (
        c if (c.name, c.value) in given else replace(c, value=None) for c in translation.concepts
    )
    return replace(translation, concepts=tuple(concepts))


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
    if edit.words is None:
        return None
    return with_words(turn, concept.start + edit.start, concept.start + edit.end, edit.words)

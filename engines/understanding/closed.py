"""Closed concepts: their phrases are all known, so one that the tagger missed is looked up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

from sluport.engines.text.tokens import Token
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.words import split
from sluport.schemas.turn import Concept, outer_first

_MAX_WORDS = 4
# Two forms of a word share a stem, and differ by at most an ending.
_STEM, _ENDING = 4, 1
# How alike, from 0 to 100, a word that the tagger took for the concept must be to one of its own.
_ALIKE, _MAX_FORMS = 80, 3
# A word that stood outside concepts no more often than this may only have been missed.
_SLIPS = 2


class ClosedConcepts:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._value = lru_cache(2**16)(self._find_value)
        self._forms = lru_cache(2**16)(self._find_forms)

    def completed(
        self,
        text: str,
        found: Sequence[Concept],
        closed: Sequence[str],
        answers: Sequence[str],
    ) -> tuple[Concept, ...]:
        """What was found, with the known phrases of `closed` concepts and `answers` that it lacks.

        A phrase takes the place of such a concept that has no value, or that is only a part of it.
        """
        methods = self._model.values.methods
        names = [name for name in (*closed, *answers) if not methods[name].kinds]

        def gives_way(other: Concept, to: Concept) -> bool:
            is_part = to.start <= other.start and other.end <= to.end
            is_shorter = is_part and other.end - other.start < to.end - to.start
            # A longer phrase of the same value says no more.
            return (
                other.name in names and other.value != to.value and (is_shorter or not other.value)
            )

        kept = [self._respelt(text, each) if each.name in names else each for each in found]
        # Beside a value that the tagger did find, another word of that concept is seldom a second.
        valued = {each.name for each in kept if each.value is not None}
        for phrase in sorted(self._known(text, names, answers), key=lambda c: c.start - c.end):
            under = [each for each in kept if each.start < phrase.end and phrase.start < each.end]
            if (under or phrase.name not in valued) and all(gives_way(c, phrase) for c in under):
                kept = [*(each for each in kept if each not in under), phrase]
        return outer_first(kept)

    def _respelt(self, text: str, concept: Concept) -> Concept:
        """With the value of the known phrase that it nearly is, rather than none or a guess."""
        phrase = text[concept.start : concept.end]
        if self._model.values.knows(concept.name, phrase):
            return concept
        value = self._value(concept.name, tuple(token.word for token in split(phrase)), True)
        return concept if value is None else replace(concept, value=value)

    def _known(self, text: str, names: Sequence[str], first: Sequence[str]) -> Iterator[Concept]:
        """The phrases that just one of the concepts knows, or one of those that come `first`."""
        for run in self._runs(split(text)):
            words = tuple(token.word for token in run)
            values = {name: v for name in names if (v := self._value(name, words, False))}
            if len(knowing := [name for name in values if name in first] or list(values)) == 1:
                yield Concept(knowing[0], run[0].start, run[-1].end, values[knowing[0]])

    def _runs(self, tokens: list[Token]) -> Iterator[list[Token]]:
        """Those that begin or end with a word that the corpus seldom uses outside concepts."""
        is_plain = [self._is_plain(token.word) for token in tokens]
        for first in range(len(tokens)):
            for last in range(first, min(first + _MAX_WORDS, len(tokens))):
                if not (is_plain[first] and is_plain[last]):
                    yield tokens[first : last + 1]

    def _is_plain(self, word: str) -> bool:
        profile = self._model.profile
        return profile.is_plain(word) and profile.usage(word).outside > _SLIPS

    def _find_value(self, name: str, words: tuple[str, ...], loosely: bool) -> str | None:
        """The one value that the words have, as they stand or else in other forms."""
        values, profile = self._model.values, self._model.profile
        own = profile.within.get(name, ())
        edges = (*words[:1], *words[-1:])
        # A list reads a name with a preposition beside it, which is no part of the name.
        if len(words) > _MAX_WORDS or any(self._is_plain(w) and w not in own for w in edges):
            return None
        for forms in ([words], product(*(self._forms(name, word, loosely) for word in words))):
            phrases = (each for each in map(" ".join, forms) if values.knows(name, each))
            read = {values.fill(each, [Concept(name, 0, len(each))])[0].value for each in phrases}
            if read:
                return read.pop() if len(read) == 1 else None
        return None

    def _find_forms(self, name: str, word: str, loosely: bool) -> list[str]:
        """The concept's words with another ending; `loosely`, those that are spelt most like it."""
        from rapidfuzz import fuzz, process

        own = sorted(
            each for each in self._model.profile.within.get(name, ()) if each[:2] == word[:2]
        )
        alike = process.extract(word, own, scorer=fuzz.ratio, score_cutoff=_ALIKE, limit=_MAX_FORMS)
        forms = [form for form, _, _ in alike if _share_stem(word, form)]
        if loosely and not forms and word.isalpha():
            forms = [form for form, score, _ in alike if score == alike[0][1]]
        return forms or [word]


def _share_stem(word: str, other: str) -> bool:
    stem = max(_STEM, len(word) - _ENDING, len(other) - _ENDING)
    return word[:stem] == other[:stem]

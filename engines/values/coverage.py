"""How many of each concept's mentions get a value in the language that a model serves."""

from collections.abc import Mapping
from typing import Any, Self

from sluport.engines.corpus.sampling import BottomKs
from sluport.engines.values.classifier import Classifier, Mention
from sluport.engines.values.methods import Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.resources import CLASSIFIER, LIST, NONE
from sluport.engines.values.rules import MAX_CHARACTERS
from sluport.schemas.turn import Turn

# Distinct phrases of each concept that are tried.
_SAMPLE = 400
# With fewer mentions by people than this, the machine's count too.
_FEWEST = 20


class Coverage:
    """An accumulator. People's words tell most: the machine's were mended to be read."""

    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        self._by_people, self._by_machine = BottomKs[str](_SAMPLE), BottomKs[str](_SAMPLE)

    def add(self, turn: Turn) -> None:
        samples = self._by_machine if turn.origin == "machine" else self._by_people
        for concept in turn.concepts:
            if self._methods[concept.name].name != NONE:
                samples[concept.name].add(turn.words_of(concept)[: MAX_CHARACTERS + 1])

    def merge(self, other: Self) -> Self:
        self._by_people.merge(other._by_people)
        self._by_machine.merge(other._by_machine)
        return self

    def shares(
        self, normaliser: Normaliser, classifiers: Mapping[str, Classifier]
    ) -> dict[str, dict[str, Any]]:
        """By concept: the `mentions` tried, and the percentage that its method has `read`."""

        def is_read(name: str, phrase: str) -> bool:
            method = self._methods[name].name
            if method != CLASSIFIER and normaliser.read(name, phrase) is not None:
                return True
            # A bot's list has few of its values, and the corpus teaches the rest.
            learnt = classifiers.get(name) if method in (CLASSIFIER, LIST) else None
            return bool(learnt and learnt.value(Mention(phrase, "", "")))

        shares = {}
        for name in sorted({*self._by_people, *self._by_machine}):
            phrases = self._by_people[name].counts()
            if phrases.total() < _FEWEST:
                phrases += self._by_machine[name].counts()
            if total := phrases.total():
                read = sum(count for phrase, count in phrases.items() if is_read(name, phrase))
                shares[name] = {"mentions": total, "read": round(100 * read / total, 1)}
        return shares

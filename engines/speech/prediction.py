"""A language model that says what may come next, for a search that has only part of a word."""

from bisect import bisect_left
from functools import lru_cache
from pathlib import Path

import numpy as np

from sluport.engines.ngrams.counting import Floats, Integers
from sluport.engines.ngrams.scoring import AutomatonModel
from sluport.engines.speech.language_model import CLASS_SHARE, Context, LanguageModel


class Predictor(LanguageModel):
    """The vocabulary is in order, so the words that begin alike, a branch of its trie, adjoin."""

    _words: AutomatonModel
    _classes: AutomatonModel

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, AutomatonModel)
        self.vocabulary = sorted(self.lexicon.words)
        numbers = {word: number for number, word in enumerate(self.vocabulary)}
        # By class and by the words of a phrase so far: the share that goes on with each word.
        self._next: dict[tuple[str, str], dict[int, float]] = {}
        for begun, classes in self._phrases.items():
            before, _, word = begun.rpartition(" ")
            for symbol, shares in classes.items() if word in numbers else ():
                self._next.setdefault((symbol, before), {})[numbers[word]] = sum(shares)
        self._symbols = sorted(symbol for symbol, before in self._next if not before)
        self._places = {
            model: np.array(model.numbers(self.vocabulary), int)
            for model in (self._words, self._classes)
        }
        self._shares = {
            model: np.array([1 if word in model else 1 / len(numbers) for word in numbers])
            for model in self._places
        }
        self._in_phrase = lru_cache(maxsize=2**12)(self._phrase_shares)
        self._between_phrases = lru_cache(maxsize=2**7)(self._after_class_state)

    def branch(self, beginning: str) -> tuple[int, int]:
        """Where in the vocabulary the words that begin so start, and stop."""
        start = bisect_left(self.vocabulary, beginning)
        return start, bisect_left(self.vocabulary, beginning + "\U0010ffff", start)

    def next_words(self, context: Context) -> Floats:
        """The probability that `advance` would give each word of the vocabulary."""
        by_class = np.zeros(len(self.vocabulary))
        for state, weight in context.between.items():
            by_class += weight * self._between_phrases(state)
        for _, symbol, begun, weight in context.inside:
            words, shares = self._in_phrase(symbol, begun)
            by_class[words] += weight * shares
        plain = self._spread(self._words, self._words.distribution(context.state))
        return CLASS_SHARE * by_class + (1 - CLASS_SHARE) * plain

    def _spread(self, model: AutomatonModel, distribution: Floats) -> Floats:
        return np.asarray(distribution[self._places[model]] * self._shares[model])

    def _after_class_state(self, state: int) -> Floats:
        distribution = self._classes.distribution(state)
        found = self._spread(self._classes, distribution)
        for symbol, number in zip(self._symbols, self._classes.numbers(self._symbols), strict=True):
            words, shares = self._in_phrase(symbol, "")
            found[words] += distribution[number] * shares
        return found

    def _phrase_shares(self, symbol: str, begun: str) -> tuple[Integers, Floats]:
        shares = self._next.get((symbol, begun), {})
        return np.array(list(shares), int), np.array(list(shares.values()))

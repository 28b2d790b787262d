"""The corpus inside Whisper's search (shallow fusion): what it makes of a text that may stop
inside a word, and which tokens it expects next."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from sluport.engines.ngrams.counting import Floats
from sluport.engines.ngrams.scoring import END
from sluport.engines.speech.language_model import Context, surprise
from sluport.engines.speech.numbers import Numbers
from sluport.engines.speech.prediction import Predictor
from sluport.engines.speech.whisper.graph import Array
from sluport.engines.speech.words import spoken_words
from sluport.engines.text.tokens import is_unspaced

# Whisper has a language model of its own. So a word gains by how much likelier the corpus finds
# it than any text of its length, and one that the corpus lacks loses only so much.
_WEIGHT, _LETTER, _NEW_WORD = 0.3, 1.1, -7.0
_MOST_SURPRISE = 6.0
# How many tokens are proposed to begin a word and to go on with one, and for how many words.
_BEGINNINGS, _CONTINUATIONS, _COMPLETIONS = 4, 3, 8
_TINY = 1e-30
# Each is as long as the vocabulary, and a step of the search needs about a dozen.
_TOTALS_KEPT = 2**6


@dataclass(eq=False)
class _History:
    score: float
    context: Context


class Guide:
    """`tokens` gives Whisper's tokens by their folded text."""

    def __init__(
        self, predictor: Predictor, numbers: Numbers, tokens: Mapping[str, Sequence[int]]
    ) -> None:
        self._predictor, self._numbers, self._tokens = predictor, numbers, tokens
        self._history = lru_cache(maxsize=2**9)(self._read)
        self._totals = lru_cache(maxsize=_TOTALS_KEPT)(self._add_up)
        self._readings = lru_cache(maxsize=2**14)(self._read_aloud)
        beginnings = sorted({part for word in predictor.vocabulary for part in accumulate(word)})
        # With a space before them and without: the tokens that begin a word, and their branches.
        self._beginnings = {
            space: np.array(
                [
                    (token, *predictor.branch(part))
                    for part in beginnings
                    for token in tokens.get(space + part, ())
                ],
                int,
            )
            .reshape(-1, 3)
            .T
            for space in (" ", "")
        }

    def score(self, text: str, is_whole: bool = False) -> float:
        """What to add to Whisper's score of a text, or of the beginning of one."""
        words = tuple(spoken_words(text))
        if is_whole:
            return self._history((*words, END)).score
        if not (words and _may_go_on(text)):
            return self._history(words).score
        before, last = self._history(words[:-1]), words[-1]
        start, stop = self._predictor.branch(last)
        totals = self._totals(before)
        begun = before.score + self._gain(totals[stop] - totals[start], len(last))
        return begun if self._readings(last) == [[last]] else max(begun, self._history(words).score)

    def proposals(self, text: str, scores: Array) -> list[int]:
        """The tokens that the corpus and Whisper's `scores` favour together, among those that
        spell the corpus's words, however low they stand in Whisper's own order."""
        words = tuple(spoken_words(text))
        totals = self._totals(self._history(words))
        is_joined = bool(words) and (text[-1] in "'’-" or is_unspaced(words[-1][0]))
        weight, found = _WEIGHT + self._predictor.predictability, list[int]()
        for space in (" ", "") if is_joined or not text else (" ",):
            tokens, starts, stops = self._beginnings[space]
            expected = np.log(np.maximum(totals[stops] - totals[starts], _TINY))
            found += _best(tokens, scores[tokens] + weight * expected, _BEGINNINGS)
        if words and _may_go_on(text):
            tokens = np.array(self._continuations(self._history(words[:-1]), words[-1]), int)
            found += _best(tokens, scores[tokens], _CONTINUATIONS)
        return found

    def _continuations(self, before: _History, begun: str) -> list[int]:
        start, stop = self._predictor.branch(begun)
        shares = np.diff(self._totals(before)[start : stop + 1])
        likeliest = _best(np.arange(start, stop), shares, _COMPLETIONS)
        rests = (self._predictor.vocabulary[number][len(begun) :] for number in likeliest)
        parts = {part for rest in rests for part in accumulate(rest)}
        return sorted(token for part in parts for token in self._tokens.get(part, ()))

    def _add_up(self, history: _History) -> Floats:
        """Running totals of the next word's probabilities."""
        return np.append(0, self._predictor.next_words(history.context).cumsum())

    def _read(self, words: tuple[str, ...]) -> _History:
        if not words:
            return _History(0.0, self._predictor.beginning)
        before, found = self._history(words[:-1]), []
        for reading in self._readings(words[-1]):
            score, context = before.score, before.context
            for word in reading:
                context, probability = self._predictor.advance(context, word)
                # A number gains nothing by being read at length.
                letters = 0 if word == END else min(len(word), len(words[-1]))
                score += self._gain(probability, letters)
            found.append(_History(score, context))
        return max(found, key=lambda history: history.score)

    def _read_aloud(self, word: str) -> list[list[str]]:
        """Whisper may write "12" where the corpus has "twelve", or the reverse."""
        numbers = [n for n in self._numbers.find(word) if (n.start, n.end) == (0, len(word))]
        return [spoken_words(way) for number in numbers for way in number.ways] or [[word]]

    def _gain(self, probability: float, letters: int) -> float:
        score = math.log(max(probability, _TINY))
        likeness = _WEIGHT * max(score + _LETTER * letters, _NEW_WORD)
        return likeness - self._predictor.predictability * min(surprise(score), _MOST_SURPRISE)


def _may_go_on(text: str) -> bool:
    """Whether one more letter would join the last word."""
    return len(spoken_words(text[-1:] + "a")) == 1 and bool(spoken_words(text[-1:]))


def _best(items: Array, scores: Array, count: int) -> list[int]:
    chosen = np.argpartition(-scores, count)[:count] if len(items) > count else slice(None)
    return list(items[chosen].tolist())

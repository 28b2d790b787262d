"""A linear intent classifier over words, word pairs and letter runs, weighted by rarity."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sluport.engines.tagging.model import IntentModel
from sluport.engines.tagging.rows import Rows, stacked
from sluport.engines.tagging.token_features import CACHED_WORDS, TokenFeatures, key_of, letter_runs
from sluport.engines.tagging.weights import Floats, Keys, Weights

_EDGE = key_of(" ")
_TINY = np.array(1e-9, np.float32)
_NEW_IN_VALUE = 0.25


def word_keys(word: str) -> list[int]:
    """The word itself, and then its letter runs."""
    return [key_of(piece) for piece in (f"word {word}", *letter_runs(word, (3, 4, 5)))]


def pair_keys(words: Keys) -> Keys:
    """From the key of each word, along the last axis. Pairs lie above all 32-bit keys."""
    edged = np.full((*words.shape[:-1], words.shape[-1] + 2), _EDGE, np.uint64)
    edged[..., 1:-1] = words
    pairs: Keys = (edged[..., :-1] % 2**31 + 2) << 32 | edged[..., 1:] % 2**32
    return pairs


class Margins(NamedTuple):
    """The support vector machine's view of some rows of tokens."""

    # By row and intent: 1 or more for a turn like the intent's own, -1 or less for one unlike them.
    intents: Floats
    # The squared length of the features that training saw, by row, and of those that it did not,
    # by row and token.
    seen: Floats
    unseen: Floats


class IntentClassifier:
    def __init__(self, model: IntentModel) -> None:
        self.names, self._bias = model.names, model.bias[None]
        self._weights, self._unseen = Weights(model.weights), model.unseen
        self._word = lru_cache(CACHED_WORDS)(self._find_word)

    def margins(self, rows: Rows) -> Margins:
        words, keys = rows.look_up(self._word_table), rows.look_up(self._key_table)
        pairs = self._weights.sums(pair_keys(keys)[None])
        sums = np.add.reduce(words, 1)[:, :-1] + np.add.reduce(pairs, 1)
        seen = sums[:, -1] + _TINY
        # Each of a pair's two words answers for half of it.
        halves = (pairs[:, :, -1] == 0) * np.float32(self._unseen.pair / 2)
        unseen = words[:, :, -1] + halves[:, :-1] + halves[:, 1:]
        unseen *= rows.look_up(_newness)
        return Margins(sums[:, :-1] / np.sqrt(seen[:, None]) + self._bias, seen, unseen)

    def _key_table(self, tokens: Sequence[TokenFeatures]) -> Keys:
        return np.frombuffer(b"".join([self._word(token[0])[0] for token in tokens]), np.uint64)

    def _word_table(self, tokens: Sequence[TokenFeatures]) -> Floats:
        return stacked((self._word(token[0])[1] for token in tokens), len(tokens), np.float32)

    def _find_word(self, word: str) -> tuple[bytes, bytes]:
        keys = np.array(word_keys(word), np.uint64)
        each = self._weights.sums(keys[None])
        is_new, *runs = (each[:, -1] == 0).tolist()
        unseen = np.float32(is_new * self._unseen.word + sum(runs) * self._unseen.run)
        return keys[:1].tobytes(), np.add.reduce(each).tobytes() + unseen.tobytes()


def _newness(tokens: Sequence[TokenFeatures]) -> Floats:
    """The words of a value or of a list's entry are expected to be new."""
    return np.array([_NEW_IN_VALUE if token[3] else 1 for token in tokens], np.float32)

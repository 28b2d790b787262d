"""The probability of each language, given an utterance.

Under each language, an utterance is that language's own words, broken by names. A name may be in
any of the languages, at one cost however long it is, so a foreign title cannot outweigh the
words around it. The forward algorithm sums over all the places where names could be.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sluport.engines.understanding.profile import Profile
from sluport.engines.understanding.words import split

Floats = NDArray[np.float64]

# The chances that a name is foreign, that it ends after a word, and that a capital begins one.
_FOREIGN, _NAME_ENDS, _CAPITAL_OPENS = 0.05, 0.4, 0.9
# A turn of one word is mostly a concept, though a corpus of requests may not show it.
_BARE_ANSWER = 0.7
# No one word, which may be a slip or a loan, is surer evidence than this.
_FLOOR = 1e-4
# A word that no corpus has, or that several have inside concepts only, is probably a name, and
# cannot on its own turn a dialogue.
_NAME_FLOOR = 0.15
_CACHED_WORDS = 2**16


class LanguageChooser:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        count = len(profiles)
        self._is_own = np.eye(count, dtype=bool)
        self._origins = np.where(self._is_own, 1 - _FOREIGN, _FOREIGN / max(count - 1, 1))
        self._start = np.array([profile.opening("") for profile in profiles])
        self._word = lru_cache(_CACHED_WORDS)(self._weigh)

    def likelihoods(self, texts: Sequence[str]) -> Floats:
        """By text and language; each row sums to 1, and is even for a text with no words."""
        rows = [self._words(text) for text in texts]
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        # By position, the words of the texts that are that long: ever fewer, and always the first.
        columns: list[list[bytes]] = [[] for _ in range(max(map(len, rows), default=0))]
        for index in order:
            for column, word in zip(columns, rows[index], strict=False):
                column.append(word)
        result = np.empty((len(rows), len(self._profiles)))
        result[order] = self._forward(columns, len(rows))
        return result

    def _words(self, text: str) -> list[bytes]:
        # Capitals mark names only in a text that also has words without them.
        cased = not (text.islower() or text.isupper() or text.istitle())
        return [
            self._word(word, cased and index > 0 and len(word) > 2 and text[start].isupper())
            for index, (word, start, _) in enumerate(split(text))
        ]

    def _weigh(self, word: str, capital: bool) -> bytes:
        """Rows by language: the word's weight outside names, the chances that a name opens after
        it and at it, and then its weight in a name of each language."""
        weights = np.ones((3, len(self._profiles)))
        if any(map(str.isalpha, word)):
            logs = np.array([profile.log_probabilities(word) for profile in self._profiles]).T
            usages = [usage for p in self._profiles if any(usage := p.usage(word))]
            is_name = len(usages) != 1 and not any(usage.outside for usage in usages)
            weights = np.exp(logs - logs.max()) + (_NAME_FLOOR if is_name else _FLOOR)
        own, in_concept, quoted = weights
        opens_next = [profile.opening(word) for profile in self._profiles]
        opens_here = np.full_like(own, _CAPITAL_OPENS * capital)
        in_names = np.where(self._is_own, in_concept, quoted)
        return np.array([own, opens_next, opens_here, *in_names]).tobytes()

    def _forward(self, columns: Sequence[Sequence[bytes]], texts: int) -> Floats:
        languages = len(self._profiles)
        result = np.full((texts, languages), 1 / languages)
        outside, in_names = result.copy(), np.zeros_like(result)
        # By text, its language, and the language of the name.
        named = np.zeros((texts, languages, languages))
        opening = np.full_like(result, _BARE_ANSWER)
        opening[: len(columns[1]) if len(columns) > 1 else 0] = self._start
        for words in columns:
            n = len(words)
            weights = np.frombuffer(b"".join(words)).reshape(n, -1, languages)
            own, opens_next, capital = weights[:, 0], weights[:, 1], weights[:, 2]
            opened = outside[:n] * np.maximum(opening[:n], capital)
            outside = (outside[:n] - opened + _NAME_ENDS * in_names[:n]) * own
            named = opened[:, :, None] * self._origins + (1 - _NAME_ENDS) * named[:n]
            named *= weights[:, 3:]
            scale = (outside + named.sum(2)).sum(1, keepdims=True)
            outside /= scale
            named /= scale[:, :, None]
            opening, in_names = opens_next, named.sum(2)
            result[:n] = outside + in_names
        return result

"""Beam search over Whisper's tokens, in which a hypothesis is its words.

An ordinary beam fills up with one transcript in several cases and punctuations.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sluport.engines.speech.words import spoken_words

WIDTH = 5
# How many of each prefix's likeliest next tokens are looked at.
BRANCHING = 12
# A prefix this far behind the best is dropped.
_MARGIN = 6.0
# On unclear speech, stopping early would beat every whole transcript. So a text may end only where
# the end is within this of being Whisper's likeliest token.
_ENDING_MARGIN = 1.5
# A stretch of up to so many tokens, said again for so many, means that Whisper is lost.
_LONGEST_LOOP, _LOOPING = 20, 16


class Prefix(NamedTuple):
    score: float
    tokens: tuple[int, ...]
    text: bytes


class Beam:
    def __init__(self, max_letters: int) -> None:
        self.live = [Prefix(0.0, (), b"")]
        self._max_letters = max_letters
        self._finished: dict[str, Prefix] = {}
        self._seen: dict[tuple[str, bytes], float] = {}
        self._last = self.live[0]

    def advance(
        self, options: Sequence[Sequence[tuple[float, int, bytes]]], endings: Sequence[float]
    ) -> list[int]:
        """Takes each live prefix's next tokens, best first, and its score for ending here.

        Gives the parent of each prefix that is live afterwards.
        """
        for prefix, ending, following in zip(self.live, endings, options, strict=True):
            ended, words = prefix._replace(score=prefix.score + ending), _words(prefix.text)
            if words and ending > following[0][0] - _ENDING_MARGIN:
                self._finished[words] = max(ended, self._finished.get(words, ended))
            if prefix is self.live[0]:
                self._last = ended
        grown = [
            (Prefix(prefix.score + score, (*prefix.tokens, token), prefix.text + piece), parent)
            for parent, prefix in enumerate(self.live)
            for score, token, piece in options[parent]
        ]
        ranked = sorted((prefix.score for prefix in self._finished.values()), reverse=True)
        # Scores only fall, so a prefix that trails a full list cannot enter it.
        floor = max([*ranked[WIDTH - 1 :], *(score - _MARGIN for score in ranked[:1]), -math.inf])
        self.live, parents = [], list[int]()
        for prefix, parent in sorted(grown, reverse=True):
            if prefix.score < floor or len(parents) == WIDTH:
                break
            words = _words(prefix.text)
            key = words, b"" if prefix.text[-1:].isalnum() else prefix.text[-2:]
            is_new = prefix.score > self._seen.get(key, -math.inf)
            if is_new and len(words) <= self._max_letters and not _loops(prefix.tokens):
                self._seen[key], floor = prefix.score, max(floor, prefix.score - _MARGIN)
                self.live.append(prefix)
                parents.append(parent)
        return parents

    def nbest(self) -> list[Prefix]:
        """The best hypotheses. A beam that was cut off, or looped, gives the words that it had."""
        return sorted(self._finished.values(), reverse=True)[:WIDTH] or [self._last]


def _words(text: bytes) -> str:
    return " ".join(spoken_words(text.decode(errors="ignore")))


def _loops(tokens: tuple[int, ...]) -> bool:
    return any(
        tokens[-(length := max(2 * period, _LOOPING)) :] == tokens[-length - period : -period]
        for period in range(1, _LONGEST_LOOP + 1)
    )

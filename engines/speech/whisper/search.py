"""Beam search over Whisper's tokens, in which a hypothesis is its words.

An ordinary beam fills up with one transcript in several cases and punctuations.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sluport.engines.speech.whisper.graph import Array
from sluport.engines.speech.whisper.guide import Guide
from sluport.engines.speech.words import spoken_words

WIDTH = 5
# How many of each prefix's likeliest next tokens are looked at.
_BRANCHING = 12
# A prefix this far behind the best is dropped, so a beam is narrow where Whisper is sure.
_MARGIN = 6.0
# On unclear speech, stopping early would beat every whole transcript. So a text may end only where
# the end is within this of being Whisper's likeliest token.
_ENDING_MARGIN = 1.5
# A stretch of up to so many tokens, said again for so many, means that Whisper is lost.
_LONGEST_LOOP, _LOOPING = 20, 16
# The less sure Whisper is of its best transcript, by the letter, the less its scores say about
# the others. Dividing them so lets one set of weights suit both clear and unclear speech.
_TEMPERATURE_SLOPE = 20
# The first tokens say little of how clear the speech is, so they count as part of a longer text.
_SURE_LETTERS = 15
# How many tokens longer than Whisper's own a guided transcript may be.
_MORE_TOKENS = 6

Tokens = tuple[int, ...]


class Prefix(NamedTuple):
    """`score` is Whisper's, and `bias` is what the corpus adds to it."""

    score: float
    tokens: Tokens
    text: bytes
    bias: float = 0.0

    def temperature(self, more_letters: int = 1) -> float:
        return 1 + _TEMPERATURE_SLOPE * min(-self.score / (len(self.text) + more_letters), 1)


class Next:
    """Whisper's scores for what follows a prefix: of each token of text, and last of the end."""

    def __init__(self, scores: Array) -> None:
        self.scores, text = scores, scores[:-1]
        best = float(text.max())
        self.may_end = scores[-1] > best - _ENDING_MARGIN
        near = np.flatnonzero(text > best - 2 * _MARGIN)
        if len(near) > _BRANCHING:
            near = near[np.argpartition(-text[near], _BRANCHING)[:_BRANCHING]]
        self.likeliest: list[int] = near.tolist()


class Beam:
    """`pieces` are the tokens' bytes. Without a guide, Whisper is left to itself."""

    def __init__(self, pieces: Sequence[bytes], max_letters: int, guide: Guide | None) -> None:
        self.live = [Prefix(0.0, (), b"")]
        self._pieces, self._max_letters, self._guide = pieces, max_letters, guide
        self._finished: dict[str, Prefix] = {}
        self._seen: dict[tuple[str, bytes], float] = {}
        self._last = self.live[0]
        self._temperature = 1.0

    def advance(self, following: Mapping[Tokens, Next], temperature: float = 1.0) -> None:
        """Takes one more token. `temperature` is how far the guide is to outweigh Whisper."""
        self._temperature = temperature
        for prefix in self.live:
            self._finish(prefix, following[prefix.tokens])
        grown = [new for old in self.live for new in self._grow(old, following[old.tokens])]
        ranked = sorted(map(self._merit, self._finished.values()), reverse=True)
        # Scores all but only fall, so a prefix that trails a full list cannot enter it.
        floor = max([*ranked[WIDTH - 1 :], *(merit - _MARGIN for merit in ranked[:1]), -math.inf])
        self.live = []
        for prefix in sorted(grown, key=self._merit, reverse=True):
            if self._merit(prefix) < floor or len(self.live) == WIDTH:
                break
            words = _words(prefix.text)
            key = words, b"" if prefix.text[-1:].isalnum() else prefix.text[-2:]
            is_new = prefix.score > self._seen.get(key, -math.inf)
            if is_new and len(words) <= self._max_letters and not _loops(prefix.tokens):
                self._seen[key], floor = prefix.score, max(floor, self._merit(prefix) - _MARGIN)
                self.live.append(prefix)

    def nbest(self) -> list[Prefix]:
        """The best hypotheses. A beam that was cut off, or looped, gives the words that it had."""
        ranked = sorted(self._finished.values(), key=self._merit, reverse=True)[:WIDTH]
        return ranked or ([] if self._guide else [self._last])

    def _merit(self, prefix: Prefix) -> float:
        return prefix.score + self._temperature * prefix.bias

    def _bias(self, text: bytes, is_whole: bool = False) -> float:
        return self._guide.score(text.decode(errors="ignore"), is_whole) if self._guide else 0.0

    def _finish(self, prefix: Prefix, following: Next) -> None:
        ended = prefix._replace(score=prefix.score + float(following.scores[-1]))
        if following.may_end and (words := _words(prefix.text)):
            ended = ended._replace(bias=self._bias(prefix.text, is_whole=True))
            self._finished[words] = max(ended, self._finished.get(words, ended))
        if prefix is self.live[0]:
            self._last = ended

    def _grow(self, prefix: Prefix, following: Next) -> list[Prefix]:
        tokens = following.likeliest
        if self._guide:
            proposed = self._guide.proposals(prefix.text.decode(errors="ignore"), following.scores)
            tokens = list(dict.fromkeys(tokens + proposed))
        texts = [prefix.text + self._pieces[token] for token in tokens]
        return [
            Prefix(prefix.score + score, (*prefix.tokens, token), text, self._bias(text))
            for token, text, score in zip(
                tokens, texts, following.scores[tokens].tolist(), strict=True
            )
        ]


class Found(NamedTuple):
    """Whisper's own n-best list, and that of the beam which the corpus guided."""

    own: list[Prefix]
    guided: list[Prefix]


class Search:
    """One language's two beams. Whisper's own keeps what is foreign to the corpus within reach,
    and tells how clear the speech is. `prompt` comes before each prefix's tokens."""

    def __init__(
        self, prompt: Tokens, pieces: Sequence[bytes], max_letters: int, guide: Guide | None
    ) -> None:
        self._prompt = prompt
        self._own, self._guided = Beam(pieces, max_letters, None), Beam(pieces, max_letters, guide)
        self._temperature, self._overtime = 1.0, 0

    def live(self) -> list[Tokens]:
        return [self._prompt + prefix.tokens for prefix in self._own.live + self._guided.live]

    def advance(self, following: Mapping[Tokens, Next]) -> None:
        own = {tokens[len(self._prompt) :]: following[tokens] for tokens in self.live()}
        self._own.advance(own)
        if self._own.live:
            self._temperature = self._own.live[0].temperature(_SURE_LETTERS)
        else:
            self._overtime += 1
        self._guided.advance(own, self._temperature)
        if self._overtime > _MORE_TOKENS:
            self._guided.live = []

    def found(self) -> Found:
        return Found(self._own.nbest(), self._guided.nbest())


def _words(text: bytes) -> str:
    return " ".join(spoken_words(text.decode(errors="ignore")))


def _loops(tokens: Tokens) -> bool:
    return any(
        tokens[-(length := max(2 * period, _LOOPING)) :] == tokens[-length - period : -period]
        for period in range(1, _LONGEST_LOOP + 1)
    )

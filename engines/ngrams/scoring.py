"""Scores from an ARPA file: by kenlm where it is installed, and else by our automaton."""

import os
from collections.abc import Hashable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from sluport.engines.ngrams.arpa import BEGIN_WORD, UNKNOWN_WORD, read_arpa
from sluport.engines.ngrams.automaton import build_automaton
from sluport.engines.ngrams.counting import Floats
from sluport.schemas.errors import UserError

State = Hashable
END = "</s>"


class NgramModel(Protocol):
    """Logarithms are to base 10. Two histories with equal states have the same future."""

    start: State

    def __contains__(self, word: str) -> bool: ...

    def follow(self, state: Any, word: str) -> tuple[State, float]:
        """The state after one more word, and the word's log probability."""

    def score(self, words: Iterable[str]) -> float:
        """The log probability of a whole sentence, with its end."""


def load_arpa(path: Path) -> NgramModel:
    try:
        return KenlmModel(path) if find_spec("kenlm") else AutomatonModel(path)
    except (OSError, ValueError, UserError):
        cause = "the language model is missing or damaged"
        raise UserError(cause, "run the project, or export it, again", str(path)) from None


class KenlmModel:
    def __init__(self, path: Path) -> None:
        import kenlm

        config = kenlm.Config()
        config.show_progress = False
        config.arpa_complain = kenlm.ARPALoadComplain.NONE
        self._model, self._new_state = kenlm.Model(os.fspath(path), config), kenlm.State
        self.start: State = self._new_state()
        self._model.BeginSentenceWrite(self.start)

    def __contains__(self, word: str) -> bool:
        return word in self._model

    def follow(self, state: Any, word: str) -> tuple[State, float]:
        following = self._new_state()
        return following, self._model.BaseScore(state, word, following)

    def score(self, words: Iterable[str]) -> float:
        return float(self._model.score(" ".join(words)))


class AutomatonModel:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            vocabulary, orders = read_arpa(file)
        automaton = build_automaton(orders, len(vocabulary))
        self._numbers = {
            word.decode(errors="surrogatepass"): number for number, word in enumerate(vocabulary)
        }
        keys = automaton.contexts * len(vocabulary) + automaton.words
        self._arcs = dict(zip(keys.tolist(), range(len(keys)), strict=True))
        self._following, self._scores = automaton.following.tolist(), automaton.scores.tolist()
        self._shorter, self._backoffs = automaton.shorter.tolist(), automaton.backoffs.tolist()
        self.start: State = self._following[BEGIN_WORD]
        self._automaton = automaton
        self._unigrams: Floats = 10 ** automaton.scores[: len(vocabulary)].astype(float)

    def numbers(self, words: Iterable[str]) -> list[int]:
        return [self._numbers.get(word, UNKNOWN_WORD) for word in words]

    def distribution(self, state: Any) -> Floats:
        """The probability of each word after a state, by the words' numbers."""
        if not state:
            return self._unigrams
        automaton = self._automaton
        arcs = slice(*automaton.contexts.searchsorted([state, state + 1]))
        found = self.distribution(self._shorter[state]) * 10 ** self._backoffs[state]
        found[automaton.words[arcs]] = 10 ** automaton.scores[arcs]
        return np.asarray(found)

    def __contains__(self, word: str) -> bool:
        return self._numbers.get(word, UNKNOWN_WORD) != UNKNOWN_WORD

    def follow(self, state: Any, word: str) -> tuple[State, float]:
        number, size, score = self._numbers.get(word, UNKNOWN_WORD), len(self._numbers), 0.0
        while (arc := self._arcs.get(state * size + number)) is None:
            score += self._backoffs[state]
            state = self._shorter[state]
        return self._following[arc], score + self._scores[arc]

    def score(self, words: Iterable[str]) -> float:
        state, total = self.start, 0.0
        for word in [*" ".join(words).split(), END]:
            state, score = self.follow(state, word)
            total += score
        return total

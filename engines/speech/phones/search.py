"""One search over all the loaded languages, in which a speaker may change language at any word."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sluport.engines.speech.phones.grammar import UNKNOWN
from sluport.engines.speech.phones.graph import SearchGraph, Word
from sluport.engines.speech.phones.hmm import (
    FIRST_SPOKEN,
    GARBAGE,
    SILENCE,
    STATES,
    Integers,
    Scores,
    Topology,
)
from sluport.engines.speech.words import written_words
from sluport.schemas.acoustic import Phone
from sluport.schemas.turn import base_language

# The weight of a frame's score beside the language model's.
_ACOUSTIC_SCALE = 0.22
_BEAM, _ACTIVE = 14.0, 2000
# Garbage scores so much less than the best state of each frame.
_GARBAGE_MARGIN = 3.0
# With more of the speech unknown than this, the few words that were found are likely chance.
_MOST_GARBAGE = 0.5
# By language, where a space follows an apostrophe: "kids' menu", "goin' out", "po' di".
_APART = {"en": r".*(s|in)' (?!(s|t|d|ll|re|ve)$)", "it": r".*[aeiou]' ", "el": r".*' "}


class Search:
    def __init__(self, graph: SearchGraph, phones: Sequence[Phone], tying: Integers) -> None:
        self._graph, self._topology = graph, Topology(tying)
        self._languages = dict(enumerate((phone.language for phone in phones), FIRST_SPOKEN))

    def words(self, scores: Scores, only: str | None = None) -> list[Word]:
        """The likeliest words, without those that are not in the lexicon."""
        scores = scores.copy()
        best = scores[:, STATES * FIRST_SPOKEN :].max(axis=1, keepdims=True)
        scores[:, STATES * GARBAGE : STATES * FIRST_SPOKEN] = best - _GARBAGE_MARGIN
        barred = [n for n, language in self._languages.items() if only and language != only]
        path = self._topology.best_path(
            self._graph.fst, _ACOUSTIC_SCALE * scores, _BEAM, _ACTIVE, barred
        )
        if not path or np.sum(path.phones == GARBAGE) > _MOST_GARBAGE * np.sum(
            path.phones != SILENCE
        ):
            return []
        found = (self._graph.words[label - 1] for label in path.outputs)
        return [word for word in found if word.text != UNKNOWN]


def main_language(words: Sequence[Word]) -> str:
    letters = Counter[str]()
    for word in words:
        letters[word.language] += len(word.text)
    return letters.most_common(1)[0][0]


def written(words: Sequence[Word]) -> str:
    runs = [[word.text for word in words[:1]]]
    for before, word in pairwise(words):
        apart = _APART.get(base_language(before.language))
        if apart and re.match(apart, f"{before.text} {word.text}"):
            runs.append([])
        runs[-1].append(word.text)
    return " ".join(map(written_words, runs))

"""Transcripts in the corpus's words that sound like the recogniser's.

A recogniser that has never met a domain gets its sounds nearly right and its words wrong:
"asti a polmeme" for "aspirapolvere". No n-best list is long enough to hold the cure.
"""

import heapq
import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sluport.engines.ngrams.scoring import END, State
from sluport.engines.speech.language_model import LanguageModel
from sluport.engines.speech.sounds import Sounds, distances
from sluport.engines.speech.words import WORD, spoken_words
from sluport.engines.text.tokens import fold, is_unspaced

# The commonest words of a larger vocabulary are the ones proposed.
_MAX_WORDS = 15_000
_LONGEST_STRETCH, _WORDS_A_STRETCH, _WIDTH, _MARGIN = 18, 6, 8, 8.0
# In the units of the language model's scores. Cheap edits suit unclear speech, and dear ones clear.
_EDIT_COSTS = (3.0, 1.7)
_KEPT = 6
_WORD_BONUS = 1.0


class _Arc(NamedTuple):
    """A word over the heard sounds up to `end`, as it is written with what follows it."""

    end: int
    word: str
    written: str
    edits: int


class _Path(NamedTuple):
    score: float
    written: str
    state: State


class Repairer:
    def __init__(self, model: LanguageModel, language: str) -> None:
        self.model, self._speech = model, Sounds(language)
        counts = model.lexicon.words
        self._words = heapq.nlargest(_MAX_WORDS, counts, counts.__getitem__)
        sounds = self._speech.of(self._words)
        self._known = dict(zip(self._words, sounds, strict=True))
        self._sounds = np.array(sounds, object)
        self._kinds = np.array(list(map(self._speech.kinds, sounds)), object)
        self._lengths = np.array(list(map(len, sounds)))
        self._rarity = -np.log([counts[word] for word in self._words]) / 2

    def repairs(self, transcripts: Sequence[str]) -> list[str]:
        """New transcripts. Where they keep a word, they keep its case and punctuation."""
        near: dict[str, list[tuple[str, int]]] = {}
        new = sorted(
            {w for text in transcripts for w in spoken_words(text) if w not in self._known}
        )
        sounds = ChainMap(self._known, dict(zip(new, self._speech.of(new), strict=True)))
        lattices = [self._lattice(text, sounds, near) for text in transcripts if WORD.search(text)]
        follow = cache(self.model.follow)
        seen, found = {tuple(spoken_words(text)) for text in transcripts}, list[str]()
        for attempt, cost in enumerate(_EDIT_COSTS, 1):
            paths = (path for lattice in lattices for path in self._search(lattice, cost, follow))
            for _, text in sorted(paths, reverse=True):
                if (
                    len(found) < attempt * _KEPT
                    and (words := tuple(spoken_words(text))) not in seen
                ):
                    seen.add(words)
                    found.append(text[0].upper() + text[1:].rstrip())
        return found

    def _lattice(
        self, text: str, sounds: Mapping[str, str], near: dict[str, list[tuple[str, int]]]
    ) -> list[list[_Arc]]:
        """The arcs that leave each sound. `near` remembers the words close to each stretch."""
        pieces = WORD.split(text)
        heard, own, gaps = "", {}, {}
        for written, gap in zip(pieces[1::2], pieces[2::2], strict=True):
            start, heard = len(heard), heard + sounds[fold(written)]
            own[start], gaps[len(heard)] = _Arc(len(heard), fold(written), written + gap, 0), gap
        stretches = [
            (start, end)
            for start in range(len(heard))
            for end in range(start + 1, min(start + _LONGEST_STRETCH, len(heard)) + 1)
            # Nothing can be said of how digits sound.
            if not any(map(str.isdecimal, heard[start:end]))
        ]
        near.update(self._near({heard[start:end] for start, end in stretches} - near.keys()))
        lattice = [[own[start]] if start in own else [] for start in range(len(heard))]
        for start, end in stretches:
            for word, edits in near[heard[start:end]]:
                if start not in own or (end, word) != own[start][:2]:
                    space = "" if word[-1] == "'" or is_unspaced(word[0]) else " "
                    gap = gaps[end] if end == len(heard) else space
                    form = self.model.lexicon.habits.forms.get(word, word)
                    lattice[start].append(_Arc(end, word, form + gap, edits))
        return lattice

    def _near(self, stretches: set[str]) -> Iterator[tuple[str, list[tuple[str, int]]]]:
        for length, same in groupby(sorted(stretches, key=len), len):
            group = list(same)
            fitting = np.flatnonzero(abs(self._lengths - length) <= 1 + length // 3)
            apart = distances(
                group,
                list(map(self._speech.kinds, group)),
                self._sounds[fitting],
                self._kinds[fitting],
            )
            for stretch, row in zip(group, apart, strict=True):
                close = np.flatnonzero(row <= length + 1)
                order = np.argsort(row[close] + self._rarity[fitting[close]], kind="stable")
                best = close[order[:_WORDS_A_STRETCH]]
                yield stretch, [(self._words[fitting[n]], int(row[n])) for n in best]

    def _search(
        self,
        lattice: list[list[_Arc]],
        cost: float,
        follow: Callable[[State, str], tuple[State, float]],
    ) -> list[tuple[float, str]]:
        paths: list[dict[str, _Path]] = [{} for _ in range(len(lattice) + 1)]
        paths[0][""] = _Path(0.0, "", self.model.start)
        floors = [-math.inf] * len(paths)
        for start, arcs in enumerate(lattice):
            for path in heapq.nlargest(_WIDTH, paths[start].values(), itemgetter(0)):
                for end, word, written, edits in arcs if path.score >= floors[start] else ():
                    score = path.score + _WORD_BONUS - cost * edits
                    if score > floors[end]:
                        state, likelihood = follow(path.state, word)
                        score, text = score + likelihood, path.written + written
                        if score > paths[end].get(text, (floors[end],))[0]:
                            paths[end][text] = _Path(score, text, state)
                            floors[end] = max(floors[end], score - _MARGIN)
        return [(score + follow(state, END)[1], text) for score, text, state in paths[-1].values()]

"""Which rows are no translation of their source at all, as after a bad sort or a shifted column.

A row's words should be those that other rows have beside its source's words. Sources that are
paired at random show what score chance gives, and so how many rows are strays, and which.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, product
from math import log
from random import Random

import numpy as np
from numpy.typing import NDArray

from sluport.engines.ngrams.counting import Floats
from sluport.engines.text.accents import unaccented
from sluport.engines.text.tokens import words
from sluport.schemas.turn import Turn

Stems = frozenset[str]
Row = tuple[Stems, Stems]

# With fewer rows, too few words come twice.
FEWEST_ROWS = 150
_STEM_LETTERS, _MAX_STEMS = 4, 40
# With this share of strays, the other rows of a file fit by luck.
_HOPELESS = 0.7
# With this share, rows that cannot be judged are not worth the risk.
_SUSPECT = 0.15
# A machine is stuck if it gives one text for so many different sources, and this share of all.
_STUCK_ROWS, _STUCK_SHARE = 6, 0.05
# Words of so many rows are well known, and below this Dice score they do not go together.
_KNOWN, _STRANGERS = 8, 0.01


def stems(text: str, language: str) -> Stems:
    found = [word for word in words(text, language) if word[0].isalnum()][:_MAX_STEMS]
    return frozenset(unaccented(word)[:_STEM_LETTERS] for word in found)


def row_of(source: Turn, target: Turn) -> Row:
    return stems(source.text, source.language), stems(target.text, target.language)


class Relatedness:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = set(rows)
        self._sources = Counter(word for source, _ in self._rows for word in source)
        self._targets = Counter(word for _, target in self._rows for word in target)
        self._together = Counter(both for row in self._rows for both in product(*row))

    def _best(self, word: str, target: Stems, own: bool) -> float:
        """The word's best Dice score with one of the target's, without the row's `own` count."""
        seen, together, targets = self._sources[word], self._together.get, self._targets
        scores = (2 * (together((word, t), 0) - own) / (seen + targets[t] or 1) for t in target)
        return 1.0 if word in target else max(scores, default=0)

    def _score(self, source: Stems, target: Stems) -> float:
        """The mean over the source's words, in which rare ones count for more."""
        own, total, weights = (source, target) in self._rows, 0.0, 1e-9
        for word in sorted(source):
            weight = log(1 + len(self._rows) / max(self._sources[word], 1))
            total, weights = total + weight * self._best(word, target, own), weights + weight
        return total / weights

    def are_strangers(self, source: Stems, target: Stems) -> bool:
        """Whether two phrases of one row have only well-known words, and none that go together.

        An aligner finds words even for a concept that the translation has dropped.
        """
        counts = [*(self._sources[w] for w in source), *(self._targets[w] for w in target)]
        is_known = bool(source) and min(counts) >= _KNOWN
        return is_known and all(self._best(word, target, True) < _STRANGERS for word in source)

    def judge(self, rows: Sequence[Row]) -> tuple[Floats, NDArray[np.bool_]]:
        """For the rows of one file: each one's score, and whether it is a stray."""
        scores = np.array([self._score(*row) for row in rows])
        sources_of = Counter(target for _, target in set(rows))
        most = max(_STUCK_ROWS, _STUCK_SHARE * len(rows))
        is_stuck = np.array([sources_of[target] >= most for _, target in rows])
        return scores, is_stuck | self._strays(rows, scores)

    def _is_telling(self, row: Row) -> bool:
        """Whether each side has a word of another row. "Goodbye" may be the only one, and right."""
        sides = zip(row, (self._sources, self._targets), strict=True)
        return all(any(counts[word] > 1 for word in side) for side, counts in sides)

    def _strays(self, rows: Sequence[Row], scores: Floats) -> NDArray[np.bool_]:
        """A row that tells nothing is a stray only where many of the others are."""
        telling = np.array([self._is_telling(row) for row in rows])
        if len(self._rows) < FEWEST_ROWS or not telling.any():
            return np.zeros(len(rows), bool)
        found = self._below_chance([*compress(rows, telling)], scores[telling])
        strays = np.full(len(rows), found.mean() > _SUSPECT)
        strays[telling] = found
        return strays

    def _below_chance(self, rows: Sequence[Row], scores: Floats) -> NDArray[np.bool_]:
        random = Random(0)
        drawn = ((random.choice(rows)[0], random.choice(rows)[1]) for _ in range(2_000))
        chance = np.sort([self._score(*row) for row in drawn if row not in self._rows])
        if len(chance) < FEWEST_ROWS:
            return np.zeros(len(rows), bool)
        # For each row, the share of chance pairs that score less, and that score no more.
        below, up_to = (np.searchsorted(chance, scores, side) for side in ("left", "right"))
        ranks = (below + up_to) / 2 / len(chance)
        # Strays' ranks are even, so there are as many above the middle as below (Storey, 2002).
        strays = 2 * np.mean(ranks <= 0.5)
        if strays > _HOPELESS and len(rows) >= FEWEST_ROWS / 5:
            return np.ones(len(rows), bool)
        # The cut below which strays outnumber good rows by the most.
        cuts = np.sort(ranks)
        gains = 2 * strays * cuts - np.searchsorted(cuts, cuts, "right") / len(cuts)
        return np.asarray((ranks <= cuts[gains.argmax()]) & (gains.max() > 0))

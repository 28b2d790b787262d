"""How errors fall with more translations and more turns, as calibrated on development sets.

`python benchmarks/estimate.py --calibrate --words 3000 12000` fits the slopes again on MASSIVE.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from sluport.engines.text.tokens import words
from sluport.schemas.turn import Turn

# A word, or a concept's name and its turn's intent.
_Item = tuple[str, ...]


class Gap(NamedTuple):
    """How new a fresh turn is to the translated turns: 1 where none of them has any of its words.

    A word that n of them have counts 1 / (1 + n).
    """

    words: float
    # The same for its concepts, each under the turn's intent; 0 without concepts.
    concepts: float


class Slopes(NamedTuple):
    """The logarithm of an error rate is a constant, plus each gap and a power of the tagger's
    number of turns, times their slopes."""

    words: float
    concepts: float
    turns: float
    power: float


_CONCEPT_ERRORS = Slopes(0.84, 0.84, 4.1, -1 / 3)
SLOPES = {
    "cer": _CONCEPT_ERRORS,
    "value_cer": _CONCEPT_ERRORS,
    "f1": Slopes(0.65, 0.65, 3.9, -1 / 3),
    "intent_accuracy": Slopes(2.2, 0.0, 2.4, -0.1),
}
# Beside an outside translator, which knows the words already, people's turns are worth between
# nothing and what they are without one. That has not been measured, so it counts as half.
AIDED_SHARE = 0.5


def as_error(metric: str, score: float) -> float:
    """A score as its error rate, and back."""
    return score if metric.endswith("cer") else 100 - score


def gap_change(metric: str, before: Gap, after: Gap) -> float:
    """What a change of the gap adds to the logarithm of the error rate."""
    slopes = SLOPES[metric]
    by_words = slopes.words * (after.words - before.words)
    return by_words + slopes.concepts * (after.concepts - before.concepts)


def size_change(metric: str, before: float, after: float) -> float:
    """What a change in the number of the tagger's turns adds to it."""
    *_, slope, power = SLOPES[metric]
    return float(slope * (after**power - before**power))


class Coverage:
    """Measures gaps on a random sample of the source."""

    def __init__(self, sample: Sequence[Turn]) -> None:
        self._known: dict[str, set[_Item]] = {}
        self._sample = Counter(item for turn in sample for item in self._items(turn))
        self._ids = {turn.id for turn in sample}

    def gap(self, translated: Iterable[Turn]) -> Gap:
        """A sampled turn's own translation does not count for it: a fresh turn would have none."""
        counts, own = Counter[_Item](), Counter[_Item]()
        for turn in translated:
            counts.update(items := self._items(turn))
            own.update(items if turn.id in self._ids else ())
        sums, totals = [0.0, 0.0], [0, 0]
        for item, count in self._sample.items():
            known, mine = counts[item], own[item]
            sums[len(item) - 1] += (count - mine) / (1 + known) + mine / max(known, 1)
            totals[len(item) - 1] += count
        return Gap(*(new / (total or 1) for new, total in zip(sums, totals, strict=True)))

    @property
    def is_repetitive(self) -> bool:
        """Whether the source soon runs out of new words, as one that is made from templates does.

        Its errors may then fall much faster than the slopes say. Twice the turns leave such a
        source under half of its unseen words, and people's own speech about three quarters.
        """
        counts = [count for item, count in self._sample.items() if len(item) == 1]
        unseen_by_half = sum(count * 0.5 ** (count - 1) for count in counts)
        return counts.count(1) < unseen_by_half / 2

    def _items(self, turn: Turn) -> set[_Item]:
        if turn.id not in self._known:
            self._known[turn.id] = {(word,) for word in words(turn.text, turn.language)} | {
                (concept.name, turn.intent or "") for concept in turn.concepts
            }
        return self._known[turn.id]


def mean_gap(gaps: Iterable[Gap]) -> Gap:
    return Gap(*map(fmean, zip(*gaps, strict=True)))

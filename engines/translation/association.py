"""Which words come together in translations, wherever they stand.

An aligner trusts the order of words, and gives nearly each a partner. So it links "card" with the
verb of "Kreditkarte bezahlen", and the two words of "train ticket" with "billet de train" in turn.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sluport.engines.ngrams.counting import Floats

# Fewer letters would take a compound for its first part.
_STEM_LETTERS = 6
# How many times closer a word must be to another than to a concept's, to be that one's translation.
_CLOSER = 1.4


def dice_scores(
    sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]
) -> Iterator[Floats]:
    """For each pair, by source and target word. A pair that is repeated counts once."""
    pairs = [
        [[word[:_STEM_LETTERS] for word in side] for side in pair]
        for pair in zip(sources, targets, strict=True)
    ]
    distinct = {(frozenset(source), frozenset(target)) for source, target in pairs}
    ours, theirs = (Counter(word for pair in distinct for word in pair[side]) for side in (0, 1))
    together = Counter(both for pair in distinct for both in product(*pair))
    for source, target in pairs:
        scores = [2 * together[s, t] / (ours[s] + theirs[t]) for s, t in product(source, target)]
        yield np.reshape(scores, (len(source), len(target)))


def belong_elsewhere(scores: Floats, inside: Sequence[int], least: float) -> NDArray[np.bool_]:
    """For each target word: whether it translates a source word that is not at these places.

    `least` is the Dice score that shows so.
    """
    own, other = (
        part.max(0, initial=0) for part in (scores[[*inside]], np.delete(scores, [*inside], 0))
    )
    return np.asarray(other >= np.maximum(least, _CLOSER * own))

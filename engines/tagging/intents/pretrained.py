"""A turn's sum of pretrained word vectors, as more features for the intent classifier."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix, hstack

from sluport.engines.tagging.dataset import LabelledSequence
from sluport.engines.tagging.intents.classifier import word_keys
from sluport.engines.tagging.weights import Floats, Keys
from sluport.engines.tagging.word_vectors import WordVectors

# The mean length of the sums, beside the other features' 1.
_LENGTH = 0.5


class VectorSums:
    """The classifier is linear in them, so what it learns comes down to a weight for each word."""

    def __init__(
        self, sequences: Sequence[LabelledSequence], lengths: Floats, pretrained: WordVectors
    ) -> None:
        rows = [[token[0] for token in sequence.features] for sequence in sequences]
        turns = Counter(word for row in rows for word in set(row))
        rarity = np.log([(3 + len(rows)) / (3 + turns[word]) for word in pretrained.words]) + 1
        weighted = WordVectors(pretrained.words, pretrained.vectors * rarity[:, None])
        sums = np.array([weighted.of(row).sum(0) for row in rows]) / lengths[:, None]
        scale = _LENGTH / (np.linalg.norm(sums, axis=1).mean() or 1)
        self._sums, self._vectors = scale * sums, scale * weighted.vectors
        self._keys: Keys = np.array([word_keys(word)[0] for word in pretrained.words], np.uint64)

    def beside(self, features: csr_matrix) -> csr_matrix:
        return hstack([features, csr_matrix(self._sums)], "csr")

    def folded(self, keys: Keys, values: Floats, slopes: Floats) -> tuple[Keys, Floats, Floats]:
        """Keys, their values and their slopes that give the same margins without the sums."""
        new = np.setdiff1d(self._keys, keys)
        by_word = slopes[:, len(keys) :] @ self._vectors.T
        slopes = np.pad(slopes[:, : len(keys)], ((0, 0), (0, len(new))))
        keys, values = np.append(keys, new), np.append(values, np.ones(len(new)))
        order = keys.argsort()
        columns = order[keys.searchsorted(self._keys, sorter=order)]
        slopes[:, columns] += by_word / values[columns]
        return keys, values, slopes

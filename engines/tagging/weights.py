"""The weights of a linear model, by feature key and label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Arrays = dict[str, NDArray[Any]]

# The key of a feature that a token does not have.
ABSENT = 0


# The most numbers that a table holds in memory: past it, the weakest features are left out.
_MAX_TABLE = 40_000_000
# For fewer keys than this, a plain search is quicker than one that starts near its end.
_FEW_KEYS = 64
# Odd, so multiplying by it spreads keys evenly and keeps them distinct.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class SparseWeights:
    """The `values` at `places` of a table with a row of `width` labels for each of `keys`."""

    keys: Keys
    places: Ints
    values: Floats
    width: int


def pack(keys: Keys, labels: Ints, values: NDArray[np.floating[Any]], width: int) -> SparseWeights:
    """From one key, label and value for each weight."""
    distinct, rows = np.unique(keys * _SCATTER, return_inverse=True)
    strongest = np.argsort(-np.bincount(rows, values**2), kind="stable")[: _MAX_TABLE // width]
    is_kept = np.zeros(len(distinct), bool)
    is_kept[strongest] = True
    places = (is_kept.cumsum() - 1)[rows] * width + labels
    kept = is_kept[rows]
    return SparseWeights(
        distinct[is_kept], places[kept].astype(np.int32), values[kept].astype(np.float32), width
    )


class Weights:
    """Sparse weights as a dense table, which is quicker to sum over."""

    def __init__(self, sparse: SparseWeights) -> None:
        keys = sparse.keys
        # A last row of zeros stands for every unknown key.
        self._keys = np.append(keys, np.uint64(2**64 - 1))
        self._table = np.zeros((len(self._keys), sparse.width), np.float32)
        self._table.put(sparse.places, sparse.values)
        # A key's leading bits say where its search starts, which is mostly where it ends.
        bits = len(self._keys).bit_length() + 2
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount((keys >> self._shift).view(np.int64), minlength=2**bits)
        self._starts = (sizes.cumsum() - sizes).astype(np.int32)

    def sums(self, keys: Keys) -> Floats:
        """For each label, the sum of its weights over the first axis of `keys`."""
        return self.add(self.find(keys))

    def find(self, keys: Keys) -> Ints:
        """The table's row for each key."""
        wanted = keys.ravel() * _SCATTER
        if len(wanted) < _FEW_KEYS:
            rows = self._keys.searchsorted(wanted)
        else:
            rows = self._starts.take((wanted >> self._shift).view(np.int64))
            early = (self._keys.take(rows) < wanted).nonzero()[0]
            rows[early] += 1
            early = early[self._keys.take(rows.take(early)) < wanted.take(early)]
            rows[early] = self._keys.searchsorted(wanted.take(early))
        rows[self._keys.take(rows) != wanted] = -1
        return rows.reshape(keys.shape)

    def add(self, rows: Ints) -> Floats:
        """As `sums`, of the rows that `find` gave."""
        sums: Floats = np.add.reduce(self._table.take(rows, axis=0))
        return sums

"""Rows of tokens in batches of one length. What is known of a token is looked up once for all."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.tagging.weights import Ints

# Batches that fit the processor's cache are the quickest.
_TOKENS_AT_ONCE = 256
# So many share their tables, which bounds the memory of those.
_TOKENS_A_TABLE = 40_000

Table = Callable[[Sequence[TokenFeatures]], NDArray[Any]]


class Rows(NamedTuple):
    """Rows of one length, and by row and token, the number of each among the `distinct` ones."""

    features: Sequence[Sequence[TokenFeatures]]
    numbers: Ints
    distinct: Sequence[TokenFeatures]
    # Shared by the batches that were made together.
    tables: dict[Table, NDArray[Any]]

    @staticmethod
    def of(features: Sequence[Sequence[TokenFeatures]]) -> "Rows":
        """As one batch, however many they are."""
        distinct = [token for row in features for token in row]
        return Rows(features, np.arange(len(distinct)).reshape(len(features), -1), distinct, {})

    def table(self, make: Table) -> NDArray[Any]:
        """What `make` gives for the distinct tokens."""
        if make not in self.tables:
            self.tables[make] = make(self.distinct)
        return self.tables[make]

    def look_up(self, make: Table) -> NDArray[Any]:
        """By row and token, from a table that has a row for each distinct token."""
        return self.table(make).take(self.numbers, 0)


def batches(rows: Sequence[Sequence[TokenFeatures]]) -> Iterator[tuple[list[int], Rows]]:
    """Rows of one length at a time, so that nothing is padded, with their places among all."""
    if len(rows) == 1:
        yield [0], Rows.of(rows)
        return
    groups = defaultdict(list)
    for at, row in enumerate(rows):
        groups[len(row)].append(at)
    waiting: list[list[int]] = []
    tokens = 0
    for length, group in groups.items():
        size = _TOKENS_AT_ONCE // length + 1
        for first in range(0, len(group), size):
            waiting.append(group[first : first + size])
            if (tokens := tokens + len(waiting[-1]) * length) >= _TOKENS_A_TABLE:
                yield from _numbered(rows, waiting)
                waiting, tokens = [], 0
    yield from _numbered(rows, waiting)


def _numbered(
    rows: Sequence[Sequence[TokenFeatures]], groups: Sequence[list[int]]
) -> Iterator[tuple[list[int], Rows]]:
    numbers: defaultdict[TokenFeatures, int] = defaultdict(count().__next__)
    tokens = chain.from_iterable(rows[at] for group in groups for at in group)
    flat = np.fromiter(map(numbers.__getitem__, tokens), np.intp)
    distinct, start, tables = list(numbers), 0, dict[Table, NDArray[Any]]()
    for group in groups:
        features = [rows[at] for at in group]
        own = flat[start : (start := start + len(group) * len(features[0]))]
        yield group, Rows(features, own.reshape(len(group), -1), distinct, tables)


def stacked(entries: Iterator[bytes], size: int, kind: type[Any]) -> NDArray[Any]:
    """A table from the bytes of each of its `size` rows, which are quicker to cache than arrays."""
    return np.frombuffer(b"".join(entries), kind).reshape(size, -1)

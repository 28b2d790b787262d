"""A small convolutional network that scores the CRF's labels a second time.

Its word vectors are sums over letter runs, so it errs in other places than the CRF's exact
features do, and the two together are better than either.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sluport.engines.tagging.model import CnnModel
from sluport.engines.tagging.rows import Rows, stacked
from sluport.engines.tagging.token_features import (
    TokenFeatures,
    letter_runs,
    shape_of,
)
from sluport.engines.tagging.weights import Arrays, Floats
from sluport.engines.text.tokens import is_unspaced

# NumPy would convert a Python number at each use.
_ZERO = np.zeros((), np.float32)

_CACHED_TOKENS = 2**15
_FIRST_UNSPACED = "\u0e00"

# A token and, in scripts without spaces, the next word: one character says little by itself.
TokenInput = tuple[TokenFeatures, str]


def token_inputs(features: Sequence[TokenFeatures]) -> list[TokenInput]:
    return list(zip(features, _following(features), strict=False))


def _following(features: Sequence[TokenFeatures]) -> Iterable[str]:
    # Those scripts come late in Unicode, and so do the tokens of a row that has any.
    if max(features)[0] < _FIRST_UNSPACED:
        return repeat("")
    words = [after[0] if is_unspaced(token[0]) else "" for token, after in pairwise(features)]
    return [*words, ""]


def _has_unspaced(tokens: Sequence[TokenFeatures]) -> NDArray[np.bool_]:
    return np.array(max(tokens)[0] >= _FIRST_UNSPACED)


class Activations(NamedTuple):
    """Each is by row and token, but for `pooled`, which is by row alone."""

    word_windows: Floats
    first: Floats
    first_windows: Floats
    pooled: Floats
    second: Floats


class Pieces(NamedTuple):
    """What the network knows of a token. `counts` are of the words that people wrote twice or more.

    Words that people never wrote are as frequent in ported turns as in new text, so the network
    learns from the first what to make of the second.
    """

    feature_sets: Collection[str]
    counts: Mapping[str, int]
    surface_weight: float

    def of(self, token_input: TokenInput) -> list[tuple[str, float, bool]]:
        """Each piece, its weight in the token's vector, and whether it is a surface feature."""
        (word, capitals, mark, listed), following = token_input
        parts = self._named(words=word, prefixes=word[:5], suffixes=word[-1:])
        surface = self._named(
            capitalisation=capitals, punctuation=mark, shapes=shape_of(word), lists=listed
        )
        if "lists" not in self.feature_sets:
            surface += self._named(values=listed)
        if "words" in self.feature_sets:
            surface.append(f"count {self.counts.get(word, 1).bit_length()}")
        if "letters" in self.feature_sets:
            parts += letter_runs(word, (3, 4))
            surface.append(f"length {len(word) // 2}")
        size = len(parts) ** 0.5
        weighted = [(part, (1 + (at == 0)) / size, False) for at, part in enumerate(parts)]
        weighted += [
            (pair, 1.0, False) for pair in self._named(ngrams=following and word + following)
        ]
        return weighted + [(each, self.surface_weight, True) for each in surface]

    def _named(self, **texts: str) -> list[str]:
        chosen = self.feature_sets
        return [f"{name} {text}" for name, text in texts.items() if text and name in chosen]


def windows(vectors: Floats) -> Floats:
    """Each token's vector between those of its two neighbours."""
    rows, length, width = vectors.shape
    padded = np.zeros((rows, length + 2, width), np.float32)
    padded[:, 1:-1] = vectors
    joined: Floats = np.ndarray((rows, length, 3 * width), np.float32, padded, 0, padded.strides)
    return joined.copy()


def encode(
    layers: Arrays,
    vectors: Floats,
    product: Callable[[Floats, Floats], Floats],
    noise: Floats | None = None,
) -> Activations:
    """Two convolutions; the second also sees the strongest of the first in the whole row."""
    word_windows = windows(vectors)
    first = product(word_windows, layers["first"])
    first += layers["first_bias"]
    np.maximum(first, _ZERO, out=first)
    if noise is not None:
        first *= noise
    first_windows, pooled = windows(first), np.maximum.reduce(first, 1, keepdims=True)
    second = product(first_windows, layers["second"])
    second += product(pooled, layers["pooled"]) + layers["second_bias"]
    return Activations(
        word_windows, first, first_windows, pooled, np.maximum(second, _ZERO, out=second)
    )


def _blocks(convolution: Floats) -> Floats:
    """The weights of each of two joined networks, or else of the one, to multiply rows by."""
    half = convolution.shape[1] // 2
    parts = convolution.reshape(3, 2, half, 2, half)
    if parts[:, 0, :, 1].any() or parts[:, 1, :, 0].any():
        return convolution[None, None]
    return np.array([parts[:, at, :, at].reshape(1, -1, half) for at in (0, 1)])


class Network:
    """What `encode` gives, in half the time: each token's share of the first convolution is worked
    out once, and the zeros between networks that were joined are left out of the second."""

    def __init__(self, model: CnnModel, pieces: Pieces) -> None:
        self._layers = layers = model.layers
        self._rows = {piece: row for row, piece in enumerate(model.pieces)}
        self._pieces = pieces
        # From a vector to what it adds at the next token, at its own, and at the one before.
        self._first = np.hstack(np.split(layers["first"], 3))
        self._context_shares = layers["context_vectors"] @ self._first
        self._second = _blocks(layers["second"])
        self._shares = lru_cache(_CACHED_TOKENS)(self._find_shares)

    def scores(self, rows: Rows, contexts: Floats) -> Floats:
        """By row, token and label. `contexts` holds each row's probability of each context."""
        layers = self._layers
        if rows.table(_has_unspaced):
            each = (
                each for row in rows.features for each in map(self._shares, row, _following(row))
            )
            table = stacked(each, rows.numbers.size, np.float32)
            shares = table.reshape(*rows.numbers.shape, -1).copy()
        else:
            shares = rows.look_up(self._share_table)
        # Stacked products take one row at a time, so rounding cannot depend on the batch.
        contexts = contexts[:, None]
        shares += contexts @ self._context_shares
        shares = shares.reshape(*shares.shape[:2], 3, -1)
        first = shares[:, :, 1].copy()
        first[:, 1:] += shares[:, :-1, 0]
        first[:, :-1] += shares[:, 1:, 2]
        first += layers["first_bias"]
        np.maximum(first, _ZERO, out=first)
        # By network, row and token.
        apart = first.reshape(*first.shape[:2], len(self._second), -1).transpose(2, 0, 1, 3)
        seen = windows(apart.reshape(-1, *apart.shape[2:])).reshape(*apart.shape[:3], -1)
        second = (seen @ self._second).transpose(1, 2, 0, 3).reshape(first.shape)
        pooled = np.maximum.reduce(first, 1, keepdims=True)
        second += pooled @ layers["pooled"] + layers["second_bias"]
        scores: Floats = (first + np.maximum(second, _ZERO, out=second)) @ layers["output"]
        scores += contexts @ layers["context_scores"] + layers["output_bias"]
        return scores

    def _share_table(self, tokens: Sequence[TokenFeatures]) -> Floats:
        return stacked(map(self._shares, tokens, repeat("")), len(tokens), np.float32)

    def _find_shares(self, token: TokenFeatures, following: str) -> bytes:
        known = [each for each in self._pieces.of((token, following)) if each[0] in self._rows]
        weights = np.array([weight for _, weight, _ in known], np.float32)
        vectors = self._layers["pieces"][[self._rows[piece] for piece, _, _ in known]]
        return bytes((weights @ vectors @ self._first).tobytes())

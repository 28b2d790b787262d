"""Where a projected span begins and ends: a log-linear model, which people's spans teach.

A span's score is the sum of its words' `inside` scores, its first word's `start` and its last
word's `end`. With no tagged translation the weights are the defaults, which know no language.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from math import log
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize

from sluport.engines.ngrams.counting import Floats, Integers

Span = tuple[int, int]

# For each measure of a word: its weights inside a span, at its start and at its end.
_DEFAULTS = {
    "constant": (-0.2, 0.0, 0.0),
    "aligned inside": (3.1, 0.1, 0.5),
    "aligned nowhere": (-0.4, -0.5, -0.5),
    "common": (0.6, -0.2, -0.8),
    "common, as the source's first": (0.0, 0.6, 0.0),
    "common, as the source's last": (-0.1, 0.4, 0.3),
    "common and aligned inside": (0.0, 0.0, 0.0),
    "mark": (-0.1, -0.5, -0.5),
    "joined to the left": (0.0, -1.0, 0.2),
    "joined to the right": (0.3, 0.3, -0.8),
    "bound to the concept": (5.0, 0.0, 0.0),
    "inside in other rows": (1.7, 0.1, 0.7),
}
# How hard the weights are held to the defaults, and those of single words to zero.
_PULL, _WORD_PULL = 3.0, 1.0
_MAX_EXAMPLES, _MAX_WORDS, _ITERATIONS = 4_000, 40, 40
_IMPOSSIBLE = -1e4
# A word is bound if it comes in so many of the source's contexts, and in this share of them.
_CONTEXTS, _BOUND_SHARE, _ALIGNED = 3, 0.8, 0.3
# Words are wholly common from this share of a corpus's tokens up, and not at all below that.
_COMMON, _UNCOMMON = 0.01, 0.0005


class Mention(NamedTuple):
    """A source concept, and what is known of each word of the translation."""

    name: str
    source: Sequence[str]
    span: Span
    target: Sequence[str]
    # Whether each word is written onto the one before it.
    joined: Sequence[bool]
    # Above 0 if the word is aligned inside the concept; and how much it is aligned at all.
    shares: Floats
    links: Floats


def commonness(sentences: Sequence[Sequence[str]]) -> dict[str, float]:
    """From 0 to 1, for each word: articles and prepositions come out near 1."""
    counts = Counter(word for sentence in sentences for word in sentence)
    least, scale = _UNCOMMON * counts.total(), log(_COMMON / _UNCOMMON)
    return {w: min(max(log(max(n - 1, 1e-9) / least) / scale, 0), 1) for w, n in counts.items()}


def unaligned_mention(
    name: str, span: Span, target: Sequence[str], joined: Sequence[bool], common: dict[str, float]
) -> Mention:
    """For a turn that has no source. Its common words are aligned at random, so that the model
    must learn from the words themselves which of them people put inside."""
    random = Random(" ".join(target))
    shares = np.array([1.0 if span[0] <= at < span[1] else -1.0 for at in range(len(target))])
    for at in (span[0] - 1, span[0], span[1] - 1, span[1]):
        if 0 <= at < len(target) and random.random() < common[target[at]] / 2:
            shares[at] *= -1
    return Mention(name, [""], (0, 1), target, joined, shares, np.ones(len(target)))


def _neighbours(one: Mention) -> Iterator[tuple[tuple[object, ...], int]]:
    """For each end of the aligned words: what stands there on both sides, and the next place."""
    inside = np.flatnonzero(one.shares > _ALIGNED).tolist()
    for end, step in ((0, -1), (-1, 1)) if inside else ():
        edge = one.source[max(one.span[end] + end, 0)]
        yield (step, edge, one.target[inside[end]]), inside[end] + step


def _bound(mentions: Sequence[Mention]) -> list[Floats]:
    """Whether a word comes with a concept's translation whatever stands around the source's.

    A phrase may translate one word, and an aligner gives its small words to the neighbours.
    """

    def word(one: Mention, at: int) -> str:
        return one.target[at] if 0 <= at < len(one.target) else ""

    seen: defaultdict[object, set[tuple[str, str]]] = defaultdict(set)
    for one in mentions:
        around = ["", *one.source, ""]
        for key, at in _neighbours(one):
            seen[key, "before"].add((around[one.span[0]], word(one, at)))
            seen[key, "after"].add((around[one.span[1] + 1], word(one, at)))
    votes = {key: Counter(word for _, word in found) for key, found in seen.items()}
    found = [np.zeros(len(one.target)) for one in mentions]
    for one, bound in zip(mentions, found, strict=True):
        for key, at in _neighbours(one):
            sides = votes[key, "before"], votes[key, "after"]
            if (own := word(one, at)).isalpha():
                times, total = [side[own] for side in sides], sum(side.total() for side in sides)
                bound[at] = min(times) >= _CONTEXTS and sum(times) >= _BOUND_SHARE * total
    return found


def _measures(
    one: Mention, bound: Floats, source: dict[str, float], target: dict[str, float]
) -> Floats:
    common = np.array([target[word] for word in one.target])
    first, last = (source.get(one.source[at], 0) for at in (one.span[0], max(one.span[1] - 1, 0)))
    return np.array(
        [
            np.ones(len(common)),
            np.clip(one.shares, -1, 1),
            np.maximum(1 - one.links, 0),
            common,
            common * first,
            common * last,
            common * np.clip(one.shares, -1, 1),
            [not word[0].isalnum() for word in one.target],
            one.joined,
            [*one.joined[1:], False],
            bound,
        ]
    ).T


def _names(one: Mention) -> Iterator[tuple[object, ...]]:
    """The same number of them for each word."""
    padded = ["", *one.target, ""]
    first, last = one.source[one.span[0]], one.source[max(one.span[1] - 1, 0)]
    for before, word, after in zip(padded, padded[1:], padded[2:], strict=False):
        yield from ((0, word), (1, word, one.name), (2, word, first), (3, word, last))
        yield from ((4, before), (5, before, one.name), (6, after), (7, after, one.name))
        yield 8, one.name


class Edges:
    def __init__(
        self, mentions: Sequence[Mention], source: dict[str, float], target: dict[str, float]
    ) -> None:
        """`source` and `target` give each word's `commonness`."""
        self._sizes = np.array([len(one.target) for one in mentions])
        self._starts = self._sizes.cumsum() - self._sizes
        both = zip(mentions, _bound(mentions), strict=True)
        self._measures = np.vstack([_measures(*one, source, target) for one in both])
        numbers: defaultdict[object, int] = defaultdict(count().__next__)
        named = np.array([numbers[name] for one in mentions for name in _names(one)])
        rows = np.arange(0, len(named) + 1, len(named) // len(self._measures))
        self._words = sparse.csr_array((np.ones(len(named)), named, rows))

    def scores(self, elsewhere: Floats, known: dict[int, Span]) -> list[Floats]:
        """For each mention, its words' three scores, having learnt from the `known` spans.

        `elsewhere` tells of every word how much it stands inside its concept in other rows.
        """
        features = sparse.hstack([np.c_[self._measures, elsewhere], self._words], format="csr")
        weights = np.zeros((features.shape[1], 3))
        weights[: len(_DEFAULTS)] = list(_DEFAULTS.values())
        fit = [at for at, (a, b) in known.items() if a < b and self._sizes[at] <= _MAX_WORDS]
        if fit := fit[:: len(fit) // _MAX_EXAMPLES + 1]:
            is_word = np.arange(self._sizes[fit].max()) < self._sizes[fit, None]
            seen = features[(self._starts[fit, None] + np.arange(is_word.shape[1]))[is_word]]
            used = np.union1d(np.arange(len(_DEFAULTS)), seen.indices)
            spans = np.array([known[at] for at in fit])
            weights[used] = _fitted(seen[:, used], is_word, spans, weights[used])
        return np.split(features @ weights, self._starts[1:])


def _fitted(
    features: sparse.csr_array, is_word: NDArray[np.bool_], spans: Integers, prior: Floats
) -> Floats:
    """The weights that make the spans likeliest, near the `prior` ones."""
    pull = np.where(np.arange(len(prior)) < len(_DEFAULTS), _PULL, _WORD_PULL)[:, None]
    at, first, last = np.arange(is_word.shape[1]), spans[:, :1], spans[:, 1:]
    truth = np.stack([(first <= at) & (at < last), at == first, at == last - 1], 2)[is_word]
    turned = features.T.tocsr()

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(prior.shape)
        scores = np.tile([0, _IMPOSSIBLE, _IMPOSSIBLE], (*is_word.shape, 1))
        scores[is_word] = own = features @ weights
        sums = scores[..., 0].cumsum(1)
        opening, closing = scores[..., 1] - sums + scores[..., 0], scores[..., 2] + sums
        ending = np.logaddexp.accumulate(opening, 1) + closing
        starting = np.logaddexp.accumulate(closing[:, ::-1], 1)[:, ::-1] + opening
        total = np.logaddexp.reduce(ending, 1, keepdims=True)
        starts, ends = np.exp(starting - total), np.exp(ending - total)
        expected = np.stack([(starts - ends).cumsum(1) + ends, starts, ends], 2)[is_word]
        away = weights - prior
        value = total.sum() - (own * truth).sum() + (pull * away**2).sum() / 2
        return value, (turned @ (expected - truth) + pull * away).ravel()

    options = {"maxiter": _ITERATIONS}
    found = minimize(loss, prior.ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x).reshape(prior.shape)

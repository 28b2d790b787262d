"""Probabilities along a sequence of BIO labels, and the spans that they favour.

With `n` concept names, label 0 is outside, 1 to `n` begin a concept, and the rest continue one.
"""

from collections.abc import Callable, Iterator
from math import exp, log
from typing import NamedTuple

import numpy as np

from sluport.engines.tagging.model import Constants
from sluport.engines.tagging.weights import Floats

# Keeps every path possible in single precision.
_FLOOR = 1e-12
# Nearer to 0 or 1 than this, a probability is only rounding.
_DOUBT = 1e-6


class Lattice(NamedTuple):
    """A label's probability is `forward * backward`; `ahead` is `backward` with its own token."""

    forward: Floats
    backward: Floats
    ahead: Floats


class Span(NamedTuple):
    """The tokens `first:last` of a row, and the probabilities of the name and of the span."""

    row: int
    first: int
    last: int
    name: int
    named: float
    exact: float

    def confidence(self, constants: Constants) -> float:
        """The probability that the name and both edges are right. The model's own run high."""
        exact, named, bias = constants.concept_calibration
        return 1 / (1 + exp(-exact * _logit(self.exact) - named * _logit(self.named) - bias))


def _logit(probability: float) -> float:
    return log((probability + _DOUBT) / (1 - probability + _DOUBT))


def step_weights(transitions: Floats) -> Floats:
    """Exponentiated scores, with none for continuing a concept that has not begun."""
    names = len(transitions) // 2
    steps: Floats = np.exp(transitions.clip(-20, 20))
    steps[0, 1 + names :] = 0
    steps[1:, 1 + names :] *= np.tile(np.eye(names, dtype=np.float32), (2, 1))
    return steps


def forward_backward(scores: Floats, steps: Floats) -> Lattice:
    """`scores` run over tokens on their first axis and over labels on their last."""
    ahead = scores - np.maximum.reduce(scores, -1, keepdims=True)
    np.exp(ahead, ahead)
    ahead += _FLOOR
    ahead[0, ..., 1 + len(steps) // 2 :] = 0
    forward, backward = ahead.copy(), np.empty(ahead.shape, np.float32)
    totals = np.empty((*ahead.shape[:-1], 1), np.float32)
    # For a single row, calling NumPy costs more than the arithmetic, and `dot` costs the least.
    product: Callable[..., Floats] = np.ndarray.dot if scores.ndim == 2 else np.matmul
    add, previous = np.add.reduce, None
    for here, total in zip(forward, totals, strict=True):
        if previous is not None:
            here *= product(previous, steps)
        here /= add(here, -1, out=total, keepdims=True)
        previous = here
    ahead /= totals
    reverse, later = steps.T, ahead[-1]
    backward[-1] = 1
    for here, behind in zip(ahead[-2::-1], backward[-2::-1], strict=True):
        here *= product(later, reverse, behind)
        later = here
    return Lattice(forward, backward, ahead)


def likely_spans(scores: Floats, steps: Floats, constants: Constants) -> list[Span]:
    """The spans to report, by row and from left to right, from scores by row, token and label.

    Each is weighed by all the paths that hold it: the one best path would often miss a concept.
    """
    rows, length, _ = scores.shape
    # The added axis keeps the rows' products apart, so rounding cannot depend on the batch.
    by_token = scores[0] if rows == 1 else scores.transpose(1, 0, 2).copy()[:, :, None]
    lattice = [part.reshape(length, rows, -1) for part in forward_backward(by_token, steps)]
    # Each row's tokens that a span has taken, as the bits of a number.
    spans, taken = [], [0] * rows
    for _, span in sorted(_candidates(lattice, steps, constants), reverse=True):
        tokens = (1 << span[2]) - (1 << span[1])
        if not taken[span[0]] & tokens:
            taken[span[0]] |= tokens
            spans.append(span)
    return sorted(spans)


def _candidates(
    lattice: list[Floats], steps: Floats, constants: Constants
) -> Iterator[tuple[float, Span]]:
    """Spans of enough merit, each with its merit. They may overlap."""
    forward, backward, ahead = lattice
    length, rows, labels = forward.shape
    names = labels // 2
    chances = forward * backward
    min_exact, min_merit, name_share = (
        constants.min_exact,
        constants.min_merit,
        constants.name_share,
    )
    chance, step, later, behind = chances.item, steps.item, ahead.item, backward.item
    for place in (chances[:, :, 1 : 1 + names] > min_exact).ravel().nonzero()[0].tolist():
        (first, row), name = divmod(place // names, rows), place % names
        label = begins = 1 + name
        continues, token = begins + names, place // names * labels
        # The probability that the concept begins at `first` and has not ended yet.
        unfinished, named = chance(token + begins), 0.0
        for last in range(first + 1, length + 1):
            if (inside := chance(token + begins) + chance(token + continues)) > named:
                named = inside
            goes_on = 0.0
            if last < length:
                onward = step(label, continues) * later(token + rows * labels + continues)
                goes_on = onward / behind(token + label)
            exact = unfinished * (1 - goes_on)
            if exact > min_exact and (merit := exact + name_share * (named - exact)) > min_merit:
                yield merit, Span(row, first, last, name, min(named, 1.0), min(exact, 1.0))
            unfinished, label, token = unfinished * goes_on, continues, token + rows * labels
            if unfinished <= min_exact:
                break

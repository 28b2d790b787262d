"""A second opinion for the CRF, from a model that the core does not import."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sluport.engines.tagging.reading import Cell
from sluport.engines.tagging.weights import Floats

# How far the CRF's scores and the adviser's are trusted together.
_OWN_TRUST, _ADVISER_TRUST = 0.45, 0.7
_OWN_INTENT_TRUST, _ADVISER_INTENT_TRUST = 0.5, 0.5


class Impression(NamedTuple):
    """What an adviser made of one text: a score for each intent, and a vector for each token."""

    intents: Floats
    tokens: Floats


class Adviser(Protocol):
    def read(self, rows: Sequence[Sequence[Cell]]) -> list[Impression]: ...

    def transitions(self, nested: bool) -> Floats: ...

    def scores(self, tokens: Floats, contexts: Floats, nested: bool) -> Floats:
        """By row, token and label, given the probability of each intent or enclosing concept."""


def weigh(own: Floats, advised: Floats) -> Floats:
    """The scores of labels, or of the transitions between them."""
    return _OWN_TRUST * own + _ADVISER_TRUST * advised


def weigh_intents(own: Floats, advised: Sequence[Floats]) -> Floats:
    """Probabilities by row and intent, from the classifier's own and the adviser's scores."""
    scores = _OWN_INTENT_TRUST * np.log(own + 1e-30) + _ADVISER_INTENT_TRUST * np.array(advised)
    odds: Floats = np.exp(scores - scores.max(1, keepdims=True))
    odds /= odds.sum(1, keepdims=True)
    return odds

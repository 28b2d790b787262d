"""Fits the sharpness of probabilities, and the threshold of scope, on turns that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import product
from math import log
from random import Random

import numpy as np

from sluport.engines.tagging.dataset import Kind, LabelledSequence
from sluport.engines.tagging.intents.classifier import IntentClassifier
from sluport.engines.tagging.intents.scores import probabilities, scope_scores
from sluport.engines.tagging.intents.training import train_intents
from sluport.engines.tagging.model import Constants
from sluport.engines.tagging.rows import batches
from sluport.engines.tagging.weights import Floats, Ints
from sluport.engines.tagging.word_vectors import WordVectors

_FOLDS = 5
# Folds stop once so many turns were held out, or once training on them has read so many.
_ENOUGH_HELD_OUT, _ENOUGH_TRAINING = 1_000, 6_000
# The encoder is trained once, so it never learns the intents of the turns that it is fitted on.
_MAX_KEPT_FROM_ENCODER, _MIN_TURNS_TO_SPARE = 1_000, 10
# With fewer turns by people than this, the machine's are held out too.
_MIN_MANUAL = 50
# The share of held-out turns that the threshold refuses.
_REFUSED = 0.025
# An encoder need refuse fewer, too few to count, so its threshold is a part of a higher quantile.
_ENCODER_QUANTILE, _ENCODER_SCALE = 0.05, 0.45
# Its share in the intent, where that fits better than the default.
_STRONG_ENCODER = 0.75
# How firmly the default sharpness holds against a few turns.
_PRIOR = 3
_SCALES = np.geomspace(0.4, 2, 41)
_LOWEST, _HIGHEST = 0.09, 0.22
# Held-out turns that score this far over the ceiling are near copies of the rest. They cannot tell
# how sure to be of new wordings, and such a corpus has shown few.
_TEMPLATED, _TEMPLATED_SCALE = 2.5, 0.75


@dataclass(frozen=True)
class HeldOut:
    """Turns, by their places among all, as classifiers that were not trained on them saw them."""

    # The distinct words of the whole corpus.
    words: int
    places: Ints
    right: Ints
    margins: Floats
    seen: Floats
    unseen: Floats

    def for_encoder(self, turns: Sequence[int]) -> "HeldOut | None":
        """The few that an encoder can spare, if any, given how many `turns` each intent has."""
        size = min(len(self.places) // _FOLDS, _MAX_KEPT_FROM_ENCODER)
        spared = np.flatnonzero(np.take(turns, self.right) >= _MIN_TURNS_TO_SPARE)[:size]
        columns = (column[spared] for column in astuple(self)[1:])
        return HeldOut(self.words, *columns) if len(spared) else None

    def calibrated(self, constants: Constants, encoded: Floats | None = None) -> Constants:
        """`encoded` has an encoder's scores of these turns.

        They are more like the rest than a caller's will be, and the more so the fewer words the
        corpus has. So the threshold has a ceiling, which grows with their number.
        """

        def loss(tried: Constants) -> float:
            chances = probabilities(self.margins, self.seen, self.unseen, encoded, tried)
            # The Brier score of the best intent: a logarithm would let a few wrong labels decide.
            errors = chances.max(1) - (chances.argmax(1) == self.right)
            scale = tried.intent_sharpness / constants.intent_sharpness
            return float(_PRIOR * log(scale) ** 2 + (errors**2).sum())

        if not len(self.places):
            return replace(constants, scope_threshold=_LOWEST)
        scores = scope_scores(self.margins, self.seen, self.unseen, encoded, constants)
        fitted = float(np.quantile(scores, _REFUSED))
        ceiling = min(max(0.065 * log(1 + self.words / 50), _LOWEST), _HIGHEST)
        scales = [_TEMPLATED_SCALE] if fitted > _TEMPLATED * ceiling else _SCALES.tolist()
        shares, lowest = [constants.encoder_intent_weight], _LOWEST
        if encoded is not None:
            shares, lowest = [*shares, _STRONG_ENCODER], _LOWEST / 2
            fitted = _ENCODER_SCALE * float(np.quantile(scores, _ENCODER_QUANTILE))
        candidates = (
            replace(
                constants,
                intent_sharpness=scale * constants.intent_sharpness,
                own_intent_weight=1 - share,
                encoder_intent_weight=scale * share,
                scope_threshold=round(min(max(fitted, lowest), ceiling), 4),
            )
            for share, scale in product(shares, scales)
        )
        return min(candidates, key=loss)


def hold_out(
    sequences: Sequence[LabelledSequence],
    intents: list[str],
    seed: int,
    vectors: WordVectors | None = None,
) -> HeldOut:
    numbers: dict[str | None, int] = {intent: at for at, intent in enumerate(intents)}
    places, none = list[int](), np.zeros(0, np.float32)
    parts: list[tuple[Floats, Floats, Floats]] = [(none.reshape(0, len(intents)), none, none)]
    for fold in _folds(sequences, seed):
        held = set(fold)
        rest = [each for at, each in enumerate(sequences) if at not in held]
        classifier = IntentClassifier(train_intents(rest, intents, seed, vectors))
        for batch, rows in batches([sequences[at].features for at in fold]):
            places += [fold[at] for at in batch]
            margins, seen, unseen = classifier.margins(rows)
            parts.append((margins, seen, unseen.sum(1)))
    right = np.array([numbers[sequences[at].context] for at in places], int)
    columns = (np.array(places, int), right, *map(np.concatenate, zip(*parts, strict=True)))
    order = np.random.default_rng(seed).permutation(len(places))
    words = len({token[0] for each in sequences for token in each.features})
    return HeldOut(words, *(column[order] for column in columns))


def _folds(sequences: Sequence[LabelledSequence], seed: int) -> Iterator[list[int]]:
    """People's turns where there are enough, since callers do not write as a translator does."""
    pool = [at for at, each in enumerate(sequences) if each.kind == Kind.MANUAL]
    if len(pool) < _MIN_MANUAL:
        pool = list(range(len(sequences)))
    Random(seed).shuffle(pool)
    size = min(len(sequences) // _FOLDS, len(pool) // 2)
    for number, start in enumerate(range(0, len(pool) - size + 1, size) if size else ()):
        if start >= _ENOUGH_HELD_OUT or number * len(sequences) >= _ENOUGH_TRAINING:
            return
        yield pool[start : start + size]

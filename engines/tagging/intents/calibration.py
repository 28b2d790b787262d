"""Fits the sharpness of probabilities, and the threshold of scope, on turns that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from math import log
from random import Random

import numpy as np

from sluport.engines.tagging.dataset import Kind, LabelledSequence
from sluport.engines.tagging.intents.classifier import IntentClassifier, batches
from sluport.engines.tagging.intents.scores import probabilities, scope_scores
from sluport.engines.tagging.intents.training import train_intents
from sluport.engines.tagging.model import Constants
from sluport.engines.tagging.weights import Floats, Ints
from sluport.engines.tagging.word_vectors import WordVectors

_FOLDS = 5
# Folds stop once so many turns were held out, or once training on them has read so many.
_ENOUGH_HELD_OUT, _ENOUGH_TRAINING = 1_000, 6_000
# The encoder is trained once, so it never learns the intents of the turns that it is fitted on.
_MAX_KEPT_FROM_ENCODER = 1_000
# With fewer turns by people than this, the machine's are held out too.
_MIN_MANUAL = 50
# The share of held-out turns that the threshold refuses. An encoder parts them more cleanly.
_REFUSED, _REFUSED_WITH_ENCODER = 0.025, 0.015
# The defaults count as much as this many turns would.
_PRIOR_TURNS = 30
_SCALES = np.geomspace(0.4, 2, 41)
_LOWEST, _HIGHEST = 0.09, 0.25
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

    def for_encoder(self) -> "HeldOut | None":
        """The few that an encoder can spare, or None if they would be too few to go by."""
        size = min(len(self.places) // _FOLDS, _MAX_KEPT_FROM_ENCODER)
        return (
            HeldOut(self.words, *(column[:size] for column in astuple(self)[1:])) if size else None
        )

    def calibrated(self, constants: Constants, encoded: Floats | None = None) -> Constants:
        """`encoded` has an encoder's scores of these turns.

        They are more like the rest than a caller's will be, and the more so the fewer words the
        corpus has. So the threshold has a ceiling, which grows with their number.
        """

        def sharpened(scale: float) -> Constants:
            return replace(
                constants,
                intent_sharpness=scale * constants.intent_sharpness,
                encoder_intent_weight=scale * constants.encoder_intent_weight,
            )

        def loss(scale: float) -> float:
            chances = probabilities(self.margins, self.seen, self.unseen, encoded, sharpened(scale))
            right = chances[np.arange(len(chances)), self.right]
            # A wrong label must not flatten all the other probabilities.
            return float(_PRIOR_TURNS * log(scale) ** 2 - np.log(right + 1e-3).sum())

        ceiling = min(max(0.065 * log(1 + self.words / 50), _LOWEST), _HIGHEST)
        if encoded is not None:
            ceiling **= 1 - constants.encoder_scope_share
        if not len(self.places):
            return replace(constants, scope_threshold=_LOWEST)
        scores = scope_scores(self.margins, self.seen, self.unseen, encoded, constants)
        fitted = float(np.quantile(scores, _REFUSED if encoded is None else _REFUSED_WITH_ENCODER))
        is_templated = fitted > _TEMPLATED * ceiling
        scale = _TEMPLATED_SCALE if is_templated else min(_SCALES.tolist(), key=loss)
        threshold = round(min(max(fitted, _LOWEST), ceiling), 4)
        return replace(sharpened(scale), scope_threshold=threshold)


def hold_out(
    sequences: Sequence[LabelledSequence],
    intents: list[str],
    seed: int,
    vectors: WordVectors | None = None,
) -> HeldOut:
    numbers: dict[str | None, int] = {intent: at for at, intent in enumerate(intents)}
    places, parts = list[int](), [(np.zeros((0, len(intents))), np.zeros(0), np.zeros(0))]
    for fold in _folds(sequences, seed):
        held = set(fold)
        rest = [each for at, each in enumerate(sequences) if at not in held]
        classifier = IntentClassifier(train_intents(rest, intents, seed, vectors))
        for batch in batches([len(sequences[at].features) for at in fold]):
            places += (some := [fold[at] for at in batch])
            margins, seen, unseen = classifier.margins([sequences[at].features for at in some])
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

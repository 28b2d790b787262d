"""From margins, and an encoder's scores if there are any, to probabilities and scope scores."""

import numpy as np

from sluport.engines.tagging.model import Constants
from sluport.engines.tagging.weights import Floats


def probabilities(
    margins: Floats, seen: Floats, unseen: Floats, encoded: Floats | None, constants: Constants
) -> Floats:
    """By row and intent. They are flatter as more of a turn is new."""
    scores = constants.intent_sharpness * np.sqrt(seen / (seen + unseen))[:, None] * margins
    if encoded is not None:
        scores = constants.own_intent_weight * scores + constants.encoder_intent_weight * encoded
    scores -= np.maximum.reduce(scores, 1, keepdims=True)
    odds: Floats = np.exp(scores)
    odds /= np.add.reduce(odds, 1, keepdims=True)
    return odds


def scope_scores(
    margins: Floats, seen: Floats, unseen: Floats, encoded: Floats | None, constants: Constants
) -> Floats:
    """By row, from 0 to 1: how like the turns of its likeliest intent it is.

    A probability cannot say that, since it only sets the intents against each other. A margin sets
    an intent against all else, but only on the features that training saw. So it counts for as
    much of the turn as those are.
    """
    fit = np.minimum(np.maximum(np.maximum.reduce(margins, 1) / 2 + 0.5, 0), 1)
    scores: Floats = fit * (seen / (seen + unseen)) ** constants.coverage_power
    if encoded is None:
        return scores
    # Flattened, its probability also tells a near miss from a turn that is like no intent's.
    odds = np.exp((encoded - np.maximum.reduce(encoded, 1, keepdims=True)) / 2)
    share = constants.encoder_scope_share
    blended: Floats = scores ** (1 - share) / np.add.reduce(odds, 1) ** share
    return blended

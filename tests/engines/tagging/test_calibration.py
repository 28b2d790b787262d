import numpy as np
import pytest

from sluport.engines.tagging.intents.calibration import HeldOut
from sluport.engines.tagging.intents.scores import probabilities, scope_scores
from sluport.engines.tagging.model import Constants


def held_out(sharpness, words=100_000, size=4_000):
    """Turns whose intents are drawn with the probabilities that this sharpness gives."""
    random = np.random.default_rng(0)
    margins = random.normal(-0.6, 0.4, (size, 10)).astype(np.float32)
    right = (sharpness * margins + random.gumbel(size=margins.shape)).argmax(1)
    return HeldOut(words, np.arange(size), right, margins, np.ones(size), np.zeros(size))


@pytest.mark.parametrize("sharpness", [4, 9])
def test_the_sharpness_that_made_the_labels_is_found(sharpness):
    held = held_out(sharpness)
    fitted = held.calibrated(Constants())
    assert fitted.intent_sharpness == pytest.approx(sharpness, rel=0.1)
    chances = probabilities(held.margins, held.seen, held.unseen, None, fitted)
    assert chances.max(1).mean() == pytest.approx(
        (chances.argmax(1) == held.right).mean(), abs=0.02
    )


def test_the_threshold_refuses_few_held_out_turns_and_fewer_of_a_small_corpus():
    def refused(words):
        held = held_out(6, words)
        held.unseen[:] = np.linspace(0, 1, len(held.unseen))
        scores = scope_scores(held.margins, held.seen, held.unseen, None, Constants())
        return (scores < held.calibrated(Constants()).scope_threshold).mean()

    assert refused(100_000) == pytest.approx(0.025, abs=0.002)
    assert refused(100) < 0.005

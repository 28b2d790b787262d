"""Trains two narrow networks side by side, and joins them into one.

Much of what each gets wrong is chance, so together they are better than one as wide as both.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from sluport.engines.aside import aside
from sluport.engines.tagging.batches import Batches, Translations
from sluport.engines.tagging.examples import Examples, Kind
from sluport.engines.tagging.learners import Learner, Vocabulary, WordLearner
from sluport.engines.tagging.network import Pieces
from sluport.engines.tagging.weights import Arrays, Floats

_NETWORKS = 2
# A small corpus gets more passes, until the network has seen so many tokens.
_MIN_TOKENS, _MAX_EPOCHS = 200_000, 60


@contextmanager
def training_network(
    examples: Examples, pieces: Pieces, translations: Translations, epochs: int, seed: int
) -> Iterator[Callable[[], tuple[Arrays, list[str]]]]:
    """Gives a function that waits for the layers, and the piece of each row of `pieces`."""
    batches = Batches(examples, translations)
    vocabulary = Vocabulary(batches.glimpses, pieces)
    tokens = sum(len(row.cells) for row in examples.rows if row.kind != Kind.SOURCE)
    epochs = max(epochs, min(_MIN_TOKENS // tokens, _MAX_EPOCHS))
    with ExitStack() as running:
        waits = [
            running.enter_context(aside(partial(_train, batches, vocabulary, epochs, random)))
            for random in np.random.default_rng(seed).spawn(_NETWORKS)
        ]
        yield lambda: (join_networks([wait() for wait in waits]), vocabulary.pieces)


def _train(
    batches: Batches, vocabulary: Vocabulary, epochs: int, random: np.random.Generator
) -> Arrays:
    words = WordLearner(vocabulary, random)
    learner = Learner(batches.names, batches.contexts, random)
    # Training starts from the likeliest guess: that a token is outside every concept.
    learner.layers["output_bias"][0] = 4 * batches.outside_share
    for epoch in range(epochs):
        drawn = batches.draw(random)
        for step, batch in enumerate(drawn):
            pace = min(1.0, 2 * (1 - (epoch + step / len(drawn)) / epochs))
            words.update(learner.find_gradients(words.look_up(batch.tokens), batch), pace)
            learner.update(pace)
    # The last two contexts mark the other kinds of text, and what users say is neither.
    known = {name: learner.layers[name][:-2] for name in ("context_vectors", "context_scores")}
    return learner.layers | known | {"pieces": words.vectors}


def join_networks(networks: Sequence[Arrays]) -> Arrays:
    """One network whose scores are the mean of theirs."""

    def each(name: str) -> list[Floats]:
        return [network[name] for network in networks]

    joined = {
        name: np.mean(each(name), 0) for name in ("output_bias", "context_scores", "transitions")
    }
    for name in ("pieces", "context_vectors", "first_bias", "second_bias"):
        joined[name] = np.hstack(each(name))
    for name, window in (("first", 3), ("second", 3), ("pooled", 1)):
        by_place = zip(*(np.split(matrix, window) for matrix in each(name)), strict=True)
        joined[name] = np.vstack([block_diag(*blocks) for blocks in by_place])
    return joined | {"output": np.vstack(each("output")) / len(networks)}

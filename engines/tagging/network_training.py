"""Trains two narrow networks side by side, and joins them into one.

Much of what each gets wrong is chance, so together they are better than one as wide as both.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller

import numpy as np
from scipy.linalg import block_diag

from sluport.engines.tagging.batches import Batches, Translations
from sluport.engines.tagging.examples import Examples, Kind
from sluport.engines.tagging.learners import Learner, Vocabulary, WordLearner
from sluport.engines.tagging.network import Pieces
from sluport.engines.tagging.weights import Arrays, Floats

_NETWORKS = 2
# A small corpus gets more passes, until the network has seen so many tokens.
_MIN_TOKENS, _MAX_EPOCHS = 200_000, 60


def train_network(
    examples: Examples, pieces: Pieces, translations: Translations, epochs: int, seed: int
) -> tuple[Arrays, list[str]]:
    """The layers, and the piece that each row of the layer `pieces` stands for."""
    batches = Batches(examples, translations)
    vocabulary = Vocabulary(batches.glimpses, pieces)
    tokens = sum(len(row.cells) for row in examples.rows if row.kind != Kind.SOURCE)
    epochs = max(epochs, min(_MIN_TOKENS // tokens, _MAX_EPOCHS))
    randoms = np.random.default_rng(seed).spawn(_NETWORKS)
    pupils = [_Pupil(examples, vocabulary, random) for random in randoms]
    with ThreadPoolExecutor(_NETWORKS) as pool:
        # A pass at a time, so that Ctrl-C waits for no more.
        for epoch in range(epochs):
            list(pool.map(methodcaller("study", batches, epoch, epochs), pupils))
    layers = join_networks([dict(p.dense.layers, pieces=p.words.vectors) for p in pupils])
    # The last two contexts mark the other kinds of text, and what users say is neither.
    for name in ("context_vectors", "context_scores"):
        layers[name] = layers[name][: len(examples.contexts)]
    return layers, list(vocabulary.pieces)


class _Pupil:
    def __init__(
        self, examples: Examples, vocabulary: Vocabulary, random: np.random.Generator
    ) -> None:
        self._random = random
        self.words = WordLearner(vocabulary, random)
        self.dense = Learner(len(examples.names), len(examples.contexts), random)
        # Training starts from the likeliest guess: that a token is outside every concept.
        outside = sum(row.labels.count(0) for row in examples.rows)
        tokens = sum(len(row.cells) for row in examples.rows)
        self.dense.layers["output_bias"][0] = 4 * outside / tokens

    def study(self, batches: Batches, epoch: int, epochs: int) -> None:
        drawn = batches.draw(self._random)
        for step, batch in enumerate(drawn):
            pace = min(1.0, 2 * (1 - (epoch + step / len(drawn)) / epochs))
            by_token = self.dense.find_gradients(self.words.look_up(batch.tokens), batch)
            self.words.update(by_token, pace)
            self.dense.update(pace)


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

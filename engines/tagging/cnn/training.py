"""Trains two narrow networks side by side, and joins them into one.

Much of what each gets wrong is chance, so together they are better than one as wide as both.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np

from sluport.engines.tagging.cnn.backpropagation import (
    EmbeddingTrainer,
    LayerTrainer,
    ManyNamesTrainer,
    PretrainedTrainer,
    Vocabulary,
)
from sluport.engines.tagging.cnn.batches import Batches, Translations
from sluport.engines.tagging.cnn.network import Pieces
from sluport.engines.tagging.dataset import MANY_NAMES, Dataset, Kind
from sluport.engines.tagging.model import CnnModel
from sluport.engines.tagging.subprocess import in_subprocess
from sluport.engines.tagging.weights import Arrays, Floats
from sluport.engines.tagging.word_vectors import WordVectors

_NETWORKS = 2
# A small corpus gets more passes, until the network has seen so many tokens.
_MIN_TOKENS, _MAX_EPOCHS = 200_000, 60


def train_cnn(
    dataset: Dataset,
    pieces: Pieces,
    translations: Translations,
    epochs: int,
    seed: int,
    vectors: WordVectors | None = None,
) -> CnnModel:
    """Trains for `epochs` passes, or more on a small dataset, a subprocess to a network."""
    batches = Batches(dataset, translations)
    vocabulary = Vocabulary(batches.token_inputs, pieces)
    tokens = sum(len(row.features) for row in dataset.rows if row.kind != Kind.SOURCE)
    epochs = max(epochs, min(_MIN_TOKENS // tokens, _MAX_EPOCHS))
    # A word's vector is kept in its own piece.
    vectors = vectors if "words" in pieces.feature_sets else None
    pretrained = vectors.of(token[0] for token, _ in batches.token_inputs) if vectors else None
    with ExitStack() as running:
        randoms = np.random.default_rng(seed).spawn(_NETWORKS)
        jobs = (
            partial(_train, batches, vocabulary, pretrained, epochs, random) for random in randoms
        )
        waits = [running.enter_context(in_subprocess(job)) for job in jobs]
        networks = [wait() for wait in waits]
    model = CnnModel(join_networks(networks), vocabulary.pieces)
    if vectors is None:
        return model
    projection = np.hstack([network["projection"] for network in networks])
    return _with_words(model, pieces, vectors.words, vectors.vectors @ projection)


def _with_words(model: CnnModel, pieces: Pieces, words: Sequence[str], added: Floats) -> CnnModel:
    """The model in which each of the words' vectors is greater by its row of `added`."""
    own = [pieces.of(((word, "", "", ""), ""))[0] for word in words]
    names = dict.fromkeys([*model.pieces, *(piece for piece, _, _ in own)])
    rows = {piece: row for row, piece in enumerate(names)}
    table = np.pad(model.layers["pieces"], ((0, len(rows) - len(model.pieces)), (0, 0)))
    weights = np.array([[weight] for _, weight, _ in own], np.float32)
    table[[rows[piece] for piece, _, _ in own]] += added / weights
    return CnnModel(model.layers | {"pieces": table}, list(rows))


def _train(
    batches: Batches,
    vocabulary: Vocabulary,
    pretrained: Floats | None,
    epochs: int,
    random: np.random.Generator,
) -> Arrays:
    words = (
        EmbeddingTrainer(vocabulary, random)
        if pretrained is None
        else PretrainedTrainer(vocabulary, pretrained, random)
    )
    kind = ManyNamesTrainer if batches.names > MANY_NAMES else LayerTrainer
    trainer = kind(batches.names, batches.contexts, random)
    # Training starts from the likeliest guess: that a token is outside every concept.
    trainer.layers["output_bias"][0] = 4 * batches.outside_share
    for epoch in range(epochs):
        drawn = batches.draw(random)
        for step, batch in enumerate(drawn):
            rate_scale = min(1.0, 2 * (1 - (epoch + step / len(drawn)) / epochs))
            words.update(trainer.find_gradients(words.look_up(batch.tokens), batch), rate_scale)
            trainer.update(rate_scale)
    return trainer.learnt() | words.learnt()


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
        joined[name] = np.vstack([_diagonal(blocks) for blocks in by_place])
    return joined | {"output": np.vstack(each("output")) / len(networks)}


def _diagonal(blocks: Sequence[Floats]) -> Floats:
    """As SciPy's `block_diag`, whose import each subprocess would pay for."""
    diagonal = np.eye(len(blocks), dtype=bool)
    return np.block([[blocks[at] * on for on in row] for at, row in enumerate(diagonal)])

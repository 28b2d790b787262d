"""The network's own backpropagation, for the likelihood of the labels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from math import log, prod

import numpy as np
from scipy.sparse import csr_matrix

from sluport.engines.tagging.cnn.batches import NO_CONTEXT, Batch, Runs
from sluport.engines.tagging.cnn.network import Pieces, TokenInput, encode
from sluport.engines.tagging.dataset import Kind
from sluport.engines.tagging.forward_backward import forward_backward, step_weights
from sluport.engines.tagging.weights import Arrays, Floats, Ints

_WORD_WIDTH, _WIDTH = 48, 64
_RATE, _PIECE_RATE = 0.003, 0.06
_DROPOUT, _WORD_DROPOUT, _PIECE_DROPOUT, _CONTEXT_DROPOUT = 0.05, 0.05, 0.4, 0.2

_PROJECTION_RATE, _PRETRAINED_DROPOUT = 0.2, 0.1
_SAMPLED_NAMES = 64
_BY_LABEL = ("output", "output_bias", "context_scores", "transitions")


class Vocabulary:
    """The pieces of each token_input, by number."""

    def __init__(self, token_inputs: Sequence[TokenInput], pieces: Pieces) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        entries = np.fromiter(
            (
                (row, numbers[piece], weight / (1 - _PIECE_DROPOUT), is_surface)
                for row, token_input in enumerate(token_inputs)
                for piece, weight, is_surface in pieces.of(token_input)
            ),
            "i4, i4, f4, ?",
        )
        owners, self.numbers, self.weights, self.is_surface = (
            entries[f"f{field}"].copy() for field in range(4)
        )
        self.pieces = list(numbers)
        self.runs = Runs(np.bincount(owners, minlength=len(token_inputs)))


class EmbeddingTrainer:
    """A vector for each piece, learnt by AdaGrad: only those of the last look-up change."""

    def __init__(self, vocabulary: Vocabulary, random: np.random.Generator) -> None:
        self._vocabulary, size = vocabulary, len(vocabulary.pieces)
        self._columns = np.zeros(size, np.int32)
        self._random = random
        self.vectors = 0.03 * random.standard_normal((size, _WORD_WIDTH), np.float32)
        self._squares = np.full(size, 0.01, np.float32)

    def look_up(self, tokens: Ints) -> Floats:
        """Vectors with pieces and whole words left out at random, as they are in unseen words."""
        vocabulary, random = self._vocabulary, self._random
        runs, flat = vocabulary.runs, tokens.ravel()
        places, sizes = runs.places(flat), runs.sizes[flat]
        kept = (random.random(tokens.size) > _WORD_DROPOUT).repeat(sizes)
        kept |= vocabulary.is_surface.take(places)
        kept &= random.random(len(kept)) > _PIECE_DROPOUT
        at = kept.nonzero()[0]
        places = places.take(at)
        edges = at.searchsorted(np.append(0, sizes.cumsum())).astype(np.int32)
        pieces = vocabulary.numbers.take(places)
        # `np.unique`, with its inverse, in a third of the time.
        ordered = np.sort(pieces)
        self._used = ordered[np.diff(ordered, prepend=-1) > 0].astype(np.intp)
        self._columns[self._used] = np.arange(len(self._used))
        entries = vocabulary.weights.take(places), self._columns.take(pieces), edges
        self._sums = csr_matrix(entries, (tokens.size, len(self._used)))
        self._current = self.vectors.take(self._used, axis=0)
        vectors: Floats = self._sums @ self._current
        return vectors.reshape(*tokens.shape, -1)

    def update(self, by_token: Floats, rate_scale: float) -> None:
        gradient = self._sums.T @ by_token.reshape(-1, _WORD_WIDTH)
        squares = self._squares.take(self._used)
        squares += np.einsum("ij,ij->i", gradient, gradient) / _WORD_WIDTH
        self._squares[self._used] = squares
        gradient *= (_PIECE_RATE * rate_scale / np.sqrt(squares))[:, None]
        self._current -= gradient
        self.vectors[self._used] = self._current

    def learnt(self) -> Arrays:
        return {"pieces": self.vectors}


class PretrainedTrainer(EmbeddingTrainer):
    """Adds to each token a learnt projection of its row of `pretrained`."""

    def __init__(
        self, vocabulary: Vocabulary, pretrained: Floats, random: np.random.Generator
    ) -> None:
        super().__init__(vocabulary, random)
        self._pretrained = pretrained
        self._projection = np.zeros((pretrained.shape[1], _WORD_WIDTH), np.float32)
        self._projection_squares = np.full((pretrained.shape[1], 1), 0.01, np.float32)

    def look_up(self, tokens: Ints) -> Floats:
        kept = self._random.random((tokens.size, 1)) > _PRETRAINED_DROPOUT
        self._given = self._pretrained.take(tokens.ravel(), axis=0)
        self._given *= kept / np.float32(1 - _PRETRAINED_DROPOUT)
        return super().look_up(tokens) + (self._given @ self._projection).reshape(*tokens.shape, -1)

    def update(self, by_token: Floats, rate_scale: float) -> None:
        super().update(by_token, rate_scale)
        gradient = self._given.T @ _flat(by_token)
        self._projection_squares += np.square(gradient).mean(1, keepdims=True)
        self._projection -= gradient * (
            _PROJECTION_RATE * rate_scale / np.sqrt(self._projection_squares)
        )

    def learnt(self) -> Arrays:
        return super().learnt() | {"projection": self._projection}


class LayerTrainer:
    """The dense layers, learnt by Adam. They are views of one array, for a quick update."""

    def __init__(self, names: int, contexts: int, random: np.random.Generator) -> None:
        labels = 1 + 2 * names
        matrices = {
            "first": (3 * _WORD_WIDTH, _WIDTH),
            "second": (3 * _WIDTH, _WIDTH),
            "pooled": (_WIDTH, _WIDTH),
            "output": (_WIDTH, labels),
        }
        shapes: dict[str, tuple[int, ...]] = {
            **matrices,
            "first_bias": (_WIDTH,),
            "second_bias": (_WIDTH,),
            "output_bias": (labels,),
            "context_vectors": (contexts + 2, _WORD_WIDTH),
            "context_scores": (contexts + 2, labels),
            "transitions": (self._transition_rows(labels), labels),
        }
        ends = np.cumsum([prod(shape) for shape in shapes.values()])
        self._state = np.zeros((4, ends[-1]), np.float32)
        self.layers, self.gradients = (
            {
                name: part.reshape(shapes[name])
                for name, part in zip(shapes, np.split(flat, ends[:-1]), strict=True)
            }
            for flat in self._state[:2]
        )
        for name, shape in matrices.items():
            self.layers[name][:] = random.standard_normal(shape) / shape[0] ** 0.5
        self._random = random
        self._noise = ((random.random(2**20) > _DROPOUT) / (1 - _DROPOUT)).astype(np.float32)
        self._steps = 0

    def find_gradients(self, vectors: Floats, batch: Batch) -> Floats:
        """Fills `gradients` for the labels' negative log-likelihood; gives that of `vectors`."""
        layers, gradients = self.layers, self.gradients
        rows, length, _ = vectors.shape
        contexts = np.zeros((rows, len(layers["context_vectors"])), np.float32)
        marked = (batch.kinds != Kind.MANUAL).nonzero()[0]
        contexts[marked, -batch.kinds[marked]] = 1
        told = (batch.contexts != NO_CONTEXT) & (self._random.random(rows) > _CONTEXT_DROPOUT)
        contexts[told, batch.contexts[told]] = 1
        word_noise, first_noise, last_noise = (
            self._dropout((rows, length, width)) for width in (_WORD_WIDTH, _WIDTH, _WIDTH)
        )
        inputs = vectors * word_noise + (contexts @ layers["context_vectors"])[:, None]
        seen = encode(layers, inputs, _product, first_noise)
        last = (seen.first + seen.second) * last_noise

        def back(name: str, given: Floats, error: Floats) -> Floats:
            np.matmul(_flat(given).T, _flat(error), out=gradients[name])
            return _product(error, layers[name].T)

        error = self._back_from_labels(last, contexts, batch.labels) * last_noise
        second = error * (seen.second > 0)
        by_row = second.sum(1, keepdims=True)
        gradients["second_bias"][:] = by_row.sum((0, 1))
        error += _unwindow(back("second", seen.first_windows, second))
        error += (seen.first == seen.pooled) * back("pooled", seen.pooled, by_row)
        error *= first_noise * (seen.first > 0)
        gradients["first_bias"][:] = _flat(error).sum(0)
        error = _unwindow(back("first", seen.word_windows, error))
        gradients["context_vectors"][:] = contexts.T @ error.sum(1)
        return error * word_noise

    def update(self, rate_scale: float) -> None:
        values, gradient, mean, square = self._state
        self._steps += 1
        mean *= 0.9
        mean += gradient
        gradient *= gradient
        # The floor keeps idle weights clear of subnormal numbers, which are slow.
        gradient += 1e-6
        square *= 0.99
        square += gradient
        step = np.divide(mean, np.sqrt(square, out=gradient), out=gradient)
        step *= _RATE * rate_scale * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        values -= step

    def learnt(self) -> Arrays:
        """The layers, without the last two contexts: those mark text that users do not say."""
        known = {name: self.layers[name][:-2] for name in ("context_vectors", "context_scores")}
        return self.layers | known

    def _transition_rows(self, labels: int) -> int:
        return labels

    def _back_from_labels(self, last: Floats, contexts: Floats, labels: Ints) -> Floats:
        error, gradients = _output_gradients(self.layers, last, contexts, labels)
        for name, gradient in gradients.items():
            self.gradients[name][:] = gradient
        return error

    def _dropout(self, shape: tuple[int, ...]) -> Floats:
        """Cut from one long random mask, which is far quicker than drawing each."""
        start, size = self._random.integers(len(self._noise) // 2), prod(shape)
        mask = self._noise[start : start + size]
        return (mask if len(mask) == size else np.resize(mask, size)).reshape(shape)


class ManyNamesTrainer(LayerTrainer):
    """Weighs a batch's own names against a few of the others: a sampled softmax.

    A transition depends only on whether the label before is outside, begins or continues.
    """

    def learnt(self) -> Arrays:
        return super().learnt() | {"transitions": _by_label(self.layers["transitions"])}

    def _transition_rows(self, labels: int) -> int:
        return 3

    def _back_from_labels(self, last: Floats, contexts: Floats, labels: Ints) -> Floats:
        names = len(self.layers["output_bias"]) // 2
        is_own = np.bincount(labels.ravel(), minlength=1 + names)[1 : 1 + names] > 0
        others = (~is_own).nonzero()[0]
        drawn = self._random.permutation(others)[:_SAMPLED_NAMES]
        begins = 1 + np.append(drawn, is_own.nonzero()[0])
        chosen = np.concatenate([[0], begins, begins + names])
        renumbered = np.zeros(1 + 2 * names, int)
        renumbered[chosen] = np.arange(len(chosen))

        layers = {name: self.layers[name].take(chosen, -1) for name in _BY_LABEL}
        layers["transitions"] = _by_label(layers["transitions"])
        # Each name that was drawn stands for several.
        layers["output_bias"][1 : 1 + len(drawn)] += log(max(len(others) / _SAMPLED_NAMES, 1))
        error, found = _output_gradients(layers, last, contexts, renumbered[labels])
        found["transitions"] = np.add.reduceat(found["transitions"], [0, 1, 1 + len(begins)])
        for name, gradient in found.items():
            self.gradients[name][:] = 0
            self.gradients[name][..., chosen] = gradient
        return error


def _by_label(by_role: Floats) -> Floats:
    names = by_role.shape[1] // 2
    return by_role.repeat([1, names, names], 0)


def _output_gradients(
    layers: Arrays, last: Floats, contexts: Floats, labels: Ints
) -> tuple[Floats, Arrays]:
    """The gradients of `last` and of the layers by label, from expected less true counts."""
    scores = _product(last, layers["output"])
    scores += (contexts @ layers["context_scores"] + layers["output_bias"])[:, None]
    steps = step_weights(layers["transitions"])
    forward, backward, ahead = forward_backward(scores.transpose(1, 0, 2).copy(), steps)
    transitions = steps * (_flat(forward[:-1]).T @ _flat(ahead[1:]))
    np.subtract.at(transitions, (labels[:, :-1], labels[:, 1:]), np.float32(1))
    error = scores
    np.multiply(forward, backward, error.transpose(1, 0, 2))
    _flat(error)[np.arange(labels.size), labels.ravel()] -= 1
    by_row = error.sum(1)
    gradients = _flat(last).T @ _flat(error), by_row.sum(0), contexts.T @ by_row, transitions
    return _product(error, layers["output"].T), dict(zip(_BY_LABEL, gradients, strict=True))


def _flat(array: Floats) -> Floats:
    return array.reshape(-1, array.shape[-1])


def _product(vectors: Floats, matrix: Floats) -> Floats:
    return (_flat(vectors) @ matrix).reshape(*vectors.shape[:-1], -1)


def _unwindow(error: Floats) -> Floats:
    before, own, after = np.moveaxis(error.reshape(*error.shape[:2], 3, -1), 2, 0)
    total: Floats = own.copy()
    total[:, :-1] += before[:, 1:]
    total[:, 1:] += after[:, :-1]
    return total

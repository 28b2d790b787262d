"""The numerical parts, against CRFsuite, enumeration and finite differences."""

from collections import Counter
from itertools import pairwise, product, takewhile

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.tagging import weights
from sluport.engines.tagging.cnn import backpropagation
from sluport.engines.tagging.cnn.batches import Batch
from sluport.engines.tagging.cnn.network import Network, Pieces, token_inputs
from sluport.engines.tagging.cnn.training import join_networks
from sluport.engines.tagging.crf.features import TEMPLATES, Templates
from sluport.engines.tagging.crf.training import read_model
from sluport.engines.tagging.dataset import Kind
from sluport.engines.tagging.forward_backward import forward_backward, likely_spans, step_weights
from sluport.engines.tagging.model import CnnModel, Constants
from sluport.engines.tagging.rows import Rows
from sluport.engines.tagging.weights import ABSENT, Weights, pack
from sluport.schemas.settings.tagger import TaggerSettings


def path_weights(scores, transitions):
    """Of every valid path over two concept names."""
    return {
        path: np.exp(
            sum(float(scores[at, label]) for at, label in enumerate(path))
            + sum(float(transitions[step]) for step in pairwise(path))
        )
        for path in product(range(5), repeat=len(scores))
        if all(now < 3 or before in (now, now - 2) for before, now in pairwise((0, *path)))
    }


@given(st.integers(1, 4), st.integers(0, 99))
def test_marginals_equal_enumeration(length, seed):
    random = np.random.default_rng(seed)
    scores, transitions = (2 * random.standard_normal((n, 5), np.float32) for n in (length, 5))
    paths = path_weights(scores, transitions)
    expected = np.zeros((length, 5))
    for path, weight in paths.items():
        expected[range(length), path] += weight / sum(paths.values())
    forward, backward, _ = forward_backward(scores, step_weights(transitions))
    assert forward * backward == pytest.approx(expected, abs=1e-5)


def spans_of(path):
    for first, label in enumerate(path):
        if label in (1, 2):
            rest = takewhile((label + 2).__eq__, path[first + 1 :])
            yield first, first + 1 + len(list(rest)), label - 1


@given(st.integers(1, 4), st.integers(0, 999))
def test_spans_are_those_that_enumeration_favours(length, seed):
    random = np.random.default_rng(seed)
    scores, transitions = (random.standard_normal((n, 5), np.float32) for n in (length, 5))
    paths = path_weights(scores, transitions)
    exact, named = Counter(), np.zeros((2, length))
    for path, weight in paths.items():
        for first, last, name in spans_of(path):
            exact[first, last, name] += weight / sum(paths.values())
            named[name, first:last] += weight / sum(paths.values())

    def merit(span):
        return 0.75 * exact[span] + 0.25 * named[span[2], span[0] : span[1]].max()

    expected = []
    for first, last, name in sorted(exact, key=merit, reverse=True):
        is_likely = merit((first, last, name)) > 0.34 and exact[first, last, name] > 0.12
        if is_likely and all(last <= other[1] or first >= other[2] for other in expected):
            chances = (named[name, first:last].max(), exact[first, last, name])
            expected.append((0, first, last, name, *(pytest.approx(p, abs=1e-5) for p in chances)))
    steps = step_weights(transitions)
    assert likely_spans(scores[None], steps, Constants()) == sorted(expected)


def test_a_concept_spread_over_extents_is_found():
    # The likeliest path is O O, at 0.4; B O and B I have 0.32 and 0.28.
    steps = step_weights(np.zeros((3, 3), np.float32))
    scores = np.log(np.array([[[0.4, 0.32, 1]], [[1, 1e-9, 0.28 / 0.32]]], np.float32))
    found = likely_spans(scores.transpose(1, 0, 2), steps, Constants())
    assert found == [(0, 0, 1, 0, pytest.approx(0.6), pytest.approx(0.32))]


def test_weights_give_crfsuites_own_probabilities(tmp_path):
    random = np.random.default_rng(0)
    keys = np.arange(1, 32, dtype=np.uint64) * np.uint64(2**58)
    rows = random.integers(30, size=(40, 3, 4))
    trainer = pycrfsuite.Trainer("lbfgs", verbose=False)
    for row in rows:
        trainer.append(row.astype(str).tolist(), random.integers(3, size=3).astype(str).tolist())
    trainer.train(str(tmp_path / "model"))
    model = (tmp_path / "model").read_bytes()
    states, transitions = read_model(model, keys, 3)
    reference = pycrfsuite.Tagger()
    reference.open(str(tmp_path / "model"))
    rows[0, 0, 0] = 30
    for row, scores in zip(rows, Weights(states).sums(keys[rows].transpose(2, 0, 1)), strict=True):
        reference.set(row.astype(str).tolist())
        paths = list(product(range(3), repeat=3))
        odds = np.exp([scores[range(3), p].sum() + transitions[p[:-1], p[1:]].sum() for p in paths])
        expected = [reference.probability(list(map(str, path))) for path in paths]
        assert odds / odds.sum() == pytest.approx(expected, abs=1e-5)
    with pytest.raises(OSError, match="may be full"):
        read_model(model[:-100], keys, 3)


def test_a_table_past_its_size_keeps_the_strongest_features(monkeypatch):
    monkeypatch.setattr(weights, "_MAX_TABLE", 4)
    keys = np.array([7, 8, 9, 9], np.uint64)
    table = Weights(pack(keys, np.array([0, 1, 0, 1]), np.array([-3.0, 1.0, 2.0, 4.0]), 2))
    assert table.sums(keys[None, :3]).tolist() == [[-3, 0], [0, 0], [2, 4]]


def abc_network(layers):
    return Network(CnnModel(layers, ["words a", "words b", "words c"]), Pieces(["words"], {}, 0.5))


@pytest.mark.parametrize("kind", [backpropagation.LayerTrainer, backpropagation.ManyNamesTrainer])
def test_gradients_equal_finite_differences(monkeypatch, kind):
    monkeypatch.setattr(backpropagation, "_DROPOUT", 0)
    monkeypatch.setattr(backpropagation, "_CONTEXT_DROPOUT", 0)
    random = np.random.default_rng(0)
    trainer = kind(2, 1, random)
    vectors = random.standard_normal((3, 48), np.float32)
    features, labels = [(word, "", "", "") for word in "abc"], [1, 3, 0]
    batch = Batch(*map(np.array, ([range(3)], [labels], [0], [Kind.MANUAL])))
    # A word's only piece has weight 2.
    by_token = trainer.find_gradients(2 * vectors[None], batch)
    layers = trainer.layers | {"pieces": vectors}

    def loss():
        network = abc_network(layers)
        scores = network.scores(Rows.of([features]), np.array([[1, 0, 0]], np.float32))[0]
        paths = path_weights(scores, trainer.learnt()["transitions"])
        return -np.log(paths[tuple(labels)] / sum(paths.values()))

    for name, gradient in (trainer.gradients | {"pieces": 2 * by_token[0]}).items():
        length = np.linalg.norm(gradient)
        step = 1e-3 * gradient / length
        layers[name] += step
        above = loss()
        layers[name] -= 2 * step
        below = loss()
        layers[name] += step
        assert (above - below) / 2e-3 == pytest.approx(length, rel=0.02), name


def test_joined_networks_give_the_mean_of_their_scores():
    random = np.random.default_rng(0)
    shapes = {
        name: a.shape for name, a in backpropagation.LayerTrainer(2, 1, random).layers.items()
    }
    networks = [
        {
            name: 0.2 * random.standard_normal(shape, np.float32)
            for name, shape in (shapes | {"pieces": (3, 48)}).items()
        }
        for _ in range(2)
    ]
    rows = [[(word, "", "", "") for word in text] for text in ("abca", "cbbx")]
    contexts = random.random((2, 3), np.float32)

    def scores(layers):
        network = abc_network(layers)
        return network.scores(Rows.of(rows), contexts)

    expected = np.mean(list(map(scores, networks)), 0)
    assert scores(join_networks(networks)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "features", "pairs"),
    [
        ("明 日 の bbc", ["ngrams"], [["ngrams 明日"], ["ngrams 日の"], ["ngrams のbbc"], []]),
        ("città di roma", ["ngrams"], [[], [], []]),
        ("明 日", ["capitalisation"], [[], []]),
    ],
)
def test_the_network_pairs_the_characters_of_unspaced_scripts(text, features, pairs):
    seen = token_inputs([(word, "", "", "") for word in text.split()])
    assert [[piece for piece, *_ in Pieces(features, {}, 0.5).of(each)] for each in seen] == pairs


def test_each_declared_feature_set_adds_features_of_its_own():
    assert set(TEMPLATES) == set(TaggerSettings().features)
    row = [(word, "first", ",", "B-city") for word in ("alberghi", "a", "2", "milano")]
    # A token's place in a list and its place in a value are one feature.
    names = TEMPLATES.keys() - {"values"}
    keys = [set(Templates([name]).keys([row], ["book"]).ravel().tolist()) for name in names]
    shared = {ABSENT, *Templates([]).keys([row], ["book"]).ravel().tolist()}
    own = [each - shared for each in keys]
    assert all(own)
    assert len(set().union(*own)) == sum(map(len, own))

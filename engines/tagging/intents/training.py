"""Trains the intent classifier as a linear support vector machine."""

import threading
import warnings
from array import array
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from sluport.engines.tagging.dataset import Kind, LabelledSequence
from sluport.engines.tagging.intents.classifier import pair_keys, word_keys
from sluport.engines.tagging.intents.pretrained import VectorSums
from sluport.engines.tagging.model import IntentModel, Unseen
from sluport.engines.tagging.weights import Floats, Keys, pack
from sluport.engines.tagging.word_vectors import WordVectors

# liblinear's random generator belongs to the process.
_ONE_AT_A_TIME = threading.Lock()
_MACHINE_WEIGHT = 0.5
# The values of a word, a letter run and a pair, before their rarity. A word has many runs.
_WORD, _RUN, _PAIR = 2.0, 0.75, 1.0
# A turn with no features is taught as no intent's. Without it, a classifier of few intents could
# tell one by the absence of the others, and would find it in any text.
_EMPTY_WEIGHT = 10.0
# liblinear holds a weight for every feature and intent, so the rarest features go first.
_MAX_WEIGHTS = 12_000_000
# A weight that moves no margin by more than about this is not worth its room.
_NEGLIGIBLE = 0.004


def train_intents(
    sequences: Sequence[LabelledSequence],
    intents: list[str],
    seed: int,
    vectors: WordVectors | None = None,
) -> IntentModel:
    """From turns that each have one of `intents`, though an intent may have none."""
    keys, kinds, counts = _count_features(sequences, _MAX_WEIGHTS // len(intents))
    rarest = np.log(1 + len(sequences)) + 1
    values = kinds * np.sqrt(rarest - np.log(1 + counts.getnnz(axis=0)))
    lengths = np.sqrt(counts @ values**2 + 1e-9)
    counts.data *= values[counts.indices]
    counts.data /= lengths.repeat(np.diff(counts.indptr))
    if sums := vectors and VectorSums(sequences, lengths, vectors):
        counts = sums.beside(counts)
    counts.resize(len(sequences) + 1, counts.shape[1])

    numbers: dict[str | None, int] = {intent: at for at, intent in enumerate(intents)}
    right = [numbers[sequence.context] for sequence in sequences]
    importance = [_MACHINE_WEIGHT if each.kind == Kind.MACHINE else 1.0 for each in sequences]
    machine = LinearSVC(C=1.5, tol=0.3, dual=True, max_iter=100, random_state=seed)
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        machine.fit(counts, [*right, -1], [*importance, _EMPTY_WEIGHT])
    # The empty turn's class comes first, and has no row of its own where there is only one other.
    taught = machine.classes_[1:]
    slopes, bias = machine.coef_[-len(taught) :], np.full(len(intents), -1, np.float32)
    bias[taught] = machine.intercept_[-len(taught) :]

    seen, squares = keys, values**2
    if sums:
        keys, values, slopes = sums.folded(keys, values, slopes)
    rows, columns = ((slopes > _NEGLIGIBLE) | (slopes < -_NEGLIGIBLE)).nonzero()
    weights = pack(
        np.append(keys[columns], seen),
        np.append(taught[rows], np.full(len(seen), len(intents))),
        np.append(slopes[rows, columns] * values[columns], squares),
        len(intents) + 1,
    )
    unseen = Unseen(*(float(rarest * kind**2) for kind in (_WORD, _RUN, _PAIR)))
    return IntentModel(intents, weights, bias, unseen)


def _count_features(
    sequences: Sequence[LabelledSequence], most: int
) -> tuple[Keys, Floats, csr_matrix]:
    """The `most` frequent keys, the value of each one's kind, and their counts by sequence."""
    keys_of = cache(lambda word: array("Q", word_keys(word)))
    found, edges, whole_words = array("Q"), array("i", [0]), set[int]()
    for sequence in sequences:
        words = [keys_of(token[0]) for token in sequence.features]
        for word in words:
            found.extend(word)
        whole_words.update(wholes := [word[0] for word in words])
        found.frombytes(pair_keys(np.array(wholes, np.uint64)).tobytes())
        edges.append(len(found))
    keys, totals = np.unique(found, return_counts=True)
    columns = keys.searchsorted(found).astype(np.int32)
    counts = csr_matrix((np.ones(len(columns)), columns, edges), (len(sequences), len(keys)))
    counts.sum_duplicates()
    if len(keys) > most:
        kept = np.sort(np.argsort(-totals, kind="stable")[:most])
        keys, counts = keys[kept], counts[:, kept]
    is_word = np.isin(keys, np.fromiter(whole_words, np.uint64))
    return keys, np.select([is_word, keys > 2**32], [_WORD, _PAIR], _RUN), counts

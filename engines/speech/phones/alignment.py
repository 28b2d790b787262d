"""Which state of which phone each frame belongs to, found from nothing but the transcripts."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from sluport.engines.speech.phones.hmm import (
    SILENCE,
    STATES,
    Arc,
    Fst,
    Integers,
    Path,
    Scores,
    Topology,
    compiled,
    path_of,
)

# For each word, its pronunciations, as numbers of phones.
Transcript = Sequence[Sequence[tuple[int, ...]]]
_BEAMS, _ACTIVE = (25.0, 200.0), 400
_DIMENSIONS = 256
# The share of the covariance that is taken to be the same in every direction.
_SHRINKAGE = 0.05


def transcript_graph(transcript: Transcript) -> Fst:
    """Any of each word's pronunciations, with a pause allowed around it."""
    states, arcs = count(len(transcript) + 1), list[Arc]()
    for place in range(len(transcript) + 1):
        arcs.append((place, place, SILENCE + 1, 0, 0.7))
    for place, ways in enumerate(transcript):
        for way in ways:
            through = [place, *(next(states) for _ in way[1:]), place + 1]
            arcs += [(through[at], through[at + 1], one + 1, 0, 0) for at, one in enumerate(way)]
    return compiled(arcs, [len(transcript)])


def even_path(transcript: Transcript, start: int, end: int, length: int) -> Path:
    """A first guess: the states share the time from `start` to `end` equally."""
    said = np.array([phone for ways in transcript for phone in ways[0]])
    parts = (([SILENCE], start), (said, end - start), ([SILENCE], length - end))
    phones, states = [], []
    for part, frames in parts:
        places = np.arange(frames) * STATES * len(part) // max(frames, 1)
        phones.append(np.array(part)[places // STATES])
        states.append(places % STATES)
    return path_of(np.concatenate(phones), np.concatenate(states))


def align(topology: Topology, graph: Fst, scores: Scores) -> Path | None:
    """None if the transcript cannot be what was said."""
    paths = (topology.best_path(graph, scores, beam, _ACTIVE) for beam in _BEAMS)
    return next((path for path in paths if path and path.is_whole), None)


def whitening(sample: Scores) -> tuple[Scores, Scores]:
    """The mean, and the map onto the frames' principal components, of unit variance."""
    variances, axes = linalg.eigh(np.cov(sample, rowvar=False))
    kept = slice(-_DIMENSIONS, None)
    scaled = axes[:, kept] / np.sqrt(variances[kept] + 1e-6 * variances[-1])
    return sample.mean(axis=0), scaled.astype(np.float32)


def totals(frames: Scores, labels: Integers, size: int) -> tuple[Integers, Scores]:
    """For each label, how many frames have it, and their sum."""
    ones = np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))
    return np.bincount(labels, minlength=size), sparse.csr_array(ones, (size, len(labels))) @ frames


class Gaussians(NamedTuple):
    """One for each state, with a covariance that all share: linear discriminant analysis."""

    # Takes frames to where that covariance is the identity, and the means are given.
    sphering: Scores
    means: Scores

    @classmethod
    def fit(cls, frames: Scores, labels: Integers, size: int) -> "Gaussians":
        counts, sums = totals(frames, labels, size)
        means = sums / (counts[:, None] + 1)
        within = (frames.T @ frames - means.T @ sums) / len(frames)
        within += _SHRINKAGE * np.eye(len(within))
        sphering = linalg.inv(linalg.cholesky(within)).astype(np.float32)
        return cls(sphering, (means @ sphering).astype(np.float32))

    def scores(self, frames: Scores) -> Scores:
        """Log likelihoods, less what is the same for every state."""
        weights = self.sphering @ self.means.T
        return np.asarray(frames @ weights - np.square(self.means).sum(axis=1) / 2)

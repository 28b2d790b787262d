"""Whisper's encoder, which sees only a weighted sample of its padding."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from sluport.engines.speech.audio import RATE, Samples
from sluport.engines.speech.whisper.checkpoint import Checkpoint
from sluport.engines.speech.whisper.graph import Array, Transformer

_WINDOW, _HOP = 400, 160
# Whisper was trained on 30 s at a time, and repeats itself if the padding is just cut off. Past
# this margin, one position of the padding stands for all that are like it, and has their weight
# in attention. They are chosen by clustering, as a few are unlike any other and matter most.
_MARGIN = 25
# A model of this width or more needs so many clusters. Smaller ones need more, and can afford them.
_WIDE, _CLUSTERS = 768, 40


class Encoder:
    """Layers are loaded when they are first asked for."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self.width, self.layers = checkpoint.size("d_model"), checkpoint.size("encoder_layers")
        self._filters = _mel_filters(checkpoint.size("num_mel_bins"))
        self._positions = checkpoint.weight("encoder.embed_positions.weight")
        self._session, self._clusters = cache(self._build), cache(self._cluster)

    def load(self, layers: int) -> None:
        self._clusters(layers)

    def frames(self, samples: Samples, layer: int) -> NDArray[np.float32]:
        """What so many layers make of each 20 ms of at most 30 s, not normalised: [time, width]."""
        return self.encode(samples, layer)[0][: len(samples) // (2 * _HOP)]

    def encode(self, samples: Samples, layers: int, exact: bool = False) -> tuple[Array, Array]:
        """The positions that are kept, and the logarithms of their weights."""
        dense = len(self._positions) if exact else len(samples) // (2 * _HOP) + _MARGIN
        kept = list(range(min(dense, len(self._positions))))
        weights = [1] * len(kept)
        for cluster in () if exact else self._clusters(layers):
            if len(members := cluster[cluster >= dense]):
                kept.append(members[0])
                weights.append(len(members))
        log_weights = np.log(weights, dtype=np.float32)
        # Each position is made of three frames, and each of those of three in the spectrogram.
        frames = 2 * np.array(kept)[:, None] + np.arange(-1, 2)
        windows = sliding_window_view(np.pad(self.spectrogram(samples), [(0, 0), (1, 1)]), 3, 1)
        inputs = {
            "windows": windows.transpose(1, 0, 2)[frames].reshape(len(kept), 3, -1),
            "inside": (frames >= 0)[:, :, None].astype(np.float32),
            "positions": self._positions[kept],
            "log_weights": log_weights,
        }
        return self._session(layers).run(None, inputs)[0], log_weights

    def spectrogram(self, samples: Samples) -> Array:
        frames = 2 * len(self._positions)
        heard = np.pad(samples, (0, min(_WINDOW, frames * _HOP - len(samples))))
        windows = sliding_window_view(np.pad(heard, _WINDOW // 2, "reflect"), _WINDOW)[::_HOP]
        waves = np.fft.rfft(windows[:frames] * np.hanning(_WINDOW + 1)[:-1].astype(np.float32))
        levels = np.full((len(self._filters), frames), -10, np.float32)
        levels[:, : len(waves)] = np.log10(np.maximum(self._filters @ abs(waves).T ** 2, 1e-10))
        return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4)

    def _cluster(self, layers: int) -> list[Array]:
        """Positions that are alike as padding. In each cluster the most typical come first."""
        click = np.hanning(_HOP // 10).astype(np.float32)
        states = self.encode(click, layers, exact=True)[0][_MARGIN:]
        squares = np.square(states).sum(axis=1)

        def distances(centres: Array) -> Array:
            return np.asarray(squares[:, None] - 2 * states @ centres.T + np.square(centres).sum(1))

        seeds, nearest = [0], np.full(len(states), np.inf)
        while len(seeds) < _CLUSTERS * min(max(_WIDE / self.width, 1), 2) ** 2:
            nearest = np.minimum(nearest, distances(states[seeds[-1:]])[:, 0])
            seeds.append(int(nearest.argmax()))
        centres, labels = kmeans2(states, states[seeds], minit="matrix")
        order = distances(centres)[np.arange(len(states)), labels].argsort()
        return [order[labels[order] == label] + _MARGIN for label in range(len(seeds))]

    def _build(self, layers: int) -> Any:
        inputs = ("windows", "inside", "positions", "log_weights")
        graph = Transformer(self._checkpoint, "encoder", *inputs)

        def convolve(name: str, windows: str, kernel: Array) -> str:
            product = graph("MatMul", windows, kernel.reshape(self.width, -1).T)
            return graph("Gelu", graph("Add", product, graph.weight(f"{name}.bias")))

        x = convolve("conv1", "windows", graph.weight("conv1.weight"))
        x = graph.reshape(graph("Mul", x, "inside"), 0, -1)
        x = convolve("conv2", x, graph.weight("conv2.weight").transpose(0, 2, 1))
        x = graph("Add", x, "positions")
        for index in range(layers):
            name = f"layers.{index}.self_attn"
            queries, keys, values = graph.project(
                name, graph.normalise(f"{name}_layer_norm", x), "qkv"
            )
            x = graph.add_attended(name, x, graph.attend(queries, keys, values, "log_weights"))
            x = graph.feed_forward(f"layers.{index}", x)
        return graph.session(x)


def _mel_filters(count: int) -> Array:
    """Triangles of equal area on Slaney's scale: linear to 1 kHz, which is mel 15, then not."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / growth, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(growth * (mels - 15)))
    bins = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    corners = sliding_window_view(edges, 3)
    filters = [np.interp(bins, three, [0, 2 / (three[2] - three[0]), 0]) for three in corners]
    return np.array(filters, np.float32)

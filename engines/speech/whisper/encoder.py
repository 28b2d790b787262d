"""Whisper's encoder, which sees only a weighted sample of its padding."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sluport.engines.speech.audio import RATE, Samples
from sluport.engines.speech.whisper.checkpoint import Checkpoint
from sluport.engines.speech.whisper.layers import Layers

_WINDOW, _HOP = 400, 160
# Whisper was trained on 30 s at a time, and repeats itself if the padding is just cut off. Past
# this margin, one position of the padding stands for several, and has their weight in attention.
_MARGIN, _PADDING_STRIDE = 25, 8


class Encoder(Layers):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, "encoder")
        with checkpoint.reading():
            self.width, self.layers = self.config["d_model"], self.config["encoder_layers"]
            self.filters = _mel_filters(self.config["num_mel_bins"])

    @torch.inference_mode()
    def frames(self, samples: Samples, layer: int) -> NDArray[np.float32]:
        """What so many layers make of each 20 ms of at most 30 s, not normalised: [time, width]."""
        return self._run(samples, layer, _PADDING_STRIDE)[0][: len(samples) // (2 * _HOP)].numpy()

    def encode(self, samples: Samples, stride: int = _PADDING_STRIDE) -> tuple[Tensor, Tensor]:
        """The positions that the decoder attends to, and the logarithms of their weights."""
        x, log_weights = self._run(samples, self.layers, stride)
        return self._normalise("layer_norm", x[None]), log_weights

    def spectrogram(self, samples: Samples) -> Tensor:
        frames = 2 * self.config["max_source_positions"]
        heard = torch.from_numpy(samples)
        heard = functional.pad(heard, (0, min(_WINDOW, frames * _HOP - len(heard))))
        waves = torch.stft(
            heard, _WINDOW, _HOP, window=torch.hann_window(_WINDOW), return_complex=True
        )
        power = self.filters @ waves.abs()[:, :frames] ** 2
        levels = functional.pad(power, (0, frames - power.shape[1])).clamp(min=1e-10).log10()
        return (levels.maximum(levels.max() - 8) + 4) / 4

    def _run(self, samples: Samples, layers: int, stride: int) -> tuple[Tensor, Tensor]:
        weights, total = self.weights, self.config["max_source_positions"]
        dense = min(len(samples) // (2 * _HOP) + _MARGIN, total)
        # Each new length costs the matrix library a new kernel.
        dense = min(dense + -dense % (4 * stride), total)
        kept = torch.cat([torch.arange(dense), torch.arange(total - 1, dense - 1, -stride).flip(0)])
        log_weights = kept.diff(prepend=torch.tensor([-1])).log().to(self.type)[None]

        def convolve(name: str, x: Tensor, centres: Tensor | slice) -> Tensor:
            windows = functional.pad(x, (0, 0, 1, 1)).unfold(0, 3, 1)[centres].flatten(1)
            kernel = weights[f"{name}.weight"].flatten(1)
            return functional.gelu(functional.linear(windows, kernel, weights[f"{name}.bias"]))

        x = convolve("conv1", self.spectrogram(samples).T.to(self.type), slice(None))
        x = convolve("conv2", x, 2 * kept).float()
        x += weights["embed_positions.weight"][kept]
        heads = self.config["encoder_attention_heads"]
        for index in range(layers):
            layer = f"layers.{index}"
            normal = self._normalise(f"{layer}.self_attn_layer_norm", x[None])
            parts = (self._project(f"{layer}.self_attn.{p}_proj", normal, heads) for p in "qkv")
            x += self._attend(f"{layer}.self_attn", *parts, mask=log_weights)[0]
            x += self._feed_forward(layer, x)
        return x, log_weights


def _mel_filters(count: int) -> Tensor:
    """Triangles of equal area on Slaney's scale: linear to 1 kHz, which is mel 15, then not."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / growth, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(growth * (mels - 15)))
    bins = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(bins, three, [0, 2 / (three[2] - three[0]), 0]) for three in corners]
    return torch.tensor(np.array(filters), dtype=torch.float32)

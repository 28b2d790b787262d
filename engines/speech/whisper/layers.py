"""The layers that Whisper's encoder and decoder have in common."""

import torch
from torch import Tensor
from torch.nn import functional

from sluport.engines.speech.whisper.checkpoint import Checkpoint


class Layers:
    def __init__(self, checkpoint: Checkpoint, part: str) -> None:
        # Where the processor lacks bfloat16, it is emulated, and slower than float32.
        is_native = torch.cpu.get_capabilities().get("avx512_bf16")
        self.type = torch.bfloat16 if is_native else torch.float32
        self.weights = {name: weight.to(self.type) for name, weight in checkpoint.weights(part)}
        self.config = checkpoint.config

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(
            x, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        )

    def _normalise(self, name: str, x: Tensor) -> Tensor:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(x.to(self.type), x.shape[-1:], scale, shift)

    def _project(self, name: str, x: Tensor, heads: int) -> Tensor:
        return self._linear(name, x).view(*x.shape[:-1], heads, -1).transpose(1, 2)

    def _attend(self, name: str, *parts: Tensor, mask: Tensor | None) -> Tensor:
        query, keys, values = parts
        mixed = functional.scaled_dot_product_attention(query, keys, values, mask)
        return self._linear(f"{name}.out_proj", mixed.transpose(1, 2).flatten(2))

    def _feed_forward(self, layer: str, x: Tensor) -> Tensor:
        hidden = self._linear(f"{layer}.fc1", self._normalise(f"{layer}.final_layer_norm", x))
        return self._linear(f"{layer}.fc2", functional.gelu(hidden))

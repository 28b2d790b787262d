"""Whisper's decoder, in which all hypotheses share one copy of the audio's keys and values."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional

from sluport.engines.speech.whisper.layers import Layers


@dataclass
class Decoding:
    """The keys and values of each layer: of the audio, and of each hypothesis's tokens so far."""

    audio: list[tuple[Tensor, Tensor]]
    log_weights: Tensor
    past: list[Tensor] = field(default_factory=list)


class Decoder(Layers):
    def begin(self, audio: Tensor, log_weights: Tensor) -> Decoding:
        heads = self._decoder_heads
        names = (f"layers.{i}.encoder_attn" for i in range(self.config["decoder_layers"]))
        pairs = [
            (self._project(f"{n}.k_proj", audio, heads), self._project(f"{n}.v_proj", audio, heads))
            for n in names
        ]
        return Decoding([(k.contiguous(), v.contiguous()) for k, v in pairs], log_weights)

    def step(self, decoding: Decoding, parents: list[int], tokens: list[list[int]]) -> Tensor:
        """Continues each parent with its tokens, and gives the logits of what follows them."""
        return self.logits(self.states(decoding, parents, tokens)[:, -1])

    def logits(self, states: Tensor) -> Tensor:
        normal = self._normalise("layer_norm", states)
        return functional.linear(normal, self.weights["embed_tokens.weight"]).float()

    def states(self, decoding: Decoding, parents: list[int], tokens: list[list[int]]) -> Tensor:
        """The decoder's last layer at each of the new tokens."""
        embeddings, heads = self.weights["embed_tokens.weight"], self._decoder_heads
        done, new = decoding.past[0].shape[2] if decoding.past else 0, len(tokens[0])
        x = embeddings[torch.tensor(tokens)].float()
        x += self.weights["embed_positions.weight"][done : done + new]
        causal = torch.ones(new, done + new, dtype=torch.bool).tril(done) if new > 1 else None
        rows, past = torch.tensor(parents), []
        for index, audio in enumerate(decoding.audio):
            layer = f"layers.{index}"
            normal = self._normalise(f"{layer}.self_attn_layer_norm", x)
            query, *added = (
                self._project(f"{layer}.self_attn.{p}_proj", normal, heads) for p in "qkv"
            )
            both = torch.cat(added, 1)
            if done:
                both = torch.cat([decoding.past[index].index_select(0, rows), both], 2)
            past.append(both)
            x += self._attend(f"{layer}.self_attn", query, *both.chunk(2, 1), mask=causal)
            normal = self._normalise(f"{layer}.encoder_attn_layer_norm", x).flatten(0, 1)[None]
            query = self._project(f"{layer}.encoder_attn.q_proj", normal, heads)
            heard = self._attend(f"{layer}.encoder_attn", query, *audio, mask=decoding.log_weights)
            x += heard.view_as(x)
            x += self._feed_forward(layer, x)
        decoding.past = past
        return x

    @property
    def _decoder_heads(self) -> int:
        return int(self.config["decoder_attention_heads"])

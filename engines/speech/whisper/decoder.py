"""Whisper's decoder, over a tree of tokens: hypotheses share the work on what they have in common,
and one copy of the audio's keys and values."""

from collections.abc import Sequence
from copy import copy
from itertools import chain

import numpy as np

from sluport.engines.speech.whisper.checkpoint import Checkpoint
from sluport.engines.speech.whisper.graph import Array, Transformer, quantise

# The parent of a first token.
ROOT = -1
_SPARE_SLOTS = 128
_HIDDEN = np.float32(-1e9)


class Decoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        layers = range(checkpoint.size("decoder_layers"))
        heads = checkpoint.size("decoder_attention_heads")
        self.slot_shape = heads, checkpoint.size("d_model") // heads
        self._embeddings = quantise(checkpoint.weight("decoder.embed_tokens.weight"))
        self._positions = checkpoint.weight("decoder.embed_positions.weight")
        self._heard, self.past = (
            [f"{kind} {part}{index}" for index in layers for part in "kv"]
            for kind in ("heard", "past")
        )
        self._load_audio(checkpoint, layers)
        self._load_text(checkpoint, layers)

    def _load_audio(self, checkpoint: Checkpoint, layers: range) -> None:
        graph = Transformer(checkpoint, "decoder", "audio")
        norm = (checkpoint.weight(f"encoder.layer_norm.{part}") for part in ("weight", "bias"))
        audio = graph("LayerNormalization", "audio", *norm)
        pairs = (graph.project(f"layers.{index}.encoder_attn", audio, "kv") for index in layers)
        self._audio = graph.session(*chain.from_iterable(pairs))

    def _load_text(self, checkpoint: Checkpoint, layers: range) -> None:
        inputs = ("x", "mask", "log_weights", *self._heard, *self.past)
        graph, x, added = Transformer(checkpoint, "decoder", *inputs), "x", []
        sizes = graph(
            "Concat", graph("Shape", self.past[0], end=1), graph("Shape", x, end=1), axis=0
        )
        first, last = (np.array([each], np.int64) for each in (0, -1))
        middle, end = graph("Gather", sizes, first), graph("ReduceSum", sizes)
        for index in layers:
            name = f"layers.{index}.self_attn"
            queries, keys, values = graph.project(
                name, graph.normalise(f"{name}_layer_norm", x), "qkv"
            )
            added += [keys, values]
            # The past is read where it lies: joining the new keys to it would copy it.
            both = (graph.affinities(queries, each) for each in (f"past k{index}", keys))
            shares = graph("Softmax", graph("Add", graph("Concat", *both, axis=-1), "mask"))
            old = graph.mix(graph("Slice", shares, first, middle, last), f"past v{index}")
            new = graph.mix(graph("Slice", shares, middle, end, last), values)
            x = graph.add_attended(name, x, graph("Add", old, new))
            name = f"layers.{index}.encoder_attn"
            (queries,) = graph.project(name, graph.normalise(f"{name}_layer_norm", x), "q")
            heard = graph.attend(queries, f"heard k{index}", f"heard v{index}", "log_weights")
            x = graph.feed_forward(f"layers.{index}", graph.add_attended(name, x, heard))
        (logits,) = graph.products(graph.normalise("layer_norm", x), self._embeddings)
        self.text = graph.session(logits, *added)

    def hear(self, audio: Array, log_weights: Array) -> dict[str, Array]:
        """What every step needs of the encoder's positions."""
        pairs = zip(self._heard, self._audio.run(None, {"audio": audio}), strict=True)
        return dict(pairs, log_weights=log_weights)

    def embed(self, tokens: Sequence[int], positions: Array) -> Array:
        whole, steps = (part[list(tokens)] for part in self._embeddings)
        return np.asarray(whole * steps[:, None] + self._positions[positions])


class Tree:
    """The keys and values of the tokens so far, each in a slot."""

    def __init__(self, decoder: Decoder, heard: dict[str, Array]) -> None:
        self._decoder, self._heard = decoder, heard
        self._slots = np.zeros((len(decoder.past), 1, *decoder.slot_shape), np.float32)
        # For each of the latest tokens: the slots of it and its ancestors. The past cannot be
        # empty, so the first slot is nobody's.
        self._lines = np.zeros((0, 1), bool)

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> Array:
        """The logits of what follows each token. Parents are numbered through the tokens of the
        last call, and on through those of this one."""
        if self._lines.shape[1] + len(tokens) > self._slots.shape[1]:
            self._make_room(len(tokens))
        (latest, used), count = self._lines.shape, len(tokens)
        lines = np.zeros((latest + count, used + count), bool)
        lines[:latest, :used] = self._lines
        for number, parent in enumerate(parents):
            if parent != ROOT:
                lines[latest + number] = lines[parent]
            lines[latest + number, used + number] = True
        self._lines = lines[latest:]
        inputs = self._heard | dict(zip(self._decoder.past, self._slots[:, :used], strict=True))
        inputs["x"] = self._decoder.embed(tokens, self._lines.sum(axis=1) - 1)
        inputs["mask"] = ~self._lines * _HIDDEN
        logits, *added = self._decoder.text.run(None, inputs)
        self._slots[:, used : used + count] = added
        return np.asarray(logits)

    def copy(self) -> "Tree":
        other = copy(self)
        other._make_room(0)
        return other

    def _make_room(self, count: int) -> None:
        """Forgets the branches that have died."""
        kept = np.union1d([0], np.flatnonzero(self._lines.any(axis=0)))
        shape = len(self._slots), len(kept) + count + _SPARE_SLOTS, *self._decoder.slot_shape
        old, self._slots = self._slots[:, kept], np.empty(shape, np.float32)
        self._slots[:, : len(kept)], self._lines = old, self._lines[:, kept]

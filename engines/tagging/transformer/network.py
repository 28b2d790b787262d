"""An encoder with heads for the intent, the outer concepts and those inside others."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from sluport.engines.tagging.dataset import Kind
from sluport.engines.tagging.forward_backward import step_weights
from sluport.engines.tagging.model import EnsembleModel
from sluport.engines.tagging.transformer.subwords import Batch

_WIDTH = 256
# Transitions have further to go than other weights, in as many steps.
_STEP_SCALE = 5.0


class Labels(NamedTuple):
    """`parents` are the concepts that hold others, which have the `inner` names."""

    intents: list[str]
    outer: list[str]
    parents: list[str]
    inner: list[str]

    @classmethod
    def of(cls, model: EnsembleModel) -> "Labels":
        inner = (model.inner.contexts, model.inner.names) if model.inner else ([], [])
        return cls(model.intents.names if model.intents else [], model.outer.names, *inner)


class Head(nn.Module):
    """Scores the labels of `tagging.forward_backward` for the words that stand in a context."""

    def __init__(self, names: int, contexts: int) -> None:
        super().__init__()
        self.contexts = nn.Parameter(torch.zeros(contexts, _WIDTH))
        self.edges = nn.Parameter(torch.zeros(2, _WIDTH))
        # Outside, beginning, continuing, and the names: a rare name borrows the others' extents.
        self.output = nn.Linear(_WIDTH, 3 + names)
        self.steps = nn.Parameter(torch.zeros(3, 3))
        self.repeats = nn.Parameter(torch.zeros(3, 3))

    def transitions(self) -> Tensor:
        """By the two labels' roles, and by whether they have one name."""
        names = torch.arange(self.output.out_features - 3, device=self.steps.device)
        roles = torch.cat([names.new_zeros(1), names * 0 + 1, names * 0 + 2])
        names = torch.cat([names.new_full((1,), -1), names, names])
        repeats = self.repeats[roles][:, roles] * (names[:, None] == names)
        return _STEP_SCALE * (self.steps[roles][:, roles] + repeats)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        """The negative log-likelihood of rows of labels; negative ones pad."""
        transitions, width = self.transitions(), scores.shape[2]
        possible = torch.from_numpy(step_weights(np.zeros((width, width), np.float32)))
        steps = transitions.exp() * possible.to(scores.device)
        given, labels = labels >= 0, labels.clamp(min=0)
        scores = scores.log_softmax(2)
        right = (scores.gather(2, labels[:, :, None])[:, :, 0] * given).sum()
        right += (transitions[labels[:, :-1], labels[:, 1:]] * given[:, 1:]).sum()
        reached, totals = possible[0].to(scores.device), []
        for odds in (scores.exp() + 1e-12).unbind(1):
            reached = reached * odds
            totals.append(reached.sum(1))
            reached = reached / totals[-1][:, None] @ steps
        return (torch.stack(totals, 1).log() * given).sum() - right

    def forward(self, words: Tensor, contexts: Tensor, lengths: Tensor) -> Tensor:
        places = torch.arange(words.shape[1], device=words.device).expand(len(words), -1)
        at_edge = torch.stack([places == 0, places == lengths[:, None] - 1], 2).float()
        hidden = words + (contexts @ self.contexts)[:, None] + at_edge @ self.edges
        scores = self.output(gelu(hidden))
        outside, begins, continues, names = scores.tensor_split((1, 2, 3), 2)
        return torch.cat([outside, names + begins, names + continues], 2)


class Network(nn.Module):
    def __init__(self, encoder: Any, labels: Labels) -> None:
        super().__init__()
        self.encoder = encoder
        width = 2 * encoder.config.hidden_size
        self.words = nn.Linear(width, _WIDTH)
        self.shares_piece = nn.Parameter(torch.zeros(_WIDTH))
        # Languages and translators differ in where they let a concept end.
        self.kinds = nn.Parameter(torch.zeros(len(Kind), _WIDTH))
        self.intents = nn.Parameter(torch.zeros(width, len(labels.intents)))
        self.outer = Head(len(labels.outer), len(labels.intents))
        self.inner = Head(len(labels.inner), len(labels.parents))

    def forward(self, batch: Batch, kinds: Tensor | Kind = Kind.MANUAL) -> tuple[Tensor, Tensor]:
        """The scores of each text's intents, and a vector for each of its words."""
        states = self.encoder(batch.ids, attention_mask=batch.attended.long()).last_hidden_state
        states = states[batch.attended].float()
        words = states[batch.words[:, :, :2]].flatten(2) * batch.is_word[:, :, None]
        whole = words.sum(1) / batch.is_word.sum(1, keepdim=True)
        vectors = self.words(words) + batch.words[:, :, 2:] * self.shares_piece
        return whole @ self.intents, vectors + self.kinds[kinds].unsqueeze(-2)

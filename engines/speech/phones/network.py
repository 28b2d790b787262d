"""A small network that scores each tied state from one frame of the encoder."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sluport.engines.speech.phones.hmm import Integers, Scores
from sluport.schemas.progress import tracked

_HIDDEN, _BATCH, _RATE = 512, 512, 2e-3
_EPOCHS, _LEAST_STEPS = 3, 200
_INPUT_DROPOUT, _SMOOTHING = 0.25, 0.1
# How much of a state's frequency is divided out, to make a likelihood of its posterior.
_PRIOR_SCALE = 0.7


class Network(NamedTuple):
    hidden: Scores
    hidden_bias: Scores
    output: Scores
    output_bias: Scores

    def scores(self, frames: NDArray[np.float16]) -> Scores:
        """Log likelihoods by frame and tied state, over that of the frame's best state."""
        hidden = np.maximum(frames.astype(np.float32) @ self.hidden + self.hidden_bias, 0)
        scores = hidden @ self.output + self.output_bias
        return np.asarray(scores - scores.max(axis=1, keepdims=True))


def train_network(frames: NDArray[np.float16], labels: Integers, states: int) -> Network:
    # Only training needs torch, which takes seconds to import.
    import torch
    from torch import nn

    inputs, targets = torch.from_numpy(frames), torch.from_numpy(labels)
    sample = inputs[:: 1 + len(inputs) // 50_000].float()
    mean, spread = sample.mean(0), sample.std(0) + 1e-3
    steps = max(_EPOCHS * len(inputs) // _BATCH, _LEAST_STEPS)
    with torch.random.fork_rng([]):
        # `torch.manual_seed` would also seed the GPUs, whose state is not put back.
        torch.default_generator.manual_seed(0)
        first, last = nn.Linear(frames.shape[1], _HIDDEN), nn.Linear(_HIDDEN, states)
        layers = nn.Sequential(nn.Dropout(_INPUT_DROPOUT), first, nn.ReLU(), last)
        optimiser = torch.optim.AdamW(layers.parameters(), _RATE, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps, pct_start=0.1)
        loss = nn.CrossEntropyLoss(label_smoothing=_SMOOTHING)
        for _ in tracked(range(steps), "training the network"):
            rows = torch.randint(len(inputs), (_BATCH,))
            optimiser.zero_grad()
            loss(layers((inputs[rows] - mean) / spread), targets[rows]).backward()
            optimiser.step()
            schedule.step()
    hidden = (first.weight / spread).T
    priors = _PRIOR_SCALE * (targets.bincount(minlength=states) + 10).log()
    parts = hidden, first.bias - mean @ hidden, last.weight.T, last.bias - priors
    return Network(*(part.detach().contiguous().numpy() for part in parts))

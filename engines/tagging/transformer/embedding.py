"""Vectors of single words, from a pretrained encoder."""

from collections.abc import Sequence

import numpy as np
import torch

from sluport.engines.tagging.transformer.hardware import quickest_dtype
from sluport.engines.tagging.transformer.pretrained import Pretrained
from sluport.engines.tagging.transformer.subwords import Splitter, by_size
from sluport.engines.tagging.weights import Floats
from sluport.schemas.progress import tracked


@torch.inference_mode()
def embed(pretrained: Pretrained, device: torch.device, words: Sequence[str]) -> Floats:
    """The mean of each word's last states, which is how sentence encoders are trained."""
    encoder = pretrained.encoder.to(device, quickest_dtype(device))
    splitter = Splitter(pretrained.tokenizer, pretrained.window, ())
    texts = [splitter.split([(word, "", "", "")]) for word in words]
    vectors = np.zeros((len(words), encoder.config.hidden_size), np.float32)
    for part in tracked(by_size(texts), "finding near words"):
        ids = torch.tensor([texts[at].windows[0] for at in part], device=device)
        vectors[part] = encoder(ids).last_hidden_state.float().mean(1).cpu().numpy()
    return vectors

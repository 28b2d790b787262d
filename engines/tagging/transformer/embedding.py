"""Vectors of single words, from a pretrained encoder."""

import numpy as np
import torch

from sluport.engines.tagging.transformer.hardware import quickest_dtype
from sluport.engines.tagging.transformer.pretrained import Pretrained
from sluport.engines.tagging.transformer.subwords import Splitter, by_size
from sluport.engines.tagging.word_vectors import WordVectors
from sluport.schemas.progress import tracked


@torch.inference_mode()
def embed(pretrained: Pretrained, device: torch.device, words: list[str]) -> WordVectors:
    """The mean of each word's last states, as sentence encoders are trained, at a length of 1."""
    encoder = pretrained.encoder.to(device, quickest_dtype(device))
    splitter = Splitter(pretrained.tokenizer, pretrained.window, ())
    texts = [splitter.split([(word, "", "", "")]) for word in words]
    vectors = np.zeros((len(words), encoder.config.hidden_size), np.float32)
    for part in tracked(by_size(texts), "reading words with the encoder"):
        ids = torch.tensor([texts[at].windows[0] for at in part], device=device)
        vectors[part] = encoder(ids).last_hidden_state.float().mean(1).cpu().numpy()
    # All of an encoder's vectors point much the same way.
    vectors -= vectors.mean(0)
    return WordVectors(words, vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

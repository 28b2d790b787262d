"""A fine-tuned encoder's scores, for the ensemble to weigh with its own."""

from collections.abc import Sequence
from pathlib import Path

import torch

from sluport.engines.tagging.encoder_scores import Encoding
from sluport.engines.tagging.model import EncoderModel, EnsembleModel
from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.tagging.transformer import storage
from sluport.engines.tagging.transformer.hardware import TORCH, choose_device, quickest_dtype
from sluport.engines.tagging.transformer.network import Head, Labels, Network
from sluport.engines.tagging.transformer.pretrained import rebuild
from sluport.engines.tagging.transformer.subwords import Splitter, by_size, to_batch
from sluport.engines.tagging.weights import Floats


class TransformerScorer:
    """Implements `tagging.encoder_scores.EncoderScorer`.

    A teacher is given the device that it `teaches_on`, and works in the precision of its training.
    """

    def __init__(
        self,
        folder: Path,
        model: EnsembleModel,
        own: EncoderModel,
        teaches_on: torch.device | None = None,
    ) -> None:
        weights, tokenizer = storage.load(folder, own.checksums)
        self._splitter = Splitter(tokenizer, own.window, own.surface)
        self._device = teaches_on or choose_device()
        with TORCH:
            self._network = Network(rebuild(own.config), Labels.of(model))
        self._network.load_state_dict(weights)
        self._network.to(self._device).eval()
        if teaches_on:
            self._network.encoder.to(quickest_dtype(teaches_on))

    @torch.inference_mode()
    def read(self, rows: Sequence[Sequence[TokenFeatures]]) -> list[Encoding]:
        texts = [self._splitter.split(features) for features in rows]
        found = {}
        for part in by_size(texts):
            intents, words = self._network(to_batch([texts[at] for at in part], self._device))
            for at, scores, vectors in zip(part, intents.cpu(), words.cpu(), strict=True):
                found[at] = Encoding(scores.numpy(), vectors.numpy())
        return [found[at] for at in range(len(rows))]

    @torch.inference_mode()
    def transitions(self, nested: bool) -> Floats:
        return self._head(nested).transitions().cpu().numpy()

    def _head(self, nested: bool) -> Head:
        return self._network.inner if nested else self._network.outer

    @torch.inference_mode()
    def scores(self, words: Floats, contexts: Floats, nested: bool) -> Floats:
        lengths = torch.full([len(words)], words.shape[1])
        given = (torch.as_tensor(part).to(self._device) for part in (words, contexts, lengths))
        scores: Floats = self._head(nested)(*given).cpu().numpy()
        return scores

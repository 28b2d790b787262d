"""Fine-tunes an encoder on the turns of a CRF, and on the corpus that they were ported from."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot
from torch.nn.utils.rnn import pad_sequence

from sluport.engines.tagging.dataset import Kind, LabelledSequence
from sluport.engines.tagging.model import EncoderModel, EnsembleModel
from sluport.engines.tagging.transformer import storage
from sluport.engines.tagging.transformer.dataset import (
    UNKNOWN,
    EncoderExample,
    examples_of,
    schedule,
)
from sluport.engines.tagging.transformer.hardware import choose_device, has_bfloat16, seeded
from sluport.engines.tagging.transformer.network import Labels, Network
from sluport.engines.tagging.transformer.pretrained import Pretrained, describe
from sluport.engines.tagging.transformer.subwords import Splitter, padded, surface_of, to_batch
from sluport.schemas.progress import tracked
from sluport.schemas.settings.neural import NeuralSettings
from sluport.schemas.settings.tagger import TaggerSettings

_HEAD_RATE, _WARM_UP = 1e-3, 0.05
# Hiding words takes the place of dropout, which costs a processor a quarter of its time.
_MASKED = 0.08


def train_encoder(
    pretrained: Pretrained,
    settings: TaggerSettings,
    sequences: Sequence[LabelledSequence],
    untagged: Sequence[LabelledSequence],
    model: EnsembleModel,
    folder: Path,
) -> EncoderModel:
    """Writes the weights into `folder`, and gives what must be stored in the `model`."""
    labels, neural, seed = Labels.of(model), settings.neural, settings.seed
    surface = surface_of(
        sequence.features for sequence in sequences if sequence.kind != Kind.SOURCE
    )
    splitter = Splitter(pretrained.tokenizer, pretrained.window, surface)
    examples = examples_of(sequences, labels, splitter) + examples_of(
        untagged, labels, splitter, False
    )
    with seeded(seed, neural.threads):
        network = Network(pretrained.encoder, labels)
        _fit(network, pretrained, schedule(examples, neural.epochs, seed), neural)
    checksums = storage.save(folder, network, pretrained.tokenizer)
    return EncoderModel(describe(pretrained.encoder), pretrained.window, surface, checksums)


def _fit(
    network: Network,
    pretrained: Pretrained,
    batches: list[list[EncoderExample]],
    settings: NeuralSettings,
) -> None:
    device = choose_device(settings.device)
    # Evaluation mode turns dropout off.
    network.to(device).eval()
    # The embeddings stay too: most of the language's words are not in the corpus.
    network.encoder.requires_grad_(False)
    groups = [{"params": [p for p in network.parameters() if p.requires_grad], "lr": _HEAD_RATE}]
    layers = pretrained.layers
    for height in range(round(settings.frozen * len(layers)), len(layers)):
        rate = settings.learning_rate * (1 + (height + 1) / len(layers)) / 2
        groups.append({"params": list(layers[height].requires_grad_().parameters()), "lr": rate})
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    steps = len(batches)
    rate_scale = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1, 1.5 * (1 - step / steps))
    )
    for examples in tracked(batches, "training the encoder"):
        torch.autograd.backward(_loss(network, examples, pretrained.mask, device))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        rate_scale.step()


def _loss(
    network: Network, examples: list[EncoderExample], mask: int, device: torch.device
) -> Tensor:
    batch = to_batch([example.subwords for example in examples], device)
    hidden = torch.rand(batch.ids.shape).to(device) < _MASKED
    batch.ids[:, 1:-1].masked_fill_(hidden[:, 1:-1], mask)
    with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
        intents, words = network(batch, torch.tensor([x.kind for x in examples], device=device))
    intents, words = intents.float(), words.float()
    scores = network.outer(words, intents.softmax(1).detach(), batch.is_word.sum(1))
    loss = network.outer.loss(scores, padded((x.labels for x in examples), UNKNOWN).to(device))
    if intents.shape[1]:
        right = torch.tensor([example.intent for example in examples], device=device)
        loss += cross_entropy(intents, right, ignore_index=UNKNOWN, reduction="sum")
    insides = [(row, inside) for row, example in enumerate(examples) for inside in example.insides]
    if insides:
        spans = [words[row, x.first : x.first + len(x.labels)] for row, x in insides]
        labels = padded((inside.labels for _, inside in insides), UNKNOWN).to(device)
        parents = torch.tensor([inside.parent for _, inside in insides], device=device)
        contexts = one_hot(parents, len(network.inner.contexts)).float()
        scores = network.inner(pad_sequence(spans, True), contexts, (labels != UNKNOWN).sum(1))
        loss += network.inner.loss(scores, labels)
    return loss / batch.attended.sum()

"""What a fine-tuned encoder labels for the default tagger to learn from."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sluport.engines.tagging.ensemble import Ensemble
from sluport.engines.tagging.storage import load_model
from sluport.engines.tagging.teaching.labelling import labelled
from sluport.engines.tagging.teaching.variants import variants
from sluport.engines.tagging.transformer.embedding import embed
from sluport.engines.tagging.transformer.finding import with_word_encoder
from sluport.engines.tagging.transformer.hardware import choose_device, threads
from sluport.engines.tagging.transformer.pretrained import fetch
from sluport.engines.tagging.transformer.scorer import TransformerScorer
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn


def teach(
    folder: Path, turns: Sequence[Turn], logs: Sequence[str], settings: TaggerSettings
) -> list[Turn]:
    """The logs and then variants, as the neural tagger in `folder` tags them."""
    device, reworded = choose_device(settings.neural.device), list[str]()
    with threads(settings.neural.threads):
        if most := settings.distillation.variants:
            vectors = partial(embed, fetch(with_word_encoder(settings)), device)
            reworded = variants(turns, logs, vectors, most, settings.seed)
            del vectors
        model = load_model(folder)
        assert model.encoder
        teacher = Ensemble(model, TransformerScorer(folder, model, model.encoder, device))
        return labelled(teacher, [*logs, *reworded], "labelling with the encoder")

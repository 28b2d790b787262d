"""Scores, as combiners over the additive statistics of shards of test turns."""

from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.metrics.evaluation import ModelStatistics, model_statistics
from sluport.engines.metrics.perplexity import LanguageModels, PerplexityStatistics
from sluport.engines.metrics.translation import TranslationStatistics, translation_statistics
from sluport.schemas.arrow import to_turns
from sluport.schemas.storage import files
from sluport.schemas.storage.model_files import AUTOMATIC_ARPA, MANUAL_ARPA
from sluport.schemas.storage.shards import Shard, stored_turns
from sluport.schemas.storage.store import read_stage_record
from sluport.transforms.combining import Merged
from sluport.transforms.flow import shared
from sluport.transforms.tag import Address, load_interpreter


def score_model(shard: Shard, address: Address, test_folder: str) -> ModelStatistics:
    with shared(load_interpreter, (address,)) as interpreter:
        has_values = bool(read_stage_record(test_folder)[1].get("values"))
        return model_statistics(interpreter, to_turns(shard.turns), has_values)


class ScoreModel(beam.PTransform[PCollection[Shard], PCollection[ModelStatistics]]):
    """A stored test corpus in; one `ModelStatistics` out."""

    def __init__(self, address: Address, test_folder: str) -> None:
        super().__init__()
        self.address = address
        self.test_folder = test_folder

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return (
            corpus
            | "Score" >> beam.Map(score_model, self.address, self.test_folder)
            | Merged(ModelStatistics)
        )


def score_translation(shard: Shard, references_folder: str) -> TranslationStatistics:
    translations = to_turns(shard.turns)
    ids = [turn.id for turn in translations]
    references = {turn.id: turn for turn in stored_turns(references_folder, ids)}
    pairs = zip(translations, to_turns(shard.sources), strict=True)
    scored = [(turn, source) for turn, source in pairs if turn.id in references]
    return translation_statistics(
        [references[turn.id] for turn, _ in scored],
        [turn for turn, _ in scored],
        [source for _, source in scored],
    )


class ScoreTranslation(beam.PTransform[PCollection[Shard], PCollection[TranslationStatistics]]):
    """Translated shards in; one `TranslationStatistics` out, on the ids that have a reference."""

    def __init__(self, references_folder: str) -> None:
        super().__init__()
        self.references_folder = references_folder

    def expand(self, translated: PCollection[Shard]) -> Any:
        return (
            translated
            | "Score" >> beam.Map(score_translation, self.references_folder)
            | Merged(TranslationStatistics)
        )


class _Models:
    def __init__(self, folder: str) -> None:
        local = files.local_folder(folder, self)
        automatic = local / AUTOMATIC_ARPA
        self.models = LanguageModels(local / MANUAL_ARPA, automatic if automatic.exists() else None)


def score_perplexity(shard: Shard, folder: str) -> PerplexityStatistics:
    with shared(_Models, folder) as loaded:
        return loaded.models.statistics(to_turns(shard.turns))


class ScorePerplexity(beam.PTransform[PCollection[Shard], PCollection[PerplexityStatistics]]):
    """Test turns in; one `PerplexityStatistics` out."""

    def __init__(self, models_folder: str) -> None:
        super().__init__()
        self.models_folder = models_folder

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return (
            corpus
            | "Score" >> beam.Map(score_perplexity, self.models_folder)
            | Merged(PerplexityStatistics)
        )

"""The stages that score a model, a translator and language models on held-out turns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sluport.pipelines.stages.job import Corpus, Job, Summary, transform
from sluport.pipelines.stages.model import ANSWERING, Model, Ngrams
from sluport.pipelines.stages.translation import Translator
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

SEGMENTS = "segments.json"
TRANSLATIONS = "translations"
_TAGGED = ("references.parquet", "hypotheses.parquet")


class Scores:
    """Its summary has the scores, and its folder the counts of each turn, for paired tests."""


def write_tagged(turns: Sequence[tuple[Turn, Turn]], folder: files.StrPath) -> None:
    """References beside a model's tagging of them, for the diagnosis."""
    from sluport.schemas.storage.shards import write_shard

    for side, name in enumerate(_TAGGED):
        write_shard((replace(both[side], extra={}) for both in turns), files.join(folder, name))


def read_tagged(stage: Stage[Any]) -> list[tuple[Turn, Turn]]:
    from sluport.schemas.storage.shards import read_shard

    references, hypotheses = (read_shard(stage.path(name)) for name in _TAGGED)
    return list(zip(references, hypotheses, strict=True))


@transform(Scores)
def score_answers(
    ready: "PCollection[None]", to: Stage[Scores], test: Stage[Corpus], model: Model
) -> Any:
    import apache_beam as beam

    from sluport.transforms.score import ScoreModel
    from sluport.transforms.shards import ReadShards
    from sluport.transforms.tag import Address

    scored = ready | ReadShards(test.folder) | ScoreModel(Address.of(model.files()), test.folder)
    return scored | "Store" >> beam.Map(partial(_model_summary, to))


def score_model(job: Job, role: str, model: Model, test: Stage[Corpus] | None) -> None:
    if test:
        job.stage(role, score_answers, test, model.only(ANSWERING))


@transform(Scores)
def score_translator(
    ready: "PCollection[None]",
    to: Stage[Scores],
    test: Stage[Corpus],
    references: Stage[Corpus],
    translator: Stage[Translator],
    decoder_settings: DecoderSettings,
) -> Any:
    """It keeps the translations, which the report quotes."""
    import apache_beam as beam

    from sluport.transforms.score import ScoreTranslation
    from sluport.transforms.shards import ReadShards, WriteShards
    from sluport.transforms.translate import TranslateTurns

    turns = ready | ReadShards(test.folder) | TranslateTurns(translator.folder, decoder_settings)
    written = turns | WriteShards(to.path(TRANSLATIONS), "test translations")
    scored = turns | ScoreTranslation(references.folder)
    return scored | "Store" >> beam.Map(partial(_summary, to), beam.pvalue.AsIter(written))


@transform(Scores)
def score_ngrams(
    ready: "PCollection[None]", to: Stage[Scores], test: Stage[Corpus], ngrams: Stage[Ngrams]
) -> Any:
    import apache_beam as beam

    from sluport.transforms.score import ScorePerplexity
    from sluport.transforms.shards import ReadShards

    scored = ready | ReadShards(test.folder) | ScorePerplexity(ngrams.folder)
    return scored | "Store" >> beam.Map(partial(_summary, to))


def _summary(to: Stage[Scores], statistics: Any, _written: Iterable[Any] = ()) -> Summary:
    statistics.segments.save(to.path(SEGMENTS))
    return {"scores": statistics.scores().model_dump(mode="json")}


def _model_summary(to: Stage[Scores], statistics: Any) -> Summary:
    statistics.published.segments.save(to.path(SEGMENTS))
    write_tagged(statistics.tagged, to.folder)
    worst = [mistake.model_dump(mode="json") for mistake in statistics.published.worst()]
    return {"scores": statistics.scores().model_dump(mode="json"), "worst": worst}
